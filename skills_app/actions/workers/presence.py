"""Which processes are running, and whether one of them is at work on a run or a job."""

from datetime import timedelta

from django.db import models
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from skills_app.models import Run
from skills_app.models.workers import Job, Process

from . import redis_outage, wake

BEAT_SECONDS = 2
_MISSED_AFTER, _FORGOTTEN_AFTER = timedelta(seconds=10), timedelta(minutes=10)


def send_heartbeat(process: Process) -> None:
    now = {field: getattr(process, field) for field in ("busy_threads", "is_draining", "fingerprints")}
    if not Process.objects.filter(pk=process.pk).update(**now, seen_at=Now()):
        process.started_at = process.seen_at = Now()
        process.save(force_insert=True)


def leave(process: Process) -> None:
    Process.objects.filter(pk=process.pk).delete()


def running() -> QuerySet[Process]:
    return Process.objects.filter(seen_at__gte=Now() - _MISSED_AFTER)


def missing() -> QuerySet[Process]:
    """Returns the processes that fell silent without leaving."""
    return Process.objects.filter(seen_at__lt=Now() - _MISSED_AFTER)


def forget_missing() -> None:
    Process.objects.filter(seen_at__lt=Now() - _FORGOTTEN_AFTER).delete()


class Activity(models.TextChoices):
    RUNNING = "running", _("Running")
    QUEUED = "queued", _("Waiting its turn")
    NO_WORKER = "no_worker", _("Stalled: no worker")
    NO_BROKER = "no_broker", _("Stalled: no broker")


def activity_of(work: Run | Job) -> Activity | None:
    """Returns how a run or job is getting on, or None if it has ended or waits for its user."""
    if work.due_at is None or (isinstance(work, Run) and work.state not in Run.BUSY):
        return None
    queue = wake.RUNS_QUEUE if isinstance(work, Run) else wake.CHECKS_QUEUE
    workers = [each for each in running() if queue in each.queues]
    # A worker that dies leaves its claim behind, and only another worker clears it.
    if workers and work.claim and work.due_at > timezone.now():
        return Activity.RUNNING
    if all(each.is_draining for each in workers):
        return Activity.NO_WORKER
    return Activity.NO_BROKER if redis_outage.is_redis_down() else Activity.QUEUED
