"""What the review, the dashboard and the trace say about guards and real calls."""

from datetime import timedelta

from django.utils import timezone

from skills_app.actions.escalations import answer
from skills_app.actions.publishing import guard_replay
from skills_app.models import Run, Team
from skills_app.spec import limits
from tests.support.builders import call, finish, object_of, workflow
from tests.support.guarded_shop import KNOWN, LIMIT, PAID, SECRET, get_order, identify, refund
from tests.support.html import soup

ASKS = LIMIT | {"otherwise": "escalate"}


def reviewed(cast, change, person=None):
    return cast.api(person or cast.approver).send("GET", f"changes/{change.pk}/guards").json()


def counts(cast, change, *names):
    return [tuple(row[name] for name in names) for row in reviewed(cast, change)["replayed"]]


def words(cast, path, selector, person=None):
    page = soup(cast.browser(person or cast.approver).get(path))
    return [" ".join(each.get_text(" ").split()) for each in page.select(selector)]


def test_the_review_says_which_of_last_weeks_calls_would_have_been_stopped(guarded, cast):
    runs = [guarded.call(amount=amount, card="4111111111111111") for amount in (100, 900, "700", 800, "many")]
    Run.objects.filter(pk=runs[3].pk).update(created_at=timezone.now() - timedelta(days=8))
    change = guarded.propose(guarded.rules, guards=[LIMIT])

    [row] = reviewed(cast, change)["replayed"]
    assert (row["calls"], row["stopped"], row["unjudged"]) == (3, 2, 0)
    assert [each["arguments"] for each in row["stopped_calls"]] == [
        {"amount": amount, "card": "•••"} for amount in (700, 900)
    ]
    [card] = words(cast, f"/changes/{change.pk}/", "#guard-replay")
    assert "It would have stopped 2 of last week's 3 calls of refund." in card
    assert Run.objects.count() == 5

    runs[1].delete()
    assert "1 of 2 are shown" in words(cast, f"/changes/{change.pk}/", "#guard-replay")[0]


def test_another_team_gets_the_counts_without_the_calls(guarded, cast):
    guarded.call(amount=900)
    audit = cast.create("audit", by=cast.outsider, team="billing", tools=[], offer="never", guards=[LIMIT])
    change = cast.submit(audit, by=cast.outsider)
    theirs, ours = (reviewed(cast, change, each)["replayed"][0] for each in (cast.outsider, cast.viewer))
    assert (theirs["stopped"], theirs["stopped_calls"], len(ours["stopped_calls"])) == (1, [], 1)


def test_a_look_up_that_was_not_recorded_is_not_judged_until_watching_gathers_it(guarded, cast):
    guarded.call(order_id="A", amount=1)
    change = guarded.propose(guarded.rules, guards=[PAID])
    assert counts(cast, change, "calls", "stopped", "unjudged") == [(1, 0, 1)]
    assert (
        "Last week's one call of refund could not"
        in words(cast, f"/changes/{change.pk}/", "#guard-replay")[0]
    )

    guarded.release(guarded.rules, guards=[PAID | {"mode": "watch"}])
    assert guarded.call(order_id="B", amount=1).error is None
    change = guarded.propose(guarded.rules, guards=[PAID])
    assert counts(cast, change, "calls", "stopped", "unjudged") == [(2, 1, 1)]


def test_a_look_up_whose_time_a_zone_may_settle_is_not_counted_as_refused(guarded, cast):
    moment = {"type": "string", "format": "date-time"}
    guarded.release(guarded.orders, tools=[get_order(parameters=object_of(order_id=moment))])
    guarded.call(order_id="2030-01-31 09:00", amount=1)
    change = guarded.propose(guarded.rules, guards=[PAID])
    assert counts(cast, change, "calls", "stopped", "unjudged") == [(1, 0, 1)]


def test_an_earlier_read_of_the_session_stands_in_until_something_is_written(guarded, cast):
    guarded.call("get_order", "one", order_id="A")
    for session, order in (("other", "A"), ("one", "A"), ("one", "A")):
        guarded.call("refund", session, order_id=order)
    change = guarded.propose(guarded.rules, guards=[PAID])
    assert counts(cast, change, "calls", "stopped", "from_earlier_reads", "unjudged") == [(3, 1, 1, 2)]


