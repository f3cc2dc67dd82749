"""A notice in words, in the language that is active."""

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from skills_app.models.notices import Event, Notice
from skills_app.runtime.webhooks import Message

_ADVICE: dict[str, object] = {
    Event.CONFLICT: gettext_lazy(
        "Another change has just moved these skills in live. Merge it, and submit again."
    ),
    Event.DRAFT_OVERTAKEN: gettext_lazy(
        "This change has just moved the skill in live. Your draft is kept, but lacks it until you merge."
    ),
    Event.MESSAGES_TAKEN: gettext_lazy(
        "This many of the team's real messages would go to this change's skills instead. "
        "Where approvals are needed, an approver of that team must agree."
    ),
    Event.SUPERSEDED: gettext_lazy("The review goes on in the newer change, which needs its own approvals."),
    Event.SCHEDULE_FAILED: gettext_lazy("It will not go live by itself. Its page says why, and the way on."),
    Event.EXPIRED: gettext_lazy("It never went live. To use it, submit it again with new times."),
    Event.ENDED: gettext_lazy("The earlier versions are back, and its edits have left the drafts too."),
    Event.END_FAILED: gettext_lazy("It is still live. An approver must undo it, or publish a fix."),
    Event.ESCALATED: gettext_lazy("It is sent only if a supervisor allows it in time."),
    Event.DISK_LOW: gettext_lazy("Free some space. Once the disk is full, calls and edits fail."),
}


def headline(notice: Notice) -> str:
    return _one_line(_("%(event)s: %(subject)s") % {"event": notice.label, "subject": notice.subject})


def byline(notice: Notice) -> str:
    parts = [
        notice.environment,
        notice.actor,
        notice.queue and _("Queue: %(queue)s") % {"queue": notice.queue},
        notice.count > 1 and _("%(count)s times within the hour") % {"count": notice.count},
    ]
    return _one_line(" · ".join(str(part) for part in parts if part))


def advice(notice: Notice) -> str:
    return str(_ADVICE.get(notice.event, ""))


def address(path: str) -> str:
    """Returns a page's full URL.

    Callers spell the path out, since `reverse` would load every page's code into the worker.
    """
    return settings.PUBLIC_URL and f"{settings.PUBLIC_URL}{path}"


def message(notice: Notice, message_id: str) -> Message:
    facts = {
        "environment": notice.environment.slug,
        "teams": [team.slug for team in notice.teams.all()],
        "actor": notice.actor and notice.actor.username,
        "change": notice.change_id,
        "skill": notice.skill and notice.skill.name,
        "run": notice.run_id and str(notice.run_id),
        "queue": notice.queue,
        "subject": notice.subject,
        "detail": notice.detail,
    }
    lines = [line for line in (byline(notice), advice(notice), notice.detail) if line]
    link = address(f"/notices/{notice.pk}/")
    return Message(message_id, notice.event, notice.created_at, headline(notice), lines, link, facts)


def test_message(message_id: str) -> Message:
    return Message(message_id, "test", timezone.now(), _("This webhook works."), [], address("/"), {})


def _one_line(text: str) -> str:
    return " ".join(text.split())
