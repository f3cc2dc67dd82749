"""One attempt at a call, for each kind of binding. A table answers here, from its rows."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from skills_app.runtime.circuit_breaker import CircuitBreaker
from skills_app.runtime.context import RunContext
from skills_app.runtime.errors import ToolError
from skills_app.runtime.handlers import Call, Connection
from skills_app.runtime.http import oauth, responses
from skills_app.runtime.http.client import Reply
from skills_app.spec.jsontext import JsonObject, as_text
from skills_app.spec.skill import DocumentsBinding, HttpBinding, McpBinding, PythonBinding, TableBinding, Tool

from . import http, mcp, python


def look_up(tool: Tool, binding: TableBinding, arguments: JsonObject) -> Any:
    if not binding.rows:
        return binding.reply
    # Context says whose rows these are, so it is compared exactly.
    wanted = [
        (name, as_text if name in tool.context else _folded, value)
        for name, value in arguments.items()
        if name in tool.properties and value is not None
    ]
    rows = [
        row
        for row in binding.rows
        if any(cell not in (None, "") for cell in row.values())
        and all(name in row and key(row[name]) == key(value) for name, key, value in wanted)
    ]
    if not rows and binding.reply is not None:
        return binding.reply
    return {"count": len(rows), "rows": rows}


def _folded(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return unicodedata.normalize("NFKC", as_text(value)).casefold().strip()


@dataclass(frozen=True)
class Sender:
    # Takes the step's idempotency key and the seconds that are left.
    send: Callable[[str, float], Reply]
    # For the trace.
    request: JsonObject | None = None
    breaker: CircuitBreaker | None = None


def sender_for(tool: Tool, values: JsonObject, run_context: RunContext, *, wants_text: bool) -> Sender:
    match binding := tool.binding:
        case TableBinding():
            return Sender(lambda _key, _seconds: Reply(200, look_up(tool, binding, values)))
        case DocumentsBinding():
            return _documents(tool, values, run_context)
        case HttpBinding():
            return _http(tool, binding, values, run_context, wants_text)
        case McpBinding():
            return _mcp(tool, binding, values, run_context)
        case PythonBinding():
            return _python(tool, binding, values, run_context)
    raise not_run_here(tool)


def not_run_here(tool: Tool) -> ToolError:
    hint = "The agent's own program must run this tool."
    return ToolError("unavailable", f"{tool.name} is not run by Skill Console.", hint=hint)


def _documents(tool: Tool, values: JsonObject, run_context: RunContext) -> Sender:
    def send(_key: str, _seconds: float) -> Reply:
        found = run_context.passages(tool, as_text(values.get("query") or ""))
        return Reply(200, {"passages": [each._asdict() for each in found]})

    return Sender(send)


def _http(
    tool: Tool, binding: HttpBinding, values: JsonObject, run_context: RunContext, wants_text: bool
) -> Sender:
    service = run_context.service(tool)
    request, shown = http.build_request(tool, binding, values)

    def send(key: str, seconds: float) -> Reply:
        headers = request.headers if tool.risk == "read" else {**request.headers, "Idempotency-Key": key}
        sent = replace(request, headers=headers)
        reply = oauth.send(service.endpoint, sent, seconds, is_repeatable=responses.is_repeatable(tool))
        return responses.for_tool(reply, tool, run_context.keep_file, wants_text=wants_text)

    return Sender(send, {"connection": binding.connection, **shown}, service.breaker)


def _mcp(tool: Tool, binding: McpBinding, values: JsonObject, run_context: RunContext) -> Sender:
    service, name = run_context.service(tool), binding.tool or tool.name
    store = run_context.session_store(service.endpoint, binding.path)
    mcp.load_sdk()

    def send(_key: str, seconds: float) -> Reply:
        return mcp.call_tool(
            service.endpoint,
            binding.path,
            name,
            values,
            seconds,
            store=store,
            keep_file=run_context.keep_file,
        )

    return Sender(send, None, service.breaker)


def _python(tool: Tool, binding: PythonBinding, values: JsonObject, run_context: RunContext) -> Sender:
    installed = run_context.handler(tool, binding.handler)
    service = run_context.service(tool) if binding.connection else None
    call = Call(
        arguments={name: value for name, value in values.items() if name not in tool.context},
        context={name: values[name] for name in tool.context},
        connection=Connection(service.endpoint) if service else None,
        folder=installed.folder,
    )

    def send(key: str, seconds: float) -> Reply:
        result = python.run(installed.handler, replace(call, idempotency_key=key), seconds)
        return Reply(200, result)

    return Sender(send, None, (service or installed).breaker)
