"""Removing a skill from the catalog, and bringing it back."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import audit
from skills_app.actions.errors import Conflict
from skills_app.models import Change, Skill, User

from . import drafts


@transaction.atomic
def remove_skill(actor: User, skill: Skill, revision: int | None = None) -> None:
    """Takes a skill that no agent has out of the catalog. A live one first leaves through a change."""
    skill = drafts.draft_to_edit(actor, skill, revision).skill
    if skill.live_in.exclude(version=None).exists():
        raise Conflict(_("This skill is live. Submit its removal for each environment first."))
    if skill.change_items.filter(change__state__in=Change.UNDER_WAY).exists():
        raise Conflict(_("This skill is part of a change under review. Withdraw that first."))
    audit.record(actor, "skill.remove", skill.name)
    if skill.versions.exists():
        Skill.objects.filter(pk=skill.pk).update(removed_at=timezone.now())
    else:
        skill.delete()


@transaction.atomic
def bring_back(actor: User, skill: Skill) -> None:
    drafts.draft_to_edit(actor, skill, None)
    if Skill.objects.filter(pk=skill.pk).exclude(removed_at=None).update(removed_at=None):
        audit.record(actor, "skill.bring_back", skill.name)
