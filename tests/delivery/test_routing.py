import pytest

from tests.support.server import Server, eventually, ok, unique
from tests.support.upstream import embeddings

MCP_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
INITIALIZE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "a", "version": "1"},
}


def route(server, message, agent=None, **body):
    return ok((agent or server.agent).post("route", json={"message": message, **body}))


def names(reply):
    return [skill["name"] for skill in reply["skills"]]


@pytest.mark.parametrize("message", ["我要退款", "這個可以退款嗎", "ＲＥＦＵＮＤ it"])
def test_a_keyword_picks_its_skill_with_tools_rules_and_reason(server, message):
    reply = route(server, message, format="anthropic")
    assert (names(reply)[0], reply["skills"][0]["cause"]) == ("refund_order", "keyword")
    assert [tool["name"] for tool in reply["tools"]][:2] == ["refund_order", "check_refund"]
    assert "before they confirm" in reply["instructions"]
    assert len(reply["skills"]) <= 3


@pytest.mark.parametrize("message", ["hello", "谢谢", "", "\x00"])
def test_small_talk_gets_no_skill(server, message):
    reply = route(server, message)
    assert (reply["skills"], reply["tools"], reply["instructions"]) == ([], [], "")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"message": "退" * 8001}, 413),
        ({"message": "a", "last_reply": "a" * 100_001}, 413),
        ({}, 422),
        ({"message": "a", "format": "xml"}, 422),
    ],
)
def test_a_bad_request_is_refused(server, body, status):
    assert server.agent.post("route", json=body).status_code == status


def test_only_what_the_key_sees_competes(server):
    agent = server.new_agent(tags=["商品"])
    assert "refund_order" not in str(route(server, "I want a refund for A1001", agent))
    reader = server.new_agent(sees_everything=True)
    assert "refund_order" not in str(route(server, "我要退款", reader)["tools"])


def test_a_follow_up_keeps_the_skills_and_a_new_subject_leaves_them(server):
    session = unique("session")
    first = names(route(server, "我要退款", session=session))
    assert names(route(server, "20261225001", session=session)) == first
    assert names(route(server, "20261225001", session=unique("other"))) == []
    assert names(route(server, "20261225001", server.new_agent(sees_everything=True), session=session)) == []
    assert names(route(server, "Could I see the size chart?", session=session))[0] == "size_guide"
    ok(server.call("query_stock", {"product_id": "P10023"}, session=session))
    assert names(route(server, "20261225001", session=session))[0] == "query_stock"


def test_a_yes_gets_what_the_agent_proposed_or_reported(server):
    proposal, session = "Sorry.\x00 " * 2_000 + "Would you like a refund?", unique("session")
    assert names(route(server, "yes please", session=unique("other"))) == []
    reply = route(server, "yes please", session=unique("other"), last_reply=proposal)
    assert (names(reply)[0], reply["skills"][0]["cause"]) == ("refund_order", "reply")
    ok(server.agent.post("reports", json={"message": "hello", "session": session, "answer": "A refund?"}))
    assert names(route(server, "yes please", session=session))[0] == "refund_order"


def test_a_run_that_waits_keeps_its_skill_on_offer_with_its_companions(server):
    name, session = unique("erase"), unique("session")
    erasing = {"name": name, "risk": "destructive", "binding": {"kind": "table", "reply": "Gone."}}
    server.ship(server.put(name, tools=[erasing], needs=["query_stock"]))
    run = ok(server.call(name, session=session))["run"]
    for message in ("Could I see the size chart?", "我要退款"):
        causes = {each["name"]: each["cause"] for each in route(server, message, session=session)["skills"]}
        assert (causes[name], "query_stock" in causes) == ("waiting", True)
    ok(server.agent.post(f"runs/{run}/decline"))
    assert "waiting" not in [each["cause"] for each in route(server, "我要退款", session=session)["skills"]]


def test_a_conversation_outlasts_a_rename(server):
    name, word, session = unique("skill"), unique("word").replace("_", ""), unique("session")
    server.ship(server.put(name, keywords=[word]))
    assert names(route(server, word, session=session))[0] == name
    ok(server.editor.post(f"skills/{name}/rename", json={"name": f"{name}_new"}))
    server.ship(f"{name}_new")
    assert names(route(server, "20261225001", session=session))[:1] == [f"{name}_new"]


