"""Hiding a skill from one environment's agents at once, and showing it again."""

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, Forbidden, validate
from skills_app.actions.locking import locked
from skills_app.models import Environment, Generation, Role, Skill, SwitchOff, User


def require_may_switch_off(actor: User, skill: Skill, environment: Environment) -> None:
    if not policy.answers_for_live(actor, Role.EDITOR, skill, environment):
        raise Forbidden(_("Only an editor of the skill's team can switch it off."))


@transaction.atomic
def switch_off(actor: User, skill: Skill, environment: Environment, reason: str = "") -> None:
    require_may_switch_off(actor, skill, environment)
    environment = locked(environment)
    if environment.switch_offs.filter(skill=skill).exists():
        return
    if not skill.live_in.filter(environment=environment).exists():
        raise Conflict(_("This skill has never been live in %(environment)s.") % {"environment": environment})
    row = SwitchOff(environment=environment, skill=skill, reason=reason, actor=actor)
    validate(row)
    row.save()
    Generation.bump()
    audit.record(actor, "skill.switch_off", skill.name, environment=environment.slug, reason=reason)


@transaction.atomic
def switch_on(actor: User, skill: Skill, environment: Environment) -> None:
    if not policy.answers_for_live(actor, Role.APPROVER, skill, environment):
        raise Forbidden(_("Only an approver of the skill's team can switch it on again."))
    deleted, _by_model = environment.switch_offs.filter(skill=skill).delete()
    if deleted:
        Generation.bump()
        audit.record(actor, "skill.switch_on", skill.name, environment=environment.slug)
