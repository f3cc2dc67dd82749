import json

from hypothesis import given

from skills_app.spec import model_view, schemas, validation
from tests.support import builders
from tests.support.builders import TEXT, http_tool, skill


def test_the_description_is_composed_from_the_skill_and_the_tool():
    document = skill(
        description="When.",
        examples=["a", "b", "c", "d"],
        not_for="Cards.",
        returns="A price.",
        rules="Only once picked.",
        tools=[http_tool(description="Own words.")],
    )
    assert model_view.description(document, document.tools[0]) == (
        'When.\nExamples: "a"; "b"; "c"\nNot for: Cards.\nReturns: A price.\nOwn words.'
    )


def test_a_context_parameter_is_absent_from_the_schema_that_a_model_sees():
    schema = {"properties": {"id": TEXT, "tenant": TEXT}, "required": ["tenant", "id"]}
    [tool] = skill(
        tools=[{"name": "a", "parameters": {**schema, "anyOf": [schema]}, "context": ["tenant"]}]
    ).tools
    shown = model_view.parameters(tool)
    assert "tenant" not in json.dumps(shown)
    assert shown["required"] == ["id"]
    assert "tenant" in tool.properties


def test_chinese_counts_for_more_tokens_than_as_many_letters():
    assert (model_view.estimate_tokens("abcdefgh"), model_view.estimate_tokens("查询订单状态信息")) == (2, 8)


@given(builders.json_values)
def test_fields_inferred_from_a_reply_accept_that_reply(reply):
    schema = schemas.with_fields_of(reply, {})
    assert list(schemas.malformed(schema)) == []
    assert validation.errors(reply, schema) == []


def test_inferring_keeps_what_people_wrote():
    known = {"type": "object", "properties": {"id": {"type": "integer", "description": "Mine"}}}
    assert schemas.with_fields_of({"id": 1, "lines": [{"a": "x"}, {"b": True}]}, known)["properties"] == {
        "id": {"type": "integer", "description": "Mine"},
        "lines": {
            "type": "array",
            "items": {"type": "object", "properties": {"a": TEXT, "b": {"type": "boolean"}}},
        },
    }