def test_facts_are_those_that_the_new_tools_would_have_left(guarded, cast, monkeypatch):
    for name in ("ann", "bob"):
        guarded.call("identify", name, name=name)
        guarded.call("refund", name)
    guarded.call("refund", "nobody")
    assert counts(cast, guarded.propose(guarded.rules, guards=[KNOWN]), "stopped", "unworkable") == [(2, 1)]

    cast.edit(guarded.people, tools=[identify(remember={"who": "result.id"})])
    cast.edit(guarded.rules, guards=[KNOWN | {"require": "session.who == 'ann'"}])
    assert counts(cast, cast.submit(guarded.people, guarded.rules), "stopped", "unworkable") == [(1, 1)]
    monkeypatch.setattr(guard_replay, "_MOST_EARLIER_STEPS", 1)
    cast.edit(guarded.rules, title="Again")
    assert counts(cast, cast.submit(guarded.people, guarded.rules), "stopped", "unjudged") == [(0, 3)]


def test_loosening_shows_the_calls_that_would_get_past_even_if_they_still_wait(guarded, cast):
    guarded.release(guarded.rules, guards=[ASKS])
    assert [guarded.call(amount=amount).state for amount in (100, 600, 900)] == [
        "succeeded",
        "waiting",
        "waiting",
    ]
    change = guarded.propose(guarded.rules, guards=[ASKS | {"require": "input.amount <= 700"}])
    [row] = reviewed(cast, change)["replayed"]
    assert (row["calls"], row["stopped"], row["let_through"]) == (3, 1, 1)
    assert row["let_through_calls"][0]["arguments"] == {"amount": 600}
    assert counts(cast, cast.submit(removals=[guarded.rules]), "stopped", "let_through") == [(0, 2)]


def test_steps_of_workflows_and_calls_under_a_tools_old_name_are_replayed(guarded, cast):
    steps = call("pay", "refund", {"amount": "900"}), finish(paid="true")
    flow = cast.create("settle", tools=[workflow(*steps, name="settle", risk="write")])
    cast.ship(flow)
    assert guarded.call("settle").error is None
    cast.edit(guarded.refunds, tools=[refund(name="repay")], guards=[LIMIT | {"tools": []}])
    cast.edit(flow, tools=[workflow(steps[0] | {"tool": "repay"}, steps[1], name="settle", risk="write")])
    assert counts(cast, cast.submit(guarded.refunds, flow), "calls", "stopped") == [(1, 1)]


def test_the_review_says_when_it_replayed_only_the_latest_calls(guarded, cast, monkeypatch):
    monkeypatch.setattr(limits, "CALLS_REPLAYED", 2)
    for amount in (900, 1, 2):
        guarded.call(amount=amount)
    change = guarded.propose(guarded.rules, guards=[LIMIT])
    assert counts(cast, change, "calls", "stopped") == [(2, 0)]
    assert "only the latest are counted" in words(cast, f"/changes/{change.pk}/", "#guard-replay")[0]


def test_the_dashboard_counts_each_guards_stops_and_escalations_once(guarded, cast):
    huge = LIMIT | {"title": "Huge", "require": "input.amount < 5000"}
    guarded.release(guarded.rules, guards=[ASKS, huge, KNOWN | {"mode": "watch"}])
    runs = [guarded.call(amount=amount) for amount in (600, 700, 800, 1, 9000)]
    guarded.call()
    answer.allow(cast.admin, runs[0])
    answer.deny(cast.admin, runs[1])
    guarded.work_on(runs[0])

    def by_guard(person):
        rows = cast.api(person).send("GET", "environments/production/dashboard").json()["by_guard"]
        names = ("calls", "stopped", "unworkable", "would_stop", "escalated", "allowed", "denied", "waiting")
        return {row["guard"]: tuple(row[name] for name in names) for row in rows}

    assert by_guard(cast.viewer) == {
        "Small refunds": (6, 1, 1, 0, 3, 1, 1, 1),
        "Huge": (5, 2, 1, 0, 0, 0, 0, 0),
        "Known customers": (5, 0, 0, 5, 0, 0, 0, 0),
    }
    assert by_guard(cast.outsider) == {}
    assert "1 allowed, 1 denied, 1 waiting" in words(cast, "/dashboard/production/", "#by-guard")[0]


