"""Running a draft on the worker, for the person who is editing it."""

from collections.abc import Iterator

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, handlers, policy, waiting
from skills_app.actions.changes import findings
from skills_app.actions.errors import Forbidden, field_problem, invalid
from skills_app.actions.skills import toolbox
from skills_app.models import Connection, Draft, Environment, Role, Run, Skill, Team, User
from skills_app.spec import completeness, documents, jsontext, limits, risk
from skills_app.spec import skill as spec
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, TooLarge

from .accept import enqueue


def may_try_in_production(skill: Skill, document: spec.Skill, tool: spec.Tool) -> bool:
    if tool.risk != "read" or not isinstance(tool.binding, spec.HttpBinding) or tool.uses:
        return False
    # A draft's claim to only read counts once an admin has approved it.
    live = Environment.objects.get(slug=Environment.PRODUCTION).live_version(skill)
    return (
        tool.name not in risk.lowered_tools([live.document if live else None], [document])
        and Connection.objects.filter(name=tool.binding.connection, try_in_production=True).exists()
    )


@transaction.atomic
def try_out(
    actor: User,
    skill: Skill,
    tool_name: str,
    arguments: JsonObject,
    context: JsonObject,
    *,
    production: bool = False,
    kind: str = Draft.Kind.MAIN,
) -> Run:
    policy.require_role(actor, Role.EDITOR, skill.team)
    draft = skill.draft(kind)
    document = draft.document
    # It runs on the connections of the team that the draft names.
    policy.require_role(actor, Role.EDITOR, Team.objects.get(slug=document.team))
    tool = next((each for each in document.tools if each.name == tool_name), None)
    if tool is None:
        raise invalid("tool", _("The draft has no such tool."))
    if len(jsontext.dumps([arguments, context]).encode()) > limits.ARGUMENT_BYTES:
        raise TooLarge(field_problem("arguments", _("The arguments can hold at most 1 MB.")))
    if production and not may_try_in_production(skill, document, tool):
        raise Forbidden(_("Only a read tool can be tried in production, and only if an admin allows it."))
    environment = Environment.objects.get(slug=Environment.PRODUCTION if production else Environment.STAGING)
    alone = document.model_copy(update={"tools": [tool]})
    around = toolbox.around(document)
    used = {
        name: around.owners[name].model_copy(update={"tools": [around.tools[name]]})
        for name in around.reached_from(tool)
    }
    problems = list(_problems(alone, around, environment))
    problems += [
        each.about(name) for name, owner in used.items() for each in _problems(owner, around, environment)
    ]
    if problems:
        raise InputError(*problems)

    run = Run(
        kind=Run.Kind.TRY,
        environment=environment,
        user=actor,
        draft_text=draft.text,
        used_texts=[documents.to_text(owner) for owner in used.values()],
        skill=skill,
        tool=tool.name,
        arguments=arguments,
        context=context,
    )
    enqueue(run)
    audit.record(actor, "skill.try", skill.name, tool=tool.name, environment=environment.slug)
    return run


def _problems(alone: spec.Skill, around: Toolbox, environment: Environment) -> Iterator[Problem]:
    yield from completeness.tool_blockers(alone.tools[0])
    yield from findings.Connections().problems(alone, environment)
    yield from handlers.problems(alone)
    yield from around.problems(alone)


def wait_for(run: Run, seconds: float) -> None:
    waiting.while_true(lambda: run.state in Run.BUSY, run, seconds)
