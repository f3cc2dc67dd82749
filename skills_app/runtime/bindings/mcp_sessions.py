"""Sessions with an upstream MCP server: for one piece of work, or kept between a conversation's calls.

A kept session is stored as a `Ticket`, with which any worker can go on in it.
"""

import json
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeVar

from mcp import Client, ClientSession, MCPError, types
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher

from skills_app.runtime.context import SessionStore
from skills_app.runtime.http import client, oauth
from skills_app.runtime.http.endpoints import Endpoint

from . import mcp_sse
from .mcp_content import MOST_BYTES

_T = TypeVar("_T")
# The protocol answers a session that has ended with 404, and many servers do with 400.
_NO_SUCH_SESSION = (400, 404)
_OTHER_PROTOCOL = (200, 400, 404, 405, 406, 415, 422)
_MOST_OPENINGS = 3


class Ticket(NamedTuple):
    kind: Literal["http", "sse", "sessionless"]
    id: str = ""
    version: str = ""


class _NotSpoken(Exception):
    """The server does not take this way of opening a session."""


class _Forgotten(Exception):
    """The session is gone, and the work has not begun."""


class _Dispatcher(JSONRPCDispatcher[Any]):
    """Counting from 1 in each worker would give calls of one session the same id, and cross their replies."""

    async def send_raw_request(self, method: str, params: Any, opts: Any = None, **more: Any) -> Any:
        opts = {**(opts or {}), "request_id": secrets.randbelow(2**31)}
        return await super().send_raw_request(method, params, opts, **more)


