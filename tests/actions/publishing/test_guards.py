"""The rules for releasing guards: checks, approvals, and undoing."""

from datetime import timedelta

import pytest
from django.utils import timezone

from skills_app.actions import bulk
from skills_app.actions.admin import agents, connections, impact
from skills_app.actions.errors import Conflict
from skills_app.actions.publishing import approvals, review, submit, trials, undo
from skills_app.actions.skills import quick_fix, save
from skills_app.models import Change
from skills_app.queries import guard_review
from skills_app.spec.problems import InputError
from tests.support import builders
from tests.support.builders import TEXT, http_tool, object_of
from tests.support.guarded_shop import KNOWN, LIMIT, PAID, get_order, identify, refund, tool
from tests.support.html import soup

pytestmark = pytest.mark.embedded_only


def problems(change):
    return " ".join(each.text() for each in change.latest_check().problems)


def weakened(change):
    return " ".join(each.text() for each in guard_review.headlines_of(change.latest_check()).weakened)


def test_a_guard_that_does_not_fit_its_tools_cannot_be_published(guarded, cast):
    extra = [
        {"name": "open_page", "binding": {"kind": "client"}},
        tool("erase", {"done": True}, {"order_id": TEXT}, risk="write"),
    ]
    cast.ship(cast.create("extra", tools=extra))
    theirs = cast.create("ledger", by=cast.admin, team="billing", tools=[get_order(name="ledger")])
    cast.ship(theirs, by=cast.admin, approver=cast.outsider)
    guards = {
        "run by the agent, so no guard can stop it": LIMIT | {"tools": ["open_page"], "require": "true"},
        "There is no tool named gone": LIMIT | {"tools": ["gone"]},
        "There is no field input.sum": LIMIT | {"require": "input.sum < 5"},
        "A look-up can only read": PAID | {"lookups": [PAID["lookups"][0] | {"tool": "erase"}]},
        "does not share it": PAID | {"lookups": [PAID["lookups"][0] | {"tool": "ledger"}]},
    }
    change = guarded.propose(
        guarded.rules, guards=[it | {"title": str(n)} for n, it in enumerate(guards.values())]
    )
    found = {each.guard: each.text() for each in change.latest_check().problems}
    assert [words in found[str(number)] for number, words in enumerate(guards)] == [True] * 5
    with pytest.raises(InputError, match="It names no tool"):
        guarded.propose(guarded.rules, guards=[LIMIT | {"tools": []}])


def test_an_unknown_fact_or_an_undeclared_field_warns(guarded, cast):
    guards = [KNOWN | {"require": "session.tier == 1"}, PAID | {"require": "lookups.order.colour == 1"}]
    change = guarded.propose(guarded.rules, guards=guards)
    checks = cast.api(cast.editor).send("GET", f"changes/{change.pk}").json()["checks"]
    assert checks["status"] == "passed"
    assert "No tool remembers the fact tier" in checks["warnings"][0]["message"]
    assert "lookups.order.colour is not among" in checks["warnings"][1]["message"]


def test_guard_tests_run_when_the_guard_or_its_tool_changes(guarded):
    case = {"title": "Default", "arguments": {}, "allowed": True}
    assert "The test “Default” cannot run" in problems(
        guarded.propose(guarded.rules, guards=[LIMIT | {"cases": [case]}])
    )

    def with_default(amount):
        return [refund(parameters=object_of(amount={"type": "number", "default": amount}))]

    guarded.release(guarded.refunds, tools=with_default(100))
    guarded.release(guarded.rules)
    change = guarded.propose(guarded.refunds, tools=with_default(900))
    assert "“Small refunds”: The test “Default” expects the call to be allowed" in problems(change)


