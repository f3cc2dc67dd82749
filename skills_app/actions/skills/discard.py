from django.utils.translation import gettext as _

from skills_app.actions import policy
from skills_app.actions.errors import Conflict
from skills_app.models import Draft, Environment, Role, Skill, User, Version
from skills_app.spec.merge import Choices

from .restore import restore_version


def version_to_return_to(skill: Skill) -> Version:
    """What is live in production, or else the newest version."""
    version = skill.versions.filter(live_in__environment__slug=Environment.PRODUCTION).first()
    if version := version or skill.versions.first():
        return version
    raise Conflict(_("This skill has no version to go back to. Remove it instead."))


def discard_draft(actor: User, skill: Skill, revision: int | None, choices: Choices | None = None) -> Draft:
    policy.require_role(actor, Role.EDITOR, skill.team)
    return restore_version(actor, version_to_return_to(skill), revision, choices, action="skill.discard")
