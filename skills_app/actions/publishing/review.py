"""A change under review: approving, requesting changes, commenting and withdrawing."""

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit
from skills_app.actions.errors import invalid, validate
from skills_app.models import Change, Comment, Review, User
from skills_app.models.notices import Event

from . import approvals, lifecycle, trials
from .lifecycle import Step
from .notify import announce
from .settle import settle


def approve(actor: User, change: Change, text: str = "") -> None:
    with lifecycle.lock_for_step(actor, change, Step.APPROVE) as change:
        _record(actor, change, Review.Decision.APPROVE, text)
        settle(change)
        announce(Event.APPROVED, change, actor, text)
        # A trial may have been waiting for this.
        trials.follow_live(change.environment)


def request_changes(actor: User, change: Change, text: str) -> None:
    with lifecycle.lock_for_step(actor, change, Step.REQUEST_CHANGES) as change:
        if not text.strip():
            raise invalid("text", _("Say what should change."))
        _record(actor, change, Review.Decision.REQUEST_CHANGES, text)
        lifecycle.move(change, Step.REQUEST_CHANGES)
        announce(Event.CHANGES_REQUESTED, change, actor, text)


def _record(actor: User, change: Change, decision: Review.Decision, text: str) -> None:
    teams = approvals.teams_left_to_approve(change, actor)
    review = change.reviews.filter(user=actor, decision=decision).first()
    if review is None:
        review = Review(change=change, user=actor, decision=decision, as_admin=actor.is_admin, text=text)
        validate(review)
        review.save()
    elif text.strip():
        # They now speak for a team that has come in since. Reviews are never rewritten.
        validate(comment := Comment(change=change, user=actor, text=text.strip()))
        comment.save()
    review.teams.add(*teams)
    audit.record(actor, f"change.{decision}", change)


@transaction.atomic
def add_comment(actor: User, change: Change, text: str) -> Comment:
    lifecycle.require(actor, change, Change.Step.COMMENT)
    comment = Comment(change=change, user=actor, text=text.strip())
    validate(comment)
    comment.save()
    audit.record(actor, "change.comment", change)
    announce(Event.COMMENTED, change, actor, comment.text)
    return comment


def withdraw(actor: User, change: Change) -> None:
    with lifecycle.lock_for_step(actor, change, Step.WITHDRAW) as change:
        lifecycle.move(change, Step.WITHDRAW)
        audit.record(actor, "change.withdraw", change)
