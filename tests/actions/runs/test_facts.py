import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.utils import timezone

from skills_app.actions.periodic import purge_old_rows, sweep
from skills_app.models import Run, SessionFacts
from skills_app.runtime import executor
from tests.support import builders
from tests.support.server import eventually

from .conftest import Caller
from .shop import LITTLE, ONCE, OWN, Shop, guard, stopped_by, tool

KNOWN = guard("has(session.user_id)", "Identify first")


def test_a_fact_belongs_to_one_agent_and_one_session_and_a_later_value_replaces_it(cast, shop, call):
    shop.ship(OWN)
    assert "session.user_id is missing" in call("refund", LITTLE, user_id="ann").error["message"]
    call("identify", {"name": "ann"})
    other_agent = Caller(cast, name="other")
    runs = [call("refund", LITTLE), call("refund", LITTLE, "another"), other_agent("refund", LITTLE)]
    assert [stopped_by(each) for each in runs] == [None, "Own order", "Own order"]
    call("identify", {"name": "bob"})
    assert stopped_by(call("refund", LITTLE)) == "Own order"


@pytest.mark.parametrize("reply", [b"ann", b'"ann"'])
def test_a_reply_that_is_only_a_text_can_be_remembered(shop, call, reply):
    shop.ship(OWN, tools=[tool("identify", remember={"user_id": "result"})])
    shop.instead["identify"] = lambda handler: handler.reply(reply, Content_Type="text/plain")
    identified = call("identify", {"name": "ann"})
    assert call("refund", LITTLE).state == "succeeded", identified.answer


def test_a_refused_write_sets_no_fact_and_a_successful_one_does(shop, call):
    shop.ship(ONCE)
    shop.instead["voucher"] = lambda handler: handler.reply({"error": "no"}, 400)
    assert call("voucher").error["code"] == "rejected"
    shop.instead.clear()
    assert [stopped_by(call("voucher")) for _time in range(2)] == [None, "One voucher"]


@pytest.mark.parametrize(
    "behaviour",
    [lambda handler: handler.connection.close(), lambda handler: handler.reply({"other": 1})],
    ids=["outcome unknown", "no value for the fact"],
)
def test_a_write_that_may_have_happened_is_not_let_through_again(shop, call, behaviour):
    shop.ship(ONCE)
    shop.instead["voucher"] = behaviour
    call("voucher")
    assert "in doubt" in call("voucher").error["message"]
    assert shop.paths == ["voucher"]


def test_a_write_whose_worker_died_leaves_its_fact_in_doubt_and_the_session_free(shop, call, monkeypatch):
    def die(*arguments):
        raise SystemExit

    shop.ship(ONCE)
    run = call.queue("voucher")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(executor, "send_with_retries", die)
        patch.setattr("skills_app.actions.runs.facts.RunSession._unlock", lambda self: None)
        call.work(run)
    assert call("identify", {"name": "ann"}).state == "queued"
    Run.objects.update(due_at=timezone.now())
    sweep()
    assert stopped_by(call("voucher")) == "One voucher"
    assert (call.work(run).error["code"], shop.paths) == ("outcome_unknown", [])


def test_a_read_that_gives_no_value_does_not_leave_the_earlier_customer_identified(shop, call):
    shop.ship(KNOWN)
    call("identify", {"name": "ann"})
    shop.instead["identify"] = lambda handler: handler.reply({"other": 1})
    assert call("identify", {"name": "bob"}).state == "succeeded"
    assert stopped_by(call("refund", LITTLE)) == "Identify first"
    shop.instead.clear()
    call("identify", {"name": "bob"})
    assert call("refund", LITTLE).state == "succeeded"


