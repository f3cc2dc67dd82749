"""What a workflow reads again after a wait, and what it does if that has changed."""

import pytest

from skills_app.runtime.circuit_breaker import CircuitBreaker
from skills_app.runtime.context import Service
from skills_app.runtime.journal import Deferred, NeedsConfirmation, NeedsInput
from tests.support.builders import TEXT, branch, call, http_tool, object_of, workflow

REFUSE = {"id": "no", "kind": "message", "text": "Not open.", "refusal": True}
READ = call("order", "read")
CHECK = branch("closed", 'steps.order.state != "open"', [REFUSE])
NOTE, ERASE = call("note", "note"), call("erase", "erase", {"n": "1"})


@pytest.fixture(autouse=True)
def order(runtime, upstream):
    """What the service says of the order. Cancelling closes it."""
    state = {"state": "open", "n": 5, "lines": [{"n": 1}, {"n": 2}]}

    def serve(handler):
        if handler.received.path.endswith("cancel"):
            state["state"] = "cancelled"
        handler.reply(state, state.get("status", 200) if handler.command == "GET" else 200)

    upstream.behaviour = serve
    runtime.add(
        http_tool("read", path="/read", retries=0),
        http_tool("note", "POST", "/note"),
        http_tool("cancel", "POST", "/cancel"),
        http_tool("erase", "DELETE", "/erase", {"n": {"type": "integer"}}),
        http_tool("strict", path="/read", errors=[{"when": 'reply.state != "open"'}]),
        workflow(READ, CHECK, name="checking"),
        workflow(READ, CHECK, ERASE, name="erasing", risk="destructive"),
        workflow(ERASE, name="only_erasing", risk="destructive"),
    )
    return state


def flow(*steps, **fields):
    return workflow(*steps, risk="destructive", **fields)


def asked(runtime, tool, *arguments, **options):
    with pytest.raises(NeedsConfirmation) as needs:
        runtime.call(tool, *arguments, **options)
    return needs.value.token


FLOWS = {
    "plain": flow(READ, CHECK, ERASE),
    "side by side": flow({"id": "all", "kind": "parallel", "steps": [READ]}, CHECK, ERASE),
    "checked by a workflow": flow(call("check", "checking"), ERASE),
    "within a workflow": flow(NOTE, call("inner", "erasing")),
    "after a write": flow(NOTE, READ, CHECK, ERASE),
    "before a write": flow(READ, CHECK, NOTE, ERASE),
    "around a write": flow(READ, NOTE, CHECK, ERASE),
    "enclosing a write": flow(READ, branch("open", 'steps.order.state == "open"', [NOTE, ERASE])),
    "a workflow before a write": flow(call("check", "checking"), NOTE, ERASE),
    "an error rule before a write": flow(call("check", "strict"), NOTE, ERASE),
    "outside the workflow that waits": flow(READ, CHECK, NOTE, call("inner", "only_erasing")),
}


@pytest.mark.parametrize("name", FLOWS)
@pytest.mark.parametrize("change", [{}, {"state": "shipped"}, {"status": 500}])
def test_a_write_is_sent_only_if_its_check_still_passes_after_the_wait(
    runtime, upstream, order, name, change
):
    token = asked(runtime, FLOWS[name])
    order |= change
    outcome = runtime.call(FLOWS[name], confirmed=[token])
    assert (outcome.error is None, upstream.paths.count("erase")) == (not change, 0 if change else 1)
    assert upstream.paths.count("note") == outcome.writes.count("note") <= 1


def test_a_workflows_own_write_does_not_fail_its_check(runtime, upstream):
    tool = flow(READ, CHECK, call("cancel", "cancel"), ERASE)
    assert runtime.call(tool, confirmed=[asked(runtime, tool)]).writes == ("cancel", "erase")
    assert upstream.paths == ["read", "cancel", "read", "read", "erase"]


def test_without_a_wait_nothing_is_read_twice(runtime, upstream):
    runtime.call(FLOWS["before a write"], confirmed=True)
    assert upstream.paths == ["read", "note", "erase"]


def test_a_change_in_the_first_of_two_waits_is_not_forgotten(runtime, upstream, order):
    late = call("erase", "erase", {"n": "input.n"}, on_failure="continue")
    tool = flow(READ, CHECK, NOTE, late, call("last", "note"), parameters=object_of(["n"], n={}))
    with pytest.raises(NeedsInput):
        runtime.call(tool)
    order["state"] = "shipped"
    error = runtime.call(tool, {"n": 1}, confirmed=[asked(runtime, tool, {"n": 1})]).error
    assert (error["code"], error["done"], "closed depends on has changed" in error["message"]) == (
        "rejected",
        ["note"],
        True,
    )
    assert [path for path in upstream.paths if path != "read"] == ["note"]


def test_a_yes_does_not_cover_arguments_that_have_changed(runtime, upstream, order):
    tool = flow(READ, call("erase", "erase", {"n": "steps.order.n + 1"}))
    first = asked(runtime, tool)
    order["n"] = 8
    second = asked(runtime, tool, confirmed=[first])
    assert runtime.call(tool, confirmed=[first, second]).error is None
    assert [each.query for each in upstream.requests if each.method == "DELETE"] == [[("n", "9")]]