def test_a_report_shows_the_routing_that_its_message_got(server):
    name, word, session = unique("skill"), unique("word").replace("_", ""), unique("session")
    server.ship(server.put(name, keywords=[word], needs=["query_stock"]))
    for message, tool in ((word, "query_stock"), ("20261225001", "query_order")):
        routed = route(server, message, session=session)
        report = {"message": message, "session": session, "calls": [{"tool": tool}]}
        run = ok(server.agent.post("reports", json=report))["run"]
        assert ok(server.admin.get(f"traces/{run}"))["routing"]["skills"] == routed["skills"]

    def causes():
        uses = ok(server.editor.get("traces", params={"session": session}))["results"]
        return len(uses) == 2 and {use["skill"]: use["cause"] for use in uses}

    # The companion was on offer, so routing did not miss it.
    assert eventually(causes) == {"query_stock": "", "query_order": "routing"}


def test_a_message_that_is_reported_twice_was_said_twice(server):
    session, message = unique("session"), f"库存 {unique('x')[:6]}"
    for _turn in range(2):
        ok(server.agent.post("reports", json={"message": message, "session": session}))
    assert server.editor.get("environments/production/messages?skill=query_stock").text.count(message) == 2


def test_a_skill_that_is_never_offered_tells_a_model_nothing(server):
    name = unique("rules")
    server.ship(server.put(name, title=name, offer="never", tools=[]))
    assert name in server.catalog()
    assert name not in server.agent.get("catalog", params={"format": "openai"}).text
    for method, params in (("prompts/list", {}), ("resources/list", {}), ("initialize", INITIALIZE)):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = server.agent.post(f"{server.url}/mcp", json=body, headers=MCP_HEADERS)
        assert '"result"' in reply.text and name not in reply.text


def test_routing_follows_publish_switch_off_and_undo_at_once(server):
    name, word = unique("skill"), unique("word").replace("_", "")
    server.put(name, keywords=[word])
    probe = ok(server.editor.post(f"skills/{name}/route", json={"message": word}))
    assert (name in names(probe["live"]), names(probe["draft"])[0]) == (False, name)
    assert name not in names(route(server, word))
    change = server.ship(name)
    assert names(route(server, word))[0] == name
    ok(server.editor.post(f"skills/{name}/switch-off", json={"environment": "production"}))
    assert name not in names(route(server, word))
    ok(server.approver.post(f"skills/{name}/switch-on", json={"environment": "production"}))
    ok(server.approver.post(f"changes/{change['id']}/revert"))
    assert name not in names(route(server, word))


def test_two_processes_give_one_answer_and_keywords_outlast_the_encoder(empty_installation, upstream):
    upstream.behaviour = embeddings
    empty_installation |= {"SKILL_CONSOLE_ENCODER": upstream.url, "SKILL_CONSOLE_ENCODER_MODEL": "words"}
    with Server(empty_installation, "--demo") as first, Server(empty_installation) as second:
        message = "How wide is a large one"
        assert names(route(first, message, session="s"))[0] == "size_guide"
        assert names(route(second, "20261225001", session="s"))[0] == "size_guide"
        assert route(first, message) == route(second, message)
        upstream.answers(status=500)
        degraded = route(second, "我要退款")
        assert (names(degraded), "warning" in degraded) == (["refund_order"], True)


def test_the_demo_starts_without_a_download_and_takes_the_model_up_later(
    empty_installation, upstream, tmp_path, local_model
):
    upstream.answers(status=404)
    del empty_installation["SKILL_CONSOLE_ENCODER"]
    offline = {**empty_installation, "HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": upstream.url}
    message = "这件T恤有多宽"
    with Server(offline, "--demo") as server:
        assert "Routing compares spelling only" in server.output
        assert names(route(server, "我要退款"))[0] == "refund_order"
        by_spelling = route(server, message)
    with Server(empty_installation, "--demo") as server:
        eventually(lambda: route(server, message) != by_spelling)
        assert names(route(server, message))[0] == "size_guide"
