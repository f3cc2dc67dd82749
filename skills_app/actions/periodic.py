"""Finds the work whose message or worker was lost. Any number of workers may sweep at once."""

import logging
from collections.abc import Callable

from django.db import connection
from django.utils import timezone

from skills_app.models import Change, Check, Fitting, Run

from . import wake
from .changes import publish
from .notices import sending
from .routing import serving
from .runs import resume

# Bounds the repeated messages when the queue is merely long.
_BATCH = 100

logger = logging.getLogger(__name__)


def sweep() -> None:
    # It needs no broker, and so goes before the parts that may wait for one.
    _apart(sending.start_due_senders)
    _apart(resume.expire_waits)
    _apart(_requeue_runs)
    _apart(_requeue_jobs, Check, wake.worker_for_check)
    _apart(_requeue_jobs, Fitting, wake.worker_for_fitting)
    _apart(serving.catch_up)
    # A worker may have stopped between a check's verdict and the publish that waited for it.
    for change in Change.objects.filter(state=Change.State.PUBLISHING):
        _apart(publish.resume, change)


def _apart(part: Callable[..., object], *arguments: object) -> None:
    """A part that fails every time must not starve those after it."""
    try:
        part(*arguments)
    except Exception:
        if connection.connection is None or not connection.is_usable():
            # The database is gone, and the other parts would only say so again.
            raise
        logger.exception("%s failed", part.__name__)


def _requeue_runs() -> None:
    overdue = Run.objects.filter(state__in=Run.BUSY, due_at__lt=timezone.now())
    for run_id in overdue.order_by("due_at").values_list("pk", flat=True)[:_BATCH]:
        if overdue.filter(pk=run_id).update(state=Run.State.QUEUED, claim=None, due_at=wake.reminder_time()):
            wake.worker_for_run(run_id)


def _requeue_jobs(model: type[Check | Fitting], wake_worker: Callable[[int], None]) -> None:
    overdue = model.objects.filter(due_at__lt=timezone.now())
    for job_id in overdue.values_list("pk", flat=True)[:_BATCH]:
        if overdue.filter(pk=job_id).update(claim=None, due_at=wake.reminder_time()):
            wake_worker(job_id)
