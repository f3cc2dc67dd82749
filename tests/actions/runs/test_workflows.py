"""Workflows at the gate, and their runs in the database."""

import pytest
from django.utils import timezone

from console.web.workflows import diagram
from skills_app.actions.admin import connections
from skills_app.actions.errors import Conflict
from skills_app.actions.execute import execute
from skills_app.actions.periodic import sweep
from skills_app.actions.publishing import switch_off
from skills_app.actions.publishing.undo import revert
from skills_app.actions.runs import resume, start
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.models import Connection, Run, Skill
from skills_app.spec.problems import InputError
from tests.support.builders import TEXT, branch, call, finish, http_tool, object_of, workflow

OUTPUT = object_of(fine={"type": "boolean"})
CHECKED = [call("first"), branch("ok", "steps.first.fine == true", [call("second")])]
CASE = {"title": "Goes on", "results": {"first": {"fine": True}}, "expect": ["lookup", "lookup"]}


@pytest.fixture
def lookup(cast, upstream):
    cast.connect(upstream.url)
    cast.ship(skill := cast.create("lookup", tools=[http_tool(output=OUTPUT, shared_with=["billing"])]))
    return skill


def findings(change):
    return " ".join(each.line() for each in change.latest_check().problems)


def executed(run_id):
    execute(run_id)
    return Run.objects.get(pk=run_id)


def started(cast, *steps, **fields):
    tools = [
        workflow(*steps, risk="destructive", **fields),
        http_tool("erase", "DELETE", "/erase"),
        http_tool("save", "POST", "/save"),
    ]
    cast.ship(cast.create("flow", tools=tools))
    run = cast.queued_run("flow")
    run.session = "talk"
    return executed(start.enqueue(run))


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"output": object_of(other=TEXT)}, "no field steps.first.fine"),
        ({"parameters": object_of(["id"], id=TEXT)}, "needs a value for id"),
        ({"risk": "write"}, "riskier"),
        ({"shared_with": []}, "does not share"),
        ({"name": "renamed"}, "no tool named lookup"),
    ],
)
def test_a_change_that_breaks_another_teams_workflow_is_refused_and_names_it(cast, lookup, changed, words):
    theirs = cast.create("their_flow", by=cast.outsider, team="billing", tools=[workflow(*CHECKED)])
    cast.ship(theirs, by=cast.outsider, approver=cast.admin)
    cast.edit(lookup, tools=[lookup.main_draft().document.tools[0].model_dump() | changed])
    change = cast.submit(lookup)
    assert (change.latest_check().status, "their_flow" in findings(change), words in findings(change)) == (
        "failed",
        True,
        True,
    )


def test_a_shared_tool_runs_on_its_own_teams_connection(cast, lookup):
    theirs = cast.create("their_flow", by=cast.outsider, team="billing", tools=[workflow(call("first"))])
    assert executed(start.try_out(cast.outsider, theirs, "flow", {}, {}).pk).result == {
        "first": {"fine": True}
    }
    cast.edit(lookup, tools=[http_tool()])
    cast.ship(lookup)
    with pytest.raises(InputError, match="does not share"):
        start.try_out(cast.outsider, theirs, "flow", {}, {})


def test_an_undo_that_would_break_a_workflow_is_refused(cast, lookup):
    cast.ship(cast.create("flow", tools=[workflow(*CHECKED)]))
    with pytest.raises(Conflict, match="flow: Step first"):
        revert(cast.approver, lookup.versions.get().change_items.get().change)


def test_the_gate_runs_workflow_cases_with_no_outside_call(cast, lookup, upstream):
    cast.ship(flow := cast.create("flow", tools=[workflow(*CHECKED, cases=[CASE])]))
    cast.edit(
        flow,
        tools=[
            workflow(call("first"), branch("ok", "steps.first.fine == false", [call("second")]), cases=[CASE])
        ],
    )
    assert "“Goes on” expects the calls lookup → lookup, but they are lookup" in findings(cast.submit(flow))
    assert (cast.live()["flow"], upstream.requests) == (1, [])


def test_a_skill_with_only_hidden_tools_is_not_routed_to_but_its_tools_run_as_steps(cast, lookup):
    cast.edit(lookup, keywords=["secret"], tools=[http_tool(only_in_workflows=True)])
    cast.ship(lookup, cast.create("flow", tools=[workflow(call("first"))]))
    assert "lookup" not in cast.router().skills
    assert executed(start.enqueue(cast.queued_run("lookup"))).error["code"] == "unknown_tool"
    assert executed(start.enqueue(cast.queued_run("flow"))).state == "succeeded"


def test_a_publish_in_mid_run_does_not_change_that_run(cast, lookup, upstream):
    run = started(cast, call("erase", "erase"), call("after"))
    cast.edit(lookup, tools=[http_tool(path="/new")])
    cast.ship(lookup)
    resume.confirm(run.agent_id, run.pk)
    assert (executed(run.pk).state, upstream.paths) == ("succeeded", ["erase", "items"])


def test_switching_a_steps_skill_off_stops_that_step(cast, lookup, upstream):
    run = started(cast, call("erase", "erase"), call("after"))
    switch_off.switch_off(cast.editor, lookup, cast.production)
    resume.confirm(run.agent_id, run.pk)
    error = executed(run.pk).error
    assert (error["code"], error["done"], upstream.paths) == ("forbidden", ["erase"], ["erase"])


