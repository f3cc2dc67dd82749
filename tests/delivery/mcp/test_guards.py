"""Guards and facts through a real server and worker."""

import json

import pytest

from tests.client.corner import Corner, replying
from tests.support.server import ok, unique

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def guarded(server):
    with Corner(server) as corner:
        corner.voucher, fact = unique("voucher"), unique("fact")
        guard = {"title": "One voucher", "require": f"!has(session.{fact})", "message": "They have had one."}
        tool = replying(corner.voucher, {"code": "V1"}, remember={fact: "result.code"})
        corner.ship(tools=[tool], guards=[guard])
        yield corner


async def test_a_guard_is_told_and_holds_over_mcp_and_shares_its_facts_with_http(server, connect, guarded):
    session = unique("talk")
    async with connect(guarded.key, headers={"Skill-Session": session}) as client:
        [listed] = (await client.list_tools()).tools
        first, second = [await client.call_tool(guarded.voucher) for _time in range(2)]
    async with connect(guarded.key, "?mode=search", headers={"Skill-Session": session}) as client:
        searched = await client.call_tool("call_tool", {"name": guarded.voucher, "arguments": {}})
    assert listed.description.endswith("One voucher")
    assert not first.is_error
    assert [json.loads(each.content[0].text)["guard"] for each in (second, searched)] == ["One voucher"] * 2
    direct = ok(server.call(guarded.voucher, agent=guarded.agent, session=session))
    assert direct["error"]["message"] == "They have had one."


def test_of_many_calls_at_once_in_a_session_one_passes(server, guarded):
    options = {"agent": guarded.agent, "session": unique("talk"), "wait": 0}
    runs = [ok(server.call(guarded.voucher, **options))["run"] for _time in range(8)]
    ended = [ok(guarded.agent.get(f"runs/{each}", params={"wait": 50})) for each in runs]
    assert sorted(each["state"] for each in ended) == ["failed"] * 7 + ["succeeded"]
