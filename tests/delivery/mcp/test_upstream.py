"""An upstream MCP server's content and sessions, through a real server and worker."""

import json

import pytest

from tests.client.corner import Corner
from tests.support.builders import TEXT, object_of
from tests.support.mcp_upstream import EVERY_KIND, LINK, PDF, PNG, WAV, mcp_upstream
from tests.support.server import ok, unique

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def relay(server):
    with mcp_upstream() as url, Corner(server) as corner:
        corner.connection = server.connect(url)

        def tool(name, parameters, path="/mcp", **fields):
            binding = {"kind": "mcp", "connection": corner.connection, "path": path, "tool": name}
            return {"name": unique(name), "parameters": parameters, "binding": binding, **fields}

        echoing, closed = object_of(result={"type": "object"}), {"additionalProperties": False}
        tools = [
            tool("echo", echoing),
            tool("echo", echoing, output=object_of(left={"type": "integer"}) | closed),
            tool("add", object_of(item=TEXT)),
            tool("add", object_of(item=TEXT), "/old/sse"),
        ]
        corner.echo, corner.typed, corner.add, corner.add_by_sse = (each["name"] for each in tools)
        steps = [
            {"id": each, "kind": "call", "tool": corner.add, "inputs": {"item": repr(each)}} for each in "ab"
        ]
        corner.both = unique("both")
        corner.ship(tools=[*tools, {"name": corner.both, "binding": {"kind": "workflow", "steps": steps}}])
        yield corner


def dumped(result):
    return [each.model_dump(by_alias=True, exclude_none=True, mode="json") for each in result.content]


async def test_blocks_of_every_kind_come_out_as_they_went_in(connect, relay):
    async with connect(relay.key) as client:
        result = await client.call_tool(relay.echo, {"result": {"content": EVERY_KIND}})
        given = {"content": [LINK], "structuredContent": {"left": 3}}
        typed = await client.call_tool(relay.typed, {"result": given})
    assert dumped(result) == EVERY_KIND
    assert (typed.is_error, typed.structured_content, dumped(typed)[1:]) == (False, {"left": 3}, [LINK])


async def test_a_block_that_is_cut_into_pages_still_reaches_the_model(connect, relay):
    long = {"type": "resource", "resource": {"uri": "file:///long.txt", "text": "word " * 20_000}}
    async with connect(relay.key) as client:
        first, remarks = dumped(await client.call_tool(relay.echo, {"result": {"content": [long]}}))
    assert "word word" in first["resource"]["text"] and json.loads(remarks["text"])["truncated"]


def test_over_http_each_file_is_fetched_with_the_same_key(server, relay):
    reply = ok(server.call(relay.echo, {"result": {"content": EVERY_KIND}}, agent=relay.agent))
    urls = [each["file"]["url"] for each in reply["result"]["_content"] if "file" in each]
    fetched = [relay.agent.get(server.url + url.removeprefix(server.url)).content for url in urls]
    assert fetched == [PNG, WAV, PDF]


@pytest.mark.parametrize("tool", ["add", "add_by_sse"])
def test_state_is_shared_by_no_other_session_user_or_agent(server, relay, tool):
    mine = {"agent": relay.agent, "session": unique("talk"), "context": {"user_id": "u1"}}
    others = [
        {"session": unique("talk")},
        {"session": None},
        {"context": {"user_id": "u2"}},
        {"agent": Corner(server, tags=[relay.tag]).agent},
    ]

    def cart(item, **instead):
        return ok(server.call(getattr(relay, tool), {"item": item}, **mine | instead))["result"]["cart"]

    assert cart("a") == ["a"]
    assert [cart("x", **each) for each in others] == [["x"]] * 4
    assert cart("b") == ["a", "b"]


def test_a_workflows_steps_share_a_session_of_their_own(server, relay):
    for _time in range(2):
        assert '["a", "b"]' in json.dumps(ok(server.call(relay.both, agent=relay.agent))["result"])


def test_the_tools_of_a_server_that_speaks_only_sse_are_imported(server, relay):
    asked = {"connection": relay.connection, "mcp": True, "mcp_path": "/old/sse", "preview": True}
    found = ok(server.editor.post("imports", params={"team": "shop", "auto_prefix": True, **asked}))
    assert (len(found["created"]), found["errors"]) == (6, [])
