import json

import pytest
from django.db import transaction
from hypothesis import Phase, given, settings

from skills_app.actions.skills import save
from skills_app.spec import documents
from tests.support import builders, html
from tests.support.builders import TEXT, http_tool
from tests.support.html import EditorTab

P = "tools.0.parameters"
B = "tools.0.binding"


@pytest.fixture
def open_tab(cast):
    return lambda **fields: EditorTab(cast.browser(cast.editor), cast.create(**fields))


# Shrinking would draw thousands of pages.
@settings(max_examples=25, phases=[Phase.generate])
@given(builders.skills)
def test_editing_the_title_changes_nothing_else_in_either_view(cast, document):
    with transaction.atomic():
        tab = EditorTab(cast.browser(cast.editor), save.create_skill(cast.editor, document).skill)
        for op in ("", f"view:{P}", "view:tools.0.output", f"view:{P}"):
            assert tab.save(op=op).status_code == 200
        assert tab.skill.main_draft().revision == 1
        tab.save({"title": "New"})
        assert documents.to_text(tab.document) == documents.to_text(
            document.model_copy(update={"title": "New"})
        )
        transaction.set_rollback(True)


def test_lists_take_any_separator_and_keep_items_that_hold_one(open_tab):
    tab = open_tab(keywords=["a, b"])
    tab.save({"keywords": "a, b\r\n退款，退货、refund;refund", "examples": "Hi, can I?\r\n能退吗"})
    assert (tab.document.keywords, tab.document.examples) == (
        ["a, b", "退款", "退货", "refund"],
        ["Hi, can I?", "能退吗"],
    )


def test_a_typed_name_is_normalised_and_the_tool_follows_it(open_tab):
    tab = open_tab()
    tab.save({"name": "礼品 Wrap"})
    assert tab.reply["corrections"] == {"name": "li_pin_wrap"}
    assert (tab.document.name, tab.tool.name) == ("li_pin_wrap", "li_pin_wrap")


def test_the_builder_makes_every_kind_of_parameter(open_tab):
    tab = open_tab()
    for _ in range(3):
        tab.save(op=f"add:{P}")
    tab.save({f"{P}.1.type": "array", f"{P}.2.type": "integer"}, "redraw")
    assert tab.reply["notes"] == {f"{P}.1.items": "Choose what this list holds."}
    tab.save({f"{P}.1.items.type": "object"}, "redraw")
    tab.save(op=f"add:{P}.1.items")
    typed = {
        "0.name": "颜色",
        "0.description": "The colour",
        "0.required": "on",
        "0.choices": "red，blue",
        "0.default": "red",
        "0.maxLength": "4",
        "1.name": "days",
        "1.minItems": "1",
        "1.items.0.name": "day",
        "1.items.0.format": "date",
        "2.name": "tenant",
        "2.system": "on",
        "2.minimum": "０",
        "2.default": "0",
    }
    tab.save({f"{P}.{name}": value for name, value in typed.items()})
    day = {"type": "object", "properties": {"day": {"type": "string", "format": "date"}}}
    assert tab.tool.parameters == {
        "type": "object",
        "properties": {
            "yan_se": {
                **TEXT,
                "description": "The colour",
                "default": "red",
                "enum": ["red", "blue"],
                "maxLength": 4,
            },
            "days": {"type": "array", "items": day, "minItems": 1},
            "tenant": {"type": "integer", "default": 0, "minimum": 0},
        },
        "required": ["yan_se"],
    }
    assert (tab.tool.context, tab.reply["notes"], "tenant" in tab.reply["preview"]) == (["tenant"], {}, False)


def test_keywords_that_the_builder_cannot_show_survive_an_edit_beside_them(open_tab):
    rich = {"type": ["string", "null"], "pattern": "^a", "x-id": 2**70, "not": {"const": 1.0}}
    tab = open_tab(tools=[http_tool(parameters={"a": rich})])
    tab.save({f"{P}.0.description": "Mine"})
    assert json.dumps(tab.tool.properties["a"]) == json.dumps({**rich, "description": "Mine"})


def test_the_json_view_and_the_fields_hold_one_schema(open_tab):
    tab = open_tab()
    tab.save(op=f"view:{P}")
    assert tab.save({f"{P}.json": '{"properties":'}, f"view:{P}").status_code == 422
    assert "line 1" in tab.reply["errors"][f"{P}.json"]
    tab.save({f"{P}.json": '{"properties": {"2": {"type": "integer"}, "1": {}}}'}, f"view:{P}")
    assert (tab.values[f"{P}.0.name"], tab.values[f"{P}.0.type"]) == ("2", "integer")


