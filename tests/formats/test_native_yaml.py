import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.formats import exports, yamltext
from skills_app.spec import documents, jsontext
from tests.formats.helpers import lines, read
from tests.support import builders

LOOKALIKES = [
    "no",
    "007",
    "1e3",
    "12:30",
    "2026-01-02",
    "null",
    "",
    " a ",
    "<<",
    "a\n",
    "\n a \n\n",
    "a\r\n",
    "\x85",
]


@settings(max_examples=50)
@given(builders.skills)
def test_out_and_in_is_the_identity(document):
    for format_name in ("yaml", "native"):
        [(name, content)] = exports.export([document], format_name).files.items()
        [again] = read(content, name).skills
        assert (again, documents.content_hash(again)) == (document, documents.content_hash(document))
        assert exports.export([again], format_name).files == {name: content}


@given(st.sampled_from(LOOKALIKES) | st.text(st.characters(codec="utf-8")), builders.json_values)
def test_text_stays_text_for_this_reader_and_for_others(text, value):
    data = {text: [text, value]}
    written = yamltext.dumps(data)
    assert jsontext.same(yamltext.parse(written)[0].value, data)
    assert yaml.safe_load(written) == data


def test_a_file_holds_a_line_for_each_line_of_text_and_no_defaults():
    files = exports.export([builders.skill(rules="One\nTwo", tools=[])], "yaml").files
    expected = (
        "format: 1\nteam: shop\nname: gift_wrap\ndescription: Use for gift wrap.\nrules: |-\n  One\n  Two\n"
    )
    assert files == {"gift_wrap.yaml": expected.encode()}


def test_what_people_type_is_not_turned_into_dates_or_truth_values():
    [found] = read("name: a\nkeywords: [no, on, 007, 12:30, 2026-01-02]", "a.yaml").skills
    assert found.keywords == ["no", "on", "007", "12:30", "2026-01-02"]


def test_anchors_merge_and_a_repeated_key_is_reported():
    found = read("- &first {name: a, title: Shared}\n- <<: *first\n  name: c\n  name: b\n", "a.yaml")
    assert [(each.name, each.title) for each in found.skills] == [("a", "Shared"), ("b", "Shared")]
    assert "name appears again in line 4" in lines(found.warnings)


@pytest.mark.parametrize("text", ["name: a\ntitle: b: c", "name: a\n\ttitle: b", "name: a\ntitle: &x [*x]"])
def test_broken_yaml_is_refused_with_its_line(text):
    with pytest.raises(ValueError, match="line 2"):
        read(text, "a.yaml")


def test_every_kind_of_binding_and_every_field_of_a_tool_comes_back():
    handling = {
        "retries": 0,
        "fallback": [{"kind": "last_good"}, {"kind": "reply", "reply": "no"}, {"kind": "tool", "tool": "b"}],
        "errors": [{"when": "status == 409", "message": "{reply.msg}: 007"}],
        "shape": {"fields": ["a.b"], "top": 0},
        "only_in_workflows": True,
        "shared_with": ["billing"],
    }
    call = {"id": "no", "kind": "call", "tool": "a", "inputs": {"on": "true", "n": "1", "text": '"x"'}}
    steps = [{"id": "check", "kind": "if", "condition": "!input.a", "then": [call]}]
    bindings = [
        {"kind": "python", "handler": "a"},
        {"kind": "mcp", "connection": "shop", "path": "/mcp", "tool": "查.询"},
        {"kind": "workflow", "steps": steps, "cases": [{"results": {"no": None}}]},
    ]
    tools = [{"name": each["kind"], "binding": each, **handling} for each in bindings]
    document = builders.skill(tools=tools)
    assert read(exports.export([document], "yaml").content()).skills == [document]
