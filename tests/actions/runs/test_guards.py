"""Guards, their look-ups and confirmations, on calls that the worker runs."""

import json

import pytest

from skills_app.actions.runs import start
from skills_app.runtime.guards import records
from skills_app.spec import limits
from skills_app.spec.masking import MASK
from tests.support.builders import TEXT

from .shop import LITTLE, ORDER, OWN, REFUND, SMALL, TOO_MUCH, guard, stopped_by, tool

PAID = guard(
    "lookups.order.status == 'paid'", "Paid", lookups=[ORDER], message="It is {lookups.order.status}."
)


def recorded(run):
    return records.calls_in(run.steps.all(), run.context)[-1]


def test_a_refusal_has_the_title_and_the_message_and_sends_nothing(shop, call):
    shop.ship(SMALL | {"message": "{input.amount} is too much."})
    error = call("refund", TOO_MUCH | {"amount": "101"}).error
    assert (error["code"], error["guard"], error["message"]) == (
        "rejected",
        SMALL["title"],
        "101 is too much.",
    )
    assert shop.paths == []
    assert call("refund", LITTLE).state == "succeeded"


def test_a_lookup_runs_once_for_all_guards_and_nothing_of_it_reaches_the_model(shop, call):
    shop.ship(OWN, PAID, guard("false", "No reading", ["get_order"]))
    call("identify", {"name": "ann"})
    runs = [call("refund", LITTLE | {"order_id": each}) for each in ("mine", "theirs", "lost")]
    assert [stopped_by(each) for each in runs] == [None, "Own order", "Own order"]
    assert shop.paths == ["identify", "get_order", "refund", "get_order", "get_order"]
    told = json.dumps([[each.answer, each.error] for each in runs])
    assert "private" not in told
    assert "bob" not in told
    assert recorded(runs[1]).verdicts[0].saw == {"lookups.order.user_id": "bob", "session.user_id": "ann"}


def test_a_lookup_gets_the_whole_result_and_no_fallback_and_sets_no_fact(shop, call):
    options = {"shape": {"fields": ["total"]}, "remember": {"seen": "true"}}
    fallback = [{"kind": "reply", "reply": {"status": "paid"}}]
    shop.ship(PAID, guard("!has(session.seen)"), tools=[tool("get_order", fallback=fallback, **options)])
    assert [call("refund", LITTLE).state for _time in range(2)] == ["succeeded"] * 2
    shop.instead["get_order"] = lambda handler: handler.reply({}, 503)
    error = call("refund", LITTLE).error
    assert (error["guard"], error["fault"], shop.paths.count("refund")) == ("Paid", "service", 2)


def test_each_item_is_looked_up_once_and_too_many_are_refused_before_any(shop, call):
    each = {"id": "orders", "tool": "get_order", "for_each": "input.ids", "inputs": {"order_id": "item"}}
    shop.ship(
        guard("sum(lookups.orders.map(o, o.total)) <= 300", lookups=[each]),
        tools=[tool("refund", parameters={"ids": {"type": "array", "items": TEXT}})],
    )
    assert stopped_by(call("refund", {"ids": ["mine", "theirs", "mine"]})) == "The rule"
    assert shop.paths == ["get_order"] * 2
    too_many = call("refund", {"ids": [str(number) for number in range(limits.LOOKUP_CALLS + 1)]})
    assert "at most 100 look-ups" in too_many.error["message"]
    assert len(shop.paths) == 2
    assert call("refund", {"ids": ["mine", "theirs", "theirs"]}).state == "succeeded"


def test_a_lookup_can_be_made_only_when_it_is_needed(shop, call):
    listed = "has(input.order_id) ? [input.order_id] : []"
    each = {"id": "orders", "tool": "get_order", "for_each": listed, "inputs": {"order_id": "item"}}
    shop.ship(guard("lookups.orders.all(o, o.total < 100)", lookups=[each]))
    assert [stopped_by(call("refund", given)) for given in ({}, LITTLE)] == [None, "The rule"]


def test_refusing_wins_over_handing_over_and_that_over_escalating(shop, call):
    shop.ship(
        guard("input.amount < 10", "Ask", otherwise="escalate"),
        guard("input.amount < 20", "Hand", otherwise="handoff", queue="experts"),
        guard("input.amount < 30", "Refuse"),
    )
    errors = [call("refund", {"amount": amount}).error for amount in (30, 20, 10)]
    assert [(each["code"], each["guard"]) for each in errors] == [
        ("rejected", "Refuse"),
        ("handoff", "Hand"),
        ("escalated", "Ask"),
    ]
    assert (errors[1]["queue"], shop.paths) == ("experts", [])


