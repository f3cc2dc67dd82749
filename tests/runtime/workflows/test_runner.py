import threading

import pytest

from skills_app.runtime.journal import NeedsConfirmation, NeedsInput, RecordedStep
from tests.support.builders import TEXT, branch, call, finish, http_tool, object_of, workflow


@pytest.fixture(autouse=True)
def tools(runtime, upstream):
    for name, method in (("read", "GET"), ("write", "POST"), ("erase", "DELETE")):
        runtime.add({**http_tool(name, method, "/{what}"), "parameters": object_of(["what"], what=TEXT)})
    upstream.answers_by_path(a={"n": 5, "list": ["b", "c"]}, b="B", c="C")


def step(id, tool="read", **fields):
    return call(id, tool, {"what": f'"{id}"'}, **fields)


def test_a_condition_picks_the_path(runtime, upstream):
    message = {"id": "few", "kind": "message", "text": "Only {steps.a.n}."}
    choice = branch(
        "enough",
        "steps.a.n >= input.least",
        [step("b"), finish(b="steps.b", more="steps.a.n + 1")],
        [message],
    )
    flow = workflow(step("a"), choice, parameters=object_of(least={"type": "integer"}))
    assert runtime.fresh_call(flow, {"least": "5"}).result == {"b": "B", "more": 6}
    assert runtime.fresh_call(flow, {"least": 6}).result == {"message": "Only 5."}
    assert upstream.paths == ["a", "b", "a"]


def test_a_condition_on_missing_data_stops_the_workflow(runtime, upstream):
    flow = workflow(step("a"), branch("large", "steps.a.amount > 500", [finish(a="1")]), step("b", "write"))
    assert ("large" in runtime.call(flow).error["message"], upstream.paths) == (True, ["a"])


def test_reads_run_side_by_side(runtime, upstream):
    all_there = threading.Barrier(3, timeout=20)
    upstream.behaviour = lambda handler: (all_there.wait(), handler.reply(handler.received.path))
    flow = workflow({"id": "all", "kind": "parallel", "steps": [step(name) for name in "abc"]})
    assert runtime.call(flow).result == {name: f"/api/{name}" for name in "abc"}


def test_a_repeat_takes_each_item_and_refuses_a_longer_list_whole(runtime, upstream):
    repeat = {
        "id": "all",
        "kind": "each",
        "items": "steps.a.list",
        "steps": [call("one", "read", {"what": "each.all"})],
    }
    assert runtime.call(workflow(step("a"), repeat)).result["all"] == [{"one": "B"}, {"one": "C"}]
    upstream.requests.clear()
    assert runtime.fresh_call(workflow(step("a"), {**repeat, "limit": 1})).error["code"] == "rejected"
    assert upstream.paths == ["a"]


def test_repeats_within_repeats_are_bounded(runtime):
    steps = [branch("nothing", "false")]
    for name in "xyz":
        steps = [{"id": name, "kind": "each", "items": str(list(range(20))), "steps": steps}]
    assert "at most 1000 steps" in runtime.call(workflow(*steps)).error["message"]


def test_each_step_has_its_own_retries_and_way_to_fail(runtime, upstream):
    went_on = workflow(step("down", on_failure="continue", retries=0), finish(code="errors.down.code"))
    assert (runtime.call(went_on).result, upstream.paths) == ({"code": "unavailable"}, ["down"])
    error = runtime.fresh_call(workflow(step("down", on_failure="handoff", queue="desk"))).error
    assert (error["code"], error["queue"]) == ("handoff", "desk")


def test_a_write_in_doubt_ends_the_workflow_whatever_its_step_says(runtime, upstream):
    flow = workflow(step("down", "write", on_failure="continue"), step("b"))
    assert (runtime.call(flow).error["code"], upstream.paths) == ("outcome_unknown", ["down"])


def test_a_failure_after_a_write_says_what_was_done_and_gets_no_fallback(runtime):
    flow = workflow(step("b", "write"), step("down"), fallback=[{"kind": "reply", "reply": "Later."}])
    error = runtime.call(flow).error
    assert (error["done"], error["retryable"]) == (["write"], False)


def test_a_later_input_is_asked_for_when_its_step_is_reached(runtime, upstream):
    flow = workflow(
        step("b", "write"), call("then", "read", {"what": "input.x"}), parameters=object_of(["x"], x=TEXT)
    )
    with pytest.raises(NeedsInput) as needs:
        runtime.call(flow)
    assert (needs.value.error.code, needs.value.names) == ("missing_argument", ["x"])
    assert (runtime.call(flow, {"x": "c"}).result["then"], upstream.paths) == ("C", ["b", "c"])


def test_each_destructive_step_waits_for_its_own_confirmation(runtime, upstream):
    flow, confirmed = workflow(step("a"), step("b", "erase"), step("c", "erase"), risk="destructive"), []
    for done, asked in ((["a"], "b"), (["a", "a", "b"], "c")):
        with pytest.raises(NeedsConfirmation) as needs:
            runtime.call(flow, confirmed=confirmed)
        assert (upstream.paths, needs.value.error.details["arguments"]) == (done, {"what": asked})
        confirmed.append(needs.value.token)
    assert (runtime.call(flow, confirmed=confirmed).error, upstream.paths) == (None, ["a", "a", "b", "c"])


