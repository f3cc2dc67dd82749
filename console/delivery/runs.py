"""Starting, awaiting and resuming an agent's runs, whichever protocol it speaks."""

import hashlib
import json
import time
from typing import Any
from uuid import UUID, uuid4

from django.db import Error as DatabaseError
from pydantic import Field

from console import responses
from skills_app.actions.runs import context, resume, user_tokens
from skills_app.actions.runs import start as start_actions
from skills_app.models import Run
from skills_app.runtime.errors import ToolError
from skills_app.spec import jsontext, limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Part

from . import database
from .live_state import live
from .replies import Refused
from .run_watcher import escalation_watcher, watcher
from .snapshot import Caller, Served, pinned

# Written with \u escapes, text takes up to three times its size.
MOST_BODY_BYTES = 3 * limits.ARGUMENT_BYTES
TOO_LARGE = "The arguments and context can hold at most 1 MB."


class ToolCall(Part):
    arguments: JsonObject
    context: JsonObject | None = Field(None, description="Values pinned on the agent win over these.")
    session: str | None = Field(None, max_length=200, pattern=r"^[^\x00]*$")
    release: int | None = Field(
        None, ge=0, description="Stays on this release if it was replaced in the last 10 minutes."
    )
    page: int = Field(1, ge=1, le=1_000_000, description="Of a read's result, if that was cut.")


async def start(
    caller: Caller, served: Served, tool: str, call: ToolCall, idempotency_key: str | None = None
) -> UUID | None:
    """Starts a run of the tool and returns its id, or None if the key sees no such tool."""
    if len(jsontext.dumps([call.arguments, call.context]).encode()) > limits.ARGUMENT_BYTES:
        raise Refused(413, TOO_LARGE)
    watcher.expect(new_id := uuid4())
    return await database.write_in_turn(
        caller.agent_id, _accept, new_id, caller, served, tool, call, idempotency_key
    )


async def find(caller: Caller, run_id: UUID) -> Run:
    return await database.read(_own_run, caller, run_id)


async def settled(caller: Caller, run_id: UUID, seconds: float) -> Run:
    """Returns the run once it has ended or waits for a person.

    It is still busy if the time runs out first.
    """
    if seconds and not live.is_closing:
        await watcher.wait(run_id, seconds)
    else:
        watcher.forget(run_id)
    try:
        return await find(caller, run_id)
    except DatabaseError:
        # It was accepted, and a refusal would invite the caller to send it again.
        return Run(id=run_id, state=Run.State.QUEUED)


async def answered(caller: Caller, run: Run, seconds: float) -> Run:
    """Returns an escalated run once its supervisor has answered and it has settled, or the time is up."""
    if not (run.is_escalated and seconds) or live.is_closing:
        return run
    deadline = time.monotonic() + seconds
    await escalation_watcher.wait(run.pk, seconds)
    return await settled(caller, run.pk, max(deadline - time.monotonic(), 0))


async def say_yes(caller: Caller, run_id: UUID, confirmation: str | None = None) -> None:
    await database.write(resume.confirm, caller.agent_id, run_id, confirmation)


async def say_no(caller: Caller, run_id: UUID) -> None:
    await database.write(resume.decline, caller.agent_id, run_id)


async def supply(caller: Caller, run_id: UUID, arguments: JsonObject) -> None:
    await database.write(resume.resume_with_input, caller.agent_id, run_id, arguments)


def outcome(run: Run, page: int | None = None) -> JsonObject:
    if run.kind in (Run.Kind.CHAT, Run.Kind.REPORT):
        return responses.chat_reply(run)
    try:
        error = run.error
        answer = {} if error else run.page_of_answer(run.page if page is None else page)
    except ToolError as no_such_page:
        error = no_such_page.as_json()
    if error:
        return {"ok": False, "run": str(run.pk), "error": error}
    return {"ok": True, "run": str(run.pk), "release": release_of(run), **answer}


def release_of(run: Run) -> int:
    return run.deployment.number if run.deployment else 0


def no_such_run() -> Refused:
    return Refused(404, "This agent has no such run.")


def new_run(
    caller: Caller, served: Served, session: str | None, context: JsonObject | None, **fields: Any
) -> Run:
    run = Run(
        environment_id=caller.environment_id,
        agent_id=caller.agent_id,
        key_id=caller.key_id,
        deployment_id=served.deployment_id,
        session=session or "",
        context={**(context or {}), **caller.pinned_context},
        **fields,
    )
    user_tokens.take_from_context(run, caller.token_names)
    return run


def hash_of(target: str, body: Part) -> str:
    return hashlib.sha256(json.dumps([target, body.model_dump()], sort_keys=True).encode()).hexdigest()


def _accept(
    new_id: UUID, caller: Caller, served: Served, tool: str, call: ToolCall, idempotency_key: str | None
) -> UUID | None:
    request_hash = hash_of(tool, call) if idempotency_key else ""
    if idempotency_key and (
        earlier := start_actions.earlier_run(caller.agent_id, idempotency_key, request_hash)
    ):
        return earlier
    if call.release is not None and call.release < served.number:
        served = pinned(caller, served, call.release)
    if (skill_id := served.owner_of(tool, caller.scope)) is None:
        # A tool that is only hidden or switched off was not mistaken for another.
        visible = [] if tool in served.release.by_tool else served.visible(caller.scope).values()
        start_actions.record_unknown_tool(new_run(caller, served, call.session, {}), tool, visible)
        return None
    run = new_run(
        caller,
        served,
        call.session,
        call.context,
        id=new_id,
        skill_id=skill_id,
        tool=tool,
        arguments=call.arguments,
        page=call.page,
        idempotency_key=idempotency_key,
        request_hash=request_hash,
    )
    is_workflow = served.release.toolbox.tools[tool].binding.kind == "workflow"
    return (is_workflow and resume.continued_by(run)) or start_actions.enqueue(run)


def _own_run(caller: Caller, run_id: UUID) -> Run:
    if run := context.find_agent_run(caller.agent_id, run_id):
        return _own_run(caller, run.repeats) if run.repeats else run
    raise no_such_run()
