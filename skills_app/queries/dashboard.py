"""The dashboard's figures. They are sums of stored counts, and read no run."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Any

from django.db.models import Case, Count, Q, QuerySet, Sum, When
from django.utils import timezone

from skills_app.actions import policy
from skills_app.actions.runs import usage
from skills_app.models import DailyGuardUsage, DailyUsage, Deployment, Environment, Escalation, Skill, User
from skills_app.models.usage import counted_since, quarter_hour

_MOST_SKILLS, _MOST_RELEASES, _MOST_GUARDS, _MOST_MARKS = 50, 12, 200, 500

Counts = dict[str, Any]


@dataclass(frozen=True)
class Figures:
    total: Counts
    by_day: list[Counts]
    by_skill: list[Counts]
    by_release: list[Counts]
    by_guard: list[Counts]
    # Those that went live in the period, the oldest first.
    releases: list[dict[str, Any]]


def start_of(days: int, zone: tzinfo) -> datetime:
    """Returns the midnight at which the last `days` days in that zone began, today being the last."""
    return datetime.combine(timezone.localdate(timezone=zone) - timedelta(days=days - 1), time(), zone)


def total(viewer: User, environment: Environment, days: int, zone: tzinfo) -> Counts:
    rows = policy.usage(viewer).filter(counted_since(start_of(days, zone)), environment=environment)
    return _with_rates(sum(sums(rows, "environment").values(), Counter()))


def figures(
    viewer: User, environment: Environment, days: int, skill: str = "", zone: tzinfo = UTC
) -> Figures:
    start, skills = start_of(days, zone), policy.skills(viewer)
    daily_usage = policy.usage(viewer).filter(counted_since(start), environment=environment)
    if skill:
        skills, daily_usage = skills.filter(name=skill), daily_usage.filter(skill__name=skill)
    by_day = {start.date() + timedelta(days=offset): Counter[str]() for offset in range(days)}
    by_release: dict[int, Counter[str]] = {}
    today = max(by_day)
    # The database sums the parts of each UTC day that lie before and after the zone's midnight.
    midnights = sorted({quarter_hour(datetime.combine(day, time(), zone))[1] for day in by_day}, reverse=True)
    parts = daily_usage.annotate(part=Case(*(When(minute__gte=at, then=at) for at in midnights), default=0))
    for (day, minute, release), counts in sums(parts, "day", "part", "release").items():
        moment = datetime.combine(day, time(*divmod(minute, 60)), UTC)
        by_day[max(min(moment.astimezone(zone).date(), today), start.date())].update(counts)
        by_release.setdefault(release, Counter()).update(counts)
    used = [(pk, counts) for (pk,), counts in sums(daily_usage, "skill").items() if pk and counts["uses"]]
    worst = sorted(used, key=lambda each: (-each[1]["failed"] - each[1]["absorbed"], -each[1]["uses"]))[
        :_MOST_SKILLS
    ]
    owners = skills.only("name", "title").in_bulk([pk for pk, _counts in worst])
    numbers = sorted((number for number in by_release if by_release[number]["uses"]), reverse=True)
    return Figures(
        _with_rates(sum(by_day.values(), Counter())),
        [_with_rates(counts, day=day) for day, counts in by_day.items()],
        [_with_rates(counts, skill=pk, name=owners[pk].name, title=owners[pk].title) for pk, counts in worst],
        [_with_rates(by_release[number], release=number) for number in numbers[:_MOST_RELEASES]],
        _by_guard(environment, start, skills),
        _releases(viewer, environment, start, skills.first() if skill else None),
    )


def sums(
    rows: QuerySet[Any], *keys: str, names: tuple[str, ...] = DailyUsage.COUNTS
) -> dict[tuple[Any, ...], Counter[str]]:
    """Returns the sums of the counts with these names, for each set of the keys' values."""
    found = rows.order_by().values_list(*keys).annotate(*(Sum(name) for name in names))
    return {
        row[: len(keys)]: Counter(
            {name: int(count) for name, count in zip(names, row[len(keys) :], strict=True) if count}
        )
        for row in found
    }


def _releases(
    viewer: User, environment: Environment, start: datetime, skill: Skill | None
) -> list[dict[str, Any]]:
    live = policy.deployments(viewer).exclude(kind__in=[Deployment.Kind.TRIAL, Deployment.Kind.ABORT])
    moved = Q(moves__contains=str(skill.pk)) if skill else Q()
    rows = live.filter(moved, environment=environment, created_at__gte=start)
    return [
        {
            "release": number,
            "kind": kind,
            "change": change,
            "title": title or "",
            "day": at.astimezone(start.tzinfo).date(),
        }
        for number, kind, change, title, at in rows.values_list(
            "number", "kind", "change", "change__title", "created_at"
        )[:_MOST_MARKS]
    ][::-1]


def _by_guard(environment: Environment, start: datetime, skills: QuerySet[Skill]) -> list[Counts]:
    """Returns each guard's sums, with the calls that wait for a supervisor now. Those are in no sum yet."""
    names = DailyGuardUsage.COUNTS
    daily = DailyGuardUsage.objects.filter(counted_since(start), environment=environment, skill__in=skills)
    rows = sums(daily, "skill", "guard", names=names)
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


def _with_rates(counts: Counter[str], **keys: Any) -> Counts:
    uses = usage.Counts.from_row(counts)
    score = round(counts["score_points"] / counts["scores"], 1) if counts["scores"] else None
    rates = {
        "failures": uses.failures,
        "success": uses.success_percent,
        "mean_ms": uses.mean_ms,
        "score": score,
    }
    return keys | {name: counts[name] for name in DailyUsage.COUNTS} | rates
