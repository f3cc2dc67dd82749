"""The stores fall silent, which is harder to notice than their death."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.processes import metrics
from tests.support.server import eventually, ok

pytestmark = pytest.mark.external_stack


def routed(agent, message, **fields):
    answer = ok(agent.post("route", json={"message": message, **fields}))
    assert "warning" not in answer
    return [skill["name"] for skill in answer["skills"]]


def over_mcp(cluster, tool):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}}
    accept = {"Accept": "application/json, text/event-stream"}
    return cluster.agent.post(f"{cluster.url}/mcp", json=message, headers=accept)


def test_without_the_database_agents_are_served_from_memory_and_calls_are_turned_away(cluster, upstream):
    tool = cluster.ship_http_tool(upstream.url, timeout=60)
    upstream.holds_replies()
    eventually(lambda: all(tool in cluster.catalog(agent) for agent in cluster.agents))
    with ThreadPoolExecutor() as threads:
        under_way = threads.submit(cluster.call, tool, wait=4)
        eventually(lambda: upstream.requests)
        with cluster.database.frozen():
            eventually(lambda: cluster.anonymous.get(f"{cluster.url}/readyz").status_code == 503)
            assert cluster.anonymous.get(f"{cluster.url}/healthz").status_code == 200
            for agent in cluster.agents:
                assert tool in [each["name"] for each in ok(agent.get("catalog?format=anthropic"))["tools"]]
                assert routed(agent, "Can you wrap it as a present?", session="a")[0] == "gift_wrap"
                refused = cluster.call("gift_wrap", agent=agent)
                assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            assert "The database cannot be reached." in over_mcp(cluster, "gift_wrap").text
            assert cluster.admin.get("status").status_code == 503
            assert metrics(cluster, cluster.webs[0])["database_up",] == 0
            # It was accepted, so its caller must not be told to send it again.
            assert under_way.result().status_code == 202

    upstream.released.set()
    for agent in cluster.agents:
        eventually(lambda agent=agent: cluster.call("gift_wrap", agent=agent).json().get("ok"))
    assert ok(cluster.agent.get(f"runs/{under_way.result().json()['run']}?wait=50"))["ok"]


def test_without_the_broker_calls_wait_and_limits_still_hold(cluster):
    limited = cluster.new_agent(sees_everything=True, rate_limit=2)
    with cluster.broker.frozen():
        waiting = [cluster.call("gift_wrap", agent=agent, wait=0) for agent in cluster.agents]
        assert [reply.status_code for reply in waiting] == [202, 202]
        assert [limited.get("catalog").status_code for _ in range(3)] == [200, 200, 429]
        status = ok(cluster.admin.get("status"))
        assert not status["broker"]["is_up"]
        assert status["problems"][0].startswith("The broker does not answer.")
        assert status["queues"][0]["waiting"] == 2
        figures = metrics(cluster, cluster.webs[0])
        assert (figures["broker_up",], figures["queue_depth", "runs"]) == (0, 2)

    for reply in waiting:
        assert ok(cluster.agent.get(f"runs/{reply.json()['run']}?wait=50"))["ok"]
    eventually(lambda: not ok(cluster.admin.get("status"))["problems"])
