"""Saving people, teams, roles and supervisors."""

from collections.abc import Collection
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, invalid
from skills_app.actions.locking import locked
from skills_app.actions.revisions import lock_if_saved, require_distinct, save_fields
from skills_app.models import Membership, Team, User

from . import roles, tokens


@transaction.atomic
def save_person(actor: User, person: User, *, password: str = "", **values: Any) -> User:
    """Creates or updates a person. An empty password keeps the one that the person has."""
    policy.require_admin(actor)
    # Since nobody can do this to themselves, there is always an admin.
    for field in ("is_admin", "is_active"):
        if person == actor and not values.get(field, True):
            raise invalid(field, _("Ask another admin to change this for you."))
    person = lock_if_saved(person)
    if person.is_admin_by_group and "is_admin" in values:
        if not values["is_admin"]:
            raise invalid("is_admin", _("A sign-on group makes this person an admin."))
        values["is_admin_by_group"] = False
    return write_person(actor, person, password, values)


def write_person(
    actor: User | None, person: User, password: str | None, values: dict[str, Any], **noted: Any
) -> User:
    """Validates and saves a person, with no permission check.

    With no actor, the person creates themselves. With None for a password, they have none.
    """
    username, is_new = values.get("username", person.username), person._state.adding
    if User.objects.filter(username__iexact=username).exclude(pk=person.pk).exists():
        raise invalid("username", _("Someone already has this username."))
    require_distinct(person, values, "name")
    require_distinct(person, values, "email", _("Someone already has this email address."))
    if password is None:
        person.set_unusable_password()
    elif password or is_new:
        _set_password(person, password, User(username=username))
    changed = save_fields(person, values)
    if not is_new:
        if password or "email" in changed:
            tokens.revoke_reset_links(person)
        if "is_admin" in changed and not person.is_admin:
            tokens.revoke_links_made_by(person)
        if "is_active" in changed and not person.is_active:
            noted["tokens_revoked"] = tokens.revoke_all_access(person)
    audit.record(
        actor or person, "person.save", person.username, **changed, **noted, password_set=bool(password)
    )
    return person


@transaction.atomic
def change_password(actor: User, old_password: str, password: str) -> None:
    policy.require_person(actor)
    if not actor.check_password(old_password):
        raise invalid("old_password", _("That is not your current password."))
    replace_password(actor, password)


def replace_password(person: User, password: str, **noted: Any) -> None:
    _set_password(person, password, person)
    person.save(update_fields=["password"])
    tokens.revoke_reset_links(person)
    audit.record(person, "person.password", person.username, **noted)


def _set_password(person: User, password: str, unlike: User) -> None:
    try:
        validate_password(password, unlike)
    except ValidationError as error:
        raise invalid("password", " ".join(error.messages)) from None
    person.set_password(password)


@transaction.atomic
def save_team(actor: User, team: Team, **values: Any) -> Team:
    policy.require_admin(actor)
    team = lock_if_saved(team)
    require_distinct(team, values, "name")
    changed = save_fields(team, values, permanent=["slug"])
    audit.record(actor, "team.save", team.slug, **changed)
    return team


@transaction.atomic
def set_role(actor: User, team: Team, person: User, role: str | None) -> None:
    """Sets the role given by hand. None takes the person out of the team, unless a group keeps them in."""
    policy.require_admin(actor)
    membership = Membership.of(locked(person), team)
    old, role = membership.hand_role or None, role or None
    if old != role:
        roles.write_membership(person, team, by_hand=role or "", from_groups=membership.group_role)
        audit.record(actor, "team.role", team.slug, person=person.username, role=[old, role])


@transaction.atomic
def add_member(actor: User, team: Team, person: User, role: str) -> None:
    """Gives a role to someone who has none in the team, and so never lowers one."""
    policy.require_admin(actor)
    if (membership := Membership.of(locked(person), team)).pk:
        raise Conflict(
            _("%(person)s is already in this team, as %(role)s. To change that, use the list of members.")
            % {"person": person, "role": membership.get_role_display()}
        )
    set_role(actor, team, person, role)


@transaction.atomic
def set_supervisors(actor: User, team: Team, supervisors: Collection[User]) -> Team:
    policy.require_admin(actor)
    team = locked(team)
    if inactive := [each for each in set(supervisors) - set(team.supervisors.all()) if not each.is_active]:
        message = _("%(person)s may not sign in, and so cannot be a supervisor.")
        raise invalid("supervisors", message % {"person": inactive[0]})
    if changed := save_fields(team, {"supervisors": list(set(supervisors))}):
        audit.record(actor, "team.supervisors", team.slug, **changed)
    return team


@transaction.atomic
def set_supervisor(actor: User, team: Team, person: User, *, supervises: bool) -> None:
    """Adds or removes one supervisor, and keeps whatever others have done to the rest."""
    others = locked(team).supervisors.exclude(pk=person.pk)
    set_supervisors(actor, team, [*others, person] if supervises else list(others))
