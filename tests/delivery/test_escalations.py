"""How agents follow a held call, on a real server and worker."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.client.conftest import connect as connect
from tests.client.corner import Corner
from tests.delivery.mcp import wire
from tests.support.model_server import calls
from tests.support.refund_desk import LARGE, Service, refund_skill
from tests.support.server import eventually, ok, unique
from tests.support.upstream import Upstream


@pytest.fixture(scope="module")
def published(server):
    with Upstream() as upstream, Corner(server) as corner:
        suffix, corner.upstream = unique(""), upstream
        corner.refund, corner.erase = f"refund{suffix}", f"erase{suffix}"
        corner.ship(**refund_skill(server.connect(upstream.url), suffix))
        yield corner
        for each in ok(server.admin.get("escalations"))["results"]:
            ok(server.admin.post(f"escalations/{each['run']}/deny"))


@pytest.fixture
def desk(published):
    published.upstream.requests.clear()
    published.service = Service(published.upstream)
    return published


def held(desk, arguments=LARGE, **options):
    options = {"session": unique("session"), **options}
    return ok(desk.server.call(desk.refund, arguments, agent=desk.agent, **options))


def allow(desk, run):
    return ok(desk.server.admin.post(f"escalations/{run}/allow"))


def test_a_long_poll_is_held_until_the_supervisor_has_answered(desk):
    reply = held(desk)
    run, path = reply["run"], f"runs/{reply['run']}"
    assert (reply["ok"], reply["error"]["code"], reply["error"]["run"]) == (False, "escalated", run)
    assert ok(desk.agent.get(f"{path}?wait=300&for_supervisor=false"))["state"] == "waiting"
    assert ok(desk.agent.get(f"{path}?wait=0.1"))["error"]["code"] == "escalated"
    assert desk.agent.post(f"escalations/{run}/allow").status_code == 401
    assert desk.agent.post(f"{path}/confirm").status_code == 409
    with ThreadPoolExecutor() as threads:
        poll = threads.submit(desk.agent.get, f"{path}?wait=50")
        time.sleep(0.4)
        assert not poll.done()
        allow(desk, run)
        assert ok(poll.result())["result"] == {"done": True}
    assert desk.service.amounts == [900]


def test_a_repeat_gets_the_first_run_and_so_does_its_idempotency_key_later(desk):
    session, headers = unique("session"), {"Idempotency-Key": unique("key")}
    first, repeat = held(desk, session=session), held(desk, session=session, headers=headers)
    assert repeat == first
    allow(desk, first["run"])
    again = held(desk, session=session, headers=headers)
    assert ok(desk.agent.get(f"runs/{again['run']}?wait=30"))["state"] == "succeeded"
    assert (again["run"], desk.service.amounts) == (first["run"], [900])


def test_the_client_asks_the_question_and_waits_for_the_outcome(desk, connect):
    client = connect(desk.server.url, desk.key)
    asking = client.call(desk.erase, LARGE, session=unique("session"))
    assert asking.error.question == "Erase A1?"
    reply = client.confirm(asking)
    assert (reply.is_escalated, reply.error.guard) == (True, "Large refunds")
    assert client.confirm(asking).is_escalated
    assert client.outcome(reply, wait=0).is_escalated
    threading.Timer(0.2, allow, [desk, reply.run]).start()
    assert (client.outcome(reply).result, desk.service.writes) == ({"done": True}, ["erase"])

    reply = client.call(desk.refund, LARGE, session=unique("session"))
    ok(desk.server.admin.post(f"escalations/{reply.run}/deny", json={"note": "No."}))
    assert client.outcome(reply.run).error.note == "No."


def test_a_model_that_speaks_only_mcp_can_ask_for_the_outcome(desk):
    def told(reply):
        return json.loads(reply["result"]["content"][0]["text"])

    listed = wire.post(desk, {"method": "tools/list"}).json()["result"]["tools"]
    assert "check_escalation" in [tool["name"] for tool in listed]
    asking = wire.call(desk, desk.erase, LARGE)["result"]
    assert asking["inputRequests"]["answer"]["params"]["message"] == "Erase A1?"
    yes = {"answer": {"action": "accept", "content": {"ok": True}}}
    # A yes that is sent twice neither answers for the supervisor nor withdraws the call.
    for _ in range(2):
        error = told(
            wire.call(desk, desk.erase, LARGE, requestState=asking["requestState"], inputResponses=yes)
        )
        assert (error["code"], "check_escalation" in error["hint"]) == ("escalated", True)
    assert told(wire.call(desk, "check_escalation", {"run": error["run"]}))["code"] == "escalated"
    for other in (held(desk)["run"], "nothing"):
        assert told(wire.call(desk, "check_escalation", {"run": other}))["code"] == "invalid_argument"
    allow(desk, error["run"])
    wrapped = {
        "name": "call_tool",
        "arguments": {"name": "check_escalation", "arguments": {"run": error["run"]}},
    }
    in_search = wire.post(desk, {"method": "tools/call", "params": wrapped}, query="?mode=search").json()
    assert (
        told(in_search) == told(wire.call(desk, "check_escalation", {"run": error["run"]})) == {"done": True}
    )
    assert desk.service.writes == ["erase"]


def test_a_streamed_chat_ends_with_the_wait_and_its_run_has_the_outcome(desk, chatting):
    chatting.says(calls((desk.refund, LARGE)), "请等待主管批准。", "已退款。")
    with desk.agent.stream("POST", "chat", json={"message": desk.refund, "stream": True}) as response:
        *progress, done = wire.events(response)
    assert "".join(each.get("text", "") for each in progress) == done["answer"] == "请等待主管批准。"
    allow(desk, done["escalations"][0]["run"])
    assert ok(desk.agent.get(f"runs/{done['run']}?wait=30"))["answer"] == "已退款。"
    assert desk.service.amounts == [900]


def test_a_worker_that_is_killed_around_escalations_sends_each_write_at_most_once(server, desk):
    """One kill finds a run before its wait, one during it, one after its allow, and one in its write."""
    during, allowed, writing = (held(desk, {"order_id": str(n), "amount": n})["run"] for n in (602, 603, 604))
    stuck, released = [], threading.Event()

    def hang(handler):
        received = handler.received
        if not released.is_set() and (received.method == "POST" or ("order_id", "604") not in received.query):
            stuck.append(received)
            released.wait(60)
        desk.service.reply(handler)

    desk.upstream.behaviour = hang
    before = held(desk, {"order_id": "601", "amount": 601}, wait=0)["run"]
    allow(desk, allowed)
    allow(desk, writing)
    eventually(lambda: len(stuck) == 3)
    server.kill_worker()
    released.set()

    assert ok(desk.agent.get(f"runs/{before}?wait=50&for_supervisor=false"))["error"]["code"] == "escalated"
    allow(desk, before)
    allow(desk, during)
    ends = [ok(desk.agent.get(f"runs/{run}?wait=50")) for run in (before, during, allowed, writing)]
    assert [end["ok"] or end["error"]["code"] for end in ends] == [True, True, True, "outcome_unknown"]
    assert sorted(desk.service.amounts) == [601, 602, 603, 604]
