"""The dashboard's figures. They are sums of daily counts, so more runs cost no more."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db.models import Count, QuerySet, Sum
from django.utils import timezone

from skills_app.actions import policy
from skills_app.actions.runs import usage
from skills_app.models import DailyGuardUsage, DailyUsage, Environment, Escalation, Skill, User

_MOST_SKILLS, _MOST_RELEASES, _MOST_GUARDS = 50, 12, 200

Counts = dict[str, Any]


@dataclass(frozen=True)
class Figures:
    total: Counts
    by_day: list[Counts]
    by_skill: list[Counts]
    by_release: list[Counts]
    by_guard: list[Counts]


def figures(viewer: User, environment: Environment, days: int, skill: str = "") -> Figures:
    first_day = timezone.now().date() - timedelta(days=days - 1)
    daily_usage = DailyUsage.objects.filter(
        environment=environment, day__gte=first_day, skill__in=policy.skills(viewer)
    )
    daily_usage = daily_usage.filter(skill__name=skill) if skill else daily_usage
    found: dict[date, Counts] = {row["day"]: row for row in _sums(daily_usage, "day")}
    every_day = (first_day + timedelta(days=offset) for offset in range(days))
    by_day = [
        found.get(day) or _with_rates({"day": day, **dict.fromkeys(DailyUsage.COUNTS, 0)})
        for day in every_day
    ]
    by_skill = _sums(daily_usage, "skill", "skill__name", "skill__title")
    return Figures(
        _with_rates({name: sum(row[name] for row in by_day) for name in DailyUsage.COUNTS}),
        by_day,
        sorted(by_skill, key=lambda row: (-row["failures"], -row["uses"]))[:_MOST_SKILLS],
        _sums(daily_usage, "release")[::-1][:_MOST_RELEASES],
        _by_guard(environment, first_day, policy.skills(viewer).filter(**{"name": skill} if skill else {})),
    )


def _by_guard(environment: Environment, first_day: date, skills: QuerySet[Skill]) -> list[Counts]:
    """Returns each guard's sums, with the calls that wait for a supervisor now. Those are in no sum yet."""
    names = DailyGuardUsage.COUNTS
    daily = DailyGuardUsage.objects.filter(environment=environment, day__gte=first_day, skill__in=skills)
    sums = daily.values_list("skill", "guard").annotate(*(Sum(name) for name in names))
    rows = {
        (skill, guard): Counter(dict(zip(names, map(int, counts), strict=True)))
        for skill, guard, *counts in sums
    }
    held = Escalation.objects.waiting().filter(run__environment=environment).order_by()
    waiting = list(held.values_list("skill_name", "guard").annotate(Count("pk")))
    live = environment.live_skills.filter(skill__in=skills, version__name__in=[row[0] for row in waiting])
    ids = dict(live.values_list("version__name", "skill"))
    for name, guard, count in waiting:
        if name in ids:
            rows.setdefault((ids[name], guard), Counter()).update(calls=count, escalated=count, waiting=count)
    owners = skills.only("name", "title").in_bulk({skill for skill, _guard in rows})
    found: list[Counts] = [
        {"skill": skill, "name": owners[skill].name, "title": owners[skill].title, "guard": guard}
        | {name: counts[name] for name in (*names, "waiting")}
        for (skill, guard), counts in rows.items()
    ]
    found.sort(key=lambda row: (-row["stopped"] - row["escalated"] - row["would_stop"], row["guard"]))
    return found[:_MOST_GUARDS]


def _sums(daily_usage: QuerySet[DailyUsage], *keys: str) -> list[Counts]:
    rows = (
        daily_usage.order_by(*keys[-1:])
        .values(*keys)
        .annotate(**{f"sum_{name}": Sum(name) for name in DailyUsage.COUNTS})
    )
    return [
        _with_rates({name.removeprefix("sum_").removeprefix("skill__"): value for name, value in row.items()})
        for row in rows
    ]


def _with_rates(row: Counts) -> Counts:
    sums = usage.Counts.from_row(row)
    rates = {"failures": sums.failures, "success": sums.success_percent, "mean_ms": sums.mean_ms}
    return row | {name: int(row[name]) for name in DailyUsage.COUNTS} | rates