def test_a_refusal_quotes_nothing_of_a_record_that_another_guard_keeps_from_the_caller(shop, call):
    shop.ship(PAID, OWN)
    shop.orders["theirs"]["status"] = "seized"
    call("identify", {"name": "ann"})
    for session in ("talk", "not identified"):
        assert stopped_by(call("refund", {"order_id": "theirs"}, session)) == "Own order"


def test_a_supervisor_is_not_shown_a_sensitive_fact(shop, call):
    output = {"type": "object", "properties": {"user_id": TEXT | {"x-sensitive": True}}}
    rule = guard("session.user_id == 'bob'", otherwise="escalate", message="For {session.user_id}.")
    shop.ship(rule, tools=[tool("identify", output=output)])
    call("identify", {"name": "ann"})
    escalation = call("refund", LITTLE).escalations.get()
    assert (escalation.saw, escalation.message) == ({"session.user_id": MASK}, f"For {MASK}.")


def test_a_guard_without_an_answer_refuses_even_if_it_would_escalate(shop, call):
    shop.ship(SMALL | {"otherwise": "escalate"})
    error = call("refund", {"order_id": "mine"}).error
    assert (error["code"], shop.paths) == ("rejected", [])
    assert "input.amount is missing" in error["message"]


def test_watching_records_and_never_stops(shop, call):
    shop.ship(*(each | {"mode": "watch"} for each in (SMALL, PAID, OWN | {"otherwise": "escalate"})))
    shop.instead["get_order"] = lambda handler: handler.reply({}, 503)
    run = call("refund", TOO_MUCH, session="")
    assert (run.state, shop.paths) == ("succeeded", ["get_order", "refund"])
    assert [each.outcome for each in recorded(run).verdicts] == ["failed", "unknown", "unknown"]


def test_guards_run_before_the_question_and_again_before_the_call_is_sent(shop, call):
    confirm = {"text": "Refund {input.amount} of {lookups.order.total}?", "lookups": [ORDER]}
    shop.ship(SMALL, PAID, tools=[tool("refund", confirm=confirm)])
    assert call("refund", TOO_MUCH).error["code"] == "rejected"
    shop.service.requests.clear()
    first, second = call("refund", LITTLE), call("refund", LITTLE)
    assert (first.error["code"], first.error["question"]) == ("needs_confirmation", "Refund 5 of 120.00?")
    assert shop.paths == ["get_order"] * 2
    assert call.confirm(first).state == "succeeded"
    shop.orders["mine"]["status"] = "refunded"
    assert call.confirm(second).error["message"] == "It is refunded."
    assert shop.paths.count("refund") == 1


def test_a_yes_counts_only_for_the_values_that_the_question_named(shop, call):
    shop.ship(tools=[tool("refund", confirm={"text": "Refund {lookups.order.total}?", "lookups": [ORDER]})])
    run = call("refund", LITTLE)
    shop.orders["mine"]["total"] = 90
    assert (run := call.confirm(run)).error["question"] == "Refund 90?"
    assert "refund" not in shop.paths
    assert call.confirm(run).state == "succeeded"


def test_a_guard_reads_the_context_and_the_time(shop, call):
    rule = "context.tier == 'gold' && now - timestamp(input.paid_at) > duration('24h')"
    parameters = REFUND | {"paid_at": TEXT, "tier": TEXT}
    call.agent.promised_context = ["tier"]
    call.agent.save()
    shop.ship(guard(rule), tools=[tool("refund", parameters=parameters, context=["tier"])])
    cases = [("gold", "2001-01-01"), ("plain", "2001-01-01"), ("gold", "2999-01-01")]
    runs = [call("refund", {"paid_at": day}, tier=tier) for tier, day in cases]
    assert [stopped_by(each) for each in runs] == [None, "The rule", "The rule"]


@pytest.mark.parametrize(("user", "title"), [("ann", None), ("bob", "Own order")])
def test_a_try_out_meets_the_drafts_guards_with_the_facts_that_it_is_given(cast, shop, call, user, title):
    cast.create("reads", tools=[tool("get_order"), tool("identify")])
    draft = cast.create("refunds", tools=[tool("refund")], guards=[OWN])
    run = call.work(start.try_out(cast.editor, draft, "refund", LITTLE, {}, facts={"user_id": user}))
    assert (stopped_by(run), "refund" in shop.paths) == (title, not title)


def test_a_broken_rule_is_told_before_one_that_it_leaves_without_an_answer(shop, call):
    covers = guard("input.amount <= {'mine': 500}[input.order_id]", "Covered")
    shop.ship(covers, guard("input.order_id in ['mine']", "Known order"))
    assert stopped_by(call("refund", LITTLE | {"order_id": "theirs"})) == "Known order"
