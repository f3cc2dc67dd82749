"""How a canary ends."""

from skills_app.actions import audit
from skills_app.actions.changes import conflicts, lifecycle
from skills_app.actions.changes.lifecycle import Step
from skills_app.actions.changes.settle import settle
from skills_app.actions.notices.events import Event, announce
from skills_app.actions.releases import deploying
from skills_app.actions.skills import undone_text
from skills_app.models import Canary, Change, Generation, User

from . import comparison

_STEPS = {Canary.Ending.OVERTAKEN: Step.CONFLICT, Canary.Ending.EXPIRED: Step.END}


def abort(actor: User, change: Change) -> None:
    """Any editor may, as with switching a skill off."""
    with lifecycle.taking(actor, change, Step.STOP_TRIAL) as change:
        take_back(change.canary, Canary.Ending.STOPPED, actor)


def take_back(canary: Canary, ending: Canary.Ending, actor: User | None = None, detail: str = "") -> None:
    """Ends the trial of a held change. Without an actor, it happens by itself."""
    change, by = canary.change, actor or canary.starter
    if canary.deployment is None:
        canary.delete()
        lifecycle.move(change, Step.CANCEL_TRIAL)
        # Whoever stops a trial does not want the clock to publish it.
        if change.publish_at:
            change.publish_at = None
            change.save(update_fields=["publish_at"])
        settle(change)
    else:
        close(canary, ending)
        lifecycle.move(change, _STEPS.get(ending, Step.STOP_TRIAL))
        deploying.withdraw_trial(by, canary, is_automatic=actor is None)
        if ending == Canary.Ending.EXPIRED:
            undone_text.take_out(change)
        elif ending == Canary.Ending.OVERTAKEN:
            announce(Event.CONFLICT, change, None, ", ".join(map(str, conflicts.moved_skills(change)[:20])))
    audit.record(by, "canary.abort" if actor else "canary.self_abort", change, reason=ending.value)
    announce(Event.CANARY_ABORTED, change, actor, detail)


def close(canary: Canary, ending: Canary.Ending) -> None:
    canary.final_counts, canary.ending = comparison.as_stored(comparison.compare(canary)), ending
    canary.save(update_fields=["final_counts", "ending"])
    Generation.bump()
