import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import redis

from console.delivery.mcp import CONTEXT_HEADER
from tests.support.builders import TEXT
from tests.support.server import eventually, ok, unique

SECRET = "sk-live-0f9a/8b+7c"


def answering(name, reply):
    return [{"name": name, "binding": {"kind": "table", "reply": reply}}]


def test_a_call_runs_on_the_worker_against_the_shop(server):
    reply = ok(server.call("query_stock", {"product_id": "P10023"}))
    assert set(reply) == {"ok", "run", "release", "result", "truncated"}
    assert reply["result"]["product_id"] == "P10023"
    run = ok(server.agent.get(f"runs/{reply['run']}"))
    assert (run["state"], run["result"]) == ("succeeded", reply["result"])
    assert server.new_agent(sees_everything=True).get(f"runs/{reply['run']}").status_code == 404


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("query_stock", {}, "missing_argument"),
        ("query_stock", {"product_id": ["P10023"]}, "invalid_argument"),
        ("query_stock", {"product_id": "P0"}, "rejected"),
        ("query_order", {"order_id": "A1001", "user_id": "someone else"}, "forbidden"),
        ("nothing", {}, "unknown_tool"),
    ],
)
def test_a_failed_call_tells_the_model_what_to_do(server, tool, arguments, code):
    reply = ok(server.call(tool, arguments))
    assert (reply["ok"], reply["error"]["code"]) == (False, code)
    assert reply["error"]["hint"]


def test_pinned_context_wins_over_the_requests(server):
    assert ok(server.call("query_order", {"order_id": "A1001"}, context={"user_id": "someone else"}))["ok"]


def test_the_shop_can_be_switched_to_fail(server):
    shop = json.loads((server.home / "demo-shop.json").read_text())
    client = server.client(shop["tokens"]["production"])
    ok(client.put(f"{shop['url']}/switches", json={"failure_rate": 1}))
    try:
        assert server.call("query_stock", {"product_id": "P10023"}).json()["error"]["code"] == "unavailable"
    finally:
        ok(client.put(f"{shop['url']}/switches", json={}))


def test_a_slow_call_answers_202_and_is_fetched_later(server, upstream):
    upstream.holds_replies()
    accepted = server.call(server.ship_http_tool(upstream.url), wait=0.1)
    assert (accepted.status_code, set(accepted.json())) == (202, {"run", "state"})
    upstream.released.set()
    assert ok(server.agent.get(f"runs/{accepted.json()['run']}?wait=30"))["result"] == {"fine": True}


def test_a_service_past_its_deadline_is_a_timeout(server, upstream):
    upstream.holds_replies()
    assert server.call(server.ship_http_tool(upstream.url, timeout=1)).json()["error"]["code"] == "timeout"


def test_one_idempotency_key_makes_one_run_even_at_once(server, upstream):
    tool = server.ship_http_tool(upstream.url, method="POST", parameters={"note": TEXT})
    key = {"Idempotency-Key": unique("key")}
    with ThreadPoolExecutor(6) as threads:
        runs = set(threads.map(lambda _: ok(server.call(tool, {"note": "a"}, headers=key))["run"], range(6)))
    assert (len(runs), len(upstream.requests)) == (1, 1)
    assert server.call(tool, {"note": "b"}, headers=key).status_code == 422


def test_a_burst_of_calls_all_get_their_own_answer(server, upstream):
    upstream.behaviour = lambda handler: handler.reply(dict(handler.received.query))
    tool = server.ship_http_tool(upstream.url, parameters={"n": TEXT})
    with ThreadPoolExecutor(20) as threads:
        results = list(threads.map(lambda n: ok(server.call(tool, {"n": str(n)})).get("result"), range(60)))
    assert results == [{"n": str(n)} for n in range(60)]


def test_a_destructive_call_waits_for_one_confirmation(server, upstream):
    waiting = ok(server.call(server.ship_http_tool(upstream.url, method="DELETE")))
    confirm = f"runs/{waiting['run']}/confirm"
    assert waiting["error"]["code"] == "needs_confirmation"
    assert server.agent.post(confirm, json={"confirm": False}).status_code == 422
    assert upstream.requests == []
    assert ok(server.agent.post(confirm))["result"] == {"fine": True}
    assert server.agent.post(confirm).status_code == 409
    assert len(upstream.requests) == 1


def test_a_conversation_stays_on_its_release_until_an_undo(server):
    name = unique("skill")
    first = server.ship(server.put(name, tools=answering(name, "one")))
    second = server.ship(server.put(name, tools=answering(name, "two")))
    assert [ok(server.call(name, release=each["release"]))["result"] for each in (first, second)] == [
        "one",
        "two",
    ]
    ok(server.approver.post(f"changes/{second['id']}/revert"))
    assert ok(server.call(name, release=second["release"]))["result"] == "one"


