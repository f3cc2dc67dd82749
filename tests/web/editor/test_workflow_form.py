import pytest
from django.db import transaction
from hypothesis import Phase, given, settings

from skills_app.spec import documents, expressions
from skills_app.spec.workflow import walk
from tests.support import builders, html
from tests.support.builders import TEXT, branch, call, finish, http_tool, object_of, workflow
from tests.support.html import EditorTab

T = "tools.0"
S = f"{T}.binding.steps"


@pytest.fixture
def open_tab(cast):
    cast.connect()
    output = object_of(paid={"type": "boolean"}, total={"type": "number"}, fee=TEXT)
    erase = http_tool("erase", "DELETE", parameters={"id": TEXT, "user": TEXT}, context=["user"])
    cast.create("lookup", tools=[http_tool(parameters={"id": TEXT}, output=output), erase])
    return lambda tool: EditorTab(cast.browser(cast.editor), cast.create(tools=[tool]))


def outline(tab):
    return [f"{'.'.join(map(str, path[1:]))} {step.id}" for path, step in walk(tab.tool.binding.steps)]


@settings(max_examples=15, phases=[Phase.generate])
@given(builders.workflows)
def test_drawing_and_saving_any_workflow_changes_nothing(cast, binding):
    with transaction.atomic():
        skill = cast.create(tools=[{"name": "flow", "binding": binding}])
        tab, before = EditorTab(cast.browser(cast.editor), skill), skill.main_draft().text
        assert [tab.save(op=op).status_code for op in ("redraw", f"view:{S}.0.condition", "")] == [200] * 3
        assert documents.to_text(tab.document) == before
        transaction.set_rollback(True)


def test_picking_a_tool_brings_its_name_risk_context_and_namesakes(open_tab):
    tab = open_tab(workflow(call("step_1", ""), parameters=object_of(id=TEXT)))
    tab.save({f"{S}.0.tool": "erase"}, "redraw")
    [step] = tab.tool.binding.steps
    assert (step.id, step.inputs, tab.tool.risk, tab.tool.context) == (
        "erase",
        {"id": "input.id"},
        "destructive",
        ["user"],
    )
    assert tab.reply["notes"] == {}


def test_a_step_moves_one_place_into_and_out_of_others(open_tab):
    tab = open_tab(workflow(call("a"), branch("b", "true", [call("c")])))
    for control, expected in (
        ("0", ["0 b", "0.then.0 a", "0.then.1 c"]),
        ("0.then.1", ["0 b", "0.then.0 a", "0.otherwise.0 c"]),
        ("0.otherwise.0", ["0 b", "0.then.0 a", "1 c"]),
        ("1", ["0 b", "0.then.0 a", "1 c"]),
    ):
        tab.save(op=f"down:{S}.{control}")
        assert outline(tab) == expected
    tab.save(op=f"up:{S}.1")
    tab.save(op=f"remove:{S}.0.then.0")
    assert outline(tab) == ["0 b", "0.otherwise.0 c"]


def test_renaming_a_step_or_an_input_carries_through(open_tab):
    message = {"id": "say", "kind": "message", "text": "{input.id}: {steps.a.total}"}
    case = {"arguments": {"id": "1"}, "results": {"a": {"total": 2}}, "expect": ["lookup"], "ends": "say"}
    steps = (
        call("a", inputs={"id": "input.id"}),
        branch("b", 'steps.a.total + 1 > size("steps.a")', [finish(n="1")], [message]),
    )
    tab = open_tab(workflow(*steps, parameters=object_of(id=TEXT), cases=[case]))
    tab.save({f"{S}.0.id": "Order", f"{T}.parameters.0.name": "number"})
    first, second = tab.tool.binding.steps
    assert (first.inputs, second.condition) == (
        {"id": "input.number"},
        'steps.order.total + 1 > size("steps.a")',
    )
    assert (second.otherwise[0].text, tab.reply["notes"]) == ("{input.number}: {steps.order.total}", {})


def test_a_condition_is_built_from_rows_and_shown_as_cel(open_tab):
    tab, c = open_tab(workflow(call("a"), branch("b", "", [finish(n="1")]))), f"{S}.1.condition"
    tab.save({f"{c}.0.field.pick": "steps.a.paid"}, "redraw")
    tab.save(op=f"add:{c}")
    tab.save({f"{c}.1.field.pick": "steps.a.total"}, "redraw")
    assert tab.save({f"{c}.1.value.text": "many"}).status_code == 422
    tab.save({f"{c}.1.operator": "above", f"{c}.1.value.text": "500", f"{c}.joint": "any"}, f"view:{c}")
    assert tab.values[f"{c}.formula"] == "steps.a.paid == true || steps.a.total > 500"
    tab.save({f"{c}.formula": "steps.a.gone"})
    assert tab.reply["notes"] == {c: "There is no field steps.a.gone at this point."}


