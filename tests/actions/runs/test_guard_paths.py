"""No path leads around a guard. `tests/delivery/mcp/test_guards.py` has the paths over HTTP and MCP."""

import json

import pytest

from console.delivery import snapshot
from skills_app.actions.publishing import review, switch_off, trials
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.formats import catalog
from skills_app.models import Environment
from tests.support import builders
from tests.support.model_server import calls

from .conftest import Caller
from .shop import LITTLE, ONCE, ORDER, OWN, REFUND, SMALL, TOO_MUCH, TOOLS, guard, stopped_by, tool

PAID = guard("lookups.order.status == 'paid'", "Paid", lookups=[ORDER])
PASSED_ON = {name: f"input.{name}" for name in REFUND}
STEP = builders.call("pay", "refund", PASSED_ON)


def flow(*steps, name="flow", **fields):
    fields = {"risk": "write", "parameters": builders.object_of(**REFUND), **fields}
    return builders.workflow(*steps, name=name, **fields)


def live():
    return Environment.objects.get(slug="production").live


def test_steps_at_any_depth_meet_the_guard(shop, call):
    repeat = {"id": "all", "kind": "each", "items": "[1, 2]", "steps": [STEP]}
    flows = [
        flow(STEP),
        flow(builders.call("inner", "flow", PASSED_ON), name="nested"),
        flow(repeat, name="repeating"),
    ]
    shop.ship(SMALL, tools=[*flows, flow(STEP | {"on_failure": "continue"}, name="going_on")])
    assert [stopped_by(call(each["name"], TOO_MUCH)) for each in flows] == ["Small refunds"] * 3
    call("going_on", TOO_MUCH)
    assert shop.paths == []
    assert call("nested", LITTLE).state == "succeeded"


def test_a_workflows_own_guard_holds_before_its_first_step_and_again_after_a_wait(shop, call):
    tools = [flow(STEP, risk="destructive"), tool("refund", risk="destructive")]
    shop.ship(*(each | {"tools": ["flow"]} for each in (SMALL, PAID)), tools=tools)
    assert stopped_by(call("flow", TOO_MUCH)) == "Small refunds"
    run = call("flow", LITTLE)
    shop.orders["mine"]["status"] = "refunded"
    assert stopped_by(call.confirm(run)) == "Paid"
    assert "refund" not in shop.paths


def test_a_workflow_is_not_stopped_half_done_by_what_its_own_write_changed(shop, call):
    steps = [STEP, builders.call("close", "close")]
    tools = [flow(*steps, risk="destructive"), tool("close", method="DELETE")]
    shop.ship(PAID | {"tools": ["flow"]}, tools=tools)
    shop.instead["refund"] = lambda handler: (shop.orders["mine"].update(status="done"), handler.reply({}))
    assert call.confirm(call("flow", LITTLE)).state == "succeeded"
    assert [each for each in shop.paths if each != "get_order"] == ["refund", "close"]


def test_a_fallback_meets_its_own_guards_and_never_answers_for_a_refusal(shop, call):
    fallback = [{"kind": "tool", "tool": "refund"}, {"kind": "reply", "reply": "Later."}]
    fast = tool("fast", method="POST", parameters=REFUND, fallback=fallback)
    shop.ship(SMALL, guard("input.amount > 5", "Not tiny", ["fast"]), tools=[fast])
    shop.instead["fast"] = lambda handler: handler.reply({}, 503, Retry_After=0)
    assert [stopped_by(call("fast", each)) for each in (TOO_MUCH, LITTLE)] == ["Small refunds", "Not tiny"]
    assert set(shop.paths) == {"fast"}


def test_a_read_is_guarded_and_so_is_its_last_good_result(shop, call):
    shop.ship(OWN | {"tools": ["get_order"]}, tools=[tool("get_order", fallback=[{"kind": "last_good"}])])
    call("identify", {"name": "bob"}, "his")
    assert call("get_order", {"order_id": "theirs"}, "his").state == "succeeded"
    call("identify", {"name": "ann"})
    assert stopped_by(call("get_order", {"order_id": "theirs"})) == "Own order"
    shop.instead["get_order"] = lambda handler: handler.reply({}, 503)
    assert stopped_by(call("get_order", {"order_id": "theirs"})) == "Own order"


