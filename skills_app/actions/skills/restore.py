"""Putting an earlier version back into a draft."""

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict
from skills_app.models import Draft, Environment, Role, Skill, User, Version
from skills_app.spec.merge import Choices

from . import drafts
from .save import follow_renamed_tools


@transaction.atomic
def restore_version(
    actor: User,
    version: Version,
    revision: int | None,
    choices: Choices | None = None,
    action: str = "skill.restore",
) -> Draft:
    """Copies a version into the draft. What was saved after `revision`, unseen by the actor, stays."""
    draft = drafts.draft_to_edit(actor, version.skill, None)
    before, document = draft.document, drafts.with_later_edits(draft, version.document, revision, choices)
    drafts.replace(actor, draft, document, drafts.unapproved_authors(version), base=version)
    follow_renamed_tools(actor, draft, before)
    audit.record(actor, action, version.name, version=version.number)
    return draft


def version_to_return_to(skill: Skill) -> Version:
    """Returns what is live in production, or else the newest version."""
    version = skill.versions.filter(live_in__environment__slug=Environment.PRODUCTION).first()
    if version := version or skill.versions.first():
        return version
    raise Conflict(_("This skill has no version to go back to. Remove it instead."))


def discard_draft(actor: User, skill: Skill, revision: int | None, choices: Choices | None = None) -> Draft:
    policy.require_role(actor, Role.EDITOR, skill.team)
    return restore_version(actor, version_to_return_to(skill), revision, choices, action="skill.discard")
