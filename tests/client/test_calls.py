import json

import pytest
from skill_console_client import Refused

from tests.support import builders
from tests.support.server import eventually, ok, unique
from tests.support.upstream import Upstream

from .corner import Corner, calling_twice


@pytest.fixture(scope="module")
def orders(server):
    """A corner whose tools `save` and `cancel` reach a recording service."""
    with Upstream() as service, Corner(server) as corner:
        binding = {"connection": server.connect(service.url)}
        parameters = {"note": builders.TEXT, "user_id": builders.TEXT}
        corner.service, corner.save, corner.cancel = service, unique("save"), unique("cancel")
        corner.twice = unique("twice")
        corner.skill = corner.ship(
            tools=[
                builders.http_tool(corner.save, "POST", "/", parameters, binding, context=["user_id"]),
                builders.http_tool(corner.cancel, "DELETE", binding=binding),
                calling_twice(corner.twice, corner.cancel),
            ]
        )
        yield corner


@pytest.fixture
def sent(orders):
    orders.service.requests.clear()
    orders.service.answers({"fine": True})
    return orders.service.requests


@pytest.fixture
def client(orders, relay, connect):
    return connect(relay.url, orders.key, context={"user_id": "u1"})


def test_a_call_sends_the_models_text_and_the_hosts_context(client, orders, sent):
    reply = client.call(orders.save, '{"note": "退款 \\"now\\""}', session="s1")
    assert (reply.ok, reply.result, reply.text) == (True, {"fine": True}, '{"result": {"fine": true}}')
    assert client.call(orders.save, "", context={"user_id": "u2"}).ok
    assert [json.loads(each.body) for each in sent] == [
        {"note": '退款 "now"', "user_id": "u1"},
        {"user_id": "u2"},
    ]


def test_a_models_mistake_comes_back_as_a_reply_and_runs_nothing(client, orders, sent):
    too_large, half_a_character = {"note": "x" * 1_100_000}, '{"note": "\\ud800"}'
    for arguments in (
        '{"a":',
        "[1]",
        '{"note": NaN}',
        "[" * 100_000,
        {"note": {}},
        too_large,
        half_a_character,
    ):
        error = json.loads(client.call(orders.save, arguments).text)["error"]
        assert (error["code"], bool(error["hint"])) == ("invalid_argument", True)
    for tool in ("nothing", "", "../runs", "a b"):
        assert client.call(tool).error.code == "unknown_tool"
    assert sent == []


def test_what_cannot_be_undone_waits_for_confirm_and_runs_once(client, orders, sent):
    waiting = client.call(orders.cancel)
    assert (waiting.needs_confirmation, sent) == (True, [])
    assert waiting.run not in waiting.text and waiting.error.confirmation not in waiting.text
    assert client.confirm(waiting).result == client.confirm(waiting.run).result == {"fine": True}
    assert len(sent) == 1


def test_a_call_whose_reply_is_lost_is_asked_for_again_and_runs_once(client, relay, orders, sent):
    relay.loses_reply_to = b"/call"
    assert client.call(orders.save).ok
    assert (relay.loses_reply_to, len(sent)) == (None, 1)


def test_a_no_ends_the_run(client, orders, sent):
    waiting = client.call(orders.cancel)
    assert client.decline(waiting).error.code == client.confirm(waiting).error.code == "rejected"
    assert sent == []


def test_a_yes_whose_reply_is_lost_never_confirms_the_next_stop(client, relay, orders, sent):
    first = client.call(orders.twice)
    relay.loses_reply_to = b"/confirm"
    second = client.confirm(first)
    assert (second.needs_confirmation, len(sent)) == (True, 1)
    assert client.confirm(second.run) == second
    assert (client.confirm(second).ok, len(sent)) == (True, 2)


def test_a_workflow_is_given_what_it_lacks_and_a_long_result_comes_in_pages(server, connect):
    client = connect(server.url, server.demo["agent_key"])
    waiting = client.call("stock_and_delivery", {"product_id": "P10023"})
    assert [each["field"] for each in waiting.error.fields] == ["city"]
    assert client.supply(waiting, {"city": "Suzhou"}).result["in_stock"]

    first = client.call("pick_up_points")
    assert (first.truncated, first.next_page, "page 1" in first.text) == (True, 2, True)
    assert (
        client.outcome(first, page=2).result == client.call("pick_up_points", page=2).result != first.result
    )


def test_a_slow_call_is_not_reported_as_failed(server, client, orders, sent, connect):
    orders.service.released.clear()
    orders.service.holds_replies()
    slow = connect(server.url, orders.key, wait=0.05).call(orders.save, context={"user_id": "u1"})
    assert slow.error.code == "outcome_unknown"
    orders.service.released.set()
    assert client.outcome(slow).result == {"fine": True}


def test_the_hosts_own_idempotency_key_is_passed_on(client, orders, sent):
    key = unique("key")
    assert (
        client.call(orders.save, idempotency_key=key).run == client.call(orders.save, idempotency_key=key).run
    )
    with pytest.raises(Refused, match="different call"):
        client.call(orders.save, {"note": "other"}, idempotency_key=key)
    assert len(sent) == 1


def test_a_report_becomes_a_trace(server, client, orders):
    session, failed = (
        unique("session"),
        {"tool": orders.save, "ok": False, "error_code": "timeout", "ms": 12.5},
    )
    run = client.report("Save it", session=session, skills=[orders.skill], calls=[failed], answer="Sorry.")
    [trace] = eventually(lambda: ok(server.editor.get("traces", params={"session": session}))["results"])
    assert (trace["run"], trace["skill"]) == (run, orders.skill)
    assert client.report("Hello") != run
    with pytest.raises(Refused, match="error_code"):
        client.report("Save it", calls=[failed | {"error_code": "odd"}])


def test_a_turn_is_scored_with_its_report_or_later(server, client, orders):
    def scores():
        total = ok(server.editor.get(f"environments/production/dashboard?skill={orders.skill}"))["total"]
        return total["scores"], total["score_points"]

    client.report("Save it", skills=[orders.skill], score=1)
    client.score(run := client.report("Save it", skills=[orders.skill], score="down"), 0.5)
    eventually(lambda: scores() == (2, 150))
    for wrong in (5, True, "great"):
        with pytest.raises(Refused, match="a number from 0 to 1"):
            client.score(run, wrong)
    with pytest.raises(Refused, match="no such run"):
        client.score("0" * 32, "up")
