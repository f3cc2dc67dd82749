"""Turns what the sign-on provider vouches for into a person with up-to-date roles."""

import re
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.locking import locked
from skills_app.actions.revisions import is_taken
from skills_app.models import User
from skills_app.models.access import GroupRole, Identity, Invitation

from . import invitations, roles, tokens
from .people import write_person


@dataclass(frozen=True)
class Claims:
    issuer: str
    subject: str
    username: str
    name: str
    email: str
    email_is_verified: bool
    # None if the person is in more groups than the provider sends, which is not the same as in none.
    groups: list[str] | None


@transaction.atomic
def sign_on(claims: Claims, invitation: Invitation | None = None) -> User:
    identity = _identity(claims)
    if identity and invitation:
        raise Conflict(_("You already have an account. Sign in, and ask an admin for the role."))
    if identity:
        return _update(identity.user, claims)
    if invitation:
        return _update(_invited(invitation, claims), claims)
    return _update(_with_email(claims) or _newcomer(claims), claims)


@transaction.atomic
def connect(actor: User, claims: Claims) -> User:
    """Links a sign-on account to the actor, who is signed in and so has shown that both are theirs."""
    policy.require_person(actor)
    if (identity := _identity(claims)) and identity.user != actor:
        raise Conflict(_("Someone else here already uses this sign-on account."))
    return _update(actor, claims)


@transaction.atomic
def disconnect(actor: User, person: User) -> None:
    policy.require_admin(actor)
    if person == actor:
        raise Conflict(_("Ask another admin to change this for you."))
    person = locked(person)
    if Identity.objects.filter(user=person).delete()[0]:
        tokens.end_sessions(person)
        changed = roles.follow_groups(person, [], may_rise=False)
        audit.record(actor, "person.sign_on", person.username, disconnected=True, **changed)


def _identity(claims: Claims) -> Identity | None:
    return Identity.objects.filter(issuer=claims.issuer, subject=claims.subject).first()


def _update(person: User, claims: Claims) -> User:
    person = locked(person)
    if not person.is_active:
        raise Forbidden(_("Your account is deactivated. Ask an admin."))
    identity = Identity.objects.filter(user=person).first() or Identity(user=person)
    # A subject of another issuer is left over from an earlier provider.
    is_new = identity.issuer != claims.issuer
    if not is_new and identity.subject != claims.subject:
        raise Conflict(
            _("Your account here belongs to another sign-on account. Ask an admin to disconnect that.")
        )
    identity.issuer, identity.subject = claims.issuer, claims.subject
    if claims.groups is not None:
        identity.groups = claims.groups
    try:
        identity.save()
    except IntegrityError:
        raise Conflict(_("Someone else here already uses this sign-on account.")) from None
    changed: dict[str, Any] = {"groups_left_out": True}
    if claims.groups is not None:
        changed = roles.follow_groups(person, claims.groups, may_rise=True)
    if is_new:
        changed["connected"] = {"issuer": claims.issuer, "subject": claims.subject}
    if changed:
        audit.record(person, "person.sign_on", person.username, groups=identity.groups, **changed)
    return person


def _with_email(claims: Claims) -> User | None:
    # Only admins and verified claims set an address here, so nobody can lie in wait under another's.
    people = list(User.objects.filter(email__iexact=claims.email)) if claims.email else []
    if people and not (claims.email_is_verified and len(people) == 1):
        raise _may_have_account()
    return people[0] if people else None


def _newcomer(claims: Claims) -> User:
    email = claims.email if claims.email_is_verified else ""
    if email and (invitation := Invitation.pending().filter(email__iexact=email).first()):
        return _invited(invitation, claims)
    # A second account would let one person approve their own change, or get round a deactivation.
    if User.objects.filter(username__iexact=claims.username).exclude(identity__issuer=claims.issuer).exists():
        raise _may_have_account()
    if claims.groups is None:
        raise Forbidden(
            _(
                "You are in more groups than the sign-on provider sends, so it sent none. "
                "Ask an admin to invite you."
            )
        )
    if set(claims.groups).isdisjoint(GroupRole.objects.values_list("group", flat=True)):
        raise Forbidden(
            _("None of your groups has a role here. Ask an admin to invite you. Your groups: %(groups)s")
            % {"groups": ", ".join(claims.groups)[:500] or "—"}
        )
    return write_person(None, User(), None, {**_free_names(claims, claims.name), "email": email})


def _invited(invitation: Invitation, claims: Claims) -> User:
    return invitations.accept(
        invitation, **_free_names(claims, claims.name or invitation.name), password=None
    )


def _free_names(claims: Claims, name: str) -> dict[str, str]:
    """Returns a username and a name that nobody has, since a newcomer is not asked for either."""
    username = _free_username(claims)
    if is_taken(User(), "name", name):
        name = f"{name} ({username})" if len(name + username) < 148 else ""
    return {"username": username, "name": name}


def _free_username(claims: Claims) -> str:
    wanted = claims.username or claims.email.partition("@")[0] or claims.name
    stem = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(wanted)).strip("-.")[:140] or "person"
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if not User.objects.filter(username__iexact=name).exists())


def _may_have_account() -> Conflict:
    return Conflict(
        _(
            "An account with your username or email already exists. If it is yours, sign in with its "
            "password and connect single sign-on on your own page. Otherwise ask an admin."
        )
    )
