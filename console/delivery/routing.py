"""The route that picks the skills for a message in its conversation."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Literal, TypeVar

from django.db import Error as DatabaseError
from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from skills_app.actions.routing import messages
from skills_app.formats import catalog, tool_definitions
from skills_app.queries.routing import decision_as_json
from skills_app.routing.conversation import Memory, Turn
from skills_app.routing.decisions import Decision
from skills_app.routing.router import Router
from skills_app.spec import limits
from skills_app.spec.skill import Part

from . import database, reply_schemas
from .live_state import ROUTER_UNAVAILABLE, live, router_for
from .openapi import Content, Operation
from .replies import Body, Refused
from .snapshot import Caller, Served

Result = TypeVar("Result")

_TOO_LONG = "A message can hold at most 8,000 characters, and `last_reply` 100,000."
# A character takes up to 12 bytes as JSON escapes.
_MOST_BODY_BYTES = 13 * (limits.MESSAGE_CHARACTERS + limits.LAST_REPLY_CHARACTERS)
# A busy database costs a message its session's memory, but not its answer.
_DATABASE_SECONDS = 1
_MOST_SESSIONS = 10_000

logger = logging.getLogger(__name__)
_threads = ThreadPoolExecutor(8, "routing")
# When each session was last routed here and what it was about, for follow-ups while the database is away.
_sessions: OrderedDict[tuple[int, str], tuple[float, Memory]] = OrderedDict()


class RouteRequest(Part):
    message: str
    session: str | None = Field(None, max_length=200, pattern=r"^[^\x00]*$")
    last_reply: str | None = Field(None, description="What the agent last said in this session.")
    format: Literal[tuple(tool_definitions.FORMATS)] | None = Field(None, description="Left out: openai.")  # type: ignore[valid-type]


_REQUEST = Body(RouteRequest, "The message.", _MOST_BODY_BYTES, _TOO_LONG)


@Operation(
    "route",
    "The skills for one message, and why",
    {200: Content("The picked skills, maybe none, with their tools and rules.", reply_schemas.Routed)},
    body=_REQUEST,
)
async def route(request: Request) -> Response:
    live.authenticate(request)
    asked = await _REQUEST.read(request)
    last_reply = asked.last_reply or ""
    if len(asked.message) > limits.MESSAGE_CHARACTERS or len(last_reply) > limits.LAST_REPLY_CHARACTERS:
        raise Refused(413, _TOO_LONG)
    snapshot, caller = live.authenticate(request)
    served = snapshot.resolve(caller, asked.session)
    decision, warning = await pick(caller, served, asked.message, asked.session, last_reply)
    skills = [served.visible(caller.scope)[each.name] for each in decision.offered]
    return JSONResponse(
        {
            "release": served.number,
            **decision_as_json(decision),
            **catalog.contents(skills, asked.format or "openai"),
            "context": served.context_needed(skills, caller),
            **({"warning": warning} if warning else {}),
        }
    )


async def pick(
    caller: Caller, served: Served, message: str, session: str | None, last_reply: str = ""
) -> tuple[Decision, str]:
    """Routes a message, and records it as traffic.

    Returns the decision, and a warning if only keywords could be matched.
    """
    turn, memory = Turn(message, last_reply), _recalled(caller, session)
    if session:
        stored = database.read(
            messages.next_turn, caller.agent_id, session, message, last_reply, served.release
        )
        turn, memory = await _unless_slow(stored) or (turn, memory)
    decision, warning = await _decide(served, caller, turn, memory)
    if message.strip():
        if session:
            _remember(caller, session, decision.memory)
        team = served.visible(caller.scope)[decision.first].team if decision.first else ""
        facts = (caller.environment_id, caller.agent_id, session or "", turn, decision, team, served.release)
        await _unless_slow(database.write(messages.record, *facts, served.number))
    return decision, warning


async def as_reported(caller: Caller, served: Served, message: str, session: str | None) -> Decision:
    """Returns the decision that a reported message got. If it was never routed, it is routed now.

    Routing it as a new turn would take in the calls that followed it, and so hide what routing missed.
    """
    routed = await database.read(
        messages.unreported_turn, caller.agent_id, session or "", message, served.release
    )
    decision, _warning = await (
        _decide(served, caller, *routed) if routed else pick(caller, served, message, session)
    )
    return decision


async def _decide(served: Served, caller: Caller, turn: Turn, memory: Memory) -> tuple[Decision, str]:
    def decide(router: Router) -> Decision:
        return router.route_turn(turn, memory, visible=served.visible(caller.scope).keys())

    loop = asyncio.get_running_loop()
    try:
        return await loop.run_in_executor(_threads, decide, await router_for(served, served.index_key)), ""
    except ROUTER_UNAVAILABLE as error:
        logger.warning("Routing by keywords alone: %s", error)
        decision = await loop.run_in_executor(_threads, decide, await router_for(served, ""))
        return decision, "The routing model is unavailable, so only keywords and patterns were matched."


def _remember(caller: Caller, session: str, memory: Memory) -> None:
    _sessions[caller.agent_id, session] = time.monotonic(), memory
    _sessions.move_to_end((caller.agent_id, session))
    if len(_sessions) > _MOST_SESSIONS:
        _sessions.popitem(last=False)


def _recalled(caller: Caller, session: str | None) -> Memory:
    routed_at, memory = _sessions.get((caller.agent_id, session or ""), (0, {}))
    return memory if time.monotonic() - routed_at < messages.FOLLOW_UP_TIME.total_seconds() else {}


async def _unless_slow(work: Coroutine[Any, Any, Result]) -> Result | None:
    with suppress(DatabaseError, TimeoutError):
        return await asyncio.wait_for(work, _DATABASE_SECONDS)
    return None
