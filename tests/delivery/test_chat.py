"""The built-in agent on the real worker, with the demo shop and a scripted model."""

import json

import pytest

from tests.support.model_server import calls
from tests.support.server import eventually, ok, unique


def chat(server, message, **body):
    return ok(server.agent.post("chat", json={"message": message, **body}))


def test_stock_then_delivery_with_the_order_number_asked_for(server, chatting):
    chatting.says(
        calls(("query_stock", {"product_id": "P10023"})),
        calls(("estimate_delivery", {"product_id": "P10023", "city": "上海"})),
        "有货，明天能到。要查发货进度的话，请告诉我订单号。",
        calls(("query_order", {"order": "A1003"})),
        calls(("query_order", {"order_id": "A1003"})),
        "订单 A1003 已经签收。",
    )
    first = chat(server, "P10023 有货吗？到上海几天能到？我之前那单发货了吗", zone="Asia/Shanghai")
    assert (first["stop_reason"], "订单号" in first["answer"]) == ("answered", True)
    assert {"query_stock", "query_order", "estimate_delivery"} <= set(chatting.tool_names(0))
    assert chatting.last_told()["result"]["days"] == 1
    second = chat(server, "A1003", session=first["session"])
    assert (second["answer"], chatting.last_told()["result"]["status"]) == (
        "订单 A1003 已经签收。",
        "delivered",
    )
    assert first["answer"] in str(chatting.asked[-1]["messages"])
    found = eventually(
        lambda: ok(server.editor.get("traces", params={"session": first["session"], "cause": "arguments"}))[
            "results"
        ]
    )
    assert found[0]["run"] == second["run"]


def test_small_talk_gets_no_tools(server, chatting):
    assert (chat(server, "你好")["skills"], chatting.tool_names()) == ([], [])


def test_what_looks_like_small_talk_within_a_conversation_keeps_the_way_back(server, chatting):
    session = chat(server, "P10023 有货吗")["session"]
    assert chat(server, "谢谢", session=session)["skills"] == []
    assert chatting.tool_names() == ["skills__find"]


def test_the_host_confirms_and_gets_the_rest_of_the_answer(server, chatting):
    erasing = {
        "name": (name := unique("erase")),
        "risk": "destructive",
        "binding": {"kind": "table", "reply": "Gone."},
    }
    server.ship(server.put(name, keywords=[name], tools=[erasing]))
    chatting.says(calls((name, {})), "Really?", "It is gone.")
    asked = chat(server, name)
    assert (asked["stop_reason"], asked["answer"], asked["confirmation"]["tool"]) == (
        "needs_confirmation",
        "Really?",
        name,
    )
    assert ok(server.agent.post(f"runs/{asked['run']}/confirm"))["answer"] == "It is gone."


def test_progress_and_answer_are_streamed(server, chatting):
    chatting.says(calls(("query_stock", {"product_id": "P10023"})), "还有 42 件。")
    with server.agent.stream("POST", "chat", json={"message": "P10023 库存", "stream": True}) as response:
        blocks = [block.split("\n") for block in response.read().decode().strip().split("\n\n")]
    events = [
        (name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks
    ]
    assert list(dict(events)) == ["run", "routed", "call", "result", "text", "done"]
    assert (
        "".join(data["text"] for name, data in events if name == "text")
        == events[-1][1]["answer"]
        == "还有 42 件。"
    )


def test_the_same_idempotency_key_is_one_turn(server, chatting):
    replies = [
        server.agent.post("chat", json={"message": "Hi"}, headers={"Idempotency-Key": "one turn"})
        for _ in "12"
    ]
    assert (ok(replies[0]), len(chatting.requests)) == (ok(replies[1]), 1)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("chat", {"message": " "}, 422),
        ("chat", {"message": "x" * 8001}, 413),
        ("chat", {"message": "Hi", "zone": "../etc"}, 422),
        ("chat", {"message": "Hi"}, 409),
        ("reports", {"message": "Hi", "calls": [{"tool": "a", "error_code": "odd"}]}, 422),
    ],
)
def test_bad_requests_get_a_problem_document(server, path, body, status):
    response = server.agent.post(path, json=body)
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")


def test_a_report_feeds_the_traces_and_the_messages_to_replay_once(server):
    session, message = unique("own"), f"库存 {unique('x')[:6]}"
    ok(server.agent.post("route", json={"message": message, "session": session}))
    reported = [
        {"tool": "query_stock", "ok": False, "error_code": "timeout", "ms": 12.5},
        {"tool": "query_order", "run": "r"},
    ]
    run = ok(server.agent.post("reports", json={"message": message, "session": session, "calls": reported}))[
        "run"
    ]
    [use] = eventually(lambda: ok(server.editor.get("traces", params={"session": session}))["results"])
    assert (use["run"], use["skill"], use["cause"]) == (run, "query_stock", "upstream")
    assert ok(server.editor.get(f"traces/{run}"))["routing"]["skills"][0]["name"] == "query_stock"
    assert server.editor.get("environments/production/messages?skill=query_stock").text.count(message) == 1
