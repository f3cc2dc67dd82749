"""A failure counts as a failure in every figure, and a refusal that was meant counts in none."""

import pytest

from console.delivery import metrics
from skills_app.actions.execute import execute
from skills_app.actions.periodic import run_due_changes
from skills_app.actions.publishing import review, trial_comparison
from skills_app.actions.publishing.trials import set_audience
from skills_app.actions.runs import start
from skills_app.actions.runs.usage import Counts, record_usage
from skills_app.models import Run, SkillUse, Trial
from skills_app.queries.dashboard import figures
from tests.support import html
from tests.support.builders import TEXT, call, finish, http_tool, workflow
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
    assert (total["failures"], total["upstream"], total["success"]) == (7, 7, 0)
    assert {key[-1]: count for key, count in metrics._recent_usage().items() if count} == {"failed": 7}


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
