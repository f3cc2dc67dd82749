"""A held call's life, through the real actions and a real service."""

from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from skills_app.actions.access import people
from skills_app.actions.admin import agents
from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.escalations.answer import allow, deny
from skills_app.actions.periodic import purge_old_rows
from skills_app.actions.publishing import switch_off, undo
from skills_app.actions.runs import resume, start
from skills_app.actions.runs.facts import purge_facts
from skills_app.actions.runs.usage import Counts, record_usage
from skills_app.models import AuditEntry, DailyUsage, Escalation, Run, SessionFacts
from skills_app.models.notices import Notice
from skills_app.queries import escalations
from tests.actions.test_races import at_once
from tests.support.builders import http_tool
from tests.support.refund_desk import LARGE, Desk


def run_out_of_time(run):
    past = timezone.now() - timedelta(seconds=1)
    Run.objects.filter(pk=run.pk).update(due_at=past)
    run.escalations.update(expires_at=past)


def test_a_held_call_waits_for_the_guards_hours_and_is_sent_once_when_allowed(refunds):
    assert refunds.call(arguments={**LARGE, "amount": 20}).state == "succeeded"
    run = refunds.call()
    assert (run.state, run.error["code"], run.error["run"]) == ("waiting", "escalated", str(run.pk))
    assert (run.error["guard"], run.error["message"]) == ("Large refunds", "A supervisor has to allow 900.")
    assert timedelta(hours=47) < run.due_at - timezone.now() <= timedelta(hours=48)
    assert refunds.work_on(run).state == "waiting"

    allow(refunds.supervisor, run, "An old customer.")
    with pytest.raises(Conflict, match="Lin has already allowed"):
        allow(refunds.cast.admin, run)
    assert refunds.work_on(run).state == refunds.work_on(run).state == "succeeded"
    assert refunds.amounts == [20, 900]
    entry = AuditEntry.objects.get(action="escalation.allow")
    assert (entry.actor, entry.details["arguments"]) == (refunds.supervisor, LARGE)
    assert entry.details["note"] == "An old customer."
    assert refunds.call().state == "waiting"


def test_a_denial_an_expiry_and_a_withdrawal_send_nothing_and_are_no_failures(refunds):
    denied, expired, withdrawn = (refunds.call(session=name) for name in "abc")
    record_usage()
    deny(refunds.supervisor, denied, " 金额过大 ")
    run_out_of_time(expired)
    with pytest.raises(Conflict, match="run out"):
        allow(refunds.supervisor, expired)
    resume.expire_waits()
    resume.decline(withdrawn.agent_id, withdrawn.pk)

    ended = [refunds.work_on(run) for run in (denied, expired, withdrawn)]
    assert [(run.state, run.error["code"]) for run in ended] == [
        ("failed", "rejected"),
        ("expired", "timeout"),
        ("failed", "rejected"),
    ]
    assert (ended[0].error["note"], ended[0].error["guard"]) == ("金额过大", "Large refunds")
    assert [each.state for each in Escalation.objects.all()] == ["denied", "expired", "withdrawn"]
    for run in ended:
        with pytest.raises(Conflict):
            allow(refunds.supervisor, run)
    record_usage()
    counts = Counts.sum_of(DailyUsage.objects.all())
    assert (counts.uses, counts.refused, counts.failures, refunds.writes) == (3, 3, 0, [])


def test_the_user_confirms_first_and_cannot_answer_for_the_supervisor(refunds):
    run = refunds.call("erase")
    assert (run.error["question"], Escalation.objects.count()) == ("Erase A1?", 0)
    resume.confirm(run.agent_id, run.pk)
    run = refunds.work_on(run)
    assert run.error["code"] == "escalated"
    for token in (None, *run.asked, *run.confirmations):
        with pytest.raises(Conflict):
            resume.confirm(run.agent_id, run.pk, token)
    with pytest.raises(Conflict):
        resume.resume_with_input(run.agent_id, run.pk, {"amount": 1})
    assert (refunds.work_on(run).state, refunds.writes) == ("waiting", [])
    allow(refunds.supervisor, run)
    assert (refunds.work_on(run).state, refunds.writes) == ("succeeded", ["erase"])


