from django.db import transaction

from skills_app.actions import audit
from skills_app.actions.errors import validate
from skills_app.actions.notices.events import Event, announce
from skills_app.models import Change, Comment, User

from . import lifecycle


@transaction.atomic
def add_comment(actor: User, change: Change, text: str) -> Comment:
    lifecycle.require(actor, change, Change.Step.COMMENT)
    comment = Comment(change=change, user=actor, text=text.strip())
    validate(comment)
    comment.save()
    audit.record(actor, "change.comment", change)
    announce(Event.COMMENTED, change, actor, comment.text)
    return comment
