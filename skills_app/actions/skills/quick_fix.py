"""A second draft, made from what is live, so that an urgent fix need not ship unfinished work."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict
from skills_app.models import Contribution, Draft, Environment, Role, Skill, User

from . import drafts


@transaction.atomic
def start(actor: User, skill: Skill) -> Draft:
    """Returns the skill's quick fix, and creates it if there is none."""
    skill = drafts.draft_to_edit(actor, skill, None).skill
    if existing := skill.drafts.filter(kind=Draft.Kind.QUICK_FIX).first():
        return existing
    live = Environment.objects.get(slug=Environment.PRODUCTION).live_version(skill)
    if live is None:
        raise Conflict(_("Only a skill that is live in production can have a quick fix."))
    policy.require_role(actor, Role.EDITOR, live.team)
    # Above every earlier fix's, so that neither an old tab nor an old change is taken for this one.
    last = skill.change_items.order_by("-draft_revision").values_list("draft_revision", flat=True).first()
    fix = Draft(skill=skill, kind=Draft.Kind.QUICK_FIX, base=live, revision=(last or 0) + 1)
    fix.text = live.text
    fix.content_hash = live.content_hash
    fix.saved_by = actor
    fix.saved_at = timezone.now()
    fix.save()
    Contribution.objects.bulk_create(
        Contribution(draft=fix, user=user, revision=fix.revision) for user in drafts.unapproved_authors(live)
    )
    audit.record(actor, "skill.quick_fix", skill.name, version=live.number)
    return fix


@transaction.atomic
def drop(actor: User, skill: Skill, revision: int | None = None) -> None:
    drafts.draft_to_edit(actor, skill, revision, Draft.Kind.QUICK_FIX).delete()
    audit.record(actor, "skill.drop_quick_fix", skill.name)
