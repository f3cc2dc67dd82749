from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.access import roles
from skills_app.actions.errors import Conflict
from skills_app.actions.locking import locked
from skills_app.models import Membership, Team, User

from .saving import current, require_distinct, save_fields


@transaction.atomic
def save_team(actor: User, team: Team, **values: Any) -> Team:
    policy.require_admin(actor)
    team = current(team)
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
        roles.write(person, team, by_hand=role or "", from_groups=membership.group_role)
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
