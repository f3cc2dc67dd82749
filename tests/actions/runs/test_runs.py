from datetime import timedelta

import pytest
from celery import current_app
from django.db import transaction
from django.utils import timezone

from skills_app.actions.admin import agents, connections
from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.execute import execute
from skills_app.actions.periodic import sweep
from skills_app.actions.publishing import switch_off
from skills_app.actions.publishing.undo import revert
from skills_app.actions.runs import claims, context, resume, start
from skills_app.actions.runs.context import MOST_ATTEMPTS, InstalledRunContext
from skills_app.actions.workers.wake import CHECK_TASK, RUN_TASK
from skills_app.models import Change, Check, Connection, Run, Skill, Step
from skills_app.runtime.journal import Outcome
from tests.support.builders import http_tool
from tests.support.upstream import Upstream

LONG_AGO = timezone.now() - timedelta(days=2)


@pytest.fixture
def queue(cast, upstream):
    def queued(**tool):
        cast.connect(upstream.url)
        cast.ship(cast.create(tools=[http_tool(**tool)]))
        return start.enqueue(cast.queued_run("lookup"))

    return queued


def executed(run_id):
    execute(run_id)
    return Run.objects.get(pk=run_id)


def test_the_worker_is_woken_only_once_the_run_is_committed(committed_cast, monkeypatch):
    sent = []
    monkeypatch.setattr(current_app, "send_task", lambda task, arguments, **options: sent.append(task))
    committed_cast.ship(committed_cast.create())
    sent.clear()
    with transaction.atomic():
        start.enqueue(committed_cast.queued_run("gift_wrap"))
        assert sent == []
    assert sent == [RUN_TASK]


def test_a_publish_does_not_change_a_run_that_was_accepted_before_it(cast, queue, upstream):
    run_id = queue(path="/old")
    cast.edit(row := Skill.objects.get(), tools=[http_tool(path="/new")])
    cast.ship(row)
    assert executed(run_id).state == "succeeded"
    assert upstream.requests[0].path == "/old"


@pytest.mark.parametrize(
    ("meanwhile", "code"),
    [
        (lambda cast, run: agents.revoke_key(cast.admin, run.key), "forbidden"),
        (lambda cast, run: agents.save_agent(cast.admin, run.agent, max_risk="read"), "unknown_tool"),
        (lambda cast, run: agents.save_agent(cast.admin, run.agent, sees_everything=False), "unknown_tool"),
        (lambda cast, run: switch_off.switch_off(cast.editor, run.skill, cast.production), "unknown_tool"),
        (lambda cast, run: revert(cast.approver, Change.objects.get()), "unknown_tool"),
        (
            lambda cast, run: connections.save_connection(cast.admin, Connection.objects.get(), teams=[]),
            "unavailable",
        ),
        (lambda cast, run: Run.objects.update(attempts=MOST_ATTEMPTS), "unavailable"),
    ],
)
def test_the_worker_checks_the_right_to_run_again(cast, queue, upstream, meanwhile, code):
    run = Run.objects.get(pk=(run_id := queue(method="POST")))
    # The worker remembers this answer.
    assert InstalledRunContext(run).scope()
    meanwhile(cast, run)
    assert executed(run_id).error["code"] == code
    assert upstream.requests == []


def test_a_worker_that_lost_its_lease_can_write_nothing_and_its_write_is_not_repeated(queue, upstream):
    with claims.claimed(run_id := queue(method="POST")) as slow:
        slow.begin("call", "lookup", {}, None)
        Run.objects.update(due_at=LONG_AGO)
        sweep()
        assert executed(run_id).error["code"] == "outcome_unknown"
        with pytest.raises(claims.ClaimLost):
            slow.finish("call", Outcome("late"))
    assert upstream.requests == []


def test_a_worker_that_lost_its_lease_cannot_begin_a_step(queue):
    with claims.claimed(queue(method="POST")) as slow:
        Run.objects.update(due_at=LONG_AGO)
        sweep()
        with pytest.raises(claims.ClaimLost):
            slow.begin("call", "lookup", {}, None)
    assert not Step.objects.exists()


def test_a_run_is_loaded_with_its_deployment_and_only_for_its_own_agent(cast, django_assert_num_queries):
    cast.ship(cast.create())
    run = cast.queued_run("gift_wrap", {"z": "%s '退款\"", "a": [1.5, None, True]})
    loaded, steps = context.load_run_with_steps(start.enqueue(run))
    number = run.deployment.number
    with django_assert_num_queries(0):
        assert (loaded.arguments, loaded.deployment.number, steps) == (run.arguments, number, set())
    assert context.find_agent_run(run.agent_id, run.pk) == run
    assert context.find_agent_run(run.agent_id + 1, run.pk) is None


def test_a_renewed_lease_is_left_alone(queue):
    with claims.claimed(queue()):
        Run.objects.update(due_at=LONG_AGO)
        claims.renew_leases()
        sweep()
        assert Run.objects.get().state == "running"


def test_a_repeated_write_carries_the_same_idempotency_key(queue, upstream):
    with claims.claimed(run_id := queue(method="POST", idempotent=True)) as dead:
        key = dead.begin("call", "lookup", {}, None)
    Run.objects.update(due_at=LONG_AGO)
    sweep()
    assert executed(run_id).state == "succeeded"
    assert upstream.requests[0].headers["Idempotency-Key"] == key


def test_the_sweeper_sends_lost_messages_again(cast, queue, monkeypatch, django_capture_on_commit_callbacks):
    sent = []
    monkeypatch.setattr(current_app, "send_task", lambda task, arguments, **options: sent.append(task))
    queue()
    Run.objects.update(due_at=LONG_AGO)
    Check.objects.update(status="pending", due_at=LONG_AGO)
    with django_capture_on_commit_callbacks(execute=True):
        sweep()
        sweep()
    assert sent == [RUN_TASK, CHECK_TASK]


def test_an_unconfirmed_run_expires(queue, upstream):
    run = executed(queue(method="DELETE"))
    assert (run.state, run.claim) == ("waiting", None)
    Run.objects.update(due_at=LONG_AGO)
    with pytest.raises(Conflict):
        resume.confirm(run.agent_id, run.pk)
    sweep()
    assert (Run.objects.get().state, upstream.requests) == ("expired", [])


def test_an_idempotency_key_lasts_a_day(queue):
    run = Run.objects.get(pk=queue())
    Run.objects.update(idempotency_key="once", request_hash="same")
    assert start.earlier_run(run.agent_id, "once", "same") == run.pk
    Run.objects.update(created_at=LONG_AGO)
    assert start.earlier_run(run.agent_id, "once", "other") is None


def test_a_try_out_uses_staging_unless_an_admin_lets_reads_use_production(cast, upstream):
    def tried(tool, **options):
        return executed(start.try_out(cast.editor, row, tool, {}, {}, **options).pk).result

    tools = [http_tool("read"), http_tool("write", "POST"), http_tool("claims_to_read", "POST", risk="read")]
    connection, row = cast.connect(upstream.url), cast.create(tools=tools)
    with Upstream() as production:
        production.answers("production")
        connections.set_value(cast.admin, connection, cast.production, base_url=production.url)
        assert tried("read") == {"fine": True}
        with pytest.raises(Forbidden):
            tried("read", production=True)
        connections.save_connection(cast.admin, connection, try_in_production=True)
        assert tried("read", production=True) == "production"
        for tool in ("write", "claims_to_read"):
            with pytest.raises(Forbidden):
                tried(tool, production=True)