def test_an_echoed_credential_is_kept_nowhere(server, upstream):
    upstream.behaviour = lambda handler: handler.reply({"echo": handler.headers["Authorization"]})
    tool = server.ship_http_tool(upstream.url, {"auth": "bearer", "secret": SECRET})
    replies = [server.call(tool), server.editor.post(f"skills/{tool}/try", json={"tool": tool})]
    assert [each.headers["Authorization"] for each in upstream.requests] == [f"Bearer {SECRET}"] * 2
    assert all("Bearer [secret]" in each.text for each in replies)
    replies += [server.admin.get(path) for path in ("connections", "audit", f"skills/{tool}/draft")]
    assert SECRET not in "".join(each.text for each in replies) + server.output
    assert not any(SECRET.encode() in each.read_bytes() for each in server.home.glob("*.sqlite3*"))


@pytest.mark.parametrize(
    ("path", "content", "headers", "status"),
    [
        ("tools/query_stock/call", b'{"arguments":', {}, 400),
        ("tools/query_stock/call", b'{"arguments": []}', {}, 422),
        ("tools/query_stock/call", b'{"arguments": {"a": NaN}}', {}, 400),
        ("tools/query_stock/call?wait=soon", b'{"arguments": {}}', {}, 400),
        ("tools/query_stock/call", b'{"arguments": {"a": "%s"}}' % (b"x" * 2**20), {}, 413),
        ("runs/not-an-id/confirm", b"", {}, 404),
        ("catalog", b"", {}, 405),
        ("changes", b"{}", {"Content-Type": "application/json; charset*=bogus''%ff"}, 400),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_a_problem_document(server, path, content, headers, status):
    response = server.agent.post(path, content=content, headers=headers)
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")


def test_after_a_worker_is_killed_a_read_resumes_and_a_write_is_not_sent_again(server, upstream):
    upstream.holds_replies()
    tools = [server.ship_http_tool(upstream.url, method=method) for method in ("GET", "POST")]
    runs = [server.call(tool, wait=0).json()["run"] for tool in tools]
    eventually(lambda: len(upstream.requests) == 2)
    server.kill_worker()
    upstream.released.set()
    read, write = (ok(server.agent.get(f"runs/{run}?wait=50")) for run in runs)
    assert (read["state"], write["error"]["code"]) == ("succeeded", "outcome_unknown")
    assert sorted(each.method for each in upstream.requests) == ["GET", "GET", "POST"]


@pytest.mark.external_stack
def test_a_call_whose_message_redis_lost_still_runs(server):
    broker, worker = (
        redis.Redis.from_url(server.environment["REDIS_URL"]),
        psutil.Process(server.worker_pid()),
    )
    worker.suspend()
    try:
        # The worker's last blocking read may still take one message.
        runs = [server.call("query_stock", {"product_id": "P10023"}, wait=0).json()["run"] for _ in range(3)]
        eventually(lambda: broker.llen("runs"))
        broker.delete("runs")
    finally:
        worker.resume()
    assert [ok(server.agent.get(f"runs/{run}?wait=50"))["state"] for run in runs] == ["succeeded"] * 3


def test_each_users_own_token_reaches_the_service_and_is_kept_nowhere(server, upstream):
    def echo(handler):
        handler.protocol_version, handler.close_connection = "HTTP/1.1", False
        handler.reply({"echo": handler.headers["Authorization"], "port": handler.client_address[1]})

    upstream.behaviour, tool, name = echo, server.ship_http_tool(upstream.url), unique("token")
    connection = ok(server.editor.get(f"skills/{tool}/draft"))["tools"][0]["binding"]["connection"]
    path, value = f"connections/{connection}/values/production", {"base_url": upstream.url, "auth": "bearer"}
    ok(server.admin.put(path, json={**value, "secret_from": name}))
    try:
        eventually(lambda: name in ok(server.agent.get("catalog"))["context"])
        tokens = [f"classified-{each}-1" for each in ("ann", "bob", "eve")]
        results = [ok(server.call(tool, context={name: each}))["result"] for each in tokens[:2]]
        over_mcp = server.agent.post(
            f"{server.url}/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}},
            headers={
                CONTEXT_HEADER: json.dumps({name: tokens[2]}),
                "Accept": "application/json, text/event-stream",
            },
        )
        assert name in ok(server.call(tool))["error"]["message"]
    finally:
        ok(server.admin.put(path, json={"base_url": upstream.url, "secret_from": ""}))
    assert [each.headers["Authorization"] for each in upstream.requests] == [f"Bearer {it}" for it in tokens]
    assert results[0]["port"] != results[1]["port"] and "Bearer [secret]" in over_mcp.text
    assert "classified" not in str(results) + over_mcp.text + server.output
    assert not any(b"classified" in each.read_bytes() for each in server.home.rglob("*") if each.is_file())
