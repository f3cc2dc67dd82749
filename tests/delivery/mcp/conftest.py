from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.client.corner import Corner, calling_twice, replying
from tests.support import builders
from tests.support.server import unique
from tests.support.upstream import Upstream

STOCK = {"type": "object", "properties": {"left": {"type": "integer"}}, "required": ["left"]}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="package")
def published(server):
    with Upstream() as service, Corner(server) as corner:
        corner.service, binding = service, {"connection": server.connect(service.url)}
        corner.look, corner.cancel, corner.rows, corner.guide = map(
            unique, ["look", "cancel", "rows", "guide"]
        )
        corner.loose, corner.shaped, corner.twice = map(unique, ["loose", "shaped", "twice"])
        parameters = {"item": builders.TEXT, "anything": True, "user_id": builders.TEXT}
        corner.skill = corner.draft(
            title="库存",
            keywords=["quokka stock"],
            rules="Never promise a date.",
            tools=[
                builders.http_tool(
                    corner.look, "GET", "/", parameters, binding, context=["user_id"], output=STOCK
                ),
                builders.http_tool(corner.cancel, "DELETE", "/", {"item": builders.TEXT}, binding),
                builders.http_tool(corner.loose, binding=binding, output={"type": "object"}),
                replying(corner.rows, [1, 2]),
                replying(corner.shaped, {"left": 1}, output=STOCK, shape={"summary": "{left} left"}),
                calling_twice(corner.twice, corner.cancel),
            ],
        )
        references = {"notes/../退货 #1.md": "Thirty days."}
        corner.draft(
            corner.guide, tools=[], description="Use for a wombat.", rules="Apologise.", references=references
        )
        server.ship(corner.skill, corner.guide)
        yield corner


@pytest.fixture
def shop(published):
    published.service.requests.clear()
    published.service.answers({"left": 3})
    return published


@pytest.fixture(params=["2026-07-28", "2025-11-25"])
def revision(request):
    return request.param


@pytest.fixture
def connect(server, revision):
    """The official client, on the new protocol and on the old one."""

    @asynccontextmanager
    async def connected(key, query="", headers=None, **options):
        headers = {"Authorization": f"Bearer {key}", **(headers or {})}
        async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False, verify=False) as http:
            transport = streamable_http_client(f"{server.url}/mcp{query}", http_client=http)
            async with Client(transport, mode="auto" if revision > "2026" else "legacy", **options) as client:
                assert client.protocol_version == revision
                yield client

    return connected
