"""A failure counts as a failure in every figure, and a refusal that was meant counts in none."""

from collections import Counter
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone
from opentelemetry.trace import StatusCode

from console.delivery import metrics, runs, snapshot
from skills_app.actions.execute import execute
from skills_app.actions.periodic import run_due_changes
from skills_app.actions.publishing import review, trial_comparison
from skills_app.actions.publishing.trials import set_audience
from skills_app.actions.runs import reports, resume, spans, start
from skills_app.actions.runs.usage import Counts, record_usage
from skills_app.models import Connection, Run, SkillUse, Trial
from skills_app.queries.dashboard import figures
from skills_app.routing.decisions import Decision
from tests.support import html
from tests.support.builders import TEXT, call, finish, http_tool, workflow
from tests.support.guarded_shop import LIMIT
from tests.support.model_server import calls


def use(cast, tool="lookup", times=1, deployment=None):
    run = cast.queued_run(tool)
    run.deployment = deployment or run.deployment
    for _ in range(times):
        run.pk = Run().pk
        execute(start.enqueue(run))
    record_usage()


def on_trial(cast, skill):
    review.approve(cast.approver, change := cast.submit(skill))
    set_audience(cast.editor, change, 50)
    return Trial.objects.get()


def flow(**step):
    return workflow(call("find", **step), finish(done="true"))


@pytest.fixture
def orders(cast, upstream):
    cast.connect(upstream.url)
    cast.ship(skill := cast.create("orders", keywords=["order"], tools=[http_tool(retries=0)]))
    return skill


@pytest.mark.parametrize(
    ("status", "lookup", "around", "outcome"),
    [
        *((status, {}, None, "failed") for status in (400, 402, 403, 404, 405, 422)),
        (409, {}, None, "refused"),
        (404, {"errors": [{"when": "status == 404"}]}, None, "refused"),
        (200, {"parameters": {"user_id": TEXT}, "context": ["user_id"]}, None, "failed"),
        (400, {"errors": [{"when": "status == 400", "code": "unavailable"}]}, None, "failed"),
        (429, {"fallback": [{"kind": "handoff", "queue": "desk"}]}, None, "failed"),
        (429, {"fallback": [{"kind": "reply", "reply": "Later."}]}, None, "absorbed"),
        (404, {}, flow(), "failed"),
        (404, {}, flow(on_failure="handoff", queue="desk"), "failed"),
        (409, {}, flow(on_failure="handoff", queue="desk"), "refused"),
        (404, {}, flow(on_failure="continue"), "absorbed"),
        (409, {}, flow(on_failure="continue"), "succeeded"),
        (200, {}, workflow({"id": "no", "kind": "message", "text": "No.", "refusal": True}), "refused"),
    ],
)
def test_a_use_has_one_outcome_whether_called_or_in_a_chat(
    cast, upstream, model, status, lookup, around, outcome
):
    cast.connect(upstream.url)
    cast.agent(promised_context=["user_id"])
    tools = [http_tool(retries=0, **lookup), *filter(None, [around])]
    assert cast.ship(cast.create("orders", keywords=["order"], tools=tools)).state == "published"
    cast.add_model(model)
    upstream.answers({}, status)
    use(cast, name := tools[-1]["name"])
    model.says(calls((name, {})), "Sorry.")
    cast.chat("my order")
    record_usage()
    assert [each.outcome for each in SkillUse.objects.all()] == [outcome] * 2
    success = figures(cast.admin, cast.production, 7).total["success"]
    assert success == (0 if outcome in ("failed", "absorbed") else 100)
    for path in ("/", "/dashboard/production/") if outcome == "refused" else ():
        assert "Success—" in html.soup(cast.browser(cast.editor).get(path)).select_one(".figures").text


