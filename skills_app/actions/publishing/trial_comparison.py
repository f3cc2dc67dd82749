"""A canary's figures beside live's for the same time, and whether they are clearly worse."""

import math
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet

from skills_app.actions.runs.usage import Counts
from skills_app.models import Canary, Deployment, Tally

FEWEST_USES = 20
# In standard errors. It is wide because the figures are judged again every few seconds.
_CERTAINTY = 3
_SMALLEST_GAP = 0.02
# What a canary is held to when live has too few uses to compare it with.
_HIGHEST_RATE = 0.5
_EARLIER = timedelta(days=7)

CHANGED, ALL = "changed", "all"


@dataclass(frozen=True)
class Sides:
    canary: Counts
    live: Counts
    # The uses of the versions that are live, in the week before the canary began.
    live_before: Counts


def compare(canary: Canary) -> dict[str, Sides]:
    """For the skills that it changes, and for all, since a change can also harm others."""
    if canary.final_counts:
        return {
            group: Sides(**{side: Counts(**counts) for side, counts in sides.items()})
            for group, sides in canary.final_counts.items()
        }
    deployments, first = canary.environment.deployments, canary.first_live_number
    ours = deployments.filter(kind=Deployment.Kind.CANARY, change=canary.change_id).values("number")
    live = deployments.exclude(kind=Deployment.Kind.CANARY).values("number")
    compared = {}
    for group, tallies in _groups(canary).items():
        # The release that was live at the start has uses on both sides of that moment.
        at_start = Counts(**canary.counts_before.get(group, {}))
        since = Counts.sum_of(tallies.filter(release__in=live.filter(number__gte=first))) - at_start
        earlier = tallies.filter(
            release__in=live.filter(number__lt=first),
            day__gte=(canary.created_at - _EARLIER).date(),
            skill__live_in__environment=canary.environment_id,
            skill__live_in__moved_in__lte=F("release"),
        )
        compared[group] = Sides(
            Counts.sum_of(tallies.filter(release__in=ours.filter(number__gte=first))),
            since if canary.deployment_id else Counts(),
            Counts.sum_of(earlier) + at_start,
        )
    return compared


def as_stored(compared: dict[str, Sides]) -> dict[str, Any]:
    return {group: asdict(sides) for group, sides in compared.items()}


def counts_so_far(canary: Canary, release: int) -> dict[str, Any]:
    groups = _groups(canary).items()
    return {group: asdict(Counts.sum_of(tallies.filter(release=release))) for group, tallies in groups}


def clearly_worse(compared: dict[str, Sides]) -> tuple[Counts, ...] | None:
    """The canary's counts, followed by those that they are clearly worse than if live has enough uses."""
    everything = compared[ALL]
    for sides in compared.values():
        if sides.canary.uses < FEWEST_USES:
            continue
        lowest = _likely_rates(sides.canary)[0]
        if sides.live.uses and sides.live.failures / sides.live.uses >= lowest:
            continue
        # Live at the same time is best, as a service that is down then fails on both sides. A new skill has
        # no live figures of its own.
        yardsticks = (sides.live, sides.live_before, everything.live, everything.live_before)
        usual = next((each for each in yardsticks if each.uses >= FEWEST_USES), None)
        if usual is None and lowest > _HIGHEST_RATE:
            return (sides.canary,)
        if usual and lowest > _likely_rates(usual)[1] + _SMALLEST_GAP:
            return sides.canary, usual
    return None


def _likely_rates(counts: Counts) -> tuple[float, float]:
    """Wilson's interval for the rate of failure."""
    square, failures, uses = _CERTAINTY**2, counts.failures, counts.uses
    spread = _CERTAINTY * math.sqrt(failures * (uses - failures) / uses + square / 4)
    middle, scale = failures + square / 2, uses + square
    return (middle - spread) / scale, (middle + spread) / scale


def _groups(canary: Canary) -> dict[str, QuerySet[Tally]]:
    tallies = Tally.objects.filter(environment=canary.environment_id)
    return {CHANGED: tallies.filter(skill__in=canary.change.items.values("skill")), ALL: tallies}