def test_renaming_moving_and_removing_a_parameter_carry_through_to_the_binding(open_tab):
    placements = {"user": {"location": "header", "name": "X-User"}}
    tool = http_tool(
        path="/a/{id}",
        parameters={"id": TEXT, "user": TEXT},
        context=["user"],
        binding={"placements": placements},
    )
    tab = open_tab(tools=[tool])
    tab.save({f"{P}.0.name": "order_id", f"{P}.1.name": "user_id"}, f"up:{P}.1")
    assert (list(tab.tool.properties), tab.tool.context) == (["user_id", "order_id"], ["user_id"])
    assert (tab.tool.binding.path, list(tab.tool.binding.placements)) == ("/a/{order_id}", ["user_id"])
    tab.save(op=f"remove:{P}.0")
    assert (tab.tool.context, tab.tool.binding.placements) == ([], {})


@pytest.mark.parametrize(
    ("control", "typed"),
    [
        ("name", "taken"),
        ("name", "🎁"),
        ("title", "x" * 201),
        ("priority", "high"),
        ("tools.0.name", "taken"),
        ("tools.0.timeout", "999"),
        (f"{P}.1.name", "a"),
        (f"{P}.0.maxLength", "-1"),
        (f"{P}.1.default", "many"),
        (f"{P}.1.choices", "1, two"),
    ],
)
def test_bad_input_gets_a_message_beside_its_field_and_saves_nothing(cast, open_tab, control, typed):
    cast.create("taken")
    tab = open_tab(tools=[http_tool(parameters={"a": TEXT, "b": {"type": "integer"}})])
    assert tab.save({control: typed}).status_code == 422
    assert list(tab.reply["errors"]) == [control]
    assert tab.page.select_one(f'[data-control="{control}"]')
    assert tab.skill.main_draft().revision == 1


def test_risk_follows_the_method(open_tab):
    tab = open_tab(tools=[http_tool()])
    tab.save({f"{B}.method": "DELETE"}, "redraw")
    assert tab.values["tools.0.risk"] == "destructive"


def test_a_table_is_pasted_and_edited_and_survives_a_slip_to_another_kind(open_tab):
    tab = open_tab(tools=[{**http_tool(parameters={"size": TEXT}), "binding": {"kind": "table"}}])
    tab.save({f"{B}.mode": "table"}, "redraw")
    tab.save({f"{B}.pasted": "Size\tprice\r\nS\t007\r\nM\t8"}, f"paste:{B}")
    tab.save({f"{B}.rows.1.1": "9"}, f"add:{B}.rows")
    tab.save({f"{P}.0.name": "fit"}, f"remove:{B}.rows.2")
    rows = [{"fit": "S", "price": "007"}, {"fit": "M", "price": "9"}]
    assert tab.tool.binding.rows == rows
    tab.save({f"{B}.mode": "http"}, "redraw")
    assert tab.tool.binding.kind == "http"
    tab.save({f"{B}.mode": "table"}, "redraw")
    assert tab.tool.binding.rows == rows


def test_a_pasted_reply_fills_the_output_fields(open_tab):
    tab = open_tab()
    tab.save({"tools.0.sample": '{"名称": "a"}'}, "infer:tools.0")
    assert tab.tool.output == {"type": "object", "properties": {"名称": TEXT}}


def test_tools_are_added_and_removed(open_tab):
    tab = open_tab()
    tab.save(op="add:tools")
    tab.save(op="remove:tools.0")
    assert [tool.name for tool in tab.document.tools] == ["gift_wrap_2"]


def test_a_stale_save_shows_both_texts_and_merges_by_field(cast, open_tab):
    mine = open_tab()
    theirs = EditorTab(cast.browser(cast.teammate), mine.skill)
    theirs.save({"rules": "Theirs", "keywords": "theirs"})
    assert mine.save({"rules": "Mine", "title": "My title"}).status_code == 409
    assert all(words in html.text(mine.reply["conflict"]) for words in ("teammate", "Theirs", "Mine"))
    assert mine.document.rules == "Theirs"

    theirs.save({"returns": "Later still"})
    assert mine.save().status_code == 409
    theirs.save({"rules": "Theirs, unseen"})
    assert mine.save(resolve="on").status_code == 409
    assert mine.save(resolve="on").status_code == 200
    document = mine.document
    assert (document.rules, document.title, document.keywords, document.returns) == (
        "Mine",
        "My title",
        ["theirs"],
        "Later still",
    )


def test_a_default_outside_its_own_range_gets_a_note_and_still_saves(cast):
    parameters = {"type": "object", "properties": {"boxes": {"type": "integer", "maximum": 5}}}
    skill = cast.create(tools=[{"name": "gift_wrap", "parameters": parameters}])
    tab = EditorTab(cast.browser(cast.editor), skill)
    assert tab.save({"tools.0.parameters.0.default": "9"}).status_code == 200
    assert "will not be used" in tab.reply["notes"]["tools.0.parameters.0.default"]
