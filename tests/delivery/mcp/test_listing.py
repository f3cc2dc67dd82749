import json

import anyio
import pytest
from mcp import MCPError

from console.delivery.mcp import listings
from console.delivery.mcp.listings import PAGE_SIZE
from skills_app.spec.model_view import estimate_tokens
from tests.client.corner import Corner, replying
from tests.delivery.mcp import wire
from tests.support import builders
from tests.support.server import unique

from .conftest import STOCK

pytestmark = pytest.mark.anyio


async def test_tools_come_with_annotations_and_schemas_but_no_context(connect, shop):
    async with connect(shop.key) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert "Never promise a date." in client.instructions
        assert client.server_capabilities.tools.list_changed
    assert list(tools) == [shop.cancel, shop.look, shop.loose, shop.rows, shop.shaped, shop.twice]
    look, cancel = tools[shop.look], tools[shop.cancel]
    assert look.input_schema["properties"] == {"item": {"type": "string"}, "anything": {}}
    assert (look.output_schema, tools[shop.shaped].output_schema) == (STOCK, None)
    assert (look.annotations.read_only_hint, look.annotations.destructive_hint) == (True, False)
    assert (cancel.annotations.read_only_hint, cancel.annotations.destructive_hint) == (False, True)


async def test_a_key_sees_and_calls_only_its_own_scope(server, connect, shop):
    async with connect(Corner(server, tags=[shop.tag], max_risk="read").key) as client:
        listed = [tool.name for tool in (await client.list_tools()).tools]
        assert listed == [shop.look, shop.loose, shop.rows, shop.shaped]
        for unseen in (
            client.call_tool(shop.cancel),
            client.call_tool("query_stock"),
            client.get_prompt("handle_complaint"),
            client.read_resource("skill://handle_complaint/SKILL.md"),
        ):
            with pytest.raises(MCPError, match="There is no"):
                await unseen


async def test_an_instruction_only_skill_is_a_prompt_and_resources(connect, shop):
    async with connect(shop.key) as client:
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == [shop.guide]
        [message] = (await client.get_prompt(shop.guide)).messages
        listed = (await client.list_resources()).resources
        guide, reference, rules = [(await client.read_resource(each.uri)).contents[0].text for each in listed]
    assert guide == message.content.text and guide.endswith("Use for a wombat.\n\nApologise.")
    assert reference == "Thirty days."
    assert rules.endswith("Never promise a date.")


@pytest.mark.parametrize("revision", ["2026-07-28"])
async def test_pages_hold_each_tool_once_though_a_release_comes_between(server, connect):
    with Corner(server) as corner:
        names = sorted(unique("many") for _ in range(PAGE_SIZE + 5))
        early = corner.draft(unique("early"))
        server.ship(early, corner.draft(tools=[replying(name, 1) for name in names]))
        async with connect(corner.key) as client:
            first = await client.list_tools()
            corner.switch_off(early)
            second = await client.list_tools(cursor=first.next_cursor)
            with pytest.raises(MCPError, match="cursor") as refusal:
                await client.list_tools(cursor="200")
        async with connect(corner.key, "?mode=search") as client:
            offered = (await client.list_tools()).model_dump_json(exclude_none=True) + client.instructions
    assert [tool.name for tool in first.tools + second.tools] == [early, *names]
    assert (len(first.tools), second.next_cursor, refusal.value.code) == (PAGE_SIZE, None, -32602)
    assert estimate_tokens(offered) < 350


async def test_the_search_mode_finds_skills_and_calls_their_tools(connect, shop):
    async with connect(shop.key, "?mode=search") as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["call_tool", "find_skills"]

        async def find(query):
            return (await client.call_tool("find_skills", {"query": query})).structured_content

        [found] = (await find("Any quokka stock today?"))["skills"]
        assert (found["name"], found["rules"]) == (shop.skill, "Never promise a date.")
        assert list(found["tools"][0]["inputSchema"]["properties"]) == ["item", "anything"]
        assert (await find(shop.guide))["skills"][0]["rules"] == "Apologise."
        for out_of_sight in ("我要退款", "refund_order"):
            assert "refund_order" not in json.dumps(await find(out_of_sight))

        assert (await client.call_tool("call_tool", {"name": shop.rows})).content[0].text == "[1,2]"
        for tool, arguments, code in [
            ("call_tool", {"name": "query_stock"}, "unknown_tool"),
            ("call_tool", {"name": "call_tool"}, "unknown_tool"),
            ("call_tool", {"name": shop.cancel, "confirm": True}, "invalid_argument"),
            ("find_skills", {"query": "x" * 8001}, "invalid_argument"),
        ]:
            result = await client.call_tool(tool, arguments)
            assert (result.is_error, json.loads(result.content[0].text)["code"]) == (True, code)