def test_a_guard_on_another_teams_tool_needs_that_team_to_come_and_to_go(guarded, cast):
    audit = cast.create("audit", by=cast.admin, team="billing", tools=[], offer="never", guards=[LIMIT])
    for removals, skills in (((), [audit]), ([audit], ())):
        change = cast.submit(*skills, removals=removals, by=cast.admin)
        review.approve(cast.outsider, change)
        assert approvals.outstanding(change).by_team == {cast.shop: 1}
        page = cast.browser(cast.approver).get(f"/changes/{change.pk}/").text
        assert "changes a guard on a tool of the team shop" in page
        assert "takes real messages" not in page
        with pytest.raises(Conflict):
            cast.publish(change)
        review.approve(cast.approver, change)
        assert cast.publish(change).state == "published"


def test_a_promotion_and_a_bulk_move_need_the_guarded_team_too(guarded, cast):
    cast.edit(guarded.rules, guards=[LIMIT])
    bulk.move(cast.admin, [guarded.rules], cast.billing)
    cast.ship(guarded.refunds, to=cast.staging)
    staged = cast.ship(guarded.rules, to=cast.staging, by=cast.admin)
    promoted = submit.promote(cast.admin, staged, cast.production)
    assert approvals.outstanding(promoted).by_team == {cast.shop: 1, cast.billing: 1}


@pytest.mark.parametrize(
    ("skill", "fields", "words"),
    [
        ("orders", {"tools": [get_order(name="find_order")]}, "There is no tool named get_order"),
        ("orders", {"tools": [get_order(risk="write")]}, "A look-up can only read"),
        ("orders", {"tools": [get_order(parameters=object_of(id=TEXT))]}, "no parameter named order_id"),
        ("orders", {"tools": [get_order(output=object_of(note=TEXT))]}, "It reads lookups.order.status"),
        ("refunds", {"tools": [refund(name="repay")]}, "There is no tool named refund"),
    ],
)
def test_a_change_that_would_break_a_guard_is_refused_with_its_name(guarded, cast, skill, fields, words):
    guarded.release(guarded.rules, guards=[PAID])
    change = guarded.propose(getattr(guarded, skill), **fields)
    assert "Guard “Paid orders”" in problems(change)
    assert words in problems(change)
    with pytest.raises(Conflict):
        review.approve(cast.approver, change)
        cast.publish(change)


def test_no_removal_undo_or_end_of_a_sale_takes_a_look_up_from_a_guard(guarded, cast):
    cast.edit(guarded.orders, tools=[get_order(), get_order(name="get_state")])
    sale = submit.submit(
        cast.editor, cast.production, [guarded.orders], ends_at=timezone.now() + timedelta(1)
    )
    cast.run_checks()
    review.approve(cast.approver, sale)
    cast.publish(sale)
    guarded.release(guarded.rules, guards=[PAID | {"lookups": [PAID["lookups"][0] | {"tool": "get_state"}]}])

    assert "Guard “Paid orders”" in problems(cast.submit(removals=[guarded.orders]))
    with pytest.raises(Conflict, match="Guard “Paid orders”"):
        undo.revert(cast.approver, sale)
    undo.end_change(sale)
    assert Change.objects.get(pk=sale.pk).state == "published"


def test_going_back_to_a_look_up_whose_connection_is_gone_is_refused(guarded, cast):
    connection = cast.connect()
    guarded.release(guarded.orders, tools=[http_tool("get_order", parameters={"order_id": TEXT})])
    target = guarded.release(guarded.rules, guards=[PAID]).publication()
    with pytest.raises(impact.WouldBreak, match="refunds"):
        connections.save_connection(cast.admin, connection, teams=[], may_break=[])
    latest = guarded.release(guarded.orders, tools=[get_order()])
    connections.save_connection(cast.admin, connection, teams=[])
    for go_back in (lambda: undo.revert(cast.admin, latest), lambda: undo.roll_back(cast.admin, target)):
        with pytest.raises(Conflict, match="Guard “Paid orders”: The team has no connection named shop"):
            go_back()


