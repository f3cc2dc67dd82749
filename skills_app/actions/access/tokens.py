"""Ends ways in for good. These are parts of other actions, which check permission and write the audit row."""

from django.db.models import F, QuerySet
from django.utils import timezone

from skills_app.models import User
from skills_app.models.access import Invitation, ResetLink
from skills_app.models.credentials import Credential


def revoke(credentials: QuerySet[Credential]) -> int:
    return credentials.filter(revoked_at=None).update(revoked_at=timezone.now())


def reset_links_of(person: User) -> None:
    revoke(ResetLink.objects.filter(user=person))


def links_made_by(person: User) -> None:
    """Whoever made a link may have kept a copy."""
    revoke(Invitation.objects.filter(made_by=person))
    revoke(ResetLink.objects.filter(made_by=person))


def sessions_of(person: User) -> None:
    User.objects.filter(pk=person.pk).update(session_epoch=F("session_epoch") + 1)
    person.refresh_from_db(fields=["session_epoch"])


def everything_of(person: User) -> int:
    """Returns the number of tokens."""
    sessions_of(person)
    reset_links_of(person)
    links_made_by(person)
    if person.email:
        revoke(Invitation.objects.filter(email__iexact=person.email))
    return revoke(person.tokens.all())
