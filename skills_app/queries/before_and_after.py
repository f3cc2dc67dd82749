"""Whether a published change made its skills better: their counts before and after, tested."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal
from uuid import UUID

from django.db.models import QuerySet

from skills_app.actions import policy
from skills_app.models import Change, DailyGuardUsage, DailyUsage, Deployment, Skill, User
from skills_app.models.usage import counted_since

from .dashboard import sums

DAYS = 14
# Below this on either side, finding no difference says nothing.
FEWEST = 30
MOST_SKILLS = 50
# That any of one change's differences is only chance.
_CHANCE = 0.05

Difference = Literal["higher", "lower", "unclear", "too_few"]
Verdict = Literal["better", "worse", "mixed", "different", "unclear", "too_few"]
# For each measure: what it counts, and out of what.
MEASURES = {
    "matched": ("messages", "all_messages"),
    "failures": ("failures", "uses"),
    "hand_overs": ("handed_over", "itemized"),
    "guard_stops": ("stopped", "itemized"),
    "own_guard_stops": ("stops", "calls"),
    "scores": ("score", "scores"),
}
# More messages, hand-overs or stops may be just what the change was for.
_BETTER: dict[str, Difference] = {"failures": "lower", "scores": "higher"}


@dataclass(frozen=True)
class Share:
    # For scores, their sum on the scale from 0 to 1.
    count: float
    out_of: int

    @property
    def percent(self) -> float | None:
        return 100 * self.count / self.out_of if self.out_of else None


@dataclass
class Measure:
    name: str
    before: Share
    after: Share
    difference: Difference = "too_few"

    @property
    def is_better(self) -> bool | None:
        is_judged = self.name in _BETTER and self.difference in ("higher", "lower")
        return self.difference == _BETTER[self.name] if is_judged else None


@dataclass
class SkillComparison:
    skill: Skill
    is_new: bool
    # The release in which the skill was changed again or undone, where its "after" ends.
    until_release: int | None
    measures: list[Measure] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        return _verdict(self.measures)


@dataclass(frozen=True)
class Comparison:
    # None if the change has not been published.
    release: int | None
    # The busiest first. Those without any traffic are left out.
    skills: list[SkillComparison]
    skills_left_out: int

    @property
    def verdict(self) -> Verdict:
        return _verdict(each for skill in self.skills for each in skill.measures)


def compare(viewer: User, change: Change) -> Comparison:
    """Compares each of the viewer's skills in the change with the version that it replaced."""
    if (published := change.publication()) is None:
        return Comparison(None, [], 0)
    start, end = published.created_at - timedelta(days=DAYS), published.created_at + timedelta(days=DAYS)
    deployments = change.environment.deployments
    skills = policy.skills(viewer).filter(change_items__change=change).only("name", "title")
    moved_in = defaultdict(list)
    # A trial moves nothing in what is live.
    moving = deployments.exclude(kind__in=[Deployment.Kind.TRIAL, Deployment.Kind.ABORT])
    for number, moves in moving.filter(created_at__range=(start, end)).values_list("number", "moves"):
        for skill_id in moves:
            moved_in[skill_id].append(number)

    def in_period(model: type[DailyUsage | DailyGuardUsage]) -> QuerySet[Any]:
        # A trial's uses belong to neither side.
        trials = deployments.filter(kind=Deployment.Kind.TRIAL).values("number")
        rows = model.objects.filter(
            counted_since(start), environment=change.environment_id, day__lte=end.date()
        )
        return rows.exclude(counted_since(end)).exclude(release__in=trials)

    counts: dict[UUID, dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for (pk, release), row in sums(
        in_period(DailyUsage).filter(skill__in=skills), "skill", "release"
    ).items():
        counts[pk][release] = row + Counter(failures=row["failed"] + row["absorbed"])
    guarded = in_period(DailyGuardUsage).filter(skill__in=skills)
    for (pk, release), row in sums(guarded, "skill", "release", names=DailyGuardUsage.COUNTS).items():
        counts[pk][release].update(calls=row["calls"], stops=row["stopped"] + row["escalated"])
    by_release = sums(in_period(DailyUsage), "release", names=("messages",))
    everyones = Counter({release: row["messages"] for (release,), row in by_release.items()})

    def traffic(skill: Skill) -> int:
        return sum(row["uses"] + row["messages"] + row["calls"] for row in counts[skill.pk].values())

    compared = []
    for skill in sorted(filter(traffic, skills), key=traffic, reverse=True)[:MOST_SKILLS]:
        numbers = moved_in[str(skill.pk)]
        first = max((each for each in numbers if each < published.number), default=0)
        until = min((each for each in numbers if each > published.number), default=None)
        before, after = Counter[str](), Counter[str]()
        for release in {*counts[skill.pk], *everyones}:
            if release >= first and (until is None or release < until):
                side = before if release < published.number else after
                side.update(counts[skill.pk][release], all_messages=everyones[release])
        is_new = published.moves.get(str(skill.pk), [True])[0] is None
        compared.append(SkillComparison(skill, is_new, until, _measures(before, after)))
    _test([each for skill in compared for each in skill.measures])
    return Comparison(published.number, compared, len(skills) - len(compared))


def _measures(before: Counter[str], after: Counter[str]) -> list[Measure]:
    def share(side: Counter[str], count: str, out_of: str) -> Share:
        # A call that a supervisor is asked about twice is counted twice.
        counted = side["score_points"] / 100 if count == "score" else side[count]
        return Share(min(counted, side[out_of]), side[out_of])

    return [
        Measure(name, share(before, *counts), share(after, *counts))
        for name, counts in MEASURES.items()
        if name != "own_guard_stops" or before["calls"] or after["calls"]
    ]


def _test(measures: list[Measure]) -> None:
    """Finds each difference by Fisher's exact test, with Bonferroni's correction for how many there are.

    A score counts as that much of a thumb up. Thumbs vary most, so that errs on the safe side.
    """
    measured = [each for each in measures if each.before.out_of and each.after.out_of]
    for each in measured:
        if min(each.before.out_of, each.after.out_of) >= FEWEST:
            each.difference = "unclear"
    differing = [each for each in measured if each.before.percent != each.after.percent]
    for each in differing:
        import numpy as np
        from scipy.stats import fisher_exact

        table = [[round(side.count), side.out_of - round(side.count)] for side in (each.before, each.after)]
        if fisher_exact(np.array(table)).pvalue < _CHANCE / len(measured):
            each.difference = "higher" if (each.after.percent or 0) > (each.before.percent or 0) else "lower"


def _verdict(measures: Iterable[Measure]) -> Verdict:
    measures = list(measures)
    if judged := {each.is_better for each in measures} - {None}:
        return "mixed" if len(judged) > 1 else "better" if True in judged else "worse"
    if any(each.difference in ("higher", "lower") for each in measures):
        return "different"
    # Others' messages may be many while the skill is hardly used.
    is_enough = any(each.difference == "unclear" and each.name != "matched" for each in measures)
    return "unclear" if is_enough else "too_few"