def test_a_workflows_last_good_result_does_not_stand_in_for_a_guarded_step(shop, call):
    steps = [builders.call("first", "ping"), builders.call("order", "get_order", ORDER["inputs"])]
    shown = flow(*steps, risk="read", fallback=[{"kind": "last_good"}])
    shop.ship(guard("session.user_id == 'bob'", tools=["get_order"]), tools=[shown, tool("ping")])
    call("identify", {"name": "bob"}, "his")
    assert call("flow", {"order_id": "theirs"}, "his").state == "succeeded"
    shop.instead["ping"] = lambda handler: handler.reply({}, 503)
    assert call("flow", {"order_id": "theirs"}).state == "failed"


def test_a_read_that_a_guard_refused_is_not_sent_when_its_workflow_reads_again(shop, call):
    read = builders.call("order", "get_order", ORDER["inputs"], on_failure="continue")
    steps = [read, builders.branch("lacking", "has(errors.order)", [STEP, builders.call("close", "close")])]
    tools = [flow(*steps, risk="destructive"), tool("close", method="DELETE")]
    shop.ship(guard("false", tools=["get_order"]), tools=tools)
    assert call.confirm(call("flow", LITTLE)).state == "succeeded"
    assert shop.paths == ["refund", "close"]


def test_a_workflows_fallback_asks_the_question_that_its_steps_did_not_come_to(shop, call):
    options = {"confirm": {"text": "Close it?"}, "fallback": [{"kind": "tool", "tool": "refund"}]}
    steps = [builders.call("first", "ping"), builders.call("close", "close")]
    shop.ship(
        tools=[flow(*steps, risk="destructive", **options), tool("ping"), tool("close", method="DELETE")]
    )
    shop.instead["ping"] = lambda handler: handler.reply({}, 503)
    run = call("flow", LITTLE)
    assert ((run.error or {}).get("question"), "refund" in shop.paths) == ("Close it?", False)
    assert (call.confirm(run).state, shop.paths.count("refund")) == ("succeeded", 1)


def test_a_workflow_asks_for_the_inputs_that_its_question_quotes_before_the_question(shop, call):
    steps = [builders.call("first", "ping"), builders.branch("always", "true", [STEP])]
    confirm = {"text": "Refund {input.amount} of {lookups.order.total}?", "lookups": [ORDER]}
    parameters = builders.object_of(REFUND, **REFUND)
    shop.ship(tools=[flow(*steps, confirm=confirm, parameters=parameters), tool("ping")])
    errors = [call("flow", {name: value}, name).error for name, value in LITTLE.items()]
    assert [each["code"] for each in errors] == ["missing_argument"] * 2


def test_a_guarded_workflow_asks_once_for_each_destructive_step(shop, call):
    steps = [builders.call(name, "close") for name in ("first", "second")]
    tools = [flow(*steps, risk="destructive", confirm={"text": "Close it?"}), tool("close", method="DELETE")]
    shop.ship(SMALL | {"tools": ["flow"]}, tools=tools)
    assert call.confirm(call.confirm(call("flow", LITTLE))).state == "succeeded"


def test_a_guard_that_goes_live_during_a_turn_holds_for_the_workflow_that_it_calls(cast, shop, call):
    shop.ship(tools=[flow(STEP)])
    turn = InstalledRunContext(call.queue("flow", TOO_MUCH))
    turn.scope()
    assert turn.guards_on(turn.tool("flow")) == []
    cast.ship(cast.edit(shop.rules, guards=[SMALL | {"tools": ["flow"]}]).skill)
    assert [each.guard.title for each in turn.through("flow").guards_on(turn.tool("flow"))] == [
        SMALL["title"]
    ]


def test_the_built_in_agent_is_told_the_rule_and_then_the_refusal(cast, shop, model):
    shop.ship(SMALL, keywords=["refund"])
    cast.add_model(model)
    model.says(calls(("refund", TOO_MUCH)), "I cannot.")
    assert cast.chat("refund please").turn["answer"] == "I cannot."
    assert "Small refunds" in json.dumps(model.asked[0]["tools"])
    assert "Small refunds: no." in json.dumps(model.last_told())
    assert shop.paths == []


