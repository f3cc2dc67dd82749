"""Traces, their search, and the dashboard."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from skills_app.actions.execute import execute
from skills_app.actions.periodic import purge_old_rows
from skills_app.actions.runs import resume, start
from skills_app.actions.runs.usage import record_usage
from skills_app.models import Conversation, Run, Skill, SkillUse, Step
from skills_app.queries.dashboard import figures
from tests.support import html
from tests.support.builders import TEXT, http_tool, object_of
from tests.support.model_server import calls

SECRET = {**TEXT, "x-sensitive": True}


@pytest.fixture
def orders(cast, upstream, model):
    cast.connect(upstream.url)
    lookup = http_tool(
        path="/{id}", parameters={"id": TEXT, "card": SECRET}, output=object_of(phone=SECRET), retries=0
    )
    spare = http_tool("spare", path="/down", retries=0, fallback=[{"kind": "reply", "reply": "Later."}])
    skill = cast.create(
        "orders", keywords=["order"], tools=[lookup, spare, http_tool("erase", "DELETE", "/a")]
    )
    cast.ship(skill, cast.create("hours", keywords=["hours"]))
    cast.ship(
        cast.create("bills", by=cast.outsider, team="billing", keywords=["bill"]),
        by=cast.outsider,
        approver=cast.admin,
    )
    cast.add_model(model)
    upstream.answers_by_path(a={"phone": "13800 138000"})
    return skill


def called(cast, tool, **arguments):
    execute(run_id := start.enqueue(cast.queued_run(tool, arguments)))
    return Run.objects.get(pk=run_id)


def found(cast, person, query=""):
    return [
        (each["skill"], each["outcome"])
        for each in cast.api(person).send("GET", f"traces?{query}").json()["results"]
    ]


def test_a_trace_tells_the_whole_turn(cast, orders, model):
    model.says(
        calls(("lookup", {"id": 7}), reasoning_content="I should look."),
        "Found <b>it</b>.",
    )
    run = cast.chat("my order")
    record_usage()
    page = html.soup(cast.browser(cast.viewer).get(f"/runs/{run.pk}/"))
    text = html.text(str(page))
    parts = [
        "my order",
        "keyword “order”",
        "I should look.",
        "What was sent to it",
        'id 7 → "7"',
        "HTTP 500",
        "Found <b>it</b>.",
        "Tokens:",
    ]
    assert [part for part in parts if part not in text] == []


def test_another_teams_rules_stay_out_of_a_trace(cast, orders, model):
    cast.ship(
        cast.edit(Skill.objects.get(name="bills"), cast.outsider, rules="Private rule.").skill,
        by=cast.outsider,
        approver=cast.admin,
    )
    run = cast.chat("order order bill")
    record_usage()
    SkillUse.objects.update(team=cast.shop)
    whole, own = (
        cast.api(person).send("GET", f"traces/{run.pk}").text for person in (cast.admin, cast.viewer)
    )
    assert ("Private rule." in whole, "Private rule." in own, "Hello." in own) == (True, False, True)


def test_sensitive_values_are_hidden_everywhere_in_this_turn_and_the_next(cast, orders, model, upstream):
    model.says(
        calls(("lookup", {"id": "a", "card": "6222 卡 1234"})), "6222 卡 1234 belongs to 13800 138000."
    )
    runs = [
        cast.chat("order for card 6222 卡 1234"),
        cast.chat("order again"),
        called(cast, "lookup", id="a", card=62221),
    ]
    record_usage()
    shown = [
        cast.browser(cast.admin).get(path).text for path in ("/runs/", *(f"/runs/{run.pk}/" for run in runs))
    ]
    shown += [cast.api(cast.admin).send("GET", f"traces/{run.pk}").text for run in runs]
    assert [
        secret
        for secret in ("6222 ", "6222+", "6222%", ">62221", ":62221", '"62221', "138000")
        if secret in "".join(shown)
    ] == []
    assert ("•••" in shown[1], upstream.requests[0].query) == (True, [("card", "6222 卡 1234")])


def test_people_see_their_own_teams_runs_and_only_their_part_of_a_shared_turn(cast, orders, model):
    model.says(calls(("lookup", {"id": "a"})), calls(("bills", {})), "Both are fine.")
    own, shared = called(cast, "hours"), cast.chat("order and bill")
    record_usage()
    outsider = cast.api(cast.outsider)
    assert (found(cast, cast.outsider), outsider.send("GET", f"traces/{own.pk}").status_code) == (
        [("bills", "succeeded")],
        404,
    )
    part = outsider.send("GET", f"traces/{shared.pk}").json()
    assert ([step["tool"] for step in part["steps"]], "Both are fine." in str(part)) == (["bills"], False)
    assert "Both are fine." not in cast.browser(cast.outsider).get(f"/runs/{shared.pk}/").text


def test_runs_are_searched_and_counted_by_outcome_and_cause(cast, orders, model, settings):
    settings.ROUTE_SKILLS = 1
    for tool, arguments in (
        ("lookup", {"id": "a"}),
        ("lookup", {"id": "down"}),
        ("lookup", {"x": 1}),
        ("spare", {}),
    ):
        called(cast, tool, **arguments)
    for session, name in (("one", "made_up"), ("two", "hours")):
        model.says(calls((name, {})), "Sorry.")
        cast.chat("bill", session)
    record_usage()
    record_usage()
    total = figures(cast.admin, cast.production, 7).total
    counts = {
        name: total[name]
        for name in ("uses", "failed", "absorbed", "arguments", "upstream", "description", "routing")
    }
    assert counts == {
        "uses": 6,
        "failed": 3,
        "absorbed": 1,
        "arguments": 1,
        "upstream": 1,
        "description": 1,
        "routing": 1,
    }
    assert (total["tokens_saved"] > 0, figures(cast.outsider, cast.production, 7).total["uses"]) == (True, 1)
    assert (
        found(cast, cast.admin, "session=two")
        == found(cast, cast.admin, "cause=routing")
        == [("hours", "succeeded")]
    )
    assert (
        len(found(cast, cast.viewer, "skill=orders&outcome=failed&release=2")),
        found(cast, cast.viewer, "release=1"),
    ) == (2, [])
    links = [
        each["href"]
        for each in html.soup(cast.browser(cast.editor).get("/dashboard/production/")).select("#causes a")
    ]
    links = [cast.browser(cast.editor).get(link).get("Location", "") for link in links if "/mend/" in link]
    assert f"/skills/{orders.pk}/#more.tools.0.fallback" in links
    editor = html.soup(cast.browser(cast.editor).get(f"/skills/{orders.pk}/"))
    assert all(editor.find(id=link.partition("#")[2]) for link in links if "#" in link)


def test_a_run_that_waited_is_counted_once(cast, orders):
    run = called(cast, "erase")
    record_usage()
    assert found(cast, cast.viewer) == [("orders", "waiting")]
    resume.confirm(run.agent_id, run.pk)
    execute(run.pk)
    record_usage()
    assert (found(cast, cast.viewer), figures(cast.viewer, cast.production, 7).total["uses"]) == (
        [("orders", "succeeded")],
        1,
    )


def test_more_runs_take_no_more_queries_and_are_paged(cast, orders):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert [browser.get(path).status_code for path in ("/runs/", "/dashboard/production/")] == [
                200,
                200,
            ]
        return len(captured)

    browser, run = cast.browser(cast.editor), called(cast, "hours")
    record_usage()
    few = queries()
    for _ in range(60):
        run.pk, run.is_filed = None, False
        run.save(force_insert=True)
    record_usage()
    first = cast.api(cast.editor).send("GET", "traces").json()
    assert (queries(), len(first["results"]), len(found(cast, cast.editor, f"before={first['before']}"))) == (
        few,
        50,
        11,
    )


def test_old_runs_are_purged_and_their_counts_stay(cast, orders, settings):
    cast.chat("order")
    record_usage()
    purge_old_rows()
    assert Run.objects.count() == 1
    long_ago = timezone.now() - timedelta(days=settings.RUN_DAYS, seconds=1)
    Run.objects.update(created_at=long_ago)
    Conversation.objects.update(updated_at=long_ago)
    purge_old_rows()
    assert [model.objects.count() for model in (Run, Step, SkillUse, Conversation)] == [0] * 4
    assert figures(cast.admin, cast.production, 7).total["uses"] == 1
