import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import builders
from tests.support.server import ok, unique

TOOL_FORMATS = ["openai", "openai-responses", "anthropic", "gemini", "mcp"]


def long_poll(agent, seconds=30):
    etag = agent.get("catalog").headers["ETag"]
    return lambda: agent.get("catalog", params={"wait": seconds}, headers={"If-None-Match": etag})


@pytest.mark.parametrize("name", ["native", "summary", *TOOL_FORMATS])
def test_each_format_lists_the_demo_without_bindings_cases_or_context(server, name):
    response = server.agent.get("catalog", params={"format": name})
    listed = {"tools", "instructions"} if name in TOOL_FORMATS else {"skills"}
    assert set(ok(response)) == {"release", "context", *listed}
    assert '"query_stock"' in response.text
    for private in ('"binding"', "/stock/", '"cases"', "The signed-in customer"):
        assert private not in response.text


def test_the_host_is_told_which_context_to_send(server):
    assert "user_id" not in ok(server.agent.get("catalog"))["context"]
    assert "user_id" in ok(server.new_agent(tags=["订单"]).get("catalog"))["context"]


def test_one_skill_comes_in_full(server):
    assert "before they confirm" in ok(server.agent.get("catalog/refund_order"))["rules"]
    assert server.agent.get("catalog/no_such_skill").status_code == 404


def test_an_unchanged_catalog_answers_304_after_the_wait(server):
    assert long_poll(server.agent, 0.2)().status_code == 304


def test_nothing_reaches_a_waiting_agent_before_the_publish(server):
    poll, name = long_poll(server.agent), unique("skill")
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(poll)
        change = server.approved(server.put(name))
        server.checked(change)
        assert name not in server.catalog()
        assert server.call(name).json()["error"]["code"] == "unknown_tool"
        assert not waiting.done()
        release = ok(server.editor.post(f"changes/{change}/publish"))["release"]
        assert name in server.catalog()
        assert ok(waiting.result())["release"] == release


def test_a_key_sees_only_its_tags_and_its_risk(server):
    tag = unique("tag")
    tools = [
        {"name": unique(risk), "risk": risk, "binding": {"kind": "table", "reply": 1}}
        for risk in ("read", "write")
    ]
    server.ship(name := server.put(unique("skill"), tags=[tag], tools=tools))
    agent = server.new_agent(tags=[tag])
    [(seen, skill)] = server.catalog(agent).items()
    assert (seen, [tool["name"] for tool in skill["tools"]]) == (name, [tools[0]["name"]])
    for hidden in (tools[1]["name"], "query_stock"):
        assert server.call(hidden, agent=agent).json()["error"]["code"] == "unknown_tool"
    assert agent.get("catalog/query_stock").status_code == 404


def test_revoking_a_key_ends_its_long_poll(server):
    agent = server.new_agent(sees_everything=True)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(long_poll(agent))
        ok(server.admin.delete(agent.key_path))
        assert agent.get("catalog").status_code == waiting.result().status_code == 401


def test_a_switch_off_outlasts_a_publish(server):
    server.ship(name := server.put(unique("skill")))
    ok(server.editor.post(f"skills/{name}/switch-off", json={"environment": "production"}))
    assert name not in server.catalog()
    server.ship(server.put(name, title="Mended"))
    assert server.call(name).json()["error"]["code"] == "unknown_tool"
    ok(server.approver.post(f"skills/{name}/switch-on", json={"environment": "production"}))
    assert server.catalog()[name]["title"] == "Mended"


def test_no_agent_sees_half_a_release(server):
    names, seen, done = [unique("skill") for _ in range(3)], set(), threading.Event()

    def watch():
        while not done.wait(0.002):
            catalog = server.catalog()
            seen.add(tuple(catalog.get(name, {}).get("title") for name in names))

    with ThreadPoolExecutor() as threads:
        watching = threads.submit(watch)
        try:
            for title in "123":
                change = server.ship(*(server.put(name, title=title) for name in names))
            ok(server.approver.post(f"changes/{change['id']}/revert"))
        finally:
            done.set()
        watching.result()
    assert len(seen) > 1
    assert all(len(set(titles)) == 1 for titles in seen)


def test_two_publishes_at_once_both_go_live(server):
    names = [server.put(unique("skill")) for _ in range(2)]
    changes = [server.approved(name) for name in names]
    with ThreadPoolExecutor() as threads:
        published = list(
            threads.map(lambda change: ok(server.editor.post(f"changes/{change}/publish")), changes)
        )
    assert abs(published[0]["release"] - published[1]["release"]) == 1
    assert set(names) <= set(server.catalog())


def test_a_change_fails_its_checks_if_an_agent_lacks_the_context(server):
    name = unique("skill")
    tool = builders.http_tool(name, parameters={"tenant": builders.TEXT}, context=["tenant"])
    change = server.submit(server.put(name, tools=[tool]))
    checks = server.checked(change)
    assert checks["status"] == "failed"
    assert "tenant" in str(checks["problems"])
    assert server.approver.post(f"changes/{change}/approve").status_code == 409
