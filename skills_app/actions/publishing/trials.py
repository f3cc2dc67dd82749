"""Keeps a canary laid over what is live, and only ever serves a release that was checked."""

from django.db import transaction

from skills_app.actions.changes import approvals, checking, conflicts
from skills_app.actions.changes.settle import settle
from skills_app.actions.locking import locked
from skills_app.actions.notices.events import Event, announce
from skills_app.actions.releases import deploying
from skills_app.models import Canary, Check, Environment

from . import comparison
from .ending import take_back


def running_in(environment: Environment) -> Canary | None:
    if canary := environment.canaries.filter(ending="").select_related("change").first():
        canary.change.environment = environment
    return canary


def follow_live(environment: Environment) -> None:
    """The caller has locked the environment. Until the trial may be served again, all sessions get live."""
    if (canary := running_in(environment)) is None:
        return
    change = canary.change
    if change.is_past_its_end:
        take_back(canary, Canary.Ending.EXPIRED)
    elif canary.is_serving:
        return
    elif conflicts.moved_skills(change):
        take_back(canary, Canary.Ending.OVERTAKEN)
    elif (verdict := checking.final_check(change).status) == Check.Status.FAILED:
        take_back(canary, Canary.Ending.CHECKS)
    elif verdict == Check.Status.PASSED:
        settle(change)
        if not approvals.outstanding(change):
            _serve(canary, environment)


def watch(canary: Canary) -> None:
    """Takes the environment's lock only when there is something to do."""
    worse = comparison.clearly_worse(comparison.compare(canary))
    if canary.is_serving and not (worse or canary.change.is_past_its_end):
        return
    with transaction.atomic():
        environment = locked(canary.environment)
        if (held := running_in(environment)) is None or held != canary:
            return
        if worse:
            figures = " > ".join(f"{each.failures}/{each.uses}" for each in worse)
            take_back(held, Canary.Ending.FAILURES, detail=figures)
        else:
            follow_live(environment)


def _serve(canary: Canary, environment: Environment) -> None:
    is_first = canary.deployment_id is None
    if is_first:
        canary.first_live_number = environment.live_number
        canary.counts_before = comparison.counts_so_far(canary, environment.live_number)
    deploying.serve_trial(canary)
    if is_first:
        announce(Event.CANARY_STARTED, canary.change, canary.starter)
