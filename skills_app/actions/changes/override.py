from django.utils.translation import gettext as _

from skills_app.actions import audit
from skills_app.actions.errors import Conflict, invalid, validate
from skills_app.models import Change, Check, Override, User

from . import gate, lifecycle


def override(actor: User, change: Change, reason: str) -> None:
    """Lets the cases that now block the change fail. It is no approval: the change still needs its own."""
    with lifecycle.taking(actor, change, Change.Step.OVERRIDE) as change:
        check = change.latest_check()
        if not (blocking := gate.blocking_cases(change, check)):
            raise Conflict(_("No test case blocks this change."))
        if not reason.strip():
            raise invalid("reason", _("Say why these test cases may fail."))
        cases = [list(case) for case in blocking]
        decision = Override(change=change, user=actor, reason=reason.strip(), cases=cases)
        validate(decision)
        decision.save()
        Check.objects.filter(pk=check.pk).update(**Check.verdict(check.problems))
        skills = sorted({skill for skill, _message in blocking})
        audit.record(
            actor, "change.override", change, reason=decision.reason, cases=len(cases), skills=skills
        )