def test_a_row_on_an_amount_that_is_sent_as_text_compares_amounts_or_says_why_it_cannot(open_tab):
    tab, c = open_tab(workflow(call("a"), branch("b", "", [finish(n="1")]))), f"{S}.1.condition"
    tab.save({f"{c}.0.field.pick": "steps.a.fee"}, "redraw")
    for typed in ("", "1,200", "¥500", "500元", "1.5万", "500 USD", "五百"):
        tab.save({f"{c}.0.operator": "above", f"{c}.0.value.text": typed}, "redraw")
        assert f'"{typed}" is not an amount or a time' in tab.reply["notes"][c]
    tab.save({f"{c}.0.value.text": "５００"}, "redraw")
    assert (tab.values[f"{c}.0.value.text"], tab.reply["notes"]) == ("５００", {})
    assert expressions.holds(tab.tool.binding.steps[1].condition, {"steps": {"a": {"fee": "1200.00"}}})
    tab.save(op=f"view:{c}")
    tab.save({f"{c}.formula": "steps.a.fee > steps.a.total && steps.a.fee != 0"})
    assert tab.reply["notes"] == {}


def test_the_form_names_the_limit_that_a_formula_passes(open_tab):
    doubling = "['x']" + ".map(v, v + v)" * 25 + " == []"
    tab = open_tab(workflow(branch("b", doubling, [finish(n="1")])))
    tab.save(op="redraw")
    assert "8,000,000 characters" in tab.reply["notes"][f"{S}.0.condition"]


def test_typed_text_stays_text_in_an_input(open_tab):
    tab, v = open_tab(workflow(call("a"))), f"{S}.0.inputs.id"
    tab.save({f"{v}.pick": "@typed"}, "redraw")
    tab.save({f"{v}.text": 'input.x" + "'})
    assert tab.tool.binding.steps[0].inputs == {"id": r'"input.x\" + \""'}


def test_failures_and_shaping_are_set_in_the_form(open_tab):
    tab, w = open_tab(http_tool("mine", parameters={"size": {**TEXT, "enum": ["M"]}})), f"{T}.errors.0.when.0"
    for kind in ("handoff", "last_good"):
        tab.save({f"{T}.fallback.add": kind}, "redraw")
    tab.save(op=f"add:{T}.errors")
    tab.save({f"{w}.field.pick": "@field"}, "redraw")
    tab.save({f"{w}.field.text": "code"}, "redraw")
    typed = {
        "errors.0.when.0.value.text": "40001",
        "errors.0.message": "{reply.msg}",
        "fallback.1.queue": "desk",
        "retries": "0",
        "shape.fields": "a.b，c",
        "shape.top": "3",
        "shared_with.billing": "on",
        "parameters.0.x-aliases": "M：中号、medium",
        "parameters.0.x-nearest": "on",
    }
    tab.values |= {f"{T}.{name}": text for name, text in typed.items()}
    tab.save()
    expected = {
        "retries": 0,
        "fallback": [{"kind": "last_good"}, {"kind": "handoff", "queue": "desk"}],
        "errors": [{"when": "reply.code == 40001", "message": "{reply.msg}"}],
        "shape": {"fields": ["a.b", "c"], "top": 3},
        "shared_with": ["billing"],
    }
    assert tab.tool.model_dump(exclude_defaults=True, include=set(expected)) == expected
    assert tab.tool.properties["size"] == {
        **TEXT,
        "enum": ["M"],
        "x-aliases": {"M": ["中号", "medium"]},
        "x-nearest": True,
    }


def test_picking_a_handler_brings_its_parameters(open_tab, settings):
    settings.HANDLER_MODULES = [settings.DEMO_HANDLERS]
    tab = open_tab({"name": "mine", "binding": {"kind": "table"}})
    tab.save({f"{T}.binding.mode": "python"}, "redraw")
    tab.save({f"{T}.binding.handler": "add_reminder"}, "redraw")
    assert (tab.tool.needed, tab.tool.context, tab.tool.risk, tab.reply["notes"]) == (
        ["text", "due"],
        ["user_id"],
        "write",
        {},
    )


def test_the_review_marks_changed_steps_on_the_diagram(cast, open_tab):
    tab = open_tab(workflow(call("same"), call("edited"), call("gone")))
    cast.ship(*type(tab.skill).objects.all())
    cast.edit(tab.skill, tools=[workflow(call("same"), call("edited", retries=0), finish(**{"<b>": "1"}))])
    page = html.soup(cast.browser(cast.approver).get(f"/changes/{cast.submit(tab.skill).pk}/"))
    assert {box["data-step"]: box["class"][2:] for box in page.select(".box")} == {
        "same": [],
        "edited": ["changed"],
        "done": ["added"],
    }
    assert ("Step gone" in html.text(str(page)), page.select("main b")) == (True, [])


def test_a_reordering_in_another_draft_swaps_no_input(cast, open_tab):
    other = cast.create("pair", tools=[http_tool("pair", parameters={"a": TEXT, "b": TEXT})])
    tab = open_tab(workflow(call("one", "pair", {"a": '"A"', "b": '"B"'})))
    cast.edit(other, tools=[http_tool("pair", parameters={"b": TEXT, "a": TEXT})])
    tab.save({"title": "New"})
    assert tab.tool.binding.steps[0].inputs == {"a": '"A"', "b": '"B"'}


def test_a_step_keeps_its_typed_name_and_never_takes_anothers_id(open_tab):
    tab = open_tab(workflow(call("a"), call("b"), finish(total="steps.a.total")))
    tab.save({f"{S}.0.id": "查订单", f"{S}.1.id": "a"}, "redraw")
    first, second, last = tab.tool.binding.steps
    assert (first.id, first.title, second.id, last.fields) == (
        "cha_ding_dan",
        "查订单",
        "a_2",
        {"total": "steps.cha_ding_dan.total"},
    )
    assert "查订单 › total" in tab.page.get_text()
