"""Which roles the groups at the sign-on provider give."""

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.admin.saving import save_fields
from skills_app.actions.errors import Conflict, invalid
from skills_app.actions.locking import locked
from skills_app.models import Team, User
from skills_app.models.access import GroupRole, Identity

from . import roles


@transaction.atomic
def map_group(actor: User, group: str, role: str, team: Team | None = None) -> GroupRole:
    policy.require_admin(actor)
    if role == GroupRole.ADMIN and team:
        raise invalid("team", _("Admins belong to no one team. Leave this empty."))
    if role != GroupRole.ADMIN and not team:
        raise invalid("team", _("Choose a team."))
    row = GroupRole.of(group, team)
    old = row.role or None
    if save_fields(row, {"group": group, "team": team, "role": role}):
        _follow(actor, row, old, role)
    return row


@transaction.atomic
def unmap_group(actor: User, row: GroupRole) -> None:
    policy.require_admin(actor)
    if GroupRole.objects.filter(pk=row.pk).delete()[0]:
        _follow(actor, row, row.role, None)
    if not User.objects.get(pk=actor.pk).is_admin:
        raise Conflict(_("You are an admin through this group. Ask another admin to remove it."))


def _follow(actor: User, row: GroupRole, old: str | None, new: str | None) -> None:
    """Takes roles away at once. Giving one waits for a sign-on, which shows who is still in the group."""
    lowered = {}
    for identity in Identity.objects.select_related("user").order_by("user_id"):
        if row.group in identity.groups:
            person = locked(identity.user)
            if changed := roles.follow_groups(person, locked(identity).groups, may_rise=False):
                lowered[person.username] = changed
    audit.record(
        actor, "group.map", row.group, team=row.team and row.team.slug, role=[old, new], people=lowered
    )
