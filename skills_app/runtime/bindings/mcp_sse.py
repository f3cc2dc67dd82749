"""Sessions over MCP's first transport, each of which lasts as long as its stream of server-sent events.

The SDK's own transport waits for ever after a refused message or address, so this one stands in for it.
"""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import nullcontext
from contextvars import Context
from typing import Any, TypeVar
from urllib.parse import urljoin

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp import Client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from skills_app.runtime.http import client
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.spec import limits

from .mcp_content import MOST_BYTES

_T = TypeVar("_T")

# By id. Only the shared event loop changes it.
streams: dict[str, "Stream"] = {}


class Stream:
    def __init__(self, endpoint: Endpoint, path: str) -> None:
        self.id, self.line = secrets.token_hex(16), client.EndpointTransport(endpoint, 0)
        self.calls, self._used_at = 0, time.monotonic()
        self._url, self._http = self.line.url(path), self.line.client()
        self._http.follow_redirects = True
        self._holding: asyncio.Task[None] | None = None
        self._is_ready = asyncio.Event()

    def run(self, work: Callable[[Client], Awaitable[_T]], seconds: float) -> _T:
        """Does the work in this session, which its first use opens. Raises whatever ends the stream."""
        return asyncio.run_coroutine_threadsafe(self._run(work, seconds), client.shared_loop()).result()

    def close(self) -> None:
        if self._holding:
            client.shared_loop().call_soon_threadsafe(self._holding.cancel)

    async def _run(self, work: Callable[[Client], Awaitable[_T]], seconds: float) -> _T:
        async def when_ready() -> _T:
            await self._is_ready.wait()
            return await work(self._session)

        self.calls, self._used_at = self.calls + 1, time.monotonic()
        self.line.most_bytes += MOST_BYTES
        if self._holding is None:
            idle = sorted((each for each in streams.values() if not each.calls), key=lambda it: it._used_at)
            for each in idle[: max(len(streams) + 1 - limits.MCP_STREAMS, 0)]:
                each.close()
            # In a context of its own, or every later call would be sent under this one's trace.
            streams[self.id], self._holding = self, asyncio.create_task(self._hold(), context=Context())
            self._holding.add_done_callback(self._forget)
        job = asyncio.create_task(when_ready())
        try:
            async with asyncio.timeout(seconds):
                await asyncio.wait([job, self._holding], return_when=asyncio.FIRST_COMPLETED)
            if job.done():
                return job.result()
            raise (not self._holding.cancelled() and self._holding.exception()) or _ended()
        finally:
            self.calls -= 1
            job.cancel()

    def _forget(self, holding: asyncio.Task[None]) -> None:
        del streams[self.id]
        # Read, or asyncio would log the end of an idle stream as an error.
        _cause = holding.cancelled() or holding.exception()

    async def _hold(self) -> None:
        async with self.line, self._http.sse(self._url, max_event_size=MOST_BYTES) as source:
            source.response.raise_for_status()
            events = aiter(source)
            while (event := await anext(events, None)) and event.event != "endpoint":
                pass
            if event is None:
                raise _ended()
            to_sdk, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
            to_send, from_sdk = anyio.create_memory_object_stream[SessionMessage]()
            with to_sdk, received, to_send, from_sdk:
                async with anyio.create_task_group() as group:
                    group.start_soon(self._read, events, to_sdk)
                    # The line refuses an address outside the connection, as it does for any request.
                    group.start_soon(self._write, urljoin(self._url, event.data), from_sdk)
                    transport = nullcontext((received, to_send))
                    session = Client(transport, mode="legacy", cache=None, validate_tool_results=False)
                    async with session as self._session:
                        self._is_ready.set()
                        while (left := self._used_at + limits.MCP_STREAM_SECONDS - time.monotonic()) > 0:
                            await asyncio.sleep(left)
                    group.cancel_scope.cancel()

    async def _read(self, events: AsyncIterator[Any], to_sdk: ObjectSendStream[SessionMessage]) -> None:
        async for event in events:
            if event.event == "message" and event.data:
                message = jsonrpc_message_adapter.validate_json(event.data, by_name=False)
                await to_sdk.send(SessionMessage(message))
        raise _ended()

    async def _write(self, url: str, from_sdk: ObjectReceiveStream[SessionMessage]) -> None:
        async for each in from_sdk:
            body = each.message.model_dump(by_alias=True, mode="json", exclude_unset=True)
            (await self._http.post(url, json=body)).raise_for_status()


def _ended() -> ConnectionError:
    return ConnectionError("The server's event stream has ended.")