def test_only_the_teams_active_supervisors_and_admins_answer(cast, refunds):
    run, leaver = refunds.call(), cast.person("leaver")
    cast.billing.supervisors.add(cast.outsider)
    cast.shop.supervisors.add(leaver)
    people.save_person(cast.admin, leaver, is_active=False)
    people.set_supervisor(cast.admin, cast.shop, refunds.supervisor, supervises=False)
    leaver.refresh_from_db()
    for person in (cast.approver, cast.outsider, leaver, refunds.supervisor):
        assert not escalations.waiting(person)
        for action in (allow, deny):
            with pytest.raises(Forbidden):
                action(person, run)
    assert allow(cast.admin, run).answered_by == cast.admin


def test_an_allow_runs_the_other_guards_again(refunds):
    allow(refunds.supervisor, run := refunds.call())
    refunds.order["status"] = "cancelled"
    assert (refunds.work_on(run).error["guard"], refunds.writes) == ("Paid orders", [])
    assert escalations.failure_after_allow(Escalation.objects.get())["guard"] == "Paid orders"


def test_a_guard_that_goes_live_during_the_wait_applies_too(cast, refunds):
    run = refunds.call()
    freeze = {"title": "Freeze", "tools": ["refund"], "require": "input.amount < 100", "message": "Not now."}
    cast.ship(cast.create("freeze", tools=[], guards=[freeze]))
    allow(refunds.supervisor, run)
    assert (refunds.work_on(run).error["guard"], refunds.writes) == ("Freeze", [])


def test_a_fallback_is_held_for_a_day_and_its_sessions_facts_last_as_long(cast, refunds):
    tools = [
        http_tool("identify", remember={"status": "result.status"}),
        http_tool("stock", path="/down", retries=0, fallback=[{"kind": "tool", "tool": "reserve"}]),
        http_tool("reserve", path="/reserve"),
    ]
    guard = {"title": "Reserve", "require": "session.status == 'vip'", "otherwise": "escalate"}
    cast.ship(cast.create("stock", tools=tools, guards=[guard | {"tools": ["reserve"], "message": "Ask."}]))
    refunds.upstream.behaviour = lambda handler: handler.reply(
        refunds.order, 500 if handler.received.path == "/down" else 200
    )
    refunds.call("identify", {})
    run = refunds.call("stock", {})
    assert (run.error["code"], run.error["tool"]) == ("escalated", "reserve")
    assert timedelta(hours=23) < run.due_at - timezone.now() <= timedelta(hours=24)
    SessionFacts.objects.update(expires_at=timezone.now())
    purge_facts()
    allow(refunds.supervisor, run)
    assert refunds.work_on(run).state == "succeeded"
    assert [each.path for each in refunds.upstream.requests] == ["/items", "/down", "/reserve"]


def test_changed_values_ask_again_and_an_answer_to_the_old_question_does_not_count(refunds):
    first = allow(refunds.supervisor, run := refunds.call())
    refunds.order["total"] = 5000
    assert refunds.work_on(run).state == "waiting"
    (second,) = escalations.waiting(refunds.supervisor)
    assert (first.lookups["order.total"], second.lookups["order.total"]) == (950, 5000)
    with pytest.raises(Conflict, match="newer question"):
        allow(refunds.cast.admin, run, escalation=first.pk)
    assert refunds.writes == []
    allow(refunds.supervisor, run, escalation=second.pk)
    assert (refunds.work_on(run).state, refunds.amounts) == ("succeeded", [900])