def test_after_a_crash_finished_steps_are_not_repeated(runtime, upstream):
    flow = workflow(step("a", "write"), step("b"), step("c", "write"))
    runtime.call(flow)
    runtime.steps |= {"call": RecordedStep(None), "call/c": RecordedStep(None)}
    assert (runtime.call(flow).error["code"], upstream.paths) == ("outcome_unknown", ["a", "b", "c"])


def test_a_workflow_can_be_a_step_and_its_steps_get_the_context(runtime, upstream):
    runtime.add(http_tool("mine", path="/{user}", parameters={"user": TEXT}, context=["user"]))
    runtime.add(workflow(call("own", "mine"), finish(found="steps.own"), name="inner"))
    flow = workflow(call("sub", "inner"), finish(found="steps.sub.found"))
    assert runtime.call(flow, context={"user": "b"}).result == {"found": "B"}


@pytest.mark.parametrize(("body", "status"), [(None, 500), (b"<html>", 200), ({}, 200), ({"other": 1}, 200)])
def test_a_guard_without_an_answer_lets_no_write_through(runtime, upstream, body, status):
    runtime.add(http_tool("guard", path="/guard", fallback=[{"kind": "reply", "reply": "Try later."}]))
    upstream.answers(body, status)
    flow = workflow(
        call("a", "guard"), branch("no", "steps.a.blocked == true", [finish(n="1")]), step("b", "write")
    )
    assert (runtime.call(flow).error["code"], set(upstream.paths)) == ("unavailable", {"guard"})


def test_without_a_finish_a_model_gets_no_more_than_each_tool_would_give(runtime):
    runtime.add(http_tool("narrow", path="/a", shape={"fields": ["n"]}))
    assert runtime.call(workflow(call("a", "narrow"))).result == {"a": {"n": 5}}


@pytest.mark.parametrize("declared", [{}, TEXT, {"type": "number"}])
@pytest.mark.parametrize(("amount", "is_paid"), [("1200.00", False), ("90.00", True), ("1,200", False)])
def test_an_amount_sent_as_text_meets_its_limit(runtime, upstream, declared, amount, is_paid):
    runtime.add(http_tool("check", path="/a", output=object_of(amount=declared)))
    upstream.answers({"amount": amount})
    large = branch("large", 'steps.a.amount > "500"', [finish(n="1")])
    runtime.call(workflow(call("a", "check"), large, step("pay", "write")))
    assert ("pay" in upstream.paths) == is_paid


def test_a_result_takes_its_declared_types(runtime, upstream):
    output = object_of(n={"type": "integer"}, ok={"type": "boolean"}, id=TEXT)
    runtime.add(http_tool("check", path="/a", output=output))
    upstream.answers({"n": "007", "ok": 0, "id": "007"})
    formulas = finish(twice="steps.a.n + steps.a.n", refused="steps.a.ok == false", code="steps.a.id")
    assert runtime.call(workflow(call("a", "check"), formulas)).result == {
        "twice": 14,
        "refused": True,
        "code": "007",
    }


@pytest.mark.parametrize("condition", ["!(steps.a.blocked != true)", "steps.a.blocked in [true]"])
def test_a_missing_yes_or_no_stops_a_typed_formula_too(runtime, upstream, condition):
    error = runtime.call(
        workflow(step("a"), branch("no", condition, [finish(n="1")]), step("b", "write"))
    ).error
    assert ("steps.a.blocked is missing" in error["message"], upstream.paths) == (True, ["a"])


def test_no_fallback_makes_the_write_that_a_formula_stopped(runtime, upstream):
    fallback = [{"kind": "tool", "tool": "write"}, {"kind": "handoff", "queue": "desk"}]
    large = branch("large", "input.what > 500", [finish(n="1")])
    flow = workflow(large, parameters=object_of(what=TEXT), fallback=fallback)
    assert (runtime.call(flow, {"what": "b"}).error["code"], upstream.paths) == ("handoff", [])


def test_the_formulas_of_a_step_share_a_budget_and_a_run_has_one_too(runtime):
    given, parameters = {"text": "a" * 900_000}, object_of(text=TEXT)
    copies = finish(**{f"copy{n}": "input.text" for n in range(10)})
    error = runtime.call(workflow(copies, parameters=parameters), given).error
    assert "Step done" in error["message"] and "8,000,000 characters" in error["message"]
    costly = branch("costly", "input.text + input.text + input.text == ''")
    repeat = {"id": "all", "kind": "each", "items": str([0] * 20), "steps": [costly]}
    error = runtime.fresh_call(workflow(repeat, parameters=parameters), given).error
    assert "5,000,000 operations" in error["message"]