def test_a_service_that_answers_404_fails_in_every_figure(cast, orders, upstream):
    upstream.answers({}, 404)
    use(cast, times=3)
    trial = on_trial(cast, cast.edit(orders, title="Two").skill)
    use(cast, times=4, deployment=trial.deployment)
    assert trial_comparison.compare(trial)["changed"].trial.failure_percent == 100
    home = html.soup(cast.browser(cast.editor).get("/"))
    assert "3 of 3 uses of its skills have failed" in home.select_one(".alarm").text
    assert "Success0%" in home.select_one(".figures").text
    total = cast.api(cast.editor).send("GET", "environments/production/dashboard").json()["total"]
    assert (total["failures"], total["request"], total["success"]) == (7, 7, 0)
    assert {key[-1]: count for key, count in metrics._recent_usage().items() if count} == {"failed": 7}


def call_as_an_agent(cast, tool, **arguments):
    """As the web process accepts a call and the worker takes it."""
    now = snapshot.load(0, None)
    caller, call = list(now.callers.values())[-1], runs.ToolCall(arguments=arguments)
    if run_id := runs._accept(Run().pk, caller, now.resolve(caller, None), tool, call, None):
        execute(run_id)
    return run_id


def test_every_figure_agrees_on_a_mixed_set_of_calls(cast, upstream, model, settings, monkeypatch):
    settings.OTLP_PROTOCOL, exported = "http/protobuf", []
    monkeypatch.setattr(spans, "_processor", lambda: SimpleNamespace(on_end=exported.append))
    cast.connect(upstream.url)
    cast.add_model(model)
    tools = [
        http_tool(retries=0, parameters={"amount": {"type": "number"}}),
        http_tool("spare", retries=0, fallback=[{"kind": "reply", "reply": "Later."}]),
        http_tool("erase", "DELETE"),
    ]
    guard = {"title": "Small", "tools": ["lookup"], "require": "input.amount < 100"}
    cast.ship(skill := cast.create("orders", keywords=["order"], tools=tools, guards=[guard]))
    agent = cast.queued_run("lookup").agent
    review.approve(cast.approver, change := cast.submit(cast.edit(skill, title="Two").skill))
    set_audience(cast.editor, change, 0, [agent])

    for status in (200, 200, 401, 402, 404, 409, 429):
        upstream.answers({}, status)
        last = call_as_an_agent(cast, "lookup", amount=1)
    call_as_an_agent(cast, "spare")
    call_as_an_agent(cast, "lookup", amount="much")
    call_as_an_agent(cast, "lookup", amount=500)
    assert call_as_an_agent(cast, "look_up") is None
    Run.objects.filter(pk=call_as_an_agent(cast, "erase")).update(due_at=timezone.now() - timedelta(1))
    resume.expire_waits()
    # The report of a call that was run here adds nothing.
    told = reports.Report(message="order", calls=[{"tool": "lookup", "ok": False, "run": str(last)}])
    report = cast.queued_run("lookup")
    report.deployment, report.tool = Trial.objects.get().deployment, ""
    reports.record(report, told, Decision([], [], [], 0, 0), {"skills": ["orders"], "teams": []})
    record_usage()

    expected = {"succeeded": 2, "absorbed": 1, "refused": 3, "failed": 6, "stopped": 1}
    total = cast.api(cast.editor).send("GET", "environments/production/dashboard").json()["total"]
    assert {name: total[name] for name in expected} == expected
    causes = {"connection": 2, "request": 1, "upstream": 1, "arguments": 1, "description": 1}
    assert {name: total[name] for name in causes} == causes
    assert {key[-1]: count for key, count in metrics._recent_usage().items()} == expected
    trial = trial_comparison.compare(Trial.objects.get())["changed"].trial
    assert (trial.uses, trial.failures, trial.refused, trial.stopped) == (12, 7, 3, 1)
    for page in ("/", "/dashboard/production/"):
        shown = html.soup(cast.browser(cast.editor).get(page)).select_one(".figures").text
        assert "Uses12" in shown and f"Success{trial.success_percent}%" in shown
    tops = [each for each in exported if "skill_console.run" in each.attributes]
    outcomes = Counter(outcome for each in tops for outcome in each.attributes["skill_console.outcomes"])
    assert outcomes + Counter(stopped=1) == expected
    assert sum(each.status.status_code == StatusCode.ERROR for each in tops) == expected["failed"]