@pytest.fixture
def guide_off(shop):
    """The test may switch the guide back on, which changes the prompts and resources but no tool."""
    shop.switch_off(shop.guide)
    yield
    if shop.guide not in shop.server.catalog(shop.agent):
        shop.switch_on(shop.guide)


@pytest.mark.parametrize("revision", ["2026-07-28"])
async def test_a_listener_hears_of_its_own_changes_until_its_key_is_revoked(server, connect, shop, guide_off):
    uri = f"skill://{shop.guide}/SKILL.md"
    with Corner(server) as later, anyio.fail_after(120):
        listener = Corner(server, tags=[shop.tag, later.tag])
        async with (
            connect(listener.key) as client,
            client.listen(tools_list_changed=True, resource_subscriptions=[uri]) as changes,
        ):
            shop.switch_on(shop.guide)
            assert (await anext(changes)).uri == uri
            later.ship()
            assert type(await anext(changes)).__name__ == "ToolsListChanged"
            listener.revoke()
            assert [each async for each in changes] == []


def test_an_old_client_hears_what_it_missed_and_its_stream_ends_with_its_key(server, shop, guide_off):
    listener = Corner(server, tags=[shop.tag])
    headers = wire.session(listener)
    shop.switch_on(shop.guide)
    with listener.agent.stream("GET", f"{server.url}/mcp", headers=headers) as stream:
        heard = wire.events(stream)
        assert next(heard)["method"] == "notifications/prompts/list_changed"
        listener.revoke()
        assert [each["method"] for each in heard] == ["notifications/resources/list_changed"]


def test_a_schema_is_listed_as_the_catalog_has_it(server):
    nullable = {"type": ["string", "null"], "default": None, "enum": ["退款", None]}
    parameters = {"type": "object", "properties": {"why": nullable}, "$defs": {"none": {"const": None}}}
    with Corner(server) as corner:
        server.ship(corner.draft(tools=[replying(unique("nulls"), 1) | {"parameters": parameters}]))
        listed = wire.post(corner, {"id": 1, "method": "tools/list"}).json()["result"]["tools"]
        assert listed == corner.agent.get("catalog", params={"format": "mcp"}).json()["tools"]
    assert listed[0]["inputSchema"]["properties"]["why"] == nullable


async def test_nothing_is_lost_to_a_client_that_cuts_long_texts(server, connect):
    rules = "Be kind. " * 300 + "Never swear."
    with Corner(server) as corner:
        ruled = corner.draft(tools=[replying(tool := unique("ruled"), 1)], rules=rules)
        server.ship(ruled, guide := corner.draft(tools=[], description="Use for a numbat.", rules="Bow."))
        async with connect(corner.key) as client:
            listed = {each.name: each.description for each in (await client.list_tools()).tools}
            assert len(client.instructions) <= 2048 and f"{guide}: Use for a numbat." in client.instructions
            assert "read_skill" in listed and f'read_skill with the name "{ruled}"' in listed[tool][:200]
            own, guides, unseen = [
                await client.call_tool("read_skill", each)
                for each in ({"name": ruled}, {}, {"name": "refund_order"})
            ]
    assert own.structured_content["rules"] == rules
    assert ([each["name"] for each in guides.structured_content["skills"]], unseen.is_error) == (
        [guide],
        True,
    )


def test_the_reader_is_listed_only_for_what_would_be_cut():
    def listed(*skills):
        tools, instructions = listings.tools_and_instructions(list(skills))
        assert len(instructions.encode("utf-16-le")) <= 2 * 2048
        return tools[-1]["name"] == "read_skill"

    assert not listed(builders.skill(rules="好" * 1900))
    assert listed(builders.skill(rules="\U0001f381" * 1100))
    assert listed(*(builders.skill(f"guide_{number}", tools=[], rules="Bow.") for number in range(200)))
    choices = {"oneOf": [{"required": [f"parameter_{number}"]} for number in range(100)], "type": "object"}
    assert listed(builders.skill(tools=[replying("wide", 1, parameters=choices)]))


@pytest.mark.parametrize("keyword", ["oneOf", "anyOf", "allOf"])
def test_a_choice_at_the_top_of_a_schema_becomes_parameters_and_a_rule(keyword):
    branches = [
        builders.object_of(**{name: builders.TEXT}) | {"required": [name]} for name in ("id", "email")
    ]
    skill = builders.skill(tools=[replying("find", 1, parameters={"type": "object", keyword: branches})])
    [tool], _instructions = listings.tools_and_instructions([skill])
    schema = tool["inputSchema"]
    assert keyword not in schema and schema["properties"] == {"id": builders.TEXT, "email": builders.TEXT}
    if keyword == "allOf":
        assert schema["required"] == ["id", "email"]
    else:
        assert keyword in tool["description"] and '"required":["email"]' in tool["description"]
