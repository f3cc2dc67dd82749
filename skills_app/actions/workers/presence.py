"""Whether a worker is doing a run, a check or a fitting, and if none is, what it waits for."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from skills_app.models import Run
from skills_app.models.jobs import Job

from . import presence, redis_outage
from .wake import CHECKS_QUEUE, RUNS_QUEUE


class Activity(models.TextChoices):
    RUNNING = "running", _("Running")
    QUEUED = "queued", _("Waiting its turn")
    NO_WORKER = "no_worker", _("Stalled: no worker")
    NO_BROKER = "no_broker", _("Stalled: no broker")


def activity_of(work: Run | Job) -> Activity | None:
    """None once it has ended, and for a run that waits for its user."""
    if work.due_at is None or (isinstance(work, Run) and work.state not in Run.BUSY):
        return None
    queue = RUNS_QUEUE if isinstance(work, Run) else CHECKS_QUEUE
    workers = [each for each in presence.running() if queue in each.queues]
    # A worker that dies leaves its claim behind, and only another worker clears it.
    if workers and work.claim and work.due_at > timezone.now():
        return Activity.RUNNING
    if all(each.is_draining for each in workers):
        return Activity.NO_WORKER
    return Activity.NO_BROKER if redis_outage.is_on() else Activity.QUEUED
