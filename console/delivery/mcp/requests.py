"""Who sends an MCP request, and what their host says about the conversation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from mcp.server.context import ServerRequestContext
from pydantic import Field, ValidationError
from starlette.requests import Request

from console.delivery.live_state import live
from console.delivery.replies import Parameter, Refused
from console.delivery.snapshot import Caller, Served
from skills_app.actions import correlation
from skills_app.runtime import tracing
from skills_app.spec import documents, jsontext
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError
from skills_app.spec.skill import Part, Tool

from . import CONTEXT_HEADER, META_PREFIX, SESSION_HEADER

Context = ServerRequestContext[Any, Any]

_MODE = Parameter(
    "mode",
    "query",
    Literal["list", "search"],
    "list",
    "`search` offers just two tools.",
    refusal="`mode` must be list or search.",
)
_SCHEMAS = Parameter(
    "schemas",
    "query",
    Literal["portable", "exact"],
    "portable",
    "`exact` keeps a choice at the top of a tool's schema, which models' providers refuse.",
    refusal="`schemas` must be portable or exact.",
)
_CONTEXT: Parameter[str | None] = Parameter(
    CONTEXT_HEADER, "header", str, None, "The context, as a JSON object."
)
_SESSION = Parameter(SESSION_HEADER, "header", str, "", "Names the conversation.")
PARAMETERS: list[Parameter[Any]] = [_MODE, _SCHEMAS, _CONTEXT, _SESSION]


class Conversation(Part):
    """What the host says about the conversation, in headers or `_meta`, where no model can write."""

    context: JsonObject = {}
    session: str | None = Field(None, max_length=200, pattern=r"^[^\x00]*$")
    release: int | None = Field(None, ge=0)
    idempotency_key: str | None = Field(None, max_length=255, pattern=r"^[^\x00]*$")


@dataclass(frozen=True)
class McpRequest:
    caller: Caller
    served: Served
    conversation: Conversation
    is_search: bool
    is_exact: bool

    def tool(self, name: str) -> Tool | None:
        is_served = self.served.owner_of(name, self.caller.scope)
        return self.served.release.toolbox.tools[name] if is_served else None


def of(ctx: Context) -> McpRequest:
    return of_request(request_of(ctx), ctx.meta or {})


def request_of(ctx: Context) -> Request:
    assert isinstance(ctx.request, Request)
    return ctx.request


def of_request(request: Request, meta: Mapping[str, Any] | None = None) -> McpRequest:
    """Reads the caller and the conversation from the request. The key is checked again each time."""
    snapshot, caller = live.authenticate(request)
    is_search, is_exact = _MODE.read(request) == "search", _SCHEMAS.read(request) == "exact"
    if trace_context := tracing.headers_in(meta or {}):
        correlation.trace_context.set(trace_context)
    conversation = _conversation(request, meta or {})
    return McpRequest(
        caller, snapshot.resolve(caller, conversation.session), conversation, is_search, is_exact
    )


def _conversation(request: Request, meta: Mapping[str, Any]) -> Conversation:
    said = {key.removeprefix(META_PREFIX): meta[key] for key in meta if key.startswith(META_PREFIX)}
    try:
        conversation = Conversation.model_validate(said)
        # Headers win, since a gateway in front of the client may be the one that sets them.
        if session := _SESSION.read(request):
            said["session"] = session.encode("latin-1").decode(errors="replace")
        if (context := _CONTEXT.read(request)) is not None:
            said["context"] = conversation.context | _parse_context(context)
        return Conversation.model_validate(said)
    except ValidationError as error:
        raise Refused(400, problems=documents.problems_of(error)) from None


def _parse_context(header: str) -> JsonObject:
    try:
        context = jsontext.loads(header.encode("latin-1"))
    except InputError:
        context = None
    if not isinstance(context, dict):
        raise Refused(400, f"The {CONTEXT_HEADER} header must hold a JSON object.")
    return context
