"""Invitations: creating, revoking and accepting the links by which people join."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, Forbidden, invalid, validate
from skills_app.actions.locking import locked
from skills_app.models import Role, User
from skills_app.models.access import Invitation
from skills_app.models.credentials import token_hash

from . import tokens
from .people import set_role, write_person

LIFETIME = timedelta(days=7)


@transaction.atomic
def invite(actor: User, **values: Any) -> tuple[Invitation, str]:
    """Creates an invitation in place of earlier ones to its address, and returns it with its token."""
    policy.require_admin(actor)
    # Read again under a lock, or a link made while its maker is deactivated would outlive that.
    policy.require_admin(locked(actor))
    row = Invitation(made_by=actor, **values)
    token = row.open_for(LIFETIME)
    validate(row)
    if not (row.email or row.name):
        raise invalid("email", _("Give an email address or a name."))
    if not (row.team or row.is_admin):
        raise invalid("team", _("Choose a team, or make the person an admin."))
    if _has_account(row):
        raise invalid("email", _("Someone already has this email address."))
    if row.email:
        tokens.revoke(Invitation.objects.filter(email__iexact=row.email))
    row.save()
    role = {"team": row.team.slug, "role": row.role} if row.team else {}
    audit.record(actor, "person.invite", row, link=row.hint, is_admin=row.is_admin, **role)
    return row, token


@transaction.atomic
def revoke(actor: User, invitation: Invitation) -> None:
    policy.require_admin(actor)
    if tokens.revoke(Invitation.objects.filter(pk=invitation.pk)):
        audit.record(actor, "person.invite", invitation, link=invitation.hint, revoked=True)


def find(token: str) -> Invitation:
    if invitation := Invitation.pending().filter(digest=token_hash(token)).first():
        return invitation
    raise _gone()


@transaction.atomic
def accept(invitation: Invitation, *, username: str, name: str, password: str | None) -> User:
    """Creates the invited person. With no password, the person uses single sign-on."""
    if not tokens.revoke(Invitation.pending().filter(pk=invitation.pk)):
        raise _gone()
    if _has_account(invitation):
        raise Conflict(_("Someone already has this email address."))
    values = {"username": username, "name": name, "email": invitation.email, "is_admin": invitation.is_admin}
    person = write_person(None, User(), password, values, invited_by=invitation.made_by.username)
    if invitation.team:
        set_role(invitation.made_by, invitation.team, person, Role(invitation.role))
    return person


def _has_account(invitation: Invitation) -> bool:
    return bool(invitation.email) and User.objects.filter(email__iexact=invitation.email).exists()


def _gone() -> Forbidden:
    return Forbidden(
        _("This invitation has expired, or has been used or revoked. Ask an admin for a new one.")
    )
