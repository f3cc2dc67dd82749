import json
import socket
import subprocess
import sys

import pytest
from mcp import MCPError, types

from tests.client.corner import Corner
from tests.delivery.mcp import wire
from tests.support.server import ROOT, eventually, ok, unique

pytestmark = pytest.mark.anyio

AS_U1 = {"skill-console/context": {"user_id": "u1"}}
YES = {"action": "accept", "content": {"ok": True}}


def error_of(result):
    assert result.is_error
    return json.loads(result.content[0].text)


def answering(reply, asked=None):
    async def answer(context, params):
        if asked is not None:
            asked.append(params)
        return types.ElicitResult(**reply)

    return {"elicitation_callback": answer}


async def test_a_result_comes_structured_and_as_text(connect, shop):
    async with connect(shop.key) as client:
        result = await client.call_tool(shop.look, {"item": "a"}, meta=AS_U1)
        rows = await client.call_tool(shop.rows)
    assert result.structured_content == json.loads(result.content[0].text) == {"left": 3}
    assert ok(shop.agent.get(f"runs/{result.meta['skill-console/run']}"))["state"] == "succeeded"
    assert (rows.is_error, rows.content[0].text) == (False, "[1,2]")


async def test_context_comes_from_the_host_and_never_from_the_model(server, connect, shop):
    async with connect(shop.key) as client:
        assert error_of(await client.call_tool(shop.look, {"user_id": "u9"}))["code"] == "forbidden"
        await client.call_tool(shop.look, meta=AS_U1)
    header = {"Skill-Context": '{"user_id": "顾客"}'.encode()}
    for key in (shop.key, Corner(server, tags=[shop.tag], pinned_context={"user_id": "pinned"}).key):
        async with connect(key, headers=header) as client:
            await client.call_tool(shop.look, meta=AS_U1)
    assert [dict(each.query)["user_id"] for each in shop.service.requests] == ["u1", "顾客", "pinned"]


async def test_a_session_lets_a_search_follow_up_on_a_call(connect, shop):
    async with connect(shop.key, "?mode=search", {"Skill-Session": unique("session")}) as client:
        await client.call_tool("call_tool", {"name": shop.rows})
        found = await client.call_tool("find_skills", {"query": "A1001"})
    assert [skill["name"] for skill in found.structured_content["skills"]] == [shop.skill]


async def test_a_search_reads_the_last_reply(server, connect):
    async with connect(server.demo["agent_key"], "?mode=search") as client:
        found = await client.call_tool("find_skills", {"query": "好的", "last_reply": "要帮您退款吗？"})
    assert found.structured_content["skills"][0]["name"] == "refund_order"


async def test_a_repeated_idempotency_key_runs_once(connect, shop):
    meta = {**AS_U1, "skill-console/idempotency_key": unique("key")}
    async with connect(shop.key) as client:
        for _ in range(2):
            assert not (await client.call_tool(shop.look, meta=meta)).is_error
        with pytest.raises(MCPError, match="different call"):
            await client.call_tool(shop.look, {"item": "other"}, meta=meta)
    assert len(shop.service.requests) == 1


async def test_a_failure_is_a_result_that_a_model_can_read(connect, shop):
    async with connect(shop.key) as client:
        error = error_of(await client.call_tool(shop.look, {"item": {}}, meta=AS_U1))
    assert (error["code"], error["fields"][0]["field"]) == ("invalid_argument", "item")


async def test_a_result_outside_its_output_schema_still_reaches_the_model(connect, shop):
    shop.service.answers([])
    async with connect(shop.key) as client:
        with_required_fields = await client.call_tool(shop.look, meta=AS_U1)
        without = await client.call_tool(shop.loose)
    value, remarks = (json.loads(each.text) for each in with_required_fields.content)
    assert (value, remarks["empty"], "went through" in remarks["note"]) == ([], True, True)
    assert (without.is_error, without.structured_content) == (
        False,
        {"_result": [], "_note": "Nothing was found."},
    )


async def test_a_model_can_page_through_a_long_result(server, connect):
    async with connect(server.demo["agent_key"]) as client:
        first, second = [await client.call_tool("pick_up_points", each) for each in ({}, {"result_page": 2})]
    assert '"result_page": 2' in json.loads(first.content[1].text)["note"]
    assert not second.is_error and first.content[0] != second.content[0]


async def test_a_workflow_asks_the_person_for_what_it_lacks(server, connect):
    asked, answers = [], [{"city": True}, {"city": "Suzhou"}]

    async def answer(context, params):
        asked.append(params)
        return types.ElicitResult(action="accept", content=answers.pop(0))

    key, call = server.demo["agent_key"], ("stock_and_delivery", {"product_id": "P10023"})
    async with connect(key, elicitation_callback=answer) as client:
        assert (await client.call_tool(*call)).structured_content["in_stock"]
    assert asked[0].requested_schema["properties"] == {"city": {"type": "string", "description": "收货城市"}}
    assert "city: " in asked[1].message
    async with connect(key, **answering({"action": "accept", "content": {"city": True}})) as client:
        assert error_of(await client.call_tool(*call))["code"] == "rejected"
    async with connect(key) as client:
        assert error_of(await client.call_tool(*call))["code"] == "missing_argument"


