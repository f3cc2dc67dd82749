"""`/mcp`: checks the key, the origin and the body, then hands the request to the SDK."""

from urllib.parse import urlsplit

from django.conf import settings
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.types import PARSE_ERROR
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from console import problem_documents
from console.delivery.calling import TOO_LARGE
from console.delivery.openapi import EVENT_STREAM, Content, Operation
from console.delivery.replies import Refused, read_body
from skills_app.spec import jsontext, limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError

from . import old_revisions, server, visits

# Written with \u escapes, text takes up to three times its size.
_MOST_BODY_BYTES = 3 * limits.ARGUMENT_BYTES


@Operation(
    "mcp",
    "The same catalog and calls over the Model Context Protocol",
    {
        200: Content("A JSON-RPC response, or a stream of messages.", JsonObject, EVENT_STREAM),
        202: Content("A notification or an answer was taken."),
    },
    visits.PARAMETERS,
    Content("A JSON-RPC message.", JsonObject),
    method="POST",
)
@Operation(
    "mcp_notices",
    "Notice of new releases, for MCP revisions before 2026-07-28",
    {200: Content("A stream of notifications.", text=EVENT_STREAM)},
    visits.PARAMETERS,
    method="GET",
)
class Endpoint:
    def __init__(self) -> None:
        self._sdk = StreamableHTTPSessionManager(server.build(), json_response=True, stateless=True)
        self.running = self._sdk.run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if response := await self._serve(Request(scope, receive), send):
            await response(scope, receive, send)

    async def _serve(self, request: Request, send: Send) -> Response | None:
        """None once the SDK has replied."""
        _check_origin(request)
        visit = visits.of_request(request)
        version = request.headers.get(MCP_PROTOCOL_VERSION_HEADER)
        is_old = version is None or version in HANDSHAKE_PROTOCOL_VERSIONS
        if request.method == "GET" and is_old:
            return old_revisions.notice_stream(request)
        if request.method != "POST":
            raise HTTPException(405, headers={"Allow": "GET, POST" if is_old else "POST"})

        body = await read_body(request, _MOST_BODY_BYTES, TOO_LARGE)
        try:
            # The SDK would let through NaN and repeated keys, which no run can store.
            message = jsontext.loads(body)
        except InputError as error:
            return _parse_error(error)
        if is_old and isinstance(message, dict):
            if old_revisions.is_answer(message):
                # The key again, since a body may take long to arrive.
                return await old_revisions.take_answer(visits.of_request(request).caller, message)
            send = (await old_revisions.begin(request, send, visit, message)).send
        server.visiting.set(visit)
        receive = _replaying(body, request.receive)
        await self._sdk.handle_request(request.scope, receive, send)
        return None


def _check_origin(request: Request) -> None:
    """The protocol demands this, against DNS rebinding."""
    try:
        host = urlsplit(request.headers.get("origin", "//localhost")).hostname
    except ValueError:
        host = None
    if host not in settings.ALLOWED_HOSTS and f"[{host}]" not in settings.ALLOWED_HOSTS:
        raise Refused(403, "Pages of other sites cannot use this route.")


def _parse_error(error: InputError) -> Response:
    detail = problem_documents.document(400, problems=error.problems)["detail"]
    return JSONResponse(
        {"jsonrpc": "2.0", "id": None, "error": {"code": PARSE_ERROR, "message": detail}}, 400
    )


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
