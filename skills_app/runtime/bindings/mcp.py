"""The `mcp` binding: an upstream server's tools, called by the official SDK through our HTTP client."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from skills_app.runtime.context import SessionStore
from skills_app.runtime.errors import ToolError
from skills_app.runtime.files import File
from skills_app.runtime.http.client import Failure, Reply
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.spec import limits
from skills_app.spec.jsontext import JsonObject

from . import mcp_content

if TYPE_CHECKING:
    from mcp import Client, ClientSession

_LISTING_SECONDS = 30
_INVALID_PARAMS = -32602
_STATE_LOST = "The service had to begin a new session, so what earlier calls left in it may be gone."


def load_sdk() -> None:
    """Imports the SDK.

    That takes a second, which only a worker with such tools spends, and no call's deadline pays.
    """
    importlib.import_module("mcp")


def list_tools(endpoint: Endpoint, path: str = "") -> list[JsonObject]:
    """Returns the tools as the server defines them. Raises `client.Failure`."""
    from .mcp_sessions import Upstream

    async def pages(session: "Client") -> list[JsonObject]:
        tools: list[JsonObject] = []
        cursor = None
        while len(tools) <= limits.SKILLS_PER_RELEASE:
            page = await session.list_tools(cursor=cursor)
            tools += [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in page.tools]
            if (cursor := page.next_cursor) is None:
                break
        return tools

    upstream = Upstream(endpoint, path, _LISTING_SECONDS)
    return list(upstream.endpoint.scrub(upstream.once(pages)))


def call_tool(
    endpoint: Endpoint,
    path: str,
    name: str,
    arguments: JsonObject,
    seconds: float,
    *,
    store: SessionStore | None,
    keep_file: Callable[[File], JsonObject],
) -> Reply:
    """Calls the tool in the session that the store holds, or without a store in one of its own."""
    from mcp import MCPError

    from .mcp_sessions import Upstream

    async def call(session: "Client | ClientSession") -> JsonObject:
        try:
            result = await session.call_tool(name, arguments)
        except MCPError as error:
            if error.code != _INVALID_PARAMS:
                raise
            return {"isError": True, "content": [{"type": "text", "text": error.message}]}
        blocks = [each.model_dump(mode="json", by_alias=True, exclude_none=True) for each in result.content]
        return {"isError": result.is_error, "content": blocks, "structuredContent": result.structured_content}

    upstream = Upstream(endpoint, path, seconds)
    try:
        result = upstream.in_session(call, store) if store else upstream.once(call)
    except Failure:
        if endpoint.is_personal and upstream.is_unauthorized:
            return Reply(401, None, is_personal=True)
        raise
    note = _STATE_LOST if upstream.has_lost_session else ""
    if result["isError"]:
        reason = upstream.endpoint.scrub(mcp_content.text_of(result["content"]))[:500]
        message = " ".join(filter(None, ["The service refused.", reason.strip(), note]))
        raise ToolError("rejected", message, fault="service")
    return Reply(200, mcp_content.value_of(result, upstream.endpoint, keep_file), note=note)