def test_a_look_up_that_fails_already_holds_up_no_undo(guarded, cast):
    connection = cast.connect()
    guarded.release(guarded.orders, tools=[http_tool("get_order", parameters={"order_id": TEXT})])
    guarded.release(guarded.rules, guards=[PAID])
    latest = guarded.release(guarded.rules, guards=[PAID | {"message": "Not paid."}])
    connections.save_connection(cast.admin, connection, teams=[])
    undo.revert(cast.approver, latest)
    assert cast.live()["rules"] == 1


def test_the_fact_that_a_look_up_is_made_with_cannot_be_taken_away(guarded):
    lookup = PAID["lookups"][0] | {"inputs": {"order_id": "session.user_id"}}
    guarded.release(guarded.rules, guards=[PAID | {"lookups": [lookup]}])
    change = guarded.propose(guarded.people, tools=[identify(remember={})])
    assert "Guard “Paid orders”: No tool remembers the fact user_id" in problems(change)


def test_a_look_up_needs_its_context_from_the_agent_or_from_a_fact(guarded, cast):
    agent = cast.agent(max_risk="write")

    def needing(name):
        parameters = object_of(order_id=TEXT, **{name: TEXT})
        return [get_order(parameters=parameters, context=[name], only_in_workflows=True)]

    guarded.release(guarded.rules, guards=[PAID])
    assert "“Paid orders”: Its look-up needs region" in problems(
        guarded.propose(guarded.orders, tools=needing("region"))
    )
    agents.save_agent(cast.admin, agent, promised_context=["region"])
    guarded.release(guarded.orders)
    with pytest.raises(impact.WouldBreak, match="refunds"):
        agents.save_agent(cast.admin, agent, promised_context=[], may_break=[])
    guarded.release(guarded.orders, tools=[needing("user_id")[0] | {"only_in_workflows": False}])


def test_moving_a_tool_does_not_shed_its_own_skills_guard(guarded, cast):
    own, other = LIMIT | {"tools": []}, refund(name="credit")
    guarded.release(guarded.refunds, tools=[refund(), other], guards=[own])
    cast.edit(guarded.refunds, tools=[other])
    cast.edit(guarded.orders, tools=[get_order(), refund()])
    shed = "Guard “Small refunds”: The tool refund would leave it behind"
    assert shed in problems(cast.submit(guarded.refunds, guarded.orders))
    assert shed in problems(cast.submit(guarded.orders, removals=[guarded.refunds]))

    cast.edit(guarded.orders, guards=[LIMIT])
    assert cast.ship(guarded.refunds, guarded.orders).state == "published"
    assert guarded.call("get_order", order_id="1").error is None


def test_a_sale_or_a_quick_fix_that_only_watches_heads_its_review(guarded, cast):
    guarded.release(guarded.rules, guards=[LIMIT])
    quick_fix.start(cast.editor, guarded.rules)
    watching = builders.skill("rules", tools=[], offer="never", guards=[LIMIT | {"mode": "watch"}])
    save.save_draft(cast.editor, guarded.rules, watching, None, kind="quick_fix")
    ends_at = timezone.now() + timedelta(1)
    change = submit.submit(cast.editor, cast.production, [guarded.rules], kind="quick_fix", ends_at=ends_at)
    assert weakened(change) == "Guard “Small refunds”: It will only watch, and stop nothing."
    cast.run_checks()
    review.approve(cast.approver, change)
    cast.publish(change)
    assert guarded.call(amount=900).error is None
    undo.end_change(change)
    assert guarded.call(amount=900).error["guard"] == "Small refunds"


def test_a_trial_enforces_its_guard_for_its_audience_alone(guarded, cast):
    first, second = cast.agent(), cast.agent("other")
    change = guarded.propose(guarded.rules, guards=[LIMIT])
    review.approve(cast.approver, change)
    assert trials.set_audience(cast.editor, change, agents=[second])
    assert guarded.call(amount=900).error is None
    trials.set_audience(cast.editor, change, agents=[first])
    assert guarded.call(amount=900).error["guard"] == "Small refunds"


