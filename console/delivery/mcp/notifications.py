"""The notifications that tell an MCP client when what its key sees has changed."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress

from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    ToolsListChanged,
)
from mcp.types import SubscriptionsListenRequestParams, SubscriptionsListenResult
from starlette.requests import Request

from console.delivery.live_state import live
from console.delivery.replies import LONGEST_WAIT, Refused

from . import listings, requests
from .requests import Context

_LIST_CHANGED: dict[str, ServerEvent] = {
    "tools": ToolsListChanged(),
    "prompts": PromptsListChanged(),
    "resources": ResourcesListChanged(),
}


async def follow(request: Request, seconds: float = LONGEST_WAIT) -> AsyncIterator[listings.Listing]:
    """Yields the listing now, whenever it may have changed, and every `seconds`.

    It ends when the key is revoked or the server stops.
    """
    with suppress(Refused):
        while not live.is_closing:
            snapshot, _caller = live.authenticate(request)
            yield await listings.of(requests.of_request(request))
            await live.wait_past(snapshot, seconds)


def changed_lists(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [kind for kind, digest in after.items() if before.get(kind) != digest]


async def listen(ctx: Context, params: SubscriptionsListenRequestParams) -> SubscriptionsListenResult:
    # A bus for each stream, since each key has its own view.
    bus = InMemorySubscriptionBus()
    stream = ListenHandler(bus)

    async def publish(before: listings.Listing) -> None:
        try:
            async for after in follow(requests.request_of(ctx)):
                for event in _events(before, after, params.notifications.resource_subscriptions or ()):
                    await bus.publish(event)
                before = after
        finally:
            stream.close()

    publishing = asyncio.create_task(publish(await listings.of(requests.of(ctx))))
    try:
        return await stream(ctx, params)
    finally:
        publishing.cancel()


def _events(before: listings.Listing, after: listings.Listing, uris: Iterable[str]) -> list[ServerEvent]:
    lists = [_LIST_CHANGED[kind] for kind in changed_lists(before.digests, after.digests)]
    return lists + [
        ResourceUpdated(uri) for uri in uris if before.documents.get(uri) != after.documents.get(uri)
    ]
