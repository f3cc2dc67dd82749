import json

import pytest
from hypothesis import given

from skills_app.formats import imports, tool_definitions
from skills_app.spec import completeness
from skills_app.spec.problems import InputError, TooLarge
from tests.support import builders
from tests.support.builders import TEXT, http_tool, skill

SCHEMA = {"type": "object", "properties": {"city": TEXT}, "required": ["city"]}
BARE = {"name": "weather", "description": "The weather.", "parameters": SCHEMA}
MCP = {"name": "weather", "description": "The weather.", "inputSchema": SCHEMA}


def read(data):
    return imports.read(json.dumps(data).encode())


@pytest.mark.parametrize(
    "data",
    [
        [{"type": "function", "function": BARE}],
        {"model": "any", "tools": [{"type": "function", **BARE}]},
        [{"name": "weather", "description": "The weather.", "input_schema": SCHEMA}],
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [MCP]}},
        {"tools": [{"functionDeclarations": [BARE]}]},
        {"name": "a server", "tools": [MCP]},
        {"weather-server": {"tools": [MCP]}},
        {"tools": {"weather": {"description": "The weather.", "parameters": SCHEMA}}},
        {"toolConfig": {"tools": [{"toolSpec": {**MCP, "inputSchema": {"json": SCHEMA}}}]}},
        [{**BARE, "parameters": {"city": {"type": "str", "required": True}}}],
        [{**BARE, "parameters": [{"name": "city", "type": "string", "required": True}]}],
        [{**BARE, "parameters": json.dumps(SCHEMA)}],
        BARE,
    ],
)
def test_each_layout_gives_the_same_skill(data):
    [found] = read(data).skills
    [tool] = found.tools
    assert (found.name, found.description, tool.parameters) == ("weather", "The weather.", SCHEMA)
    assert tool.binding.kind == "client"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_windows_reads_the_same(encoding):
    content = json.dumps([BARE], indent=2).replace("\n", "\r\n").encode(encoding)
    assert imports.read(content).skills == read([BARE]).skills


@pytest.mark.parametrize(
    ("hints", "risk"),
    [({"readOnlyHint": True}, "read"), ({"destructiveHint": False}, "write"), (None, "destructive")],
)
def test_risk_follows_mcp_annotations_and_their_defaults(hints, risk):
    assert read([{**MCP, "annotations": hints}]).skills[0].tools[0].risk == risk


def test_one_bad_entry_loses_no_other_and_nothing_is_dropped_in_silence():
    found = read(
        [
            BARE,
            {**BARE, "icons": ["a"]},
            {**BARE, "name": "maps.search"},
            {"type": "web_search"},
            {**BARE, "name": "broken", "parameters": "a city"},
            7,
        ]
    )
    assert [each.tools[0].name for each in found.skills] == ["weather", "weather_2", "maps_search"]
    assert [each.subject for each in found.errors] == ["#4", "#5 broken", "#6"]
    assert [each.subject for each in found.warnings] == ["#2 weather", "#2 weather", "#3 maps.search"]


def test_older_dialects_become_2020_12():
    properties = {
        "pair": {"type": "tuple", "items": [{"type": "float"}], "additionalItems": False},
        "age": {"type": "int", "minimum": 0, "exclusiveMinimum": True, "nullable": True},
        "code": {"type": "STRING", "pattern": "(?!x)"},
    }
    found = read([{**BARE, "parameters": {"type": "dict", "properties": properties}}])
    assert found.skills[0].tools[0].properties == {
        "pair": {"type": "array", "prefixItems": [{"type": "number"}], "items": False},
        "age": {"type": ["integer", "null"], "exclusiveMinimum": 0},
        "code": {"type": "string", "description": "Must match (?!x)"},
    }
    assert len(found.warnings) == 1


