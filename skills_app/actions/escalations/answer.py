"""A supervisor's answer to an escalation."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, Forbidden, invalid
from skills_app.actions.locking import locked
from skills_app.actions.notices.create import storable_text
from skills_app.actions.runs import resume
from skills_app.models import Escalation, Run, User
from skills_app.models.notices import Event, Receipt
from skills_app.runtime.errors import ToolError
from skills_app.spec import limits

_DENIED = "抱歉，主管没有批准，此事未办理。Sorry, a supervisor did not allow this, so it was not done."


@transaction.atomic
def allow(actor: User, run: Run, note: str = "", escalation: int | None = None) -> Escalation:
    """Queues the run again. Its guards are worked out anew, and this one passes if nothing has changed."""
    answered = _answer(actor, run, Escalation.State.ALLOWED, note, escalation)
    resume.requeue(answered.run)
    audit.record(actor, "escalation.allow", answered, **_audit_details(answered))
    return answered


@transaction.atomic
def deny(actor: User, run: Run, note: str = "", escalation: int | None = None) -> Escalation:
    answered = _answer(actor, run, Escalation.State.DENIED, note, escalation)
    message = f"A supervisor denied this: {answered.note}" if answered.note else "A supervisor denied this."
    error = ToolError("rejected", message, guard=answered.guard, note=answered.note)
    resume.end(answered.run, Run.State.FAILED, error, _DENIED)
    audit.record(actor, "escalation.deny", answered, **_audit_details(answered))
    return answered


def _answer(actor: User, run: Run, answer: str, note: str, seen: int | None) -> Escalation:
    """Records the answer on the run's open escalation. `seen` is the one that the actor was shown."""
    policy.require_person(actor)
    # Whatever else ends the wait updates this row too, so exactly one of them wins.
    asked = list(locked(run).escalations.select_related("team", "answered_by"))
    if not (own := [each for each in asked if policy.may_answer(actor, each)]):
        raise Forbidden(_("Only a supervisor of the guard's team can answer this."))
    if len(note) > limits.NOTE_CHARACTERS:
        raise invalid("note", _("A note can hold at most 2,000 characters."))
    escalation = own[-1]
    if escalation.state != Escalation.State.WAITING:
        raise Conflict(_why_closed(escalation))
    if seen not in (None, escalation.pk):
        raise Conflict(_("This call now asks a newer question. Read it before you answer."))
    escalation.answer, escalation.note = answer, storable_text(note.strip())
    escalation.answered_by, escalation.answered_at = actor, timezone.now()
    escalation.save(update_fields=["answer", "note", "answered_by", "answered_at"])
    Receipt.objects.filter(notice__run=run, notice__event=Event.ESCALATED).update(is_read=True)
    return escalation


def _why_closed(escalation: Escalation) -> str:
    reasons = {
        Escalation.State.ALLOWED: _("%(person)s has already allowed this."),
        Escalation.State.DENIED: _("%(person)s has already denied this."),
        Escalation.State.EXPIRED: _("The time to answer has run out, so the call was not sent."),
        Escalation.State.WITHDRAWN: _("This call was withdrawn, and waits for no answer."),
    }
    return reasons[escalation.state] % {"person": escalation.answered_by}


def _audit_details(escalation: Escalation) -> dict[str, object]:
    """Returns what was decided on, since the audit log outlasts the run."""
    return {
        "run": str(escalation.run_id),
        "environment": escalation.run.environment.slug,
        "agent": escalation.run.agent and escalation.run.agent.name,
        "team": escalation.team.slug,
        "skill": escalation.skill_name,
        **{name: getattr(escalation, name) for name in ("guard", "tool", "arguments", "note")},
    }
