"""For each binding, what one attempt at a call does."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import HttpBinding, McpBinding, PythonBinding, TableBinding, Tool

from . import handler_processes, http_binding, mcp_upstream, oauth, table_binding, verdicts
from .errors import ToolError
from .guards import Guard
from .handlers import Call, Connection
from .outbound import Reply
from .surroundings import Surroundings


@dataclass(frozen=True)
class Sender:
    # Takes the step's idempotency key and the seconds that are left.
    send: Callable[[str, float], Reply]
    # For the trace.
    request: JsonObject | None = None
    guard: Guard | None = None


def sender_for(tool: Tool, values: JsonObject, surroundings: Surroundings) -> Sender:
    match binding := tool.binding:
        case TableBinding():
            return Sender(lambda _key, _seconds: Reply(200, table_binding.look_up(tool, binding, values)))
        case HttpBinding():
            return _http(tool, binding, values, surroundings)
        case McpBinding():
            return _mcp(tool, binding, values, surroundings)
        case PythonBinding():
            return _python(tool, binding, values, surroundings)
    raise not_run_here(tool)


def not_run_here(tool: Tool) -> ToolError:
    hint = "The agent's own program must run this tool."
    return ToolError("unavailable", f"{tool.name} is not run by Skill Console.", hint=hint)


def _http(tool: Tool, binding: HttpBinding, values: JsonObject, surroundings: Surroundings) -> Sender:
    service, request = surroundings.service(tool), http_binding.build_request(tool, binding, values)

    def send(key: str, seconds: float) -> Reply:
        headers = request.headers if tool.risk == "read" else {**request.headers, "Idempotency-Key": key}
        sent = replace(request, headers=headers)
        return oauth.send(service.endpoint, sent, seconds, is_repeatable=verdicts.is_repeatable(tool))

    return Sender(send, {"connection": binding.connection, **vars(request)}, service.guard)


def _mcp(tool: Tool, binding: McpBinding, values: JsonObject, surroundings: Surroundings) -> Sender:
    service, name = surroundings.service(tool), binding.tool or tool.name
    mcp_upstream.load_sdk()

    def send(_key: str, seconds: float) -> Reply:
        return Reply(200, mcp_upstream.call_tool(service.endpoint, binding.path, name, values, seconds))

    return Sender(send, None, service.guard)


def _python(tool: Tool, binding: PythonBinding, values: JsonObject, surroundings: Surroundings) -> Sender:
    installed = surroundings.handler(tool, binding.handler)
    service = surroundings.service(tool) if binding.connection else None
    call = Call(
        arguments={name: value for name, value in values.items() if name not in tool.context},
        context={name: values[name] for name in tool.context},
        connection=Connection(service.endpoint) if service else None,
        folder=installed.folder,
    )

    def send(key: str, seconds: float) -> Reply:
        result = handler_processes.run(installed.handler, replace(call, idempotency_key=key), seconds)
        return Reply(200, result)

    return Sender(send, None, (service or installed).guard)
