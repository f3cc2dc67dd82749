"""The SDK's server, with a handler for each method."""

import hashlib
from contextvars import ContextVar
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from mcp import MCPError, types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from console import problem_documents
from console.delivery.replies import Refused
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError

from . import guidance, listings, notices, tool_calls, visits
from .visits import Context, Visit

_NAME = "skill-console"
_LISTS = {"tools/list": "tools", "prompts/list": "prompts", "resources/list": "resources"}
# An undo is immediate, so clients may keep nothing.
_UNCACHED = {"ttlMs": 0, "cacheScope": "private", "resultType": "complete"}
_RESOURCE_NOT_FOUND_BEFORE_2026 = -32002

# The SDK asks for a tool's schema without saying for whom.
visiting: ContextVar[Visit] = ContextVar("visiting")


def build() -> Server[Any]:
    server: Server[Any] = Server(
        _NAME,
        title="Skill Console",
        version="1",
        get_tool_input_schema=_input_schema,
        on_get_prompt=_get_prompt,
        on_subscriptions_listen=notices.listen,
    )
    for method in _LISTS:
        server.add_request_handler(method, types.PaginatedRequestParams, _list)
    server.add_request_handler("resources/templates/list", types.PaginatedRequestParams, _list_templates)
    server.add_request_handler("resources/read", types.ReadResourceRequestParams, _read_resource)
    server.add_request_handler("tools/call", types.CallToolRequestParams, tool_calls.call)

    capabilities = server.get_capabilities(NotificationOptions(True, True, True))
    with_notices = capabilities.model_dump(by_alias=True, exclude_none=True)

    async def introduce(ctx: Context, call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)
        if isinstance(result, dict) and ctx.method in ("initialize", "server/discover"):
            if instructions := (await listings.of(visits.of(ctx))).instructions:
                result["instructions"] = instructions
            if ctx.method == "initialize":
                result["capabilities"] = with_notices
        return result

    # From the installation's secret, so that any process can resume a call that another began.
    key = hashlib.sha256(f"mcp request state:{settings.SECRET_KEY}".encode()).digest()
    security = RequestStateSecurity(
        keys=[key], bind_principal=lambda ctx: str(visits.of(ctx).caller.agent_id)
    )
    sealing = RequestStateBoundary(security, default_audience=_NAME)
    server.middleware[:] = [_refuse_plainly, sealing, introduce]
    return server


async def _refuse_plainly(ctx: Context, call_next: CallNext) -> HandlerResult:
    try:
        return await call_next(ctx)
    except Refused as refusal:
        raise MCPError(types.INVALID_PARAMS, refusal.document["detail"]) from None
    except InputError as error:
        detail = problem_documents.document(422, problems=error.problems)["detail"]
        raise MCPError(types.INVALID_PARAMS, detail) from None
    except (OperationalError, InterfaceError):
        raise MCPError(types.INTERNAL_ERROR, "The database cannot be reached.") from None


async def _list(ctx: Context, params: types.PaginatedRequestParams) -> JsonObject:
    kind = _LISTS[ctx.method]
    entries, cursor = (await listings.of(visits.of(ctx))).lists[kind].page(params.cursor)
    return {kind: entries, "nextCursor": cursor, **_UNCACHED}


async def _list_templates(ctx: Context, params: types.PaginatedRequestParams) -> JsonObject:
    return {"resourceTemplates": [], **_UNCACHED}


async def _get_prompt(ctx: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    visit = visits.of(ctx)
    skill = visit.served.view(visit.served.release.skills.get(params.name), visit.caller.scope)
    if skill is None or skill.tools:
        raise MCPError(types.INVALID_PARAMS, f"There is no prompt named {params.name[:80]!r}.")
    message = types.PromptMessage(role="user", content=types.TextContent(text=guidance.text(skill)))
    return types.GetPromptResult(description=skill.description, messages=[message])


async def _read_resource(ctx: Context, params: types.ReadResourceRequestParams) -> JsonObject:
    document = (await listings.of(visits.of(ctx))).documents.get(params.uri)
    if document is None:
        is_modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
        code = types.INVALID_PARAMS if is_modern else _RESOURCE_NOT_FOUND_BEFORE_2026
        raise MCPError(code, "There is no such resource.", {"uri": params.uri})
    content = {"uri": params.uri, "mimeType": document.listed["mimeType"], "text": document.text}
    return {"contents": [content], **_UNCACHED}


def _input_schema(name: str) -> JsonObject | None:
    """For checking `Mcp-Param-*` headers. Without this, the SDK would page through all tools on each call."""
    visit = visiting.get()
    tool = None if visit.is_search else visit.tool(name)
    return tool.parameters if tool else None
