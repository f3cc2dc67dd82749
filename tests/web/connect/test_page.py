from django.test import override_settings

from tests.support import builders, html


def page(cast, agent, way="curl"):
    return html.soup(cast.browser(cast.admin).get(f"/admin/agents/{agent.pk}/connect/", {"with": way}))


def test_the_list_and_the_agents_page_lead_to_it(cast):
    agent = cast.agent()
    for path in ("/admin/agents/", f"/admin/agents/{agent.pk}/"):
        listed = html.soup(cast.browser(cast.admin).get(path))
        assert listed.select_one(f'a[href="/admin/agents/{agent.pk}/connect/"]')


def test_it_says_what_a_new_agent_lacks(cast):
    shown = page(cast, cast.agent(), way="no such way")
    assert "needs a key" in shown.text and "Nothing is published" in shown.text
    assert "/api/v1/route" in shown.text and "/call" not in shown.text


def test_its_call_is_one_that_only_reads_and_that_the_agent_sees(cast):
    cast.connect()
    cast.ship(
        cast.create("a_hidden"),
        cast.create("b_writes", tags=["mine"], tools=[builders.http_tool("b_writes", "POST")]),
        cast.create("c_reads", tags=["mine"]),
    )
    code = page(cast, cast.agent(sees_everything=False, tags=["mine"])).select_one("#snippet-code").text
    assert "/tools/c_reads/call" in code


@override_settings(PUBLIC_URL="https://skills.example.com")
def test_it_gives_the_public_address_and_asks_only_for_context_that_is_not_pinned(cast):
    agent = cast.agent(promised_context=["user_id", "tenant"], pinned_context={"tenant": "t-secret"})
    for way in ("python", "openai", "agents", "langchain", "mcp"):
        code = page(cast, agent, way).select_one("#snippet-code").text
        assert "https://skills.example.com" in code and "user_id" in code
        assert "tenant" not in code and "t-secret" not in code


def test_its_call_has_values_that_an_editor_wrote_and_that_the_tool_takes(cast):
    cast.connect()
    picky = builders.http_tool("a_picky", "GET", "/", {"code": {"type": "string", "pattern": "^[0-9]+$"}})
    picky["parameters"]["required"] = ["code"]
    cast.ship(cast.create("a_picky", tools=[picky]))
    agent = cast.agent(promised_context=["user_id"])
    assert "/call" not in page(cast, agent).select_one("#snippet-code").text

    parameters = builders.object_of(city=builders.TEXT, user_id=builders.TEXT) | {"required": ["city"]}
    rows = {"kind": "table", "rows": [{"city": "杭州", "user_id": "u7", "days": 2}]}
    tool = {"name": "days", "parameters": parameters, "context": ["user_id"], "binding": rows}
    cast.ship(cast.create("days", tools=[tool]))
    code = page(cast, agent, "python").select_one("#snippet-code").text
    assert '"days", {"city": "杭州"}' in code and '{"user_id": "u7"}' in code
