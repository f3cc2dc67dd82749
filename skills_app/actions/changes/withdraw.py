from skills_app.actions import audit
from skills_app.models import Change, User

from . import lifecycle
from .lifecycle import Step


def withdraw(actor: User, change: Change) -> None:
    with lifecycle.taking(actor, change, Step.WITHDRAW) as change:
        lifecycle.move(change, Step.WITHDRAW)
        audit.record(actor, "change.withdraw", change)
