"""Calling a tool. Whatever a model can act on comes back as a reply, not as an exception."""

import json
import re
import time
import uuid
from collections.abc import Mapping
from typing import Any

import httpx

from .errors import Refused, Unavailable
from .steps import Answer, Pause, Send, Steps, accepted, parsed
from .values import CallError, JsonObject, Reply, read_reply

Arguments = Mapping[str, Any] | str | None

_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_FILE_PATH = re.compile(r"/api/v1/(runs/[0-9a-f-]{36}/files/[0-9a-f-]{36})\Z")
_PAUSES = (0.2, 0.6)
_LONGEST_RETRY_AFTER = 5
_WAIT_SECONDS = 25
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


def call(tool: str, arguments: Arguments, fields: JsonObject, key: str | None, wait: float) -> Steps[Reply]:
    if not _TOOL_NAME.fullmatch(tool):
        message = f"There is no tool named {tool[:80]!r}."
        return _failure("unknown_tool", message, "Use only the tools that you were given.")
    try:
        body = encoded({"arguments": _as_object(arguments), **fields})
    except (ValueError, RecursionError) as error:
        return _invalid(f"The arguments are not a valid JSON object: {error}")
    # With this key, sending the call again cannot run it twice.
    headers = {"Idempotency-Key": key or uuid.uuid4().hex}
    send = Send("POST", f"tools/{tool}/call", _waiting(wait), body, headers)
    try:
        return (yield from _settled(send, _PAUSES, wait))
    except Refused as refusal:
        if refusal.status not in (httpx.codes.BAD_REQUEST, httpx.codes.REQUEST_ENTITY_TOO_LARGE):
            raise
        return _invalid(refusal.detail)


def confirm(run: Reply | str, wait: float) -> Steps[Reply]:
    token = run.error.confirmation if isinstance(run, Reply) and run.error else ""
    # Safe to send again: each later stop of the run takes only a yes with its own token.
    return _resume(run, "confirm", {"confirmation": token or None}, _PAUSES, wait)


def decline(run: Reply | str, wait: float) -> Steps[Reply]:
    return _resume(run, "decline", {}, _PAUSES, wait)


def supply(run: Reply | str, arguments: Mapping[str, Any], wait: float) -> Steps[Reply]:
    return _resume(run, "input", {"arguments": dict(arguments)}, (), wait)


def outcome(run: Reply | str, page: int | None, wait: float) -> Steps[Reply]:
    if isinstance(run, Reply) and not run.is_escalated:
        # Its caller does not know of a supervisor yet, and must be able to tell the user at once.
        return (yield from _fetch(run_id_of(run), page, wait, for_supervisor=False))
    # A workflow that reached a call which another run holds names that run.
    run_id = run_id_of(run.error.run if isinstance(run, Reply) and run.error and run.error.run else run)
    deadline = time.monotonic() + wait
    reply = yield from _fetch(run_id, page, wait, for_supervisor=True)
    while reply.is_escalated and deadline - time.monotonic() > _PAUSES[0]:
        # A server that is stopping answers at once.
        yield Pause(_PAUSES[0])
        reply = yield from _fetch(run_id, page, max(deadline - time.monotonic(), 0), for_supervisor=True)
    return reply


def file(source: Reply | str) -> Steps[bytes]:
    if isinstance(source, Reply):
        described = source.result.get("file") if isinstance(source.result, dict) else None
        source = str(described.get("url")) if isinstance(described, dict) else ""
    # Only the path is used, so that no result can have the key sent to another host.
    if not (found := _FILE_PATH.search(source)):
        raise ValueError("This is neither a file's url nor a reply whose result is a file.")
    return accepted((yield Send("GET", found[1]))).content


def encoded(body: JsonObject) -> bytes:
    stated = {key: value for key, value in body.items() if value is not None}
    return json.dumps(stated, allow_nan=False).encode()


def _fetch(run_id: str, page: int | None, wait: float, *, for_supervisor: bool) -> Steps[Reply]:
    query = _waiting(wait) | {"for_supervisor": for_supervisor} | ({} if page is None else {"page": page})
    return _settled(Send("GET", f"runs/{run_id}", query), _PAUSES, wait, run_id)


def _resume(
    run: Reply | str, route: str, body: JsonObject, pauses: tuple[float, ...], wait: float
) -> Steps[Reply]:
    run_id = run_id_of(run)
    send = Send("POST", f"runs/{run_id}/{route}", _waiting(wait), encoded(body))
    try:
        return (yield from _settled(send, pauses, wait, run_id))
    except Refused as refusal:
        if refusal.status != httpx.codes.CONFLICT:
            raise
    # It waits for no such thing, and its outcome says why: it has expired, say.
    return (yield from _fetch(run_id, None, wait, for_supervisor=False))


def _settled(send: Send, pauses: tuple[float, ...], wait: float, run_id: str | None = None) -> Steps[Reply]:
    deadline, may_have_run, pauses_left = time.monotonic() + wait, send.method == "GET", list(pauses)
    while True:
        answer = yield send
        try:
            reply, run_id = parsed(accepted(answer), _progress)
        except Unavailable:
            may_have_run = may_have_run or not _was_turned_away(answer)
            if not pauses_left:
                return _unknown(run_id) if may_have_run else _unreachable(run_id)
            yield Pause(max(pauses_left.pop(0), _retry_after(answer)))
            continue
        if reply or (seconds_left := deadline - time.monotonic()) <= 0:
            return reply or _unknown(run_id)
        send = Send("GET", f"runs/{run_id}", {"for_supervisor": False} | send.query | _waiting(seconds_left))
        may_have_run, pauses_left = True, list(_PAUSES)


def _progress(body: JsonObject) -> tuple[Reply | None, str | None]:
    return read_reply(body) if "ok" in body else None, body["run"]


def _was_turned_away(answer: Answer) -> bool:
    if isinstance(answer, httpx.Response):
        return answer.is_client_error or answer.is_redirect
    return isinstance(answer, _NEVER_SENT)


def _retry_after(answer: Answer) -> int:
    seconds = answer.headers.get("retry-after", "") if isinstance(answer, httpx.Response) else ""
    return min(int(seconds), _LONGEST_RETRY_AFTER) if seconds.isdecimal() else 0


def _as_object(arguments: Arguments) -> JsonObject:
    # Models send no text at all for a tool without parameters.
    value = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    if not isinstance(value, Mapping | None):
        raise ValueError(f"got {type(value).__name__}")
    return dict(value or {})


def run_id_of(run: Reply | str) -> str:
    if not (run_id := run.run if isinstance(run, Reply) else run):
        raise ValueError("This call began no run.")
    return str(uuid.UUID(run_id))


def _waiting(seconds: float) -> JsonObject:
    return {"wait": round(min(seconds, _WAIT_SECONDS), 3)}


def _invalid(message: str) -> Reply:
    return _failure("invalid_argument", message, "Correct the arguments, then call again.")


def _unreachable(run_id: str | None) -> Reply:
    hint = "Tell the user that this cannot be done right now."
    return Reply(False, run_id, error=CallError("unavailable", "Skill Console is unavailable.", hint, True))


def _unknown(run_id: str | None) -> Reply:
    hint = "Do not repeat the call; tell the user that it may have gone through."
    return _failure("outcome_unknown", "The call was sent, and no result has come.", hint, run_id)


def _failure(code: str, message: str, hint: str, run_id: str | None = None) -> Reply:
    return Reply(False, run_id, error=CallError(code, message, hint))
