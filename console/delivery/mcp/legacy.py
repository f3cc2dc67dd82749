"""Sessions, notices and questions for the revisions before 2026-07-28.

The SDK keeps such a session in one process's memory, so a restart or a second web process would lose it.
Here the session's id holds all that there is to remember, and an answer reaches its run through the database.
"""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from mcp.server.streamable_http import MCP_SESSION_ID_HEADER, check_accept_headers
from mcp.types import ElicitResult
from pydantic import ValidationError
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Message, Send

from console.delivery import runs
from console.delivery.live_state import live
from console.delivery.replies import Refused
from console.delivery.snapshot import Caller
from skills_app.spec import jsontext
from skills_app.spec.jsontext import JsonObject

from . import listings, notifications, questions
from .requests import McpRequest

_SCOPE_KEY = "skill_console.exchange"
_STREAM_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}
# Proxies close a stream that stays silent.
_PING, _PING_SECONDS = b": ping\n\n", 15
# For an answer that another process takes. One that this process takes wakes its waiter at once.
_POLL_SECONDS = 1
_answered: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()


@dataclass
class Exchange:
    """One request and its reply, which is plain JSON unless a question turns it into an event stream."""

    request: Request
    send_raw: Send
    new_session: str = ""
    _is_stream: bool = field(default=False, init=False)

    @property
    def can_ask(self) -> bool:
        return _session(self.request).get("forms") == "1" and check_accept_headers(self.request)[1]

    async def send(self, message: Message) -> None:
        """Sends the SDK's reply, as an event if the exchange has become a stream."""
        if not self._is_stream:
            if self.new_session and message["type"] == "http.response.start":
                MutableHeaders(scope=message)[MCP_SESSION_ID_HEADER] = self.new_session
            await self.send_raw(message)
        elif message["type"] == "http.response.body":
            await self.send_raw({**message, "body": _event(message["body"])})

    async def ask(self, caller: Caller, question: questions.Question) -> None:
        """Sends the question, and waits until it is answered or can no longer be."""
        answered = _answered.setdefault(question.id, asyncio.Event())
        await self._write(_event(_message(id=question.id, **question.request)))
        run_id, pinged_at = questions.run_id(question.id), time.monotonic()
        while questions.open_id(await runs.find(caller, run_id)) == question.id:
            if live.is_closing or await self.request.is_disconnected():
                # Nobody would hear of the result.
                return await runs.say_no(caller, run_id)
            if time.monotonic() - pinged_at > _PING_SECONDS:
                await self._write(_PING)
                pinged_at = time.monotonic()
            with suppress(TimeoutError):
                await asyncio.wait_for(answered.wait(), _POLL_SECONDS)
            answered.clear()
        return None

    async def _write(self, chunk: bytes) -> None:
        if not self._is_stream:
            self._is_stream = True
            headers = MutableHeaders(_STREAM_HEADERS).raw
            await self.send_raw({"type": "http.response.start", "status": 200, "headers": headers})
        await self.send_raw({"type": "http.response.body", "body": chunk, "more_body": True})


async def begin(request: Request, send: Send, mcp_request: McpRequest, message: JsonObject) -> Exchange:
    exchange = request.scope[_SCOPE_KEY] = Exchange(request, send)
    if message.get("method") == "initialize" and isinstance(params := message.get("params"), dict):
        # Not signed: the client gains nothing by altering what it declared itself.
        facts = {"id": secrets.token_hex(16), "forms": int(questions.takes_forms(params.get("capabilities")))}
        exchange.new_session = str(QueryParams(facts | (await listings.of(mcp_request)).digests))
    return exchange


def exchange_of(request: Request) -> Exchange | None:
    exchange: Exchange | None = request.scope.get(_SCOPE_KEY)
    return exchange


def is_answer(message: JsonObject) -> bool:
    return "method" not in message and isinstance(message.get("id"), str)


async def take_answer(caller: Caller, message: JsonObject) -> Response:
    try:
        reply = ElicitResult.model_validate(message.get("result"))
    except ValidationError:
        reply = ElicitResult(action="cancel")
    try:
        await questions.answer(caller, message["id"], reply)
    except Refused:
        # To a client, 404 would mean that its session is gone.
        raise Refused(400, "This answers no question that this agent was asked.") from None
    if answered := _answered.get(message["id"]):
        answered.set()
    return Response(status_code=202)


def notice_stream(request: Request) -> Response:
    if not check_accept_headers(request)[1]:
        raise Refused(406, "GET opens a stream of notices, so it must accept text/event-stream.")
    return StreamingResponse(_notices(request), headers=_STREAM_HEADERS)


async def _notices(request: Request) -> AsyncIterator[bytes]:
    # From when the session began, so that a release is not missed while the stream was closed.
    known = _session(request)
    async for listing in notifications.follow(request, _PING_SECONDS):
        changed = notifications.changed_lists(known, listing.digests) if known else []
        yield (
            b"".join(_event(_message(method=f"notifications/{kind}/list_changed")) for kind in changed)
            or _PING
        )
        known = listing.digests


def _session(request: Request) -> dict[str, str]:
    return dict(QueryParams(request.headers.get(MCP_SESSION_ID_HEADER, "")))


def _message(**fields: Any) -> bytes:
    return jsontext.dumps({"jsonrpc": "2.0", **fields}).encode()


def _event(message: bytes) -> bytes:
    # Some clients split lines at these too. They stand only inside JSON strings, so they can be escaped.
    for character in "\x85\u2028\u2029":
        message = message.replace(character.encode(), b"\\u%04x" % ord(character))
    return b"event: message\ndata: " + message + b"\n\n"