def test_a_yes_counts_once_and_only_for_the_stop_that_it_names(cast, lookup, upstream):
    run = started(cast, call("one", "erase"), call("two", "erase"))
    resume.confirm(run.agent_id, run.pk, token := run.error["confirmation"])
    assert executed(run.pk).state == "waiting"
    for repeated in (token, None):
        with pytest.raises(Conflict):
            resume.confirm(run.agent_id, run.pk, repeated)
    resume.decline(run.agent_id, run.pk)
    assert (executed(run.pk).error["done"], upstream.paths) == (["erase"], ["erase"])


def test_a_wrong_input_leaves_the_run_waiting_and_a_right_one_resumes_it(cast, lookup, upstream):
    parameters = object_of(["late"], late={"type": "integer"}, early=TEXT)
    run = started(
        cast,
        call("save", "save"),
        branch("never", "has(input.early)", [call("x", "erase")]),
        finish(late="input.late"),
        parameters=parameters,
    )
    for wrong in ({"late": "many"}, {"late": 1, "early": "now"}, {}):
        resume.resume_with_input(run.agent_id, run.pk, wrong)
        assert executed(run.pk).state == "waiting"
    resume.resume_with_input(run.agent_id, run.pk, {"late": "2"})
    assert (executed(run.pk).result, upstream.paths) == ({"late": 2}, ["save"])


def test_calling_again_in_the_same_session_goes_on_with_the_waiting_run(cast, lookup, upstream):
    steps = (
        call("save", "save"),
        finish(late="input.late"),
    )
    run = started(
        cast,
        branch("never", "has(input.gone)", [call("x", "erase")]),
        *steps,
        parameters=object_of(["late"], late=TEXT, gone=TEXT),
    )
    again = cast.queued_run("flow", {"late": "now"})
    assert resume.continued_by(again) is None
    again.session = "talk"
    assert executed(resume.continued_by(again)).result == {"late": "now"}
    assert (Run.objects.get().pk, upstream.paths) == (run.pk, ["save"])


def test_a_run_waits_in_the_queue_while_its_connection_is_at_its_cap(cast, lookup, upstream):
    connections.save_connection(cast.admin, Connection.objects.get(), most_calls=1)
    run = Run.objects.get(pk=start.enqueue(cast.queued_run("lookup")))
    breaker = InstalledRunContext(run).service(lookup.main_draft().document.tools[0]).breaker
    assert breaker.enter()
    assert [(each.state, each.attempts) for each in map(executed, [run.pk] * 7)] == [("queued", 0)] * 7
    breaker.leave()
    assert executed(run.pk).state == "succeeded"


def test_an_expired_wait_says_what_was_done_before_it(cast, lookup):
    started(cast, call("save", "save"), call("erase", "erase"))
    Run.objects.update(due_at=timezone.now())
    sweep()
    assert (Run.objects.get().state, Run.objects.get().error["done"]) == ("expired", ["save"])


def test_a_python_tool_must_fit_its_handler(cast, settings):
    settings.HANDLER_MODULES = ["tests.support.handlers"]
    cast.create(tools=[{"name": "coded", "risk": "read", "binding": {"kind": "python", "handler": "fetch"}}])
    with pytest.raises(InputError) as refused:
        cast.submit(Skill.objects.get())
    assert [each.path[-1] for each in refused.value.problems] == ["risk", "context", "connection"]


def test_inputs_can_come_one_at_a_time_and_a_caller_without_a_session_is_told_what_was_done(cast, lookup):
    run = started(
        cast,
        call("save", "save"),
        branch("never", "has(input.c)", [call("x", "erase")]),
        finish(a="input.a", b="input.b"),
        parameters=object_of(["a", "b"], a=TEXT, b=TEXT, c=TEXT),
    )
    Run.objects.update(session="")
    resume.resume_with_input(run.agent_id, run.pk, {"a": "1"})
    error = executed(run.pk).error
    assert (error["done"], "do not call again" in error["hint"]) == (["save"], True)
    resume.resume_with_input(run.agent_id, run.pk, {"b": "2"})
    assert executed(run.pk).result == {"a": "1", "b": "2"}


def test_the_form_warns_at_once_of_a_workflow_that_a_draft_would_break(cast, lookup):
    cast.ship(cast.create("flow", tools=[workflow(*CHECKED)]))
    cast.edit(lookup, tools=[http_tool(output=object_of(other=TEXT))])
    assert "would break “flow”" in cast.browser(cast.editor).get(f"/skills/{lookup.pk}/tips/").json()[""]


def test_a_confirmed_run_reads_again_and_keeps_both_readings(cast, lookup, upstream):
    run = started(cast, call("first"), branch("ok", "steps.first.fine == true", [call("gone", "erase")]))
    upstream.answers({"fine": False})
    resume.confirm(run.agent_id, run.pk)
    assert (executed(run.pk).state, upstream.paths) == ("succeeded", ["items", "items"])
    assert [(each.label, each.step.result) for each in map(diagram.ShownStep, run.steps.all()[1:])] == [
        ("first (before the wait)", {"fine": True}),
        ("ok (before the wait)", True),
        ("first", {"fine": False}),
        ("ok", False),
    ]