async def test_each_destructive_step_of_a_workflow_is_confirmed(connect, shop):
    asked = []
    async with connect(shop.key, **answering(YES, asked)) as client:
        assert not (await client.call_tool(shop.twice)).is_error
    assert (len(asked), len(shop.service.requests)) == (2, 2)


@pytest.mark.parametrize("query", ["", "?mode=search"])
async def test_a_destructive_call_runs_after_the_persons_yes(connect, shop, query):
    asked, call = [], {"name": shop.cancel, "arguments": {"item": "A1\n退\u2028款"}}
    async with connect(shop.key, query, **answering(YES, asked)) as client:
        result = await (client.call_tool("call_tool", call) if query else client.call_tool(**call))
    assert (result.structured_content, len(shop.service.requests)) == ({"left": 3}, 1)
    [question] = asked
    assert question.message.splitlines() == [
        f"库存 ({shop.cancel}) cannot be undone. Go ahead?",
        '"item": "A1\\n退\\u2028款"',
    ]


@pytest.mark.parametrize(
    "reply",
    [
        {"action": "decline", "content": {"ok": True}},
        {"action": "accept"},
        YES | {"content": {"ok": "false"}},
    ],
)
async def test_anything_but_a_yes_ends_the_run(connect, shop, reply):
    async with connect(shop.key, **answering(reply)) as client:
        result = await client.call_tool(shop.cancel)
    assert error_of(result)["code"] == "rejected"
    assert shop.agent.post(f"runs/{result.meta['skill-console/run']}/confirm").status_code == 409
    assert shop.service.requests == []


@pytest.mark.parametrize("revision", ["2026-07-28"])
async def test_the_question_is_in_the_clients_language(connect, shop):
    asked, chinese = [], {"Accept-Language": "zh-CN"}
    async with connect(shop.key, headers=chinese, **answering({"action": "cancel"}, asked)) as client:
        await client.call_tool(shop.cancel)
    assert "不可撤销" in asked[0].message


async def test_a_client_that_cannot_ask_is_refused(connect, shop):
    only_links = types.ElicitationCapability(url=types.UrlElicitationCapability())
    for options in ({}, {**answering(YES), "elicitation_capabilities": only_links}):
        async with connect(shop.key, **options) as client:
            assert error_of(await client.call_tool(shop.cancel))["code"] == "forbidden"
    assert shop.service.requests == []


def test_a_yes_counts_once_and_only_for_the_call_that_was_shown(server, shop):
    yes = {"inputResponses": {"answer": YES}}
    unasked = wire.call(shop, shop.cancel, {"item": "a"}, **yes)["result"]
    assert unasked["resultType"] == "input_required"
    state = {"requestState": unasked["requestState"]}
    assert wire.call(shop, shop.cancel, {"item": "a"}, **state)["result"]["resultType"] == "input_required"
    for corner, item in [(shop, "b"), (Corner(server, tags=[shop.tag]), "a")]:
        assert wire.call(corner, shop.cancel, {"item": item}, **yes, **state)["error"]["code"] == -32602
    assert shop.service.requests == []
    for _ in range(2):
        assert wire.call(shop, shop.cancel, {"item": "a"}, **yes, **state)["result"]["isError"] is False
    assert len(shop.service.requests) == 1


def test_a_yes_that_is_sent_twice_does_not_confirm_the_next_stop(shop):
    state = wire.call(shop, shop.twice)["result"]["requestState"]
    for _ in range(2):
        again = wire.call(shop, shop.twice, requestState=state, inputResponses={"answer": YES})
        assert (again["result"]["resultType"], len(shop.service.requests)) == ("input_required", 1)


def test_an_old_clients_question_is_its_own_and_ends_when_it_leaves(server, shop):
    call = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": shop.cancel}}
    with shop.agent.stream("POST", f"{server.url}/mcp", json=call, headers=wire.session(shop)) as stream:
        question = next(events := wire.events(stream))
        answer = {"id": question["id"], "result": YES}
        assert wire.post(Corner(server, tags=[shop.tag]), answer).status_code == 400
        events.close()
    run = f"runs/{question['id'].partition('/')[0]}"
    eventually(lambda: ok(shop.agent.get(run))["state"] == "failed")
    assert (wire.post(shop, answer).status_code, shop.service.requests) == (202, [])


def test_an_old_clients_session_and_answer_may_reach_different_web_processes(server, shop):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, descriptor = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
        command = [sys.executable, "-m", "uvicorn", "console.asgi:application", "--fd", str(descriptor)]
        environment = {**server.environment, "DJANGO_SETTINGS_MODULE": "console.settings"}
        other = subprocess.Popen(command, cwd=ROOT, env=environment, pass_fds=[descriptor])
    try:
        call = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": shop.cancel}}
        with shop.agent.stream("POST", url, json=call, headers=wire.session(shop)) as stream:
            question = next(events := wire.events(stream))
            assert wire.post(shop, {"id": question["id"], "result": YES}).status_code == 202
            assert [each["result"]["structuredContent"] for each in events] == [{"left": 3}]
    finally:
        other.terminate()
        other.wait(30)