def test_a_call_of_no_tool_at_all_counts_for_admins_and_has_a_trace(cast, orders):
    cast.queued_run("lookup")
    call_as_an_agent(cast, "\x00\ud800" + "x" * 99, card="4111")
    record_usage()
    assert [figures(each, cast.production, 7).total["failed"] for each in (cast.admin, cast.editor)] == [1, 0]
    page = cast.browser(cast.admin).get(f"/runs/{Run.objects.get().pk}/").text
    assert "There is no tool named" in page and "4111" not in page


def test_a_guards_stop_in_a_chat_is_counted_apart(guarded, cast, model):
    guarded.release(guarded.refunds, keywords=["refund"], guards=[LIMIT])
    cast.add_model(model)
    model.says(calls(("refund", {"order_id": "A", "amount": 900, "card": "4111"})), "Too much.")
    cast.chat("a refund")
    record_usage()
    total = figures(cast.editor, cast.production, 7).total
    assert (total["refused"], total["stopped"], total["failures"]) == (1, 1, 0)


@pytest.mark.parametrize(
    ("status", "advice", "anchor"),
    [
        (401, "credentials are wrong", "tools.1.binding.connection"),
        (402, "account is unpaid", "tools.1.binding.connection"),
        (404, "path or fields", "tools.1.binding.path"),
        (429, "failed, or was too slow", "more.tools.1.fallback"),
    ],
)
def test_advice_names_the_cause_and_leads_to_the_tool_that_failed(cast, upstream, status, advice, anchor):
    cast.connect(upstream.url)
    tools = [http_tool("other"), http_tool(retries=0), around := flow()]
    cast.ship(skill := cast.create("orders", tools=tools))
    upstream.answers({}, status)
    use(cast, around["name"])
    editor, place = cast.browser(cast.editor), f"/skills/{skill.pk}/#{anchor}"
    for page, card in (("/", "#to-mend"), ("/dashboard/production/", "#causes")):
        shown = html.soup(editor.get(page)).select_one(card)
        link = shown.select_one("a[href*='/mend/']")["href"]
        assert (advice in shown.text, editor.get(link).url) == (True, place)
    assert place in editor.get(f"/runs/{Run.objects.get().pk}/").text
    assert html.soup(editor.get(place)).find(id=anchor)
    assert cast.browser(cast.viewer).get(link).url.startswith("/runs/?")
    if status in (401, 402):
        for_admin = cast.browser(cast.admin).get(link).url
        assert for_admin == f"/admin/connections/{Connection.objects.get().pk}/production/"


def test_one_failure_is_never_rounded_away():
    assert (Counts(5000, 1).success_percent, Counts(5000, 0).success_percent) == (99.9, 100)


def stops(cast, trial, upstream, statuses):
    for status in statuses:
        upstream.answers({}, status)
        use(cast, deployment=trial.deployment)
    run_due_changes()
    return Trial.objects.get().ending == "failures"


def test_a_trial_is_held_to_what_its_skill_did_before_anothers_publish(cast, orders, upstream):
    use(cast, times=60)
    cast.ship(cast.create("other"))
    assert stops(cast, on_trial(cast, cast.edit(orders, title="Two").skill), upstream, [404, 200] * 12)


def test_a_version_that_was_broken_earlier_is_no_yardstick(cast, orders, upstream):
    upstream.answers({}, 404)
    use(cast, times=20)
    cast.ship(cast.edit(orders, title="Mended").skill)
    cast.ship(cast.create("other"))
    assert stops(cast, on_trial(cast, cast.edit(orders, title="Three").skill), upstream, [404] * 24)


@pytest.mark.parametrize(("statuses", "is_stopped"), [([404] * 24, True), ([404, 200] * 12, False)])
def test_with_nothing_to_compare_it_stops_if_most_uses_fail(cast, orders, upstream, statuses, is_stopped):
    assert stops(cast, on_trial(cast, cast.edit(orders, title="Two").skill), upstream, statuses) == is_stopped
