"""The lists of changes that wait for a person."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from skills_app.actions import policy
from skills_app.actions.publishing import lifecycle
from skills_app.actions.publishing.lifecycle import Status
from skills_app.models import Change, Review, Role, User


def awaiting_review(actor: User) -> QuerySet[Change]:
    """Returns the open changes to which this person's approval would still add something."""
    own_teams = policy.teams(actor, Role.APPROVER)
    approved = Review.objects.filter(user=actor, decision=Review.Decision.APPROVE)
    spoken_for = approved.filter(change=OuterRef("change"), teams=OuterRef("team"))
    to_agree = Change.affected_teams.through.objects.filter(~Exists(spoken_for), team__in=own_teams)
    waiting = policy.reviewable_changes(actor).filter(
        ~Q(pk__in=approved.values("change")) | Q(pk__in=to_agree.values("change"))
    )
    return lifecycle.with_status(waiting.filter(state=Change.State.OPEN))


def ready_to_publish(actor: User) -> QuerySet[Change]:
    ready = [Status.APPROVED, Status.SCHEDULED]
    return lifecycle.with_status(policy.changes(actor)).filter(status__in=ready)  # type: ignore[misc]