def test_arguments_from_before_a_write_are_not_sent_once_they_are_out_of_date(runtime, upstream, order):
    tool = flow(READ, NOTE, call("erase", "erase", {"n": "steps.order.n + 1"}))
    token = asked(runtime, tool)
    order["n"] = 8
    assert (runtime.call(tool, confirmed=[token]).error["done"], "erase" in upstream.paths) == (
        ["note"],
        False,
    )


def test_a_yes_to_a_whole_workflow_does_not_cover_an_input_given_later(runtime):
    late = branch("late", 'input.to != ""', [call("last", "note")])
    tool = flow(NOTE, late, parameters=object_of(["to"], to=TEXT))
    first = asked(runtime, tool)
    with pytest.raises(NeedsInput):
        runtime.call(tool, confirmed=[first])
    second = asked(runtime, tool, {"to": "B"}, confirmed=[first])
    assert runtime.call(tool, {"to": "B"}, confirmed=[first, second]).writes == ("note", "note")


@pytest.mark.parametrize(("lines", "erased"), [([{"n": 2}], 2), ([{"n": 2, "shipped": True}], 1)])
def test_a_repeat_writes_only_for_an_item_that_is_still_listed_as_it_was(
    runtime, upstream, order, lines, erased
):
    steps = [call("erase", "erase", {"n": "each.line.n"})]
    tool = flow(READ, {"id": "line", "kind": "each", "items": "steps.order.lines", "steps": steps})
    tokens = [first := asked(runtime, tool), asked(runtime, tool, confirmed=[first])]
    order["lines"] = lines
    runtime.call(tool, confirmed=tokens)
    assert upstream.paths.count("erase") == erased


def test_reads_side_by_side_do_not_wait_for_each_other_without_end(runtime, upstream):
    runtime.breaker = CircuitBreaker(1)
    reads = {"id": "all", "kind": "parallel", "steps": [call(name, "read") for name in "abcd"]}
    assert runtime.call(flow(reads, ERASE), confirmed=True).writes == ("erase",)


@pytest.fixture
def guards(runtime, monkeypatch):
    """Each tool's cap. They share one, of a single call, until a test gives a tool its own."""
    by_tool = dict.fromkeys(runtime.tools, CircuitBreaker(1))
    monkeypatch.setattr(runtime, "service", lambda tool: Service(runtime.connection, by_tool[tool.name]))
    return by_tool


def fill_up_on_leaving(breaker, monkeypatch, after):
    """Has another run take the place that is given up once `after` says so."""
    leave = breaker.leave
    monkeypatch.setattr(breaker, "leave", lambda: None if after() else leave())


def test_a_workflow_that_has_written_does_not_queue_again_at_that_service(
    runtime, upstream, guards, monkeypatch
):
    fill_up_on_leaving(guards["read"], monkeypatch, lambda: "cancel" in upstream.paths)
    outcome = runtime.call(flow(READ, CHECK, call("cancel", "cancel"), ERASE), confirmed=True)
    assert (outcome.writes, upstream.paths) == (("cancel", "erase"), ["read", "cancel", "erase"])


def test_a_busy_service_does_not_leave_a_workflow_half_done(runtime, guards):
    tool, guards["erase"] = flow(READ, CHECK, call("cancel", "cancel"), ERASE), CircuitBreaker(0)
    with pytest.raises(Deferred):
        runtime.call(tool, confirmed=True)
    guards["erase"].most_calls = 1
    assert runtime.call(tool, confirmed=True, seconds_waited={"call/erase": 1}).writes == ("cancel", "erase")
    assert all(guards[name].enter() for name in ("read", "erase"))


@pytest.mark.parametrize("then_asks", [False, True])
@pytest.mark.parametrize("change", [{}, {"state": "shipped"}])
def test_a_check_runs_again_although_its_service_was_busy_when_the_wait_began(
    runtime, upstream, order, guards, monkeypatch, change, then_asks
):
    tool = flow(READ, CHECK, NOTE, ERASE)
    guards["note"], options = CircuitBreaker(1), {"confirmed": not then_asks or ()}
    fill_up_on_leaving(guards["read"], monkeypatch, lambda: True)
    with pytest.raises((Deferred, NeedsConfirmation)):
        runtime.call(tool, **options)
    order |= change
    guards["read"].most_calls = 9
    if then_asks:
        asked(runtime, tool)
    outcome = runtime.call(tool, confirmed=True, seconds_waited={"call/erase": 1})
    assert ("erase" in upstream.paths, outcome.error is None) == (not change, not change)


def test_a_write_that_was_refused_its_arguments_does_not_hide_earlier_checks(runtime, upstream, order):
    tool = flow(READ, CHECK, call("unsent", "erase", {"n": '"many"'}, on_failure="continue"), ERASE)
    token = asked(runtime, tool)
    order["state"] = "shipped"
    assert runtime.call(tool, confirmed=[token]).error["code"] == "rejected"
    assert "erase" not in upstream.paths


def test_a_write_that_is_refused_its_arguments_after_a_wait_does_not_end_the_rechecks(
    runtime, upstream, order
):
    unsent = call("unsent", "erase", {"n": "input.n"}, on_failure="continue")
    tool = workflow(READ, CHECK, NOTE, unsent, call("last", "cancel"), parameters=object_of(["n"], n={}))
    with pytest.raises(NeedsInput):
        runtime.call(tool)
    order["state"] = "shipped"
    assert runtime.call(tool, {"n": "many"}).error["done"] == ["note"]
