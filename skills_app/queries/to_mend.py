"""What is most worth mending for each team. More teams and skills cost no more queries."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, QuerySet
from django.utils import timezone

from skills_app.actions import policy
from skills_app.models import (
    Agent,
    Cause,
    DailyGuardUsage,
    DailyUsage,
    Deployment,
    Environment,
    Skill,
    Team,
    User,
)
from skills_app.models.usage import counted_since

from .dashboard import sums

# Besides each `Cause`.
FAILURES, GUARD, SCORES, UNMATCHED = "failures", "guard", "scores", "unmatched"

_EACH_TEAM = 3
_WEEK, _DAY = timedelta(days=7), timedelta(days=1)
# So many uses in the last day without the trouble show that it has passed, as when a password was renewed.
_USES_THAT_CLEAR = 10
# A skill's scores are poor if there are this many, and their mean in hundredths is below this.
_FEWEST_SCORES, _POOR_SCORE = 5, 60
_COUNTS = ("uses", "failed", "absorbed", *Cause.values, "scores", "score_points")


@dataclass(frozen=True)
class Trouble:
    kind: str
    # The uses, calls, scores or messages that it touched, by which troubles are ranked.
    count: int
    out_of: int | None = None
    skill: Skill | None = None
    guard: str = ""


def to_mend(viewer: User, environment: Environment) -> list[tuple[Team, list[Trouble]]]:
    """Returns the viewer's teams that had trouble in the last week, the worst first, each with its worst."""
    now, teams = timezone.now(), list(policy.teams(viewer))
    skills = policy.skills(viewer).exclude(switch_offs__environment=environment)
    by_team: dict[int, list[Trouble]] = defaultdict(list)
    found = list(_of_skills(environment, skills, now))
    owners = skills.only("name", "title", "team").in_bulk({pk for pk, *_rest in found})
    for pk, kind, count, out_of, guard in found:
        by_team[owners[pk].team_id].append(Trouble(kind, count, out_of, owners[pk], guard))
    for team_id, count in _unmatched(viewer, environment, teams, now - _WEEK).items():
        by_team[team_id].append(Trouble(UNMATCHED, count))
    worst = [
        (
            team,
            sorted(by_team[team.pk], key=lambda each: (-each.count, str(each.skill), each.kind))[:_EACH_TEAM],
        )
        for team in teams
        if team.pk in by_team
    ]
    return sorted(worst, key=lambda pair: -sum(each.count for each in pair[1]))


def _of_skills(
    environment: Environment, skills: QuerySet[Skill], now: datetime
) -> Iterator[tuple[Any, str, int, int, str]]:
    def of_live_versions(model: type[DailyUsage | DailyGuardUsage], period: timedelta) -> QuerySet[Any]:
        return model.objects.filter(
            counted_since(now - period),
            environment=environment,
            skill__in=skills,
            skill__live_in__environment=environment,
            skill__live_in__version__isnull=False,
            skill__live_in__moved_in__lte=F("release"),
        ).exclude(release__in=environment.deployments.filter(kind=Deployment.Kind.TRIAL).values("number"))

    week, day = (
        sums(of_live_versions(DailyUsage, period), "skill", names=_COUNTS) for period in (_WEEK, _DAY)
    )
    for (pk,), counts in week.items():
        lately = day.get((pk,), Counter())
        still = _by_cause(lately) if lately["uses"] >= _USES_THAT_CLEAR else None
        for kind, count in _by_cause(counts).items():
            if still is None or still[kind]:
                yield pk, kind, count, counts["uses"], ""
        if counts["scores"] >= _FEWEST_SCORES and counts["score_points"] < _POOR_SCORE * counts["scores"]:
            yield pk, SCORES, round(counts["scores"] - counts["score_points"] / 100), counts["scores"], ""
    guards = sums(of_live_versions(DailyGuardUsage, _WEEK), "skill", "guard", names=("calls", "unworkable"))
    for (pk, guard), counts in guards.items():
        if counts["unworkable"]:
            yield pk, GUARD, counts["unworkable"], counts["calls"], guard


def _by_cause(counts: Counter[str]) -> Counter[str]:
    causes = Counter({cause: counts[cause] for cause in Cause.values})
    # A use that routing missed may have worked all the same.
    unexplained = counts["failed"] + counts["absorbed"] - causes.total() + causes[Cause.ROUTING]
    return causes + Counter({FAILURES: unexplained})


def _unmatched(viewer: User, environment: Environment, teams: list[Team], since: datetime) -> Counter[int]:
    """Returns by team how many messages to agents that see its skills are on its list of the unmatched."""
    listed = policy.messages(viewer).filter(
        environment=environment,
        created_at__gte=since,
        skill_name="",
        is_small_talk=False,
        matches_now=False,
        is_handled=False,
    )
    rows = list(listed.order_by().values_list("agent", "ignored_by").annotate(Count("pk")))
    if not rows:
        return Counter()
    live = environment.live_skills.exclude(version=None).order_by()
    tags: dict[int, set[str]] = defaultdict(set)
    for team_id, lines in live.values_list("skill__team", "skill__tag_lines").distinct():
        tags[team_id].update(lines.split("\n"))
    served = {
        agent.pk: [
            team.pk
            for team in teams
            if agent.sees_everything or team in agent.teams.all() or tags[team.pk].intersection(agent.tags)
        ]
        for agent in Agent.objects.filter(pk__in={row[0] for row in rows}).prefetch_related("teams")
    }
    counts: Counter[int] = Counter()
    for agent_id, ignored_by, count in rows:
        counts.update({pk: count for pk in served[agent_id] if f"\n{pk}\n" not in ignored_by})
    return counts
