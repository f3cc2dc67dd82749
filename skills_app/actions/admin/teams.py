from typing import Any

from django.db import transaction

from skills_app.actions import audit, policy
from skills_app.actions.access import roles
from skills_app.actions.locking import locked
from skills_app.models import Membership, Role, Team, User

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
def set_role(actor: User, team: Team, person: User, role: Role | None) -> None:
    """Sets the role given by hand. None takes the person out of the team, unless a group keeps them in."""
    policy.require_admin(actor)
    membership = Membership.objects.filter(team=team, user=locked(person)).first() or Membership()
    old = membership.hand_role or None
    if old != role:
        roles.write(person, team, by_hand=role or "", from_groups=membership.group_role)
        audit.record(actor, "team.role", team.slug, person=person.username, role=[old, role])
