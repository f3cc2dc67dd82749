"""A trial's figures beside live's for the same time, and whether they are clearly worse."""

import math
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet

from skills_app.actions.runs.usage import Counts
from skills_app.models import DailyUsage, Deployment, Trial

FEWEST_USES = 20
# In standard errors. It is wide because the figures are judged again every few seconds.
_CERTAINTY = 3
_SMALLEST_GAP = 0.02
# What a trial is held to when live has too few uses to compare it with.
_HIGHEST_RATE = 0.5
_EARLIER = timedelta(days=7)

CHANGED, ALL = "changed", "all"
# The keys of `Trial.final_counts`, in the order of the fields of `Sides`.
_STORED_SIDES = ("canary", "live", "live_before")


@dataclass(frozen=True)
class Sides:
    trial: Counts
    live: Counts
    # The uses of the versions that are live, in the week before the trial began.
    live_before: Counts


def compare(trial: Trial) -> dict[str, Sides]:
    """Returns the counts for the trial's own skills, and for all, since it can also harm others."""
    if trial.final_counts:
        return {
            group: Sides(*(Counts(**sides[side]) for side in _STORED_SIDES))
            for group, sides in trial.final_counts.items()
        }
    deployments, first = trial.environment.deployments, trial.first_live_number
    ours = deployments.filter(kind=Deployment.Kind.TRIAL, change=trial.change_id).values("number")
    live = deployments.exclude(kind=Deployment.Kind.TRIAL).values("number")
    compared = {}
    for group, daily_usage in _groups(trial).items():
        # The release that was live at the start has uses on both sides of that moment.
        at_start = Counts(**trial.counts_before.get(group, {}))
        since = Counts.sum_of(daily_usage.filter(release__in=live.filter(number__gte=first))) - at_start
        earlier = daily_usage.filter(
            release__in=live.filter(number__lt=first),
            day__gte=(trial.created_at - _EARLIER).date(),
            skill__live_in__environment=trial.environment_id,
            skill__live_in__moved_in__lte=F("release"),
        )
        compared[group] = Sides(
            Counts.sum_of(daily_usage.filter(release__in=ours.filter(number__gte=first))),
            since if trial.deployment_id else Counts(),
            Counts.sum_of(earlier) + at_start,
        )
    return compared


def as_stored(compared: dict[str, Sides]) -> dict[str, Any]:
    return {
        group: dict(zip(_STORED_SIDES, asdict(sides).values(), strict=True))
        for group, sides in compared.items()
    }


def counts_so_far(trial: Trial, release: int) -> dict[str, Any]:
    groups = _groups(trial).items()
    return {
        group: asdict(Counts.sum_of(daily_usage.filter(release=release))) for group, daily_usage in groups
    }


def clearly_worse(compared: dict[str, Sides]) -> tuple[Counts, ...] | None:
    """Returns the trial's counts if they are clearly worse, or else None.

    The counts that they are worse than follow, if live has enough uses.
    """
    everything = compared[ALL]
    for sides in compared.values():
        if sides.trial.uses < FEWEST_USES:
            continue
        lowest = _likely_rates(sides.trial)[0]
        if sides.live.uses and sides.live.failures / sides.live.uses >= lowest:
            continue
        # Live at the same time is best, as a service that is down then fails on both sides. A new skill has
        # no live figures of its own.
        yardsticks = (sides.live, sides.live_before, everything.live, everything.live_before)
        usual = next((each for each in yardsticks if each.uses >= FEWEST_USES), None)
        if usual is None and lowest > _HIGHEST_RATE:
            return (sides.trial,)
        if usual and lowest > _likely_rates(usual)[1] + _SMALLEST_GAP:
            return sides.trial, usual
    return None


def _likely_rates(counts: Counts) -> tuple[float, float]:
    """Returns Wilson's interval for the rate of failure."""
    square, failures, uses = _CERTAINTY**2, counts.failures, counts.uses
    spread = _CERTAINTY * math.sqrt(failures * (uses - failures) / uses + square / 4)
    middle, scale = failures + square / 2, uses + square
    return (middle - spread) / scale, (middle + spread) / scale


def _groups(trial: Trial) -> dict[str, QuerySet[DailyUsage]]:
    daily_usage = DailyUsage.objects.filter(environment=trial.environment_id)
    return {CHANGED: daily_usage.filter(skill__in=trial.change.items.values("skill")), ALL: daily_usage}