def test_another_tool_in_its_place_sets_the_facts_and_a_fixed_reply_does_not(shop, call):
    fixed = tool("identify", fallback=[{"kind": "reply", "reply": {"user_id": "ann"}}])
    voucher = tool("voucher", idempotent=False, fallback=[{"kind": "tool", "tool": "coupon"}])
    shop.ship(KNOWN, ONCE, tools=[fixed, voucher, tool("coupon", method="POST")])
    shop.instead = dict.fromkeys(["identify", "voucher"], lambda it: it.reply({}, 503, Retry_After=0))
    assert call("identify", {"name": "ann"}).state == "succeeded"
    assert stopped_by(call("refund", LITTLE)) == "Identify first"
    assert [stopped_by(call("voucher")) for _time in range(2)] == [None, "One voucher"]
    assert shop.paths.count("coupon") == 1


def test_facts_last_a_day_past_the_last_call_and_are_then_deleted(shop, call):
    def wait(hours):
        SessionFacts.objects.update(expires_at=F("expires_at") - timedelta(hours=hours))

    shop.ship(KNOWN)
    for session in ("talk", "left"):
        call("identify", {"name": "ann"}, session)
    wait(23)
    call("get_order", {"order_id": "mine"})
    wait(23)
    purge_old_rows()
    assert [each.session for each in SessionFacts.objects.all()] == ["talk"]
    assert call("refund", LITTLE).state == "succeeded"
    wait(25)
    assert stopped_by(call("refund", LITTLE)) == "Identify first"


def test_a_fact_fills_the_context_that_the_host_leaves_out_and_no_argument_can(shop, call):
    shop.ship(tools=[tool("profile", parameters={"user_id": builders.TEXT}, context=["user_id"])])
    assert "not known yet" in call("profile").error["message"]
    call("identify", {"name": "ann"})
    assert call("profile", {"user_id": "bob"}).error["code"] == "forbidden"
    call("profile"), call("profile", user_id="host")
    assert [dict(each.query)["user_id"] for each in shop.service.requests[1:]] == ["ann", "host"]


def test_a_workflows_step_sees_what_an_earlier_step_has_set(shop, call):
    steps = [builders.call("first", "voucher"), builders.call("second", "voucher")]
    shop.ship(ONCE, tools=[builders.workflow(*steps, risk="write")])
    error = call("flow").error
    assert (error["guard"], error["done"], shop.paths) == ("One voucher", ["voucher"], ["voucher"])


def test_a_workflow_that_ends_without_writing_leaves_no_fact_in_doubt(shop, call):
    early = builders.branch("early", "has(input.early)", [{"id": "no", "kind": "message", "text": "Later."}])
    steps = [early, builders.call("give", "voucher"), builders.finish(code="steps.give.code")]
    options = {"parameters": builders.object_of(early=builders.TEXT), "remember": {"gift": "result.code"}}
    shop.ship(
        guard("!has(session.gift)", tools=["flow"]),
        tools=[builders.workflow(*steps, risk="write", **options)],
    )
    assert [stopped_by(call("flow", each)) for each in ({"early": "yes"}, {}, {})] == [None, None, "The rule"]


def test_two_yeses_cannot_both_pass_a_guard_that_allows_one(shop, call):
    shop.ship(ONCE, tools=[tool("voucher", risk="destructive")])
    waiting = [call("voucher"), call("voucher")]
    assert [stopped_by(call.confirm(each)) for each in waiting] == [None, "One voucher"]


def test_calls_at_once_cannot_race_past_a_guard_and_wait_without_a_thread(committed_cast, upstream):
    def work(run):
        try:
            return call.work(run)
        finally:
            connection.close()

    shop, call, may_answer = Shop(committed_cast, upstream), Caller(committed_cast), threading.Event()
    shop.ship(ONCE)
    shop.instead["voucher"] = lambda handler: may_answer.wait(60) and handler.reply({"code": "V1"})
    runs = [call.queue("voucher") for _time in range(6)]
    with ThreadPoolExecutor(len(runs)) as threads:
        begun = [threads.submit(work, each) for each in runs]
        eventually(lambda: sum(each.done() for each in begun) == 5)
        assert [each.result().state for each in begun if each.done()] == ["queued"] * 5
        may_answer.set()
    assert sorted(stopped_by(call.work(each)) or "" for each in runs) == ["", *["One voucher"] * 5]
    assert shop.paths == ["voucher"]
