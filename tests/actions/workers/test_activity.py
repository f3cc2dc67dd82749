import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from console.web.template_tags import unless_idle
from skills_app.actions.workers import presence, redis_outage
from skills_app.actions.workers.presence import activity_of
from skills_app.models import Check, Run
from skills_app.models.workers import Process


@pytest.mark.parametrize(
    ("worker", "lease", "is_broker_down", "activity"),
    [
        ({}, 60, False, "running"),
        ({"is_draining": True}, 60, True, "running"),
        ({}, -1, False, "queued"),
        ({}, None, False, "queued"),
        ({}, None, True, "no_broker"),
        ({"is_draining": True}, None, False, "no_worker"),
        ({"queues": ["runs"]}, None, False, "no_worker"),
        ({"queues": []}, 60, False, "no_worker"),
    ],
)
def test_work_runs_only_while_a_worker_holds_it(db, monkeypatch, worker, lease, is_broker_down, activity):
    presence.send_heartbeat(
        Process(id=uuid.uuid4(), role="worker", pid=1, **{"queues": ["checks"], **worker})
    )
    monkeypatch.setattr(redis_outage, "is_redis_down", lambda: is_broker_down)
    check = Check(claim=lease and uuid.uuid4(), due_at=timezone.now() + timedelta(seconds=lease or 10))
    assert activity_of(check) == activity
    assert (unless_idle("Checking", check) == "Checking") == (activity == "running")


def test_what_has_ended_or_waits_for_its_user_needs_no_worker():
    assert activity_of(Check()) is activity_of(Run(state="waiting", due_at=timezone.now())) is None