def test_what_loosens_a_guard_heads_the_review_and_the_undo(guarded, cast):
    added = guarded.release(guarded.rules, guards=[LIMIT, PAID, KNOWN])
    assert weakened(added) == ""
    change = guarded.propose(guarded.people, tools=[identify(remember={"user_id": "'ann'"})])
    assert weakened(change) == "Guard “Known customers”: It relies on identify, where a change may loosen it."
    paid = get_order(binding={"kind": "table", "reply": {"status": "paid"}})
    assert "“Paid orders”: It relies on get_order" in weakened(guarded.propose(guarded.orders, tools=[paid]))

    looser = [LIMIT | {"require": "input.amount <= 900"}, PAID | {"otherwise": "escalate"}]
    change = guarded.propose(guarded.rules, guards=looser)
    page = soup(cast.browser(cast.approver).get(f"/changes/{change.pk}/"))
    assert [each.text for each in page.select("#highlights .warning")] == [
        "Guard “Small refunds”: Its condition or its look-ups change, which may loosen it.",
        "Guard “Paid orders”: A supervisor will now be able to allow a call that breaks it.",
        "Guard “Known customers”: It is removed.",
    ]
    admin = cast.browser(cast.admin)
    assert "“Paid orders”: It is removed." in admin.get(f"/changes/{added.pk}/undo/").text
    plan = cast.api(cast.admin).send("GET", "environments/production/releases/1/roll-back").json()
    assert len(plan["weakened_guards"]) == 3


def test_dropping_a_question_heads_the_review(guarded):
    guarded.release(guarded.refunds, tools=[refund(confirm={"text": "Sure?"})])
    change = guarded.propose(guarded.refunds, tools=[refund()])
    assert weakened(change) == "The user will no longer be asked the question of refund."


@pytest.mark.parametrize(("tags", "is_filled"), [(["own"], False), (["own", "people"], True)])
def test_a_fact_stands_for_context_only_if_the_agent_can_set_it(cast, tags, is_filled):
    cast.agent(sees_everything=False, tags=tags)
    cast.ship(cast.create("people", tags=["people"], tools=[identify()]))
    own = tool("own_orders", {}, {"user_id": TEXT}) | {"context": ["user_id"]}
    change = cast.submit(cast.create("own_orders", tags=["own"], tools=[own]))
    assert ("does not send user_id" not in problems(change)) == is_filled


@pytest.mark.parametrize(("tags", "broken"), [(["own"], 1), (["own", "people"], 0)])
def test_taking_context_away_counts_only_the_facts_that_the_agent_can_set(cast, tags, broken):
    agent = cast.agent(sees_everything=False, tags=tags, promised_context=["user_id"])
    own = tool("own_orders", {}, {"user_id": TEXT}) | {"context": ["user_id"]}
    people = cast.create("people", tags=["people"], tools=[identify()])
    cast.ship(people, cast.create("own_orders", tags=["own"], tools=[own]))
    agent.promised_context = []
    assert len(impact.lacking_context(agent, ["user_id"])) == broken


@pytest.mark.parametrize(
    ("theirs", "is_asked"),
    [
        (identify(name="sign_in"), True),
        (http_tool("pay_back", "POST", "/refund"), True),
        (identify(name="sign_in", remember={"region": "input.name"}), False),
    ],
)
def test_another_teams_way_around_a_guard_needs_the_guards_team(guarded, cast, theirs, is_asked):
    cast.connect().teams.add(cast.billing)
    guarded.release(guarded.refunds, tools=[http_tool("refund", "POST", "/refund")], guards=[KNOWN])
    change = cast.submit(cast.create("ledger", by=cast.admin, team="billing", tools=[theirs]), by=cast.admin)
    review.approve(cast.outsider, change)
    assert approvals.outstanding(change).by_team == ({cast.shop: 1} if is_asked else {})
    if is_asked:
        with pytest.raises(Conflict):
            cast.publish(change)
        review.approve(cast.approver, change)
    assert cast.publish(change).state == "published"
