"""Personal tokens, and the revoking of a person's sessions, links and tokens."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import invalid, validate
from skills_app.actions.locking import locked
from skills_app.models import PersonalToken, Role, Team, User
from skills_app.models.access import Invitation, ResetLink
from skills_app.models.credentials import Credential


@transaction.atomic
def issue_token(
    actor: User,
    name: str,
    access: str = policy.Access.ALL,
    teams: Collection[Team] = (),
    expires_at: datetime | None = None,
) -> tuple[PersonalToken, str]:
    """Creates a personal token, and returns its row and the token itself, which is not stored."""
    policy.require_person(actor)
    # Read again under a lock, or a token made while the person is deactivated would outlive that.
    policy.require_person(locked(actor))
    policy.require_access(actor, policy.Access.ALL)
    if teams and access == policy.Access.ALL:
        raise invalid("access", _("A token for some teams can only read, edit or submit."))
    if expires_at and expires_at <= timezone.now():
        raise invalid("expires_at", _("This time has passed."))
    policy.require_role(actor, Role.VIEWER, *teams)
    slugs = sorted({team.slug for team in teams})
    row = PersonalToken(user=actor, name=name, access=access, teams=slugs, expires_at=expires_at)
    token = row.generate()
    validate(row)
    row.save()
    limits = {"access": access, "teams": slugs, "expires_at": expires_at and expires_at.isoformat()}
    audit.record(actor, "token.issue", name, token=row.hint, **{key: it for key, it in limits.items() if it})
    return row, token


@transaction.atomic
def revoke_token(actor: User, token: PersonalToken) -> None:
    policy.require_person(actor)
    if token.user != actor:
        policy.require_admin(actor)
    if revoke(PersonalToken.objects.filter(pk=token.pk)):
        audit.record(actor, "token.revoke", token.name, token=token.hint, person=token.user.username)


def revoke(credentials: QuerySet[Credential]) -> int:
    return credentials.filter(revoked_at=None).update(revoked_at=timezone.now())


def revoke_reset_links(person: User) -> None:
    revoke(ResetLink.objects.filter(user=person))


def revoke_links_made_by(person: User) -> None:
    """Revokes the links that the person made, since they may have kept a copy."""
    revoke(Invitation.objects.filter(made_by=person))
    revoke(ResetLink.objects.filter(made_by=person))


def end_sessions(person: User) -> None:
    User.objects.filter(pk=person.pk).update(session_epoch=F("session_epoch") + 1)
    person.refresh_from_db(fields=["session_epoch"])


def revoke_all_access(person: User) -> int:
    """Revokes the person's sessions, links and tokens, and returns the number of tokens."""
    end_sessions(person)
    revoke_reset_links(person)
    revoke_links_made_by(person)
    if person.email:
        revoke(Invitation.objects.filter(email__iexact=person.email))
    return revoke(person.tokens.all())