def test_the_trace_shows_each_verdict_with_what_it_saw(guarded, cast):
    guarded.release(guarded.rules, guards=[LIMIT, PAID, KNOWN | {"mode": "watch"}])
    setting = guarded.call("identify", "bob", name="bob")
    assert words(cast, f"/runs/{setting.pk}/", ".verdicts") == ["Facts that it set user_id bob"]
    run = guarded.call("refund", "bob", order_id="A", amount=5)
    assert words(cast, f"/runs/{run.pk}/", ".verdicts .flow") == [
        "Small refunds Met rules amount 5 Keep as a test",
        "Paid orders Refuses the call rules order › status shipped Keep as a test",
        "Known customers Would have stopped Only watch rules the session's user_id bob Keep as a test",
    ]
    assert words(cast, f"/runs/{run.pk}/", ".run-step code.strong") == ["Look-up 1"]


def test_the_trace_of_a_held_call_hides_sensitive_arguments_and_facts(guarded, cast):
    guarded.release(guarded.people, tools=[identify(parameters=object_of(name=SECRET))])
    guarded.release(guarded.rules, guards=[ASKS | {"require": "input.card == session.user_id"}])
    guarded.call("identify", "talk", name="secret-name")
    run = guarded.call("refund", "talk", card="77")
    assert words(cast, f"/runs/{run.pk}/", ".timeline h3 code")[0] == "refund"
    [verdict] = words(cast, f"/runs/{run.pk}/", ".verdicts .flow")
    assert verdict.startswith(
        "Small refunds Needs a supervisor rules Too much. card ••• the session's user_id •••"
    )
    answered = cast.api(cast.viewer).send("GET", f"traces/{run.pk}").text
    assert "secret-name" not in answered
    assert '"77"' not in answered


def test_the_trace_keeps_another_teams_unshared_look_up_to_what_its_guard_used(guarded, cast):
    guard = PAID | {"lookups": [PAID["lookups"][0] | {"tool": "ledger"}]}
    fields = {"team": "billing", "tools": [get_order(name="ledger")], "guards": [guard]}
    cast.ship(cast.create("audit", by=cast.outsider, **fields), by=cast.outsider, approver=cast.admin)
    path = f"/runs/{guarded.call(order_id='A').pk}/"
    ours, admins = (words(cast, path, ".timeline", each)[0] for each in (cast.viewer, cast.admin))
    assert ("shipped" in ours, "fragile" in ours, "fragile" in admins) == (True, False, True)


def test_the_review_of_new_rules_names_what_is_amiss_and_no_gain_for_agents(guarded, cast):
    guarded.call(amount=1)
    change = guarded.propose(guarded.rules, guards=[ASKS | {"title": "Up to 900"}])
    [page] = words(cast, f"/changes/{change.pk}/", "main")
    assert "The words say 900, but the limit in the condition is 500." in page
    assert "has no supervisor" in page
    assert "gains" not in page and "will never be offered" not in page

    Team.objects.get(slug="shop").supervisors.add(cast.viewer)
    assert "has no supervisor" not in words(cast, f"/changes/{change.pk}/", "main")[0]


def test_an_undo_that_would_take_a_guards_tool_says_so(guarded, cast):
    guarded.release(guarded.rules, guards=[LIMIT])
    [page] = words(cast, f"/changes/{guarded.first.pk}/", "main")
    assert "Guard “Small refunds”: It needs the tool refund, which would no longer be live." in page


def test_rules_that_would_be_offered_are_advised_against_that_and_not_asked_for_examples(guarded):
    change = guarded.propose(guarded.rules, guards=[LIMIT], offer="matched", examples=[])
    advised = {each.field_name for each in change.latest_check().warnings}
    assert advised & {"offer", "examples", "not_for"} == {"offer"}
