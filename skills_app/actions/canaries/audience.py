"""Starting a canary, and changing who is in it."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from skills_app.actions import audit, policy, waiting
from skills_app.actions.changes import approvals, lifecycle
from skills_app.actions.changes.lifecycle import State, Step
from skills_app.actions.errors import invalid, validate
from skills_app.actions.releases import deploying
from skills_app.models import Agent, Canary, Change, Generation, User

from . import following


def set_audience(
    actor: User, change: Change, percent: int = 0, agents: Sequence[Agent] = (), wait_seconds: float = 0
) -> bool:
    """Whether its audience has it. If not, it is served once its checks pass and all teams agree."""
    policy.require_party(actor, change)
    if not (percent or agents):
        raise invalid("percent", _("Give a share of sessions, or choose an agent."))
    if strangers := [agent.name for agent in agents if agent.environment_id != change.environment_id]:
        raise invalid("agents", _("%(agents)s is in another environment.") % {"agents": ", ".join(strangers)})
    with lifecycle.held(change) as held:
        is_new = held.state != State.CANARY
        lifecycle.require(actor, held, Step.START_TRIAL if is_new else Step.STEER_TRIAL)
        if is_new:
            lifecycle.move(held, Step.START_TRIAL)
        canary = Canary(change=held, environment=held.environment, starter=actor) if is_new else held.canary
        # Widening gives the change to more agents. A trial that is not served yet meets the gate when it is.
        if canary.is_serving and (percent > canary.percent or not set(agents) <= set(canary.agents.all())):
            deploying.admit(held)
        canary.percent = percent
        validate(canary)
        canary.save()
        canary.agents.set(agents)
        Generation.bump()
        names = [agent.name for agent in agents]
        audit.record(
            actor, "canary.start" if is_new else "canary.audience", held, percent=percent, agents=names
        )
        following.follow_live(held.environment)

    def is_paused() -> bool:
        return lifecycle.status_of(change) == lifecycle.Status.TRIAL_PAUSED

    waiting.while_true(lambda: is_paused() and not approvals.outstanding(change), change, wait_seconds)
    change.refresh_from_db()
    lifecycle.require_state(change, State.CANARY)
    return not is_paused()
