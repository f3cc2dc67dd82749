"""Manifests as people write them by hand."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.formats import loose_json
from skills_app.spec.problems import InputError

from .helpers import lines, read

YEAR = {"year": {"type": "integer", "required": True}}
MEANT = {"skill_name": "check_leave", "description": "查询剩余年假", "parameters": YEAR}
BARE = (
    "{ skill_name: check_leave, description: 查询剩余年假, "
    "parameters: { year: {type: integer, required: true} } }"
)
COMMENTED = """// The leave tool
[{
  "skill_name": "check_leave", // it's "new"
  /* two
     lines */ "description": "查询剩余年假",
\t"parameters": {"year": {"type": "integer", "required": true,},},  # done
},]"""


@pytest.mark.parametrize("name", ["", "a.json", "a.yaml", "a.txt", "a.md", "a.json5", "a/manifest.json"])
@pytest.mark.parametrize(
    "text",
    [BARE, BARE.replace(" ", ""), f"{BARE},", f"```json\n{BARE}\n```", COMMENTED, repr(MEANT)],
    ids=["bare", "tight", "comma", "fenced", "commented", "python"],
)
def test_each_way_of_writing_gives_the_same_tool_whatever_the_file_is_called(text, name):
    found = read(text, name)
    [skill], [meant] = found.skills, read([MEANT]).skills
    assert (found.errors, found.warnings) == ([], [])
    assert (skill.name, skill.description, skill.tools) == (meant.name, meant.description, meant.tools)


BLOCK = "skill_name: check_leave\ndescription: 查询剩余年假\nparameters:\n  year:\n    type: integer\n"


@pytest.mark.parametrize(
    "text",
    [
        *(each.replace(" ", "\xa0") for each in (BARE, BLOCK, json.dumps(MEANT, indent=2))),
        BLOCK.replace("  ", "\t"),
        BLOCK.replace("  ", "\u3000"),
        BLOCK.replace("integer", "ｉｎｔｅｇｅｒ。"),
    ],
)
def test_the_spaces_and_letters_of_web_pages_and_input_methods_are_read(text):
    [skill] = read(text).skills
    assert (skill.description, skill.tools[0].properties) == ("查询剩余年假", {"year": {"type": "integer"}})


def test_marks_inside_a_text_stay():
    text = "{name: a, description: 查年假，也查“调休”：见 http://a.example/b, rules: 'it\\'s // so\\n#1'}"
    [skill] = read(text).skills
    assert (skill.description, skill.rules) == ("查年假，也查“调休”：见 http://a.example/b", "it's // so\n#1")


def test_objects_without_their_list_keep_their_lines():
    found = read("// two\n{name: a},\n\n{name: b}", "a.json")
    assert {name: place.line for name, place in found.places.items()} == {"a": 2, "b": 4}


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        ("description：查询", "mark ："),
        ('"description"："查询"', "mark ："),
        ("description: 查询，\n title: b", "mark ，"),
        ('"description": "查询"，"title": "b"', "mark ，"),
        ("description: 查询，title：年假", "mark ，"),
        ("description: 查询，", "mark ，"),
        ("description: “查询”", "mark “"),
        ("“description”: 1", "mark “"),
        ("keywords: [年假，调休]", "mark ，"),
        ("keywords: 【年假】", "mark 【"),
        ("description: Leave, paid or not", "paid or not"),
        ("description: Order #12", "Order"),
        ("description: !urgent leave", "leave"),
        ("keywords: [a\n b]", "a b"),
        ("examples: [note: this]", "note"),
        ("priority: 1// high", "1// high"),
        ("description: ,", "description"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_line_and_cause(second_line, cause):
    with pytest.raises(InputError) as refusal:
        read(f"{{name: a,\n {second_line}\n}}", "a.json")
    assert "Line 2" in str(refusal.value) and cause in str(refusal.value)


def test_chinese_marks_in_yaml_are_named_too():
    with pytest.raises(InputError, match="Line 4 has the Chinese or curly mark ："):
        read("name: a\nparameters:\n  year:\n    type：integer", "a.yaml")
    assert "Line 2 has the Chinese or curly mark ，" in lines(read("name: a\nkeywords: [a，b]").warnings)
    assert (
        read("name: a\ntitle: 查询年假\ndescription: note：查询，很快").skills[0].description
        == "note：查询，很快"
    )


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.text("/*'\"\\#,:{ \n，“"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=150)
@given(VALUES, st.booleans(), st.sampled_from([None, 2, "\t"]))
def test_a_comment_and_a_trailing_comma_change_no_value(value, is_ascii, indent):
    text = json.dumps(value, ensure_ascii=is_ascii, indent=indent)
    assert loose_json.parse(f"/* it's */ {{a: {text}, // \"\n}}").value == {"a": value}
