"""Starting a run, for an agent or for an editor's try-out. It is committed before any worker hears of it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from datetime import timedelta
from difflib import get_close_matches
from uuid import UUID

from django.db import IntegrityError, connection, transaction
from django.utils import timezone
from django.utils.translation import gettext

from skills_app.actions import audit, correlation, handlers, policy
from skills_app.actions.errors import Forbidden, field_problem, invalid
from skills_app.actions.skills import toolbox
from skills_app.actions.workers import jobs, wake
from skills_app.models import Connection, ConnectionValue, Draft, Environment, Role, Run, Skill, Team, User
from skills_app.runtime.errors import unknown_tool
from skills_app.spec import completeness, documents, jsontext, limits, risk
from skills_app.spec import skill as spec
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, TooLarge, _, problem

from . import user_tokens
from .tried_drafts import TriedDrafts, tools_to_try

_KEY_LIFETIME = timedelta(days=1)
_LIKENESS_OF_NAMES = 0.8


def earlier_run(agent_id: int, idempotency_key: str, request_hash: str) -> UUID | None:
    runs = Run.objects.filter(agent=agent_id, idempotency_key=idempotency_key)
    earlier = runs.only("request_hash", "created_at").first()
    if earlier is None:
        return None
    if earlier.created_at < timezone.now() - _KEY_LIFETIME:
        runs.filter(pk=earlier.pk).update(idempotency_key=None)
        return None
    if earlier.request_hash != request_hash:
        raise InputError(problem(_("This Idempotency-Key was already used for a different call.")))
    return earlier.pk


def enqueue(run: Run) -> UUID:
    """Saves and queues the run, and returns its id.

    If a request with the same idempotency key came at once, it returns the id of that one's run.
    """
    run.due_at, run.trace_context = wake.reminder_time(), correlation.trace_context.get() or {}
    try:
        # One statement is its own transaction. Within a larger one, a savepoint lets the twin be looked for.
        with transaction.atomic() if connection.in_atomic_block or run.given_tokens else nullcontext():
            run.save(force_insert=True)
            user_tokens.store(run.pk, run.given_tokens)
    except IntegrityError:
        agent_id, key = run.agent_id, run.idempotency_key
        if agent_id and key and (twin := earlier_run(agent_id, key, run.request_hash)):
            return twin
        raise
    wake.worker_for_run(run.pk, run.agent_id)
    return run.pk


def record_unknown_tool(run: Run, tool: str, visible: Iterable[spec.Skill]) -> None:
    """Stores the call of a tool that the agent does not have as a failed run, so that the figures count it.

    It is laid to the skill whose tool has nearly that name, if there is one. Its arguments are not kept,
    since nothing says which of them are sensitive.
    """
    owners = {each.name: skill.name for skill in visible for each in skill.tools}
    run.tool = re.sub(r"[^\w.-]", "?", tool[:64])
    nearest = get_close_matches(run.tool, owners, 1, _LIKENESS_OF_NAMES)
    run.trace, run.error = {"meant": owners[nearest[0]] if nearest else ""}, unknown_tool(run.tool).as_json()
    run.state, run.finished_at, run.is_filed = Run.State.FAILED, timezone.now(), False
    run.context, run.trace_context = {}, correlation.trace_context.get() or {}
    run.save(force_insert=True)


def may_try_in_production(skill: Skill, document: spec.Skill, tool: spec.Tool) -> bool:
    if tool not in document.tools:
        return False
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
    facts: JsonObject | None = None,
    production: bool = False,
    kind: str = Draft.Kind.MAIN,
) -> Run:
    """Runs a tool of the draft, or one that the draft guards or looks up, in a session that has `facts`."""
    policy.require_role(actor, Role.EDITOR, skill.team)
    document = skill.draft(kind).document
    # It runs on the connections of the team that the draft names.
    policy.require_role(actor, Role.EDITOR, Team.objects.get(slug=document.team))
    tool = next((each for each in (*document.tools, *tools_to_try(document)) if each.name == tool_name), None)
    if tool is None:
        raise invalid("tool", gettext("The draft has no such tool."))
    if len(jsontext.dumps([arguments, context, facts]).encode()) > limits.ARGUMENT_BYTES:
        raise TooLarge(field_problem("arguments", gettext("The arguments can hold at most 1 MB.")))
    if production and not may_try_in_production(skill, document, tool):
        raise Forbidden(
            gettext("Only a read tool can be tried in production, and only if an admin allows it.")
        )
    environment = Environment.objects.get(slug=Environment.PRODUCTION if production else Environment.STAGING)
    tried = TriedDrafts(document, tool)
    problems = [
        each if name == tool.name else each.about(name)
        for name, owner in tried.by_tool.items()
        # What is wrong with a guard shows in its verdict.
        for each in _problems(owner.model_copy(update={"guards": []}), tried.around, environment)
    ]
    if problems:
        raise InputError(*problems)

    run = Run(
        kind=Run.Kind.TRY,
        environment=environment,
        user=actor,
        draft_text=documents.to_text(tried.document),
        used_texts=[documents.to_text(owner) for owner in tried.used],
        skill=skill,
        tool=tool.name,
        arguments=arguments,
        context=context,
        facts=facts or {},
    )
    user_tokens.take_from_context(run, ConnectionValue.all_token_names())
    enqueue(run)
    audit.record(actor, "skill.try", skill.name, tool=tool.name, environment=environment.slug)
    return run


def _problems(alone: spec.Skill, around: Toolbox, environment: Environment) -> Iterator[Problem]:
    yield from completeness.tool_blockers(alone.tools[0])
    yield from toolbox.Connections().problems(alone, environment)
    yield from handlers.problems(alone)
    # A guard that does not fit shows as one that could not be worked out, and only if the call meets it.
    yield from around.problems(alone.model_copy(update={"guards": []}))


def wait_for(run: Run, seconds: float) -> None:
    jobs.wait_while(lambda: run.state in Run.BUSY, run, seconds)
