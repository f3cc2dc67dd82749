"""A change's trial: starting it, keeping it laid over what is live, and ending it."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import invalid, validate
from skills_app.actions.locking import locked
from skills_app.actions.workers import jobs
from skills_app.models import Agent, Change, Check, Environment, Generation, Trial, User
from skills_app.models.notices import Event

from . import approvals, checks, conflicts, deploy, drafts, lifecycle, trial_comparison
from .lifecycle import State, Step
from .notify import announce
from .settle import settle

_STEPS = {Trial.Ending.OVERTAKEN: Step.CONFLICT, Trial.Ending.EXPIRED: Step.END}


def set_audience(
    actor: User, change: Change, percent: int = 0, agents: Sequence[Agent] = (), wait_seconds: float = 0
) -> bool:
    """Starts a trial or changes its audience, and returns whether they have it.

    If not, it is served once its checks pass and all teams agree.
    """
    policy.require_party(actor, change)
    if not (percent or agents):
        raise invalid("percent", _("Give a share of sessions, or choose an agent."))
    if strangers := [agent.name for agent in agents if agent.environment_id != change.environment_id]:
        raise invalid("agents", _("%(agents)s is in another environment.") % {"agents": ", ".join(strangers)})
    with lifecycle.lock_change(change) as held:
        is_new = held.state != State.TRIAL
        lifecycle.require(actor, held, Step.START_TRIAL if is_new else Step.STEER_TRIAL)
        if is_new:
            lifecycle.move(held, Step.START_TRIAL)
        trial = Trial(change=held, environment=held.environment, starter=actor) if is_new else held.trial
        # Widening gives the change to more agents. A trial that is not served yet is checked when it is.
        if trial.is_serving and (percent > trial.percent or not set(agents) <= set(trial.agents.all())):
            deploy.require_servable(held)
        trial.percent = percent
        validate(trial)
        trial.save()
        trial.agents.set(agents)
        Generation.bump()
        names = [agent.name for agent in agents]
        audit.record(
            actor, "canary.start" if is_new else "canary.audience", held, percent=percent, agents=names
        )
        follow_live(held.environment)

    def is_paused() -> bool:
        return lifecycle.status_of(change) == lifecycle.Status.TRIAL_PAUSED

    jobs.wait_while(lambda: is_paused() and not approvals.outstanding(change), change, wait_seconds)
    change.refresh_from_db()
    lifecycle.require_state(change, State.TRIAL)
    return not is_paused()


def running_in(environment: Environment) -> Trial | None:
    if trial := environment.trials.filter(ending="").select_related("change").first():
        trial.change.environment = environment
    return trial


def follow_live(environment: Environment) -> None:
    """Serves the running trial over what is live now, or ends it if that cannot be.

    The caller has locked the environment. Until the trial may be served again, all sessions get live.
    """
    if (trial := running_in(environment)) is None:
        return
    change = trial.change
    if change.is_past_its_end:
        end_trial(trial, Trial.Ending.EXPIRED)
    elif trial.is_serving:
        return
    elif conflicts.moved_skills(change):
        end_trial(trial, Trial.Ending.OVERTAKEN)
    elif (verdict := checks.final_check(change).status) == Check.Status.FAILED:
        end_trial(trial, Trial.Ending.CHECKS)
    elif verdict == Check.Status.PASSED:
        settle(change)
        if not approvals.outstanding(change):
            _serve(trial, environment)


def monitor_trial(trial: Trial) -> None:
    """Stops a trial that fails too often or has ended, and resumes a paused one.

    It takes the environment's lock only when there is something to do.
    """
    worse = trial_comparison.clearly_worse(trial_comparison.compare(trial))
    if trial.is_serving and not (worse or trial.change.is_past_its_end):
        return
    with transaction.atomic():
        environment = locked(trial.environment)
        if (held := running_in(environment)) is None or held != trial:
            return
        if worse:
            figures = " > ".join(f"{each.failures}/{each.uses}" for each in worse)
            end_trial(held, Trial.Ending.FAILURES, detail=figures)
        else:
            follow_live(environment)


def _serve(trial: Trial, environment: Environment) -> None:
    is_first = trial.deployment_id is None
    if is_first:
        trial.first_live_number = environment.live_number
        trial.counts_before = trial_comparison.counts_so_far(trial, environment.live_number)
    deploy.serve_trial(trial)
    if is_first:
        announce(Event.TRIAL_STARTED, trial.change, trial.starter)


def abort(actor: User, change: Change) -> None:
    """Stops a change's trial. Any editor may, as with switching a skill off."""
    with lifecycle.lock_for_step(actor, change, Step.STOP_TRIAL) as change:
        end_trial(change.trial, Trial.Ending.STOPPED, actor)


def end_trial(trial: Trial, ending: Trial.Ending, actor: User | None = None, detail: str = "") -> None:
    """Ends the trial of a locked change. Without an actor, it happens by itself."""
    change, by = trial.change, actor or trial.starter
    if trial.deployment is None:
        trial.delete()
        lifecycle.move(change, Step.CANCEL_TRIAL)
        # Whoever stops a trial does not want the clock to publish it.
        if change.publish_at:
            change.publish_at = None
            change.save(update_fields=["publish_at"])
        settle(change)
    else:
        record_trial_ending(trial, ending)
        lifecycle.move(change, _STEPS.get(ending, Step.STOP_TRIAL))
        deploy.withdraw_trial(by, trial, is_automatic=actor is None)
        if ending == Trial.Ending.EXPIRED:
            drafts.remove_ended_edits(change)
        elif ending == Trial.Ending.OVERTAKEN:
            announce(Event.CONFLICT, change, None, ", ".join(map(str, conflicts.moved_skills(change)[:20])))
    audit.record(by, "canary.abort" if actor else "canary.self_abort", change, reason=ending.value)
    announce(Event.TRIAL_STOPPED, change, actor, detail)


def record_trial_ending(trial: Trial, ending: Trial.Ending) -> None:
    trial.final_counts, trial.ending = trial_comparison.as_stored(trial_comparison.compare(trial)), ending
    trial.save(update_fields=["final_counts", "ending"])
    Generation.bump()
