"""The built-in agent: a message in, and an answer out, at once or as server-sent events."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from uuid import UUID

from django.db import Error as DatabaseError
from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from skills_app.actions.chat.start import for_agent
from skills_app.actions.runs import start
from skills_app.models import Run, RunEvent
from skills_app.models.fields import zones
from skills_app.spec import jsontext, limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Part

from . import database, reply_schemas, runs
from .calls import PENDING, reply_when_settled
from .live_state import live
from .openapi import EVENT_STREAM, Content, Operation
from .replies import IDEMPOTENCY_KEY, LONGEST_WAIT, Body, Refused, wait_parameter
from .snapshot import Caller, Served

_POLL_SECONDS, _KEEP_ALIVE_SECONDS = 0.05, 15


class Chat(Part):
    message: str
    session: str | None = Field(
        None, max_length=200, pattern=r"^[^\x00]*$", description="Left out, a new one."
    )
    context: JsonObject | None = Field(None, description="Values pinned on the agent win over these.")
    zone: str | None = Field(None, description="The user's time zone, such as Asia/Shanghai.")
    stream: bool = Field(False, description="Also asked for by `Accept: text/event-stream`.")


_CHAT = Body(Chat, "The message.", runs.MOST_BODY_BYTES, runs.TOO_LARGE)
_WAIT = wait_parameter(90, "How long to wait for the answer.")
_ANSWER = Content(
    "The answer, or a stream of events that ends with it.",
    reply_schemas.Answer | reply_schemas.Failure,
    EVENT_STREAM,
)


@Operation(
    "chat",
    "The built-in agent's answer to a message",
    {200: _ANSWER, 202: PENDING},
    [_WAIT, IDEMPOTENCY_KEY],
    _CHAT,
)
async def chat(request: Request) -> Response:
    live.authenticate(request)
    seconds, idempotency_key = _WAIT.read(request), IDEMPOTENCY_KEY.read(request)
    asked = await _CHAT.read(request)
    if len(asked.message) > limits.MESSAGE_CHARACTERS:
        raise Refused(413, "A message can hold at most 8,000 characters.")
    if len(jsontext.dumps(asked.context).encode()) > limits.ARGUMENT_BYTES:
        raise Refused(413, runs.TOO_LARGE)
    if not asked.message.strip():
        raise Refused(422, "`message` cannot be empty.")
    if asked.zone and asked.zone not in zones():
        raise Refused(422, "`zone` must be a time zone such as Asia/Shanghai.")
    streams = asked.stream or request.headers.get("accept", "").startswith(EVENT_STREAM)
    snapshot, caller = live.authenticate(request)
    request_hash = runs.hash_of("/chat", asked) if idempotency_key else ""
    # Named first, so that all of a new session's turns are on one side of a trial.
    asked = asked.model_copy(update={"session": asked.session or secrets.token_urlsafe(16)})
    served = snapshot.resolve(caller, asked.session)
    run_id = await database.write_in_turn(
        caller.agent_id, _accept, caller, served, asked, idempotency_key, request_hash, streams
    )
    if not streams:
        return await reply_when_settled(caller, run_id, seconds)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(_events(caller, run_id), headers=headers, media_type=EVENT_STREAM)


def _accept(
    caller: Caller, served: Served, asked: Chat, idempotency_key: str | None, request_hash: str, streams: bool
) -> UUID:
    if idempotency_key and (earlier := start.earlier_run(caller.agent_id, idempotency_key, request_hash)):
        return earlier
    run = runs.new_run(caller, served, asked.session, asked.context, kind=Run.Kind.CHAT)
    run.arguments = {"message": asked.message, "zone": asked.zone, "stream": streams}
    run.idempotency_key, run.request_hash = idempotency_key, request_hash
    return for_agent(run, caller.agent_id)


async def _events(caller: Caller, run_id: UUID) -> AsyncIterator[str]:
    yield _event("run", {"run": str(run_id)})
    last_id, is_busy, started = 0, True, (spoke_at := time.monotonic())
    while is_busy and not live.is_closing and time.monotonic() - started < LONGEST_WAIT:
        await asyncio.sleep(_POLL_SECONDS)
        events: list[RunEvent] = []
        with suppress(DatabaseError):
            is_busy, events = await database.read(_events_after, run_id, last_id)
        for event in events:
            last_id, spoke_at = event.pk, time.monotonic()
            yield _event(event.name, event.data)
        if time.monotonic() - spoke_at > _KEEP_ALIVE_SECONDS:
            spoke_at = time.monotonic()
            yield ": keep-alive\n\n"
    run = await runs.settled(caller, run_id, 0)
    is_over = run.state not in Run.BUSY
    yield (
        _event("done", runs.outcome(run))
        if is_over
        else _event("busy", {"run": str(run_id), "state": run.current_state})
    )


def _events_after(run_id: UUID, after: int) -> tuple[bool, list[RunEvent]]:
    # In this order, so that no event is missed at the end.
    is_busy = Run.objects.filter(pk=run_id, state__in=Run.BUSY).exists()
    return is_busy, list(RunEvent.objects.filter(run=run_id, pk__gt=after))


def _event(name: str, data: JsonObject) -> str:
    return f"event: {name}\ndata: {jsontext.dumps(data)}\n\n"
