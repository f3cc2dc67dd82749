"""The life of a change: its steps, who may take each and when, and the word for where it stands.

Nothing else writes `Change.state`. Actions, buttons and the API all ask the one table here.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from django.db import transaction
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, TextChoices, Value, When
from django.db.models.lookups import Exact
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from skills_app.actions import policy
from skills_app.actions.errors import Conflict, Refusal
from skills_app.actions.locking import locked
from skills_app.models import Change, Check, Draft, Role, Trial, User

from . import approvals, conflicts

State: TypeAlias = Change.State
Step: TypeAlias = Change.Step
# Raises a refusal if the step cannot be taken.
Condition = Callable[[Change], object]

_BEFORE_LIVE = (*Change.IN_REVIEW, State.TRIAL)
_UNFINISHED = (*Change.WAITING, State.CHANGES_REQUESTED, State.CONFLICT)
_SET_BACK = (State.CHANGES_REQUESTED, State.CONFLICT, State.WITHDRAWN, State.REVERTED)


def require_no_conflict(change: Change) -> None:
    if skills := conflicts.moved_skills(change):
        message = _(
            "The live version of %(skills)s changed after this was submitted. "
            "Merge it into the draft and submit again."
        )
        raise Conflict(message % {"skills": ", ".join(skill.name for skill in skills[:20])})


def require_time_left(change: Change) -> None:
    if change.is_past_its_end:
        raise Conflict(_("This change's end time has passed. Submit it again with a new one."))


def require_approvals(change: Change) -> None:
    if needed := approvals.outstanding(change):
        who = [*(team.name for team in needed.by_team), *([_("One from an admin")] if needed.admin else [])]
        raise Conflict(_("This change is still waiting for approval: %(who)s.") % {"who": ", ".join(who)})


def require_no_failed_check(change: Change) -> None:
    if change.latest_check().status == Check.Status.FAILED:
        raise Conflict(_("The checks failed. Mend what they found, then run them again or submit again."))


def _require_room_for_trial(change: Change) -> None:
    if change.environment.live_id is None:
        raise Conflict(
            _("Nothing is live here yet, so there is nothing to compare with. Publish it instead.")
        )
    if other := change.environment.trials.filter(ending="").first():
        message = _("Change #%(number)s is on trial here. Finish or stop that first.")
        raise Conflict(message % {"number": other.change_id})


def _require_no_paused_trial(change: Change) -> None:
    if change.state == State.TRIAL and not change.trial.is_serving:
        raise Conflict(_("Its checks against what is live now have not ended. Try again in a moment."))


def _require_set_back(change: Change) -> None:
    is_blocked = change.latest_check().status == Check.Status.FAILED
    # A quick fix is submitted to production only, and reaches other environments by promotion.
    is_promoted_fix = change.promoted_from_id and change.draft_kind == Draft.Kind.QUICK_FIX
    if change.superseded_by_id or is_promoted_fix or (change.state in Change.IN_REVIEW and not is_blocked):
        raise _wrong_state(change)


def _has_role(role: Role) -> Callable[[User, Change], None]:
    return lambda actor, change: policy.require_role_in_change(actor, role, change)


def _edits_all_of_it(actor: User, change: Change) -> None:
    policy.require_role(actor, Role.EDITOR, *change.teams.all())


def _is_admin(actor: User, change: Change) -> None:
    policy.require_admin(actor)


def _has_a_say(actor: User, change: Change) -> None:
    policy.require_reviewer(actor, change)
    if change.state in _BEFORE_LIVE and not approvals.teams_left_to_approve(change, actor):
        raise Conflict(_("You have already approved this change."))


@dataclass(frozen=True)
class Transition:
    sources: tuple[State, ...]
    # None leaves the state as it is.
    target: State | None = None
    # Raises for the wrong person. None for a step that nobody takes by hand.
    who: Callable[[User, Change], None] | None = None
    conditions: tuple[Condition, ...] = ()


_CURRENT = (require_no_conflict, require_time_left)
# What must hold for any agent to get the change, beside passed checks.
FIT_TO_SERVE = (*_CURRENT, require_approvals)

TRANSITIONS = {
    Step.COMMENT: Transition(tuple(State), who=_has_role(Role.VIEWER)),
    Step.APPROVE: Transition(_BEFORE_LIVE, who=_has_a_say, conditions=(*_CURRENT, require_no_failed_check)),
    Step.REQUEST_CHANGES: Transition(Change.IN_REVIEW, State.CHANGES_REQUESTED, policy.require_reviewer),
    Step.RECHECK: Transition(Change.IN_REVIEW, who=_has_role(Role.EDITOR)),
    Step.OVERRIDE: Transition(Change.IN_REVIEW, who=_is_admin),
    Step.SCHEDULE: Transition(_BEFORE_LIVE, who=policy.require_party, conditions=_CURRENT),
    Step.PUBLISH: Transition(
        (State.APPROVED, State.PUBLISHING, State.TRIAL),
        State.PUBLISHING,
        policy.require_party,
        (*FIT_TO_SERVE, require_no_failed_check, _require_no_paused_trial),
    ),
    Step.START_TRIAL: Transition(
        (State.APPROVED,),
        State.TRIAL,
        policy.require_party,
        (*FIT_TO_SERVE, require_no_failed_check, _require_room_for_trial),
    ),
    Step.STEER_TRIAL: Transition((State.TRIAL,), who=policy.require_party),
    Step.STOP_TRIAL: Transition((State.TRIAL,), State.REVERTED, _has_role(Role.EDITOR)),
    Step.WITHDRAW: Transition(_UNFINISHED, State.WITHDRAWN, policy.require_party),
    Step.PROMOTE: Transition((State.PUBLISHED,), who=_edits_all_of_it, conditions=(require_time_left,)),
    Step.UNDO: Transition(
        (State.PUBLISHED,), State.REVERTED, _has_role(Role.APPROVER), (conflicts.versions_without,)
    ),
    Step.SUBMIT_AGAIN: Transition(
        (*Change.IN_REVIEW, *_SET_BACK), who=_edits_all_of_it, conditions=(_require_set_back,)
    ),
    Step.GAIN_APPROVAL: Transition((State.OPEN,), State.APPROVED),
    Step.LOSE_APPROVAL: Transition((State.APPROVED, State.PUBLISHING), State.OPEN),
    Step.FAIL_CHECKS: Transition((State.PUBLISHING,), State.APPROVED),
    # No agent has had the trial, so nothing is undone.
    Step.CANCEL_TRIAL: Transition((State.TRIAL,), State.APPROVED),
    Step.GO_LIVE: Transition((State.PUBLISHING,), State.PUBLISHED),
    Step.CONFLICT: Transition(Change.UNDER_WAY, State.CONFLICT),
    Step.SUPERSEDE: Transition((*Change.IN_REVIEW, State.CHANGES_REQUESTED, State.CONFLICT), State.WITHDRAWN),
    Step.EXPIRE: Transition(Change.WAITING, State.WITHDRAWN),
    Step.END: Transition((State.PUBLISHED, State.TRIAL), State.REVERTED),
    Step.ROLL_BACK: Transition((State.PUBLISHED,), State.REVERTED),
}


@contextmanager
def lock_change(change: Change) -> Iterator[Change]:
    """Opens a transaction, and gives the change as it is now, locked along with its environment."""
    with transaction.atomic():
        environment, current = locked(change.environment), locked(change)
        current.environment = environment
        yield current


@contextmanager
def lock_for_step(actor: User, change: Change, step: Step) -> Iterator[Change]:
    """Locks the change and its environment, and refuses unless this person may take the step now."""
    with lock_change(change) as current:
        require(actor, current, step)
        yield current


def require(actor: User, change: Change, step: Step) -> None:
    transition = TRANSITIONS[step]
    assert transition.who, step
    transition.who(actor, change)
    require_state(change, *transition.sources)
    for condition in transition.conditions:
        condition(change)


def allowed_steps(actor: User, change: Change) -> list[Step]:
    """Returns the steps that `require` would let this person take."""
    allowed = []
    for step, transition in TRANSITIONS.items():
        if transition.who and change.state in transition.sources:
            try:
                require(actor, change, step)
            except Refusal:
                continue
            allowed.append(step)
    return allowed


def move(change: Change, step: Step) -> None:
    """Gives a locked change the state that the step leads to."""
    transition = TRANSITIONS[step]
    assert transition.target, step
    require_state(change, *transition.sources)
    change.state, change.last_step = transition.target, step
    change.save(update_fields=["state", "last_step"])


class Status(TextChoices):
    """Where a change stands, in more detail than its state."""

    OPEN = "open", gettext_lazy("Waiting for approval")
    BLOCKED = "blocked", gettext_lazy("Blocked by its checks")
    CHECKING = "checking", gettext_lazy("Waiting for its checks")
    APPROVED = "approved", gettext_lazy("Ready to publish")
    SCHEDULED = "scheduled", gettext_lazy("Scheduled")
    PUBLISHING = "publishing", gettext_lazy("Publishing")
    TRIAL = "canary", gettext_lazy("On trial")
    TRIAL_PAUSED = "trial_paused", gettext_lazy("Trial paused")
    TRIAL_STOPPED = "trial_stopped", gettext_lazy("Trial stopped")
    PUBLISHED = "published", gettext_lazy("Published")
    CHANGES_REQUESTED = "changes_requested", gettext_lazy("Changes requested")
    CONFLICT = "conflict", gettext_lazy("Conflict")
    WITHDRAWN = "withdrawn", gettext_lazy("Withdrawn")
    SUPERSEDED = "superseded", gettext_lazy("Replaced")
    EXPIRED = "expired", gettext_lazy("End time passed")
    ENDED = "ended", gettext_lazy("Ended")
    REVERTED = "reverted", gettext_lazy("Undone")


def with_status(changes: QuerySet[Change]) -> QuerySet[Change]:
    """Adds `status`, so that lists can show it and filter by it."""
    checks = Check.objects.filter(change=OuterRef("pk")).order_by("-base_number")
    verdict = Subquery(checks.values("status")[:1])
    is_served = Exists(Trial.objects.filter(change=OuterRef("pk"), base=F("environment__live")))
    cases = {
        Status.SUPERSEDED: Q(last_step=Step.SUPERSEDE),
        Status.ENDED: Q(last_step=Step.END),
        Status.TRIAL_STOPPED: Q(last_step=Step.STOP_TRIAL),
        Status.EXPIRED: Q(last_step=Step.EXPIRE) | Q(state__in=Change.WAITING, ends_at__lte=timezone.now()),
        Status.BLOCKED: Q(Exact(verdict, Check.Status.FAILED), state__in=Change.IN_REVIEW),
        Status.SCHEDULED: Q(state=State.APPROVED, publish_at__isnull=False),
        Status.CHECKING: Q(Exact(verdict, Check.Status.PENDING), state=State.APPROVED),
        Status.TRIAL_PAUSED: Q(~is_served, state=State.TRIAL),
    }
    whens = (When(condition, then=Value(status.value)) for status, condition in cases.items())
    return changes.annotate(status=Case(*whens, default=F("state")))


def status_of(change: Change) -> Status:
    """Returns the change's status. That takes one query, unless the change came through `with_status`."""
    if known := getattr(change, "status", None):
        return Status(known)
    return status_of(with_status(Change.objects.filter(pk=change.pk)).only("pk").get())


def require_state(change: Change, *states: State) -> None:
    """Refuses a change in any other state, saying why it is there and what the way on is."""
    if change.state in states:
        return
    if change.last_step in (Step.EXPIRE, Step.END):
        require_time_left(change)
    elif change.state == State.CONFLICT:
        require_no_conflict(change)
    elif change.state in Change.IN_REVIEW:
        require_no_failed_check(change)
        require_approvals(change)
    raise _wrong_state(change)


def _wrong_state(change: Change) -> Conflict:
    if change.superseded_by_id:
        return Conflict(_("Change #%(number)s has replaced this one.") % {"number": change.superseded_by_id})
    if change.state == State.REVERTED:
        versions = [item.version or item.skill.name for item in change.listed_items()[:20]]
        message = _("%(versions)s was undone. To bring it back, submit it again for a new approval.")
        return Conflict(message % {"versions": ", ".join(map(str, versions))})
    message = _("This cannot be done now. The change's state is: %(state)s.")
    return Conflict(message % {"state": status_of(change).label})