class Upstream:
    """One attempt at a server, within the time. Its methods raise `client.Failure`."""

    def __init__(self, connection: Endpoint, path: str, seconds: float) -> None:
        self._connection, self._path, self._seconds = connection, path, seconds
        self._deadline = time.monotonic() + seconds
        self.endpoint = oauth.authorized(connection, seconds)
        self.has_lost_session = self.is_unauthorized = False
        self._session_id = ""
        # Neither opening nor closing a session does anything to the service's data.
        self._has_begun = False

    def once(self, work: Callable[[Client], Awaitable[_T]]) -> _T:
        with suppress(_NotSpoken):
            return self._in_new_session(self._marked(work), "auto", ends=True)
        stream = mcp_sse.Stream(self.endpoint, self._path)
        try:
            return self._on_stream(stream, self._marked(work))
        finally:
            stream.close()

    def in_session(self, work: Callable[[Client | ClientSession], Awaitable[_T]], store: SessionStore) -> _T:
        stored = store.load()
        for attempt in range(_MOST_OPENINGS):
            if attempt or not stored:
                own = self._open()
                # Of calls that open a session at once, all go on in the one that was stored first.
                stored = store.replace(stored, json.dumps(own))
                if stored != json.dumps(own):
                    self._end(own)
            ticket = Ticket(*json.loads(stored))
            try:
                return self._resume(ticket, work)
            except _Forgotten:
                self.has_lost_session = True
        # Such as replicas behind a balancer, each of which knows only its own sessions.
        return self.once(work)

    def _open(self) -> Ticket:
        async def ticket_of(session: Client) -> Ticket:
            # Its answer shows that the handshake's last message, which gets none, has left.
            await _ping(session.session)
            return Ticket(
                "http" if self._session_id else "sessionless", self._session_id, session.protocol_version
            )

        async def sessionless(_session: Client) -> Ticket:
            return Ticket("sessionless")

        # The handshake goes first, since a server that speaks both ways keeps state only after one.
        with suppress(_NotSpoken):
            return self._in_new_session(ticket_of, "legacy", ends=False)
        with suppress(_NotSpoken):
            return self._in_new_session(sessionless, "auto", ends=True)
        stream = mcp_sse.Stream(self.endpoint, self._path)
        try:
            self._on_stream(stream, sessionless)
        except client.Failure:
            stream.close()
            raise
        return Ticket("sse", stream.id)

    def _end(self, ticket: Ticket) -> None:
        if stream := mcp_sse.streams.get(ticket.id):
            stream.close()
        elif ticket.id:
            request = client.Request("DELETE", self._path, headers={MCP_SESSION_ID: ticket.id})
            with suppress(client.Failure):
                client.send(self.endpoint, request, min(self._left, 1))

    def _resume(self, ticket: Ticket, work: Callable[[Client | ClientSession], Awaitable[_T]]) -> _T:
        """A ping goes first, so that no call is ever sent to learn that its session is gone."""
        if ticket.kind == "sessionless":
            return self.once(work)
        if ticket.kind == "sse":
            return self._resume_stream(ticket, work)

        async def talk(line: client.EndpointTransport) -> _T:
            http = line.client()
            http.headers[MCP_SESSION_ID] = ticket.id
            transport = streamable_http_client(
                line.url(self._path), http_client=http, max_sse_event_size=None
            )
            async with (
                transport as streams,
                ClientSession(dispatcher=_Dispatcher(*streams), validate_tool_results=False) as session,
            ):
                known = {"capabilities": {}, "serverInfo": {"name": "", "version": ""}}
                session.adopt(
                    types.InitializeResult.model_validate(known | {"protocolVersion": ticket.version})
                )
                await _ping(session)
                if line.last_status in _NO_SUCH_SESSION:
                    raise _Forgotten
                if line.last_status >= 400:
                    raise ConnectionError("The server did not answer a ping.")
                return await self._marked(work)(session)

        return self._over_http(talk)

    def _resume_stream(self, ticket: Ticket, work: Callable[[Client], Awaitable[_T]]) -> _T:
        if (stream := mcp_sse.streams.get(ticket.id)) is None:
            raise _Forgotten
        # Its token may have been renewed.
        stream.line.endpoint = self.endpoint
        try:
            self._on_stream(stream, lambda session: _ping(session.session))
        except client.Failure as failure:
            if not stream.calls:
                stream.close()
            if failure.kind == "timeout" or self.is_unauthorized:
                raise
            raise _Forgotten from None
        return self._on_stream(stream, self._marked(work))

    def _in_new_session(self, work: Callable[[Client], Awaitable[_T]], mode: str, *, ends: bool) -> _T:
        done: list[_T] = []

        async def note_session(response: Any) -> None:
            self._session_id = response.headers.get(MCP_SESSION_ID, self._session_id)

        async def talk(line: client.EndpointTransport) -> None:
            http, self._session_id = line.client(), ""
            http.event_hooks["response"].append(note_session)
            transport = streamable_http_client(
                line.url(self._path), http_client=http, terminate_on_close=ends, max_sse_event_size=None
            )
            try:
                async with Client(transport, mode=mode, cache=None, validate_tool_results=False) as session:
                    done.append(await work(session))
            except Exception:
                if self._has_begun or line.failure or line.last_status not in _OTHER_PROTOCOL:
                    raise
                raise _NotSpoken from None

        try:
            self._over_http(talk)
        except (client.Failure, _NotSpoken):
            if not done:
                raise
        return done[0]

    def _over_http(self, talk: Callable[[client.EndpointTransport], Awaitable[_T]]) -> _T:
        async def explained(line: client.EndpointTransport) -> _T:
            line.most_bytes = MOST_BYTES
            try:
                return await talk(line)
            except Exception as error:
                raise self._explain(line, error) from None

        try:
            return client.run_with_transport(self.endpoint, explained, self._left)
        except client.Failure as failure:
            raise self._in_doubt(failure) from None

    def _on_stream(self, stream: mcp_sse.Stream, work: Callable[[Client], Awaitable[_T]]) -> _T:
        try:
            return stream.run(work, self._left)
        except Exception as error:
            raise self._in_doubt(self._explain(stream.line, error)) from None

    def _marked(self, work: Callable[[Any], Awaitable[_T]]) -> Callable[[Any], Awaitable[_T]]:
        async def begin(session: Any) -> _T:
            self._has_begun = True
            return await work(session)

        return begin

    @property
    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _in_doubt(self, error: Exception) -> Exception:
        if isinstance(error, client.Failure):
            error.maybe_sent = self._has_begun
            if error.kind == "timeout":
                error.args = (f"No complete reply within {self._seconds:.3g} seconds.",)
        return error

    def _explain(self, line: client.EndpointTransport, error: BaseException) -> Exception:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if line.failure:
            return client.Failure(line.failure.kind, str(line.failure))
        if isinstance(error, _NotSpoken | _Forgotten):
            return error
        if isinstance(error, TimeoutError):
            return client.Failure("timeout", "")
        if line.last_status in (401, 403):
            self.is_unauthorized = line.last_status == 401
            is_worth_retrying = oauth.forget(self._connection)
            return client.Failure(
                "network" if is_worth_retrying else "refused", "The server refused the credentials."
            )
        reason = self.endpoint.scrub(f"{type(error).__name__}: {error}").partition("\n")[0]
        return client.Failure("network", f"{reason[:480]} (HTTP {line.last_status})")


async def _ping(session: ClientSession) -> None:
    """Even a server that knows no ping shows by its refusal that the session is there."""
    try:
        await session.send_ping()
    except ConnectionClosedError:
        raise
    except MCPError:
        pass