def test_the_built_in_agent_keeps_facts_from_turn_to_turn(cast, shop, model):
    shop.ship(ONCE, keywords=["voucher"])
    cast.add_model(model)
    model.says(calls(("voucher", {})), "Done.", calls(("voucher", {})), "No.")
    assert [cast.chat("a voucher").turn["calls"][0]["code"] for _turn in range(2)][1] == "rejected"
    assert shop.paths == ["voucher"]


def test_a_guard_holds_for_a_key_that_sees_neither_it_nor_its_lookup(cast, shop):
    refunds = cast.create("refunds", tools=[tool("refund")], tags=["front"])
    cast.ship(refunds, cast.create("rules", tools=[tool("get_order")], guards=[SMALL, PAID]))
    call = Caller(cast, sees_everything=False, tags=["front"])
    assert [stopped_by(call("refund", each)) for each in (TOO_MUCH, LITTLE)] == ["Small refunds", None]


def test_a_guard_holds_while_its_skill_is_switched_off(cast, shop, call):
    shop.ship(SMALL, PAID)
    switch_off.switch_off(cast.editor, shop.rules, cast.production)
    assert [stopped_by(call("refund", each)) for each in (TOO_MUCH, LITTLE)] == ["Small refunds", None]


def test_a_pinned_or_waiting_call_meets_the_guards_of_its_own_release_and_the_live_ones(cast, shop, call):
    shop.ship(PAID, tools=[tool("refund", risk="destructive")])
    pinned, waiting = live(), call("refund", TOO_MUCH)
    cast.ship(cast.edit(shop.rules, guards=[SMALL]).skill)
    assert stopped_by(call.confirm(waiting)) == "Small refunds"
    assert stopped_by(call("refund", TOO_MUCH, deployment=pinned)) == "Small refunds"
    shop.orders["mine"]["status"] = "refunded"
    assert stopped_by(call("refund", LITTLE, deployment=pinned)) == "Paid"
    assert "refund" not in shop.paths


@pytest.mark.parametrize("binding", [{}, {"path": "/v2/refund"}], ids=["same address", "new address"])
def test_a_pin_to_a_release_that_names_the_tool_otherwise_does_not_help(cast, shop, call, binding):
    shop.ship()
    pinned, renamed = live(), tool("refund", binding=binding) | {"name": "pay_back"}
    cast.edit(shop.tools, tools=[renamed if name == "refund" else tool(name) for name in TOOLS])
    cast.edit(shop.rules, guards=[SMALL | {"tools": ["pay_back"]}])
    assert cast.ship(shop.tools, shop.rules).state == "published"
    assert stopped_by(call("refund", TOO_MUCH, deployment=pinned)) == "Small refunds"


def test_a_trials_guard_holds_for_its_audience_even_on_the_live_release(cast, shop, call):
    shop.ship()
    outside = Caller(cast, name="outside")
    review.approve(cast.approver, change := cast.submit(cast.edit(shop.rules, guards=[SMALL]).skill))
    assert trials.set_audience(cast.editor, change, agents=[call.agent])
    assert [stopped_by(each("refund", TOO_MUCH)) for each in (call, outside)] == ["Small refunds", None]


def test_without_a_session_a_guard_that_reads_one_stops_the_call(shop, call):
    shop.ship(ONCE, SMALL)
    assert "has no session" in call("voucher", session="").error["message"]
    assert call("refund", LITTLE, session="").state == "succeeded"


@pytest.mark.embedded_only
def test_every_catalog_format_tells_the_enforced_rules_of_a_tool(shop, call):
    unseen = guard("false", "Only watched", mode="watch")
    many = [guard("true", f"Rule number {number} of many", ["voucher"]) for number in range(60)]
    shop.ship(SMALL | {"otherwise": "escalate"}, unseen, *many, tools=[flow(STEP)])
    now = snapshot.load(0, None)
    [caller] = now.callers.values()
    skills = list(now.resolve(caller, None).visible(caller.scope).values())
    for name in set(catalog.FORMATS) - {"summary"}:
        text = json.dumps(catalog.contents(skills, name))
        assert text.count("Small refunds (or else it waits for a supervisor)") == 2, name
        assert "Rule number 19 of many; Rule number 20 of many; and 39 more" in text
        assert "Only watched" not in text
        assert "input.amount" not in text
