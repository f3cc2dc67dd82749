import time

from tests.support.server import ok


def test_a_key_over_its_limit_is_told_when_to_come_back(server):
    agent = server.new_agent(sees_everything=True, rate_limit=2)
    assert [agent.get("catalog").status_code for _ in range(2)] == [200, 200]
    refusals = [
        agent.get("catalog"),
        agent.post("route", json={"message": "Is it in stock?"}),
        server.call("service_hours", agent=agent),
        agent.post(f"{server.url}/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
    ]
    for refusal in refusals:
        assert (refusal.status_code, refusal.headers["Content-Type"]) == (429, "application/problem+json")
        assert 1 <= int(refusal.headers["Retry-After"]) <= 30
        assert "2 requests a minute" in refusal.json()["detail"]
    assert agent.get(f"{server.url}/healthz").status_code == 200


def test_each_key_has_its_own_count_and_a_new_limit_holds_at_once(server):
    first = server.new_agent(rate_limit=1)
    path = first.key_path.partition("/keys")[0]
    second = server.client(ok(server.admin.post(f"{path}/keys"))["token"])
    assert [each.get("catalog").status_code for each in (first, first, second)] == [200, 429, 200]
    [listed] = [each for each in ok(server.admin.get("agents")) if path == f"agents/{each['id']}"]
    fields = {name: listed[name] for name in ("name", "environment", "rate_limit")}
    assert fields["rate_limit"] == 1
    assert server.admin.put(path, json={**fields, "rate_limit": 0}).status_code == 422
    ok(server.admin.put(path, json={**fields, "rate_limit": None}))
    assert first.get("catalog").status_code == 200


def test_waiting_as_long_as_retry_after_says_is_enough(server):
    agent = server.new_agent(rate_limit=60)
    while (reply := agent.get("catalog")).status_code == 200:
        pass
    time.sleep(int(reply.headers["Retry-After"]))
    assert agent.get("catalog").status_code == 200
