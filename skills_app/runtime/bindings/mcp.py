"""The `mcp` binding: an upstream server's tools, called by the official SDK through our HTTP client."""

import importlib
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from skills_app.runtime.errors import ToolError
from skills_app.runtime.http import client, oauth
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.spec import jsontext, limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError

if TYPE_CHECKING:
    from mcp import Client

_LISTING_SECONDS = 30
_INVALID_PARAMS = -32602
_T = TypeVar("_T")


def load_sdk() -> None:
    """Imports the SDK.

    That takes a second, which only a worker with such tools spends, and no call's deadline pays.
    """
    importlib.import_module("mcp")


def list_tools(endpoint: Endpoint, path: str = "") -> list[JsonObject]:
    """Returns the tools as the server defines them. Raises `client.Failure`."""

    async def pages(session: "Client", line: client.EndpointTransport) -> list[JsonObject]:
        tools: list[JsonObject] = []
        cursor = None
        while len(tools) <= limits.SKILLS_PER_RELEASE:
            page = await session.list_tools(cursor=cursor)
            tools += [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in page.tools]
            if (cursor := page.next_cursor) is None:
                break
        return list(line.endpoint.scrub(tools))

    load_sdk()
    return _in_session(endpoint, path, pages, _LISTING_SECONDS)


def call_tool(endpoint: Endpoint, path: str, name: str, arguments: JsonObject, seconds: float) -> Any:
    async def call(session: "Client", line: client.EndpointTransport) -> JsonObject:
        from mcp import MCPError

        try:
            result = (await session.call_tool(name, arguments)).model_dump(mode="json", by_alias=True)
        except MCPError as error:
            if error.code != _INVALID_PARAMS:
                raise
            result = {"isError": True, "content": [{"type": "text", "text": error.message}]}
        return dict(line.endpoint.scrub(result))

    result = _in_session(endpoint, path, call, seconds)
    # Images and the like mean nothing to a caller that gets JSON.
    text = "\n".join(block.get("text") or f"[{block['type']}]" for block in result["content"])
    if result.get("isError"):
        raise ToolError("rejected", f"The service refused. {text[:500]}".strip(), fault="service")
    if result.get("structuredContent") is not None:
        return result["structuredContent"]
    with suppress(InputError):
        if text.lstrip()[:1] in ("{", "["):
            return jsontext.loads(text, unique_keys=False)
    return text


def _in_session(
    endpoint: Endpoint,
    path: str,
    work: Callable[["Client", client.EndpointTransport], Awaitable[_T]],
    seconds: float,
) -> _T:
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    done: list[_T] = []
    has_begun = False

    async def talk(line: client.EndpointTransport) -> None:
        nonlocal has_begun
        transport = streamable_http_client(line.url(path), http_client=line.client())
        try:
            async with Client(transport, cache=None, validate_tool_results=False) as session:
                has_begun = True
                done.append(await work(session, line))
        except Exception as error:
            raise line.failure or _failure(line, error, endpoint) from None

    deadline = time.monotonic() + seconds
    try:
        client.run_with_transport(oauth.authorized(endpoint, seconds), talk, deadline - time.monotonic())
    except client.Failure as failure:
        # Neither opening nor closing the session does anything to the service's data.
        if not done:
            failure.maybe_sent = has_begun
            raise
    return done[0]


def _failure(line: client.EndpointTransport, error: BaseException, endpoint: Endpoint) -> client.Failure:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if line.last_status in (401, 403):
        is_worth_retrying = oauth.forget(endpoint)
        return line.failed(
            "network" if is_worth_retrying else "refused", "The server refused the credentials."
        )
    message = f"{type(error).__name__}: {error} (HTTP {line.last_status})"
    return line.failed("network", message[:500])
