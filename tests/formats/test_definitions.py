import json

import pytest
from hypothesis import given, settings

from skills_app.formats import catalog, exports, tool_definitions
from skills_app.spec import schemas, validation
from tests.formats import provider_rules
from tests.formats.helpers import lines, object_of
from tests.support import builders
from tests.support.builders import TEXT, skill

TREE = {**object_of(["name"], name=TEXT, children={"type": "array", "items": {"$ref": "#"}})}
MODES = [(target, strict) for target in tool_definitions.FORMATS for strict in (False, True)]


def owner(parameters):
    return skill(tools=[{"name": "a", "parameters": parameters}])


def exported(parameters, target, strict=False):
    [definition], warnings = tool_definitions.definitions_and_warnings(
        [owner(parameters)], target, strict=strict
    )
    return provider_rules.check(definition, target), lines(warnings)


@pytest.mark.parametrize("strict", [False, True])
def test_gemini_gets_an_exclusive_bound_in_its_own_terms_and_the_call_keeps_it(strict):
    count, price = ({"type": kind, "exclusiveMinimum": 0} for kind in ("integer", "number"))
    parameters = object_of(count=count, price=price)
    assert exported(parameters, "gemini", strict)[0]["properties"] == {
        "count": {"type": "integer", "minimum": 1},
        "price": {"type": "number", "minimum": 0, "description": "Must be greater than 0."},
    }
    assert validation.errors({"price": 0}, owner(parameters).tools[0].parameters)


@pytest.mark.parametrize(("target", "strict"), MODES)
def test_a_schema_that_holds_itself_is_cut_only_where_it_must_be(target, strict):
    schema, warnings = exported(TREE, target, strict)
    is_cut = strict and target in ("anthropic", "gemini")
    assert ("$ref" not in json.dumps(schema), "deeper levels were cut" in warnings) == (is_cut, is_cut)
    assert not validation.errors({"name": "a", "children": [{"name": "b", "children": []}]}, schema)


def test_strict_mode_says_what_it_cannot_express():
    either = {"oneOf": [TEXT, {"type": "integer"}]}
    parameters = object_of(["age"], age={"type": "integer", "minimum": 18}, code=either)
    properties = exported(parameters, "anthropic", strict=True)[0]["properties"]
    assert properties["age"] == {"type": "integer", "description": 'Must also satisfy: {"minimum":18}'}
    assert properties["code"] == {
        "anyOf": either["oneOf"],
        "description": "Must fit exactly one of the choices.",
    }


@pytest.mark.parametrize("target", ["openai", "anthropic", "gemini"])
def test_a_free_form_value_turns_strict_mode_off_for_its_tool(target):
    parameters = object_of(labels={"type": "object", "additionalProperties": TEXT})
    schema, warnings = exported(parameters, target, strict=True)
    assert (schema, "it is off for this tool" in warnings) == (parameters, True)


@pytest.mark.parametrize(
    ("parameters", "fitting", "words"),
    [
        (object_of(["a"], a=TEXT), 20, "21 strict tools"),
        (object_of(["a"], a=object_of(b=TEXT, c=TEXT)), 12, "26 optional parameters"),
        (object_of(["a"], a={"type": ["string", "null"]}), 16, "17 parameters with several types"),
    ],
)
def test_anthropics_limits_for_a_whole_request_are_named(parameters, fitting, words):
    def warnings(count, target="anthropic", strict=True):
        tools = [{"name": f"t{number}", "parameters": parameters} for number in range(count)]
        return lines(
            tool_definitions.definitions_and_warnings([skill(tools=tools)], target, strict=strict)[1]
        )

    assert words in warnings(fitting + 1)
    assert warnings(fitting) == warnings(fitting + 1, strict=False) == warnings(fitting + 1, "openai") == ""


@pytest.mark.parametrize(("count", "is_off"), [(24, False), (25, True)])
def test_a_tool_that_alone_passes_anthropics_limits_is_not_strict(count, is_off):
    _, warnings = exported(
        object_of(**{f"p{number}": TEXT for number in range(count)}), "anthropic", strict=True
    )
    assert ("off for this tool" in warnings) == is_off


def test_the_nulls_that_strict_mode_forces_are_left_out_of_the_call():
    line = object_of(["sku"], sku=TEXT, note={**TEXT, "enum": ["gift"]}, clear={"type": ["string", "null"]})
    parameters = object_of(lines={"type": "array", "items": line}, coupon=TEXT)
    given = {"lines": [{"sku": "1", "note": None, "clear": None}], "coupon": None}
    assert not validation.errors(given, exported(parameters, "openai", strict=True)[0])
    assert tool_definitions.restored(owner(parameters).tools[0], given) == {
        "lines": [{"sku": "1", "clear": None}]
    }


def test_a_refused_parameter_name_gets_a_stand_in_that_the_call_takes_back():
    inner = object_of(["$top"], **{"$top": TEXT, "top": TEXT, "free": {"type": "object"}})
    parameters = object_of(城市=inner, **{"a.b": {"$ref": "#/properties/城市"}})
    assert list(exported(parameters, "anthropic")[0]["properties"]) == ["cheng_shi", "a.b"]
    schema, warnings = exported(parameters, "gemini")
    given = {"a_b": {"top_2": "1", "top": "2", "free": {"top_2": 3}}}
    assert (validation.errors(given, schema), "$top → top_2" in warnings) == ([], True)
    restored = tool_definitions.restored(owner(parameters).tools[0], given)
    assert restored == {"a.b": {"$top": "1", "top": "2", "free": {"top_2": 3}}}


def test_branches_at_the_root_each_keep_their_own_choices():
    branches = [object_of(kind={"const": kind}) for kind in "ab"]
    schema, _ = exported({"oneOf": branches}, "anthropic")
    assert [not validation.errors({"kind": kind}, schema) for kind in "abc"] == [True, True, False]


def test_gemini_is_not_offered_a_property_that_can_only_be_null():
    schema, _ = exported(object_of(a=TEXT, b={"type": "null"}), "gemini", strict=True)
    assert schema["properties"] == {"a": TEXT}


def test_more_tools_than_a_request_takes_is_said():
    _, warnings = tool_definitions.definitions_and_warnings([owner({})] * 129, "openai")
    assert "at most 128" in lines(warnings)


@settings(max_examples=40)
@given(builders.schemas)
def test_any_schema_exports_within_each_providers_rules(schema):
    for target, strict in MODES:
        result, _ = exported(object_of(value=schema), target, strict)
        assert lines(schemas.malformed(result)) == ""


@pytest.mark.parametrize("format_name", [*tool_definitions.FORMATS, "skill-md"])
def test_a_tool_that_only_workflows_may_call_is_shown_to_no_model(format_name):
    hidden = {"only_in_workflows": True}
    skills = [
        builders.skill("mixed", rules="Be kind.", tools=[{"name": "open"}, {"name": "inner_a", **hidden}]),
        builders.skill("inner_b", tools=[{"name": "inner_b", **hidden}]),
    ]
    export = exports.export(skills, format_name)
    assert b'"open"' in (content := b"".join(export.files.values())) and b"inner" not in content
    assert {"inner_a", "inner_b"} <= {each.subject for each in export.warnings}
    assert "inner" not in str(catalog.contents(skills, "openai"))
