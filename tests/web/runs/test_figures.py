"""The viewer's days, before and after a change, scores, and what Home says to mend."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from skills_app.actions.access import tokens
from skills_app.actions.periodic import purge_old_rows
from skills_app.actions.publishing import review, switch_off, undo
from skills_app.actions.publishing.trials import set_audience
from skills_app.actions.routing import messages
from skills_app.actions.runs import reports
from skills_app.actions.runs.usage import record_usage
from skills_app.models import DailyGuardUsage, DailyUsage, Environment, RoutedMessage, Run, Team
from skills_app.models.usage import UsageKey, quarter_hour
from skills_app.queries import before_and_after
from skills_app.queries.before_and_after import Measure, Share
from tests.support import html
from tests.support.cast import Api
from tests.support.guarded_shop import KNOWN, LIMIT


def count(cast, skill, at=None, release=None, **counts):
    release = release or Environment.objects.get(pk=cast.production.pk).live_number
    key = UsageKey(cast.production.pk, *quarter_hour(at or timezone.now()), release, skill.pk)
    DailyUsage.add({key: Counter(counts)})


def get(cast, path, person=None):
    return cast.api(person or cast.editor).send("GET", path).json()


def compared(cast, change, person=None):
    return get(cast, f"changes/{change.pk}/before-and-after", person)


def measure(found, name):
    [each] = [each for each in found["skills"][0]["measures"] if each["name"] == name]
    return [*each["before"].values(), *each["after"].values(), each["difference"]]


def troubles(cast, person=None):
    found = get(cast, "environments/production/to-mend", person)
    return {
        it["team"]: [(each["skill"], each["kind"], each["count"]) for each in it["troubles"]] for it in found
    }


@pytest.fixture
def skill(cast):
    cast.ship(skill := cast.create(title="Gift wrapping", keywords=["wrap"]))
    return skill


@pytest.mark.parametrize(
    ("zone", "midnight"),
    [
        ("UTC", (0, 0)),
        ("Asia/Kolkata", (-5, -30)),
        ("Asia/Kathmandu", (-5, -45)),
        ("Pacific/Honolulu", (10, 0)),
    ],
)
def test_days_are_the_viewers(cast, skill, zone, midnight):
    day = timezone.now().date() - timedelta(3)
    start = datetime(day.year, day.month, day.day, tzinfo=UTC)
    # As 0.1.0 stored it.
    DailyUsage.objects.create(environment=cast.production, day=day, release=1, skill=skill, uses=100)
    for seconds in (-1, 0, 1):
        run = cast.queued_run("gift_wrap")
        run.state, run.is_filed = "succeeded", False
        run.save()
        at = start + timedelta(hours=midnight[0], minutes=midnight[1], seconds=seconds)
        Run.objects.filter(pk=run.pk).update(created_at=at)
    record_usage()
    by_day = get(cast, f"environments/production/dashboard?zone={zone}")["by_day"]
    assert {each["day"]: each["uses"] for each in by_day if each["uses"]} == {
        str(day - timedelta(1)): 1,
        str(day): 102,
    }
    browser = cast.browser(cast.editor)
    browser.cookies["zone"] = zone
    assert f"Days are those of {zone}." in browser.get("/dashboard/production/").text


def test_an_unknown_zone_is_refused_by_the_api_and_is_utc_on_a_page(cast, skill):
    count(cast, skill, uses=1)
    assert cast.api(cast.editor).send("GET", "environments/production/dashboard?zone=../x").status_code == 422
    browser = cast.browser(cast.editor)
    browser.cookies["zone"] = "../x"
    assert "Days are those of UTC." in browser.get("/dashboard/production/").text


def test_releases_are_marked_for_those_who_may_see_them(cast, skill):
    change = cast.ship(cast.create("other"))
    undo.revert(cast.approver, change)
    count(cast, skill, uses=1)
    path = "environments/production/dashboard"
    assert [each["kind"] for each in get(cast, path)["releases"]] == ["publish", "publish", "revert"]
    assert [each["release"] for each in get(cast, f"{path}?skill=other")["releases"]] == [2, 3]
    assert get(cast, path, cast.outsider)["releases"] == []
    page = html.soup(cast.browser(cast.editor).get("/dashboard/production/"))
    assert (page.select_one(".marks text").text, len(page.select(".chart line"))) == ("1–3", 2)


def test_runs_are_found_by_a_skills_title(guarded, cast):
    cast.edit(guarded.orders, title="Order status 订单")
    guarded.call("get_order", order_id="A")
    found = [
        len(get(cast, f"traces?skill={words}")["results"]) for words in ("order STATUS", "订单", "refund")
    ]
    assert found == [1, 1, 0]


def test_a_change_is_compared_with_the_version_that_it_replaced_until_the_next(cast, skill):
    count(cast, skill, uses=999, failed=999)
    cast.ship(cast.edit(skill, title="Two").skill)
    count(cast, skill, uses=50, failed=15, absorbed=5)
    count(cast, skill, timezone.now() - timedelta(15), uses=999)
    review.approve(cast.approver, change := cast.submit(cast.edit(skill, title="Three").skill))
    assert compared(cast, change)["release"] is None
    set_audience(cast.editor, change, 50)
    count(cast, skill, release=change.trial.deployment.number, uses=999)
    cast.publish(change)
    count(cast, skill, uses=5)
    found = compared(cast, change)
    assert (found["verdict"], measure(found, "failures")) == ("too_few", [20, 50, 0, 5, "too_few"])
    cast.ship(cast.create("other"))
    count(cast, skill, uses=45, failed=1)
    later = cast.ship(cast.edit(skill, title="Four").skill)
    count(cast, skill, uses=40, failed=30)
    found = compared(cast, change)
    assert (found["verdict"], measure(found, "failures")) == ("better", [20, 50, 1, 50, "lower"])
    # Counts that do not say how many were handed over are no evidence that none were.
    assert measure(found, "hand_overs") == [0, 0, 0, 0, "too_few"]
    undone = undo.revert(cast.approver, later)
    count(cast, skill, uses=999)
    found = compared(cast, later)
    assert (found["verdict"], found["skills"][0]["until_release"]) == ("worse", undone.number)
    card = html.soup(cast.browser(cast.viewer).get(f"/changes/{later.pk}/")).select_one("#better").text
    assert all(words in card for words in ("Worse", "1 of 50", "30 of 40", f"release {undone.number}"))


def test_a_call_that_was_escalated_twice_is_one_stop(cast, skill):
    def count_guard(**counts):
        release = Environment.objects.get(pk=cast.production.pk).live_number
        key = UsageKey(cast.production.pk, *quarter_hour(timezone.now()), release, skill.pk, "Limit")
        DailyGuardUsage.add({key: Counter(counts)})

    count_guard(calls=1)
    change = cast.ship(cast.edit(skill, title="Two").skill)
    count_guard(calls=1, escalated=2)
    assert measure(compared(cast, change), "own_guard_stops") == [0, 1, 1, 1, "too_few"]


def test_chance_is_seldom_called_a_difference():
    chance, called = random.Random(3), 0

    def share(uses, rate):
        return Share(sum(chance.random() < rate for _ in range(uses)), uses)

    for _ in range(100):
        measures = [Measure("failures", share(80, rate), share(50, rate)) for rate in (0.05, 0.2, 0.5)]
        before_and_after._test(measures)
        called += any(each.difference != "unclear" for each in measures)
    assert called <= 5


def test_a_new_skill_takes_its_messages_off_the_list_until_it_is_undone(cast, skill):
    def listed():
        cast.run_fittings()
        messages.reroute_unmatched()
        return {
            each.text for group in messages.unmatched_groups(cast.editor, cast.production) for each in group
        }

    for text in ["invoice 发票"] * 12 + ["zebra"]:
        cast.route(text)
    assert troubles(cast) == {"shop": [(None, "unmatched", 13)]}
    change = cast.ship(cast.create("invoices", keywords=["invoice"]))
    assert (listed(), troubles(cast)) == ({"zebra"}, {"shop": [(None, "unmatched", 1)]})
    for _ in range(12):
        cast.route("invoice 发票")
    record_usage()
    RoutedMessage.objects.filter(skill_name="invoices").delete()
    found = compared(cast, change)
    assert (found["skills"][0]["is_new"], measure(found, "matched")) == (True, [0, 13, 12, 12, "higher"])
    undo.revert(cast.approver, change)
    assert listed() == {"zebra", "invoice 发票"}
    messages.ignore(cast.editor, RoutedMessage.objects.values_list("pk", flat=True))
    assert troubles(cast) == {}


def test_guard_stops_and_scores_outlast_their_runs(guarded, cast):
    reports.score(guarded.call(order_id="A", amount=900, card="1").pk, 0.25)
    change = guarded.release(guarded.refunds, guards=[LIMIT | {"otherwise": "handoff", "queue": "desk"}])
    first, second = (guarded.call(order_id="A", amount=amount, card="1") for amount in (900, 5))
    for run, score in ((first, "up"), (second, "up"), (first, "down"), (first, "down")):
        reports.score(run.pk, score)
        record_usage()
    Run.objects.update(created_at=timezone.now() - timedelta(99))
    purge_old_rows()
    found = compared(cast, change)
    assert not Run.objects.exists()
    assert measure(found, "scores")[:4] == [0.25, 1, 1, 2]
    assert measure(found, "guard_stops")[:4] == measure(found, "hand_overs")[:4] == [0, 1, 1, 2]
    assert measure(found, "own_guard_stops")[:4] == [0, 0, 1, 2]


def test_the_score_of_a_run_that_waits_counts_once_it_ends(guarded, cast):
    guarded.release(guarded.rules, guards=[LIMIT | {"otherwise": "escalate"}])
    reports.score((run := guarded.call(order_id="A", amount=900, card="1")).pk, "down")
    record_usage()
    assert get(cast, "environments/production/dashboard")["total"]["scores"] == 0
    cast.api(cast.admin).send("POST", f"escalations/{run.pk}/deny", {})
    record_usage()
    total = get(cast, "environments/production/dashboard")["total"]
    assert (total["scores"], total["score"], total["stopped"], total["failures"]) == (1, 0, 1, 0)


def test_each_team_gets_its_three_worst_troubles_of_now(guarded, cast):
    cast.ship(
        bills := cast.create("bills", by=cast.admin, team="billing"), by=cast.admin, approver=cast.outsider
    )
    guarded.release(guarded.rules, guards=[KNOWN])
    guarded.call(order_id="A", amount=1, card="1")
    count(
        cast, guarded.orders, timezone.now() - timedelta(2), uses=50, failed=40, connection=30, arguments=10
    )
    count(cast, guarded.people, uses=9, scores=8, score_points=200)
    count(cast, bills, uses=9, absorbed=2)
    worst = [("orders", "connection", 30), ("orders", "arguments", 10), ("people", "scores", 6)]
    assert troubles(cast, cast.admin) == {"shop": worst, "billing": [("bills", "failures", 2)]}
    assert troubles(cast) == {"shop": worst}
    # The connection works again, and then the skill is changed.
    count(cast, guarded.orders, uses=10, failed=1, arguments=1)
    assert troubles(cast)["shop"] == [("orders", "arguments", 11), worst[2], ("rules", "guard", 1)]
    guarded.release(guarded.orders, title="Mended")
    switch_off.switch_off(cast.admin, guarded.people, cast.production, "")
    assert troubles(cast) == {"shop": [("rules", "guard", 1)]}
    link = html.soup(cast.browser(cast.editor).get("/")).select_one("#to-mend a")["href"]
    assert link == f"/skills/{guarded.rules.pk}/?guard=Known+customers#guards"


def test_a_token_for_one_team_gets_only_that_teams_figures(cast, skill):
    bills = cast.create("bills", by=cast.admin, team="billing")
    cast.grant(cast.approver, cast.billing, "approver")
    change = cast.ship(bills, cast.edit(skill, title="Two").skill, by=cast.admin)
    for each in (skill, bills):
        count(cast, each, uses=3, failed=3, upstream=3)
    api = Api(tokens.issue_token(cast.admin, "billing", access="read", teams=[cast.billing])[1])
    paths = ("environments/production/to-mend", "environments/production/dashboard")
    for path in (*paths, f"changes/{change.pk}/before-and-after"):
        answer = api.send("GET", path).text
        assert ('"bills"' in answer, '"gift_wrap"' in answer) == (True, False)


def test_more_teams_take_home_no_more_queries(cast, skill):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            shown = len(html.soup(browser.get("/")).select("#to-mend h3"))
        return len(captured), shown

    teams = [Team.objects.create(slug=f"team{number}", name=number) for number in range(5)]
    skills = [cast.create(team.slug, by=cast.admin, team=team.slug) for team in teams]
    cast.ship(*skills, by=cast.admin, approver=cast.person("second", is_admin=True))
    browser = cast.browser(cast.admin)
    count(cast, skill, uses=1, failed=1, upstream=1)
    few = queries()
    for each in skills:
        count(cast, each, uses=1, failed=1, upstream=1)
    assert (few[1], queries()) == (1, (few[0], 6))