@given(builders.json_values, builders.json_values)
def test_no_file_raises_anything_but_an_input_error(entry, value):
    for data in (
        entry,
        [{**BARE, "parameters": value}],
        [{**BARE, "parameters": {"type": value, "items": entry}}],
    ):
        try:
            found = read(data)
            assert found.skills or found.errors
        except InputError as error:
            assert error.problems


def test_a_file_past_a_limit_is_refused():
    with pytest.raises(TooLarge):
        imports.read(b" " * (20 * 1024 * 1024 + 1))
    with pytest.raises(InputError, match="5000 skills"):
        read([BARE] * 5001)


@pytest.mark.parametrize("format_name", tool_definitions.FORMATS)
def test_an_export_reads_back_and_holds_no_bare_array(format_name):
    document = skill(tools=[http_tool(parameters={"ids": {"type": "array"}})])
    [again] = read(tool_definitions.definitions([document], format_name)).skills
    assert again.tools[0].properties == {"ids": {"type": "array", "items": {}}}
    assert again.description == document.description


def test_a_rule_at_the_root_moves_to_the_description_for_providers():
    schema = {
        "type": "object",
        "anyOf": [{"properties": {"a": TEXT}, "required": ["a"]}, {"required": ["b"]}],
    }
    [tool] = tool_definitions.definitions([skill(tools=[{"name": "a", "parameters": schema}])], "anthropic")
    assert tool["input_schema"] == {"type": "object", "properties": {"a": TEXT}}
    assert '"required":["b"]' in tool["description"]


def test_a_bare_name_is_a_tool_among_tools_and_a_skill_elsewhere():
    entry = {"name": "get_time", "description": "Now."}
    layouts = [{"functionDeclarations": [entry]}, [entry, BARE], [entry], {"skills": [entry]}]
    assert [len(read(data).skills[0].tools) for data in layouts] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("declared", "meant"),
    [
        ({"type": "List[str]"}, {"type": "array", "items": TEXT}),
        ({"type": "Optional[int]"}, {"type": ["integer", "null"]}),
        ({"type": "Dict[str, List[int]] | None"}, {"type": ["object", "null"]}),
        ({"type": "str, optional", "description": None}, TEXT),
        ({"type": "INTEGER", "enum": ["1"], "minimum": "1"}, {"type": "integer", "enum": [1], "minimum": 1}),
        ({"type": "array", "enum": ["a"]}, {"type": "array", "items": {"enum": ["a"]}}),
    ],
)
def test_loosely_written_schemas_are_read_as_meant(declared, meant):
    found = read([{**BARE, "parameters": {"a": declared}}])
    assert (found.skills[0].tools[0].properties, found.warnings) == ({"a": meant}, [])


@pytest.mark.parametrize("declared", [{"type": "Money"}, {"$ref": "#/gone"}, {"minimum": 2, "maximum": 1}])
def test_what_cannot_be_enforced_is_loosened_with_a_warning(declared):
    found = read([{**BARE, "parameters": {"a": declared}}])
    assert found.warnings and completeness.blockers(found.skills[0]) == []


def test_problems_name_their_file_and_line_in_json_and_json_lines():
    entries = [json.dumps(each) for each in (BARE, {**BARE, "name": "Погода"}, {"parameters": {}})]
    for name, text in (("a.json", "[" + ",\n".join(entries) + "]"), ("a.jsonl", "\n".join(entries))):
        found = imports.read(text.encode(), name)
        assert [each.title for each in found.skills] == ["weather", "Погода"]
        assert [each.subject for each in found.warnings + found.errors] == [
            f"{name}:2 Погода",
            f"{name}:3 #3",
        ]


def test_a_list_copied_from_a_chat_reads_the_same_and_keeps_its_lines():
    count = {"type": "int", "default": "3"}
    text = json.dumps([{"name": "a.b", "parameters": {"n": count}}])
    found = imports.read(f"```json\n{text}\n```\n".encode(), "a.json")
    assert found.skills[0].tools[0].properties == {"n": {"type": "integer", "default": 3}}
    assert found.warnings[0].subject == "a.json:2 a.b"
