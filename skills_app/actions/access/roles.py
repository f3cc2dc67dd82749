"""A person's role in a team: the higher of the one given by hand and the one from their sign-on groups."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, invalid
from skills_app.actions.locking import locked
from skills_app.actions.revisions import save_fields
from skills_app.models import Membership, Role, Team, User
from skills_app.models.access import GroupRole, Identity

from . import tokens

_rank = ["", *Role.values].index


def write_membership(person: User, team: Team, *, by_hand: str, from_groups: str) -> None:
    if role := max(by_hand, from_groups, key=_rank):
        values = {
            "role": role,
            "group_role": from_groups,
            "role_beside_groups": by_hand if from_groups else "",
        }
        Membership.objects.update_or_create(user=person, team=team, defaults=values)
    else:
        Membership.objects.filter(user=person, team=team).delete()


def follow_groups(person: User, groups: Collection[str], *, may_rise: bool) -> dict[str, Any]:
    """Updates a locked person's roles from their groups, and returns what changed, for the audit log."""
    rows = [row for row in GroupRole.objects.select_related("team") if row.group in groups]
    held = {each.team: each for each in Membership.objects.filter(user=person).select_related("team")}
    changed: dict[str, Any] = {}
    for team in {*held, *(row.team for row in rows if row.team)}:
        membership = held.get(team, Membership())
        old = membership.group_role
        new = max((row.role for row in rows if row.team == team), key=_rank, default="")
        if _rank(new) < _rank(old) or (may_rise and new != old):
            write_membership(person, team, by_hand=membership.hand_role, from_groups=new)
            changed.setdefault("roles", {})[team.slug] = [old or None, new or None]
    gives_admin = any(row.team is None for row in rows)
    if (may_rise and not person.is_admin) if gives_admin else person.is_admin_by_group:
        person.is_admin = person.is_admin_by_group = gives_admin
        person.save(update_fields=["is_admin", "is_admin_by_group"])
        changed["is_admin"] = [not gives_admin, gives_admin]
        if not gives_admin:
            tokens.revoke_links_made_by(person)
    return changed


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
            if changed := follow_groups(person, locked(identity).groups, may_rise=False):
                lowered[person.username] = changed
    audit.record(
        actor, "group.map", row.group, team=row.team and row.team.slug, role=[old, new], people=lowered
    )