def test_two_teams_guards_each_need_their_own_teams_answer(cast, refunds):
    guard = {"title": "Cash", "tools": ["refund"], "require": "input.amount < 800", "otherwise": "escalate"}
    rules = cast.create(
        "treasury", cast.admin, team="billing", tools=[], guards=[guard | {"message": "Ask."}]
    )
    cast.grant(cast.approver, cast.billing, "approver")
    cast.ship(rules, by=cast.admin)
    cast.billing.supervisors.add(cast.outsider)
    supervisors, run = {"shop": refunds.supervisor, "billing": cast.outsider}, refunds.call()
    for _ in range(2):
        own = supervisors.pop(Escalation.objects.waiting().get().team.slug)
        other = refunds.supervisor if own == cast.outsider else cast.outsider
        with pytest.raises((Forbidden, Conflict)):
            allow(other, run)
        assert refunds.writes == []
        allow(own, run)
        run = refunds.work_on(run)
    assert (run.state, refunds.amounts) == ("succeeded", [900])


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda cast, desk, run: agents.revoke_key(cast.admin, run.key),
        lambda cast, desk, run: switch_off.switch_off(cast.editor, desk.skill, cast.production),
        lambda cast, desk, run: undo.revert(cast.approver, desk.change),
    ],
    ids=["revoked", "switched off", "undone"],
)
def test_an_allow_does_not_send_a_call_that_has_lost_its_rights(cast, refunds, meanwhile):
    run = refunds.call()
    assert escalations.can_be_sent(Escalation.objects.get())
    meanwhile(cast, refunds, run)
    assert not escalations.can_be_sent(Escalation.objects.get())
    allow(refunds.supervisor, run)
    assert (refunds.work_on(run).state, refunds.writes) == ("failed", [])


def test_a_repeated_call_is_held_once_until_its_run_has_ended(refunds):
    first = refunds.call()
    assert refunds.call(arguments={"amount": "900", "order_id": "A1"}).repeats == first.pk
    allow(refunds.supervisor, first)
    assert refunds.call().repeats == first.pk
    assert (Escalation.objects.count(), Notice.objects.filter(event="escalated").count()) == (1, 1)
    assert (refunds.work_on(first).state, refunds.amounts) == ("succeeded", [900])

    others = refunds.call(), refunds.call(session="s2"), refunds.call(arguments={**LARGE, "amount": 901})
    assert [run.state for run in others] == ["waiting"] * 3
    same = escalations.same_calls(refunds.supervisor, others[0].escalations.get())
    assert {each.run_id for each in same} == {first.pk, others[1].pk}


def test_a_repeat_neither_asks_the_user_again_nor_takes_a_workflows_steps_again(refunds):
    erasing = refunds.call("erase")
    resume.confirm(erasing.agent_id, erasing.pk)
    refunds.work_on(erasing)
    assert refunds.call("erase").repeats == erasing.pk

    settling = refunds.call("settle")
    assert (settling.error["code"], settling.error["done"]) == ("escalated", ["note"])
    assert refunds.call("settle").repeats == settling.pk
    direct = refunds.call("refund")
    assert (direct.state, direct.repeats, direct.error["run"]) == ("failed", None, str(settling.pk))
    allow(refunds.supervisor, settling)
    assert (refunds.work_on(settling).state, refunds.writes) == ("succeeded", ["note", "refund"])


def test_a_try_out_ends_at_once_and_bothers_nobody(cast, refunds):
    run = refunds.work_on(start.try_out(cast.editor, refunds.skill, "refund", LARGE, {}))
    assert (run.state, run.error["code"], refunds.writes) == ("failed", "escalated", [])
    assert not (Escalation.objects.exists() or Notice.objects.filter(event="escalated").exists())


def test_a_run_is_kept_while_it_waits_and_for_its_agent_to_fetch_afterwards(refunds, settings):
    run, long_ago = refunds.call(), timezone.now() - timedelta(days=settings.RUN_DAYS + 1)
    Run.objects.update(created_at=long_ago)
    purge_old_rows()
    deny(refunds.supervisor, run)
    purge_old_rows()
    assert Run.objects.filter(pk=run.pk).exists()
    Escalation.objects.update(expires_at=long_ago)
    purge_old_rows()
    assert not (Run.objects.exists() or Escalation.objects.exists())


def test_of_two_calls_or_two_answers_at_once_one_wins(committed_cast, upstream):
    desk = Desk(committed_cast, upstream)
    for number in range(4):
        copies = [desk.queue(session=f"s{number}") for _ in range(2)]
        ended = at_once(*(partial(desk.work_on, each) for each in copies))
        (run,) = (each for each in ended if each.state == "waiting")
        answers = at_once(partial(allow, desk.supervisor, run), partial(deny, committed_cast.admin, run))
        assert answers.count(Conflict) == 1
        is_allowed = answers[0] != Conflict
        upstream.requests.clear()
        assert desk.work_on(run).state == ("succeeded" if is_allowed else "failed")
        assert desk.amounts == [900] * is_allowed
