"""`/mcp`: checks the key, the origin and the body, and hands the request to the SDK's server."""

import hashlib
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import InterfaceError, OperationalError
from mcp import MCPError, types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from console import responses
from console.delivery.openapi import EVENT_STREAM, Content, Operation
from console.delivery.replies import Refused, read_body
from console.delivery.runs import MOST_BODY_BYTES, TOO_LARGE
from console.ops import disk
from skills_app.spec import jsontext
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError

from . import legacy, listings, notifications, requests, tool_calls
from .requests import Context, McpRequest

_NAME = "skill-console"
_LISTS = {"tools/list": "tools", "prompts/list": "prompts", "resources/list": "resources"}
# An undo is immediate, so clients may keep nothing.
_UNCACHED = {"ttlMs": 0, "cacheScope": "private", "resultType": "complete"}
_RESOURCE_NOT_FOUND_BEFORE_2026 = -32002

# The SDK asks for a tool's schema without saying for whom.
_current_request: ContextVar[McpRequest] = ContextVar("current_request")


def _build_server() -> Server[Any]:
    server: Server[Any] = Server(
        _NAME,
        title="Skill Console",
        version="1",
        get_tool_input_schema=_input_schema,
        on_get_prompt=_get_prompt,
        on_subscriptions_listen=notifications.listen,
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
            if instructions := (await listings.of(requests.of(ctx))).instructions:
                result["instructions"] = instructions
            if ctx.method == "initialize":
                result["capabilities"] = with_notices
        return result

    # From the installation's secret, so that any process can resume a call that another began.
    key = hashlib.sha256(f"mcp request state:{settings.SECRET_KEY}".encode()).digest()
    security = RequestStateSecurity(
        keys=[key], bind_principal=lambda ctx: str(requests.of(ctx).caller.agent_id)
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
        detail = responses.problem_document(422, problems=error.problems)["detail"]
        raise MCPError(types.INVALID_PARAMS, detail) from None
    except (OperationalError, InterfaceError) as error:
        raise MCPError(types.INTERNAL_ERROR, disk.explain(error)) from None


async def _list(ctx: Context, params: types.PaginatedRequestParams) -> JsonObject:
    kind = _LISTS[ctx.method]
    entries, cursor = (await listings.of(requests.of(ctx))).lists[kind].page(params.cursor)
    return {kind: entries, "nextCursor": cursor, **_UNCACHED}


async def _list_templates(ctx: Context, params: types.PaginatedRequestParams) -> JsonObject:
    return {"resourceTemplates": [], **_UNCACHED}


async def _get_prompt(ctx: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    mcp_request = requests.of(ctx)
    skill = mcp_request.served.view(
        mcp_request.served.release.skills.get(params.name), mcp_request.caller.scope
    )
    if skill is None or skill.tools or skill.offer == "never":
        raise MCPError(types.INVALID_PARAMS, f"There is no prompt named {params.name[:80]!r}.")
    message = types.PromptMessage(role="user", content=types.TextContent(text=listings.prompt_text(skill)))
    return types.GetPromptResult(description=skill.description, messages=[message])


async def _read_resource(ctx: Context, params: types.ReadResourceRequestParams) -> JsonObject:
    document = (await listings.of(requests.of(ctx))).documents.get(params.uri)
    if document is None:
        is_modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
        code = types.INVALID_PARAMS if is_modern else _RESOURCE_NOT_FOUND_BEFORE_2026
        raise MCPError(code, "There is no such resource.", {"uri": params.uri})
    content = {"uri": params.uri, "mimeType": document.listed["mimeType"], "text": document.text}
    return {"contents": [content], **_UNCACHED}


def _input_schema(name: str) -> JsonObject | None:
    """Returns a tool's schema, against which the SDK checks `Mcp-Param-*` headers.

    Without this, the SDK would page through all tools on each call.
    """
    mcp_request = _current_request.get()
    tool = None if mcp_request.is_search else mcp_request.tool(name)
    return tool.parameters if tool else None


@Operation(
    "mcp",
    "The same catalog and calls over the Model Context Protocol",
    {
        200: Content("A JSON-RPC response, or a stream of messages.", JsonObject, EVENT_STREAM),
        202: Content("A notification or an answer was taken."),
    },
    requests.PARAMETERS,
    Content("A JSON-RPC message.", JsonObject),
    method="POST",
)
@Operation(
    "mcp_notices",
    "Notice of new releases, for MCP revisions before 2026-07-28",
    {200: Content("A stream of notifications.", text=EVENT_STREAM)},
    requests.PARAMETERS,
    method="GET",
)
class Endpoint:
    def __init__(self) -> None:
        self._sdk = StreamableHTTPSessionManager(_build_server(), json_response=True, stateless=True)
        self.running = self._sdk.run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if response := await self._serve(Request(scope, receive), send):
            await response(scope, receive, send)

    async def _serve(self, request: Request, send: Send) -> Response | None:
        """Returns the response to send, or None if the SDK has already replied."""
        _check_origin(request)
        mcp_request = requests.of_request(request)
        version = request.headers.get(MCP_PROTOCOL_VERSION_HEADER)
        is_old = version is None or version in HANDSHAKE_PROTOCOL_VERSIONS
        if request.method == "GET" and is_old:
            return legacy.notice_stream(request)
        if request.method != "POST":
            raise HTTPException(405, headers={"Allow": "GET, POST" if is_old else "POST"})

        body = await read_body(request, MOST_BODY_BYTES, TOO_LARGE)
        try:
            # The SDK would let through NaN and repeated keys, which no run can store.
            message = jsontext.loads(body)
        except InputError as error:
            return _parse_error(error)
        if is_old and isinstance(message, dict):
            if legacy.is_answer(message):
                # The key is checked again, since a body may take long to arrive.
                return await legacy.take_answer(requests.of_request(request).caller, message)
            send = (await legacy.begin(request, send, mcp_request, message)).send
        _current_request.set(mcp_request)
        receive = _replaying(body, request.receive)
        await self._sdk.handle_request(request.scope, receive, send)
        return None


def _check_origin(request: Request) -> None:
    """Refuses a request from another site's page, as the protocol demands against DNS rebinding."""
    try:
        host = urlsplit(request.headers.get("origin", "//localhost")).hostname
    except ValueError:
        host = None
    if host not in settings.ALLOWED_HOSTS and f"[{host}]" not in settings.ALLOWED_HOSTS:
        raise Refused(403, "Pages of other sites cannot use this route.")


def _parse_error(error: InputError) -> Response:
    detail = responses.problem_document(400, problems=error.problems)["detail"]
    return JSONResponse(
        {"jsonrpc": "2.0", "id": None, "error": {"code": types.PARSE_ERROR, "message": detail}}, 400
    )


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
