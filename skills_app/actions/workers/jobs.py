"""A worker's claim on a check or an index fitting, and a request's short wait for its result."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.db.models import F, Model, QuerySet
from django.utils import timezone

from skills_app.models import Fitting
from skills_app.models.workers import Job

from . import wake

LEASE = timedelta(seconds=10)
_RETRY_AFTER = timedelta(seconds=30)

# Work that keeps killing its worker must end somehow.
MOST_ATTEMPTS = 3

# Set when the process stops, so that no request holds it up.
stopping = threading.Event()


@dataclass
class JobClaim:
    # The job's row, for as long as the claim is ours.
    row: QuerySet[Any]
    percent_done: int = 0

    def progress(self, share: float) -> None:
        if (percent := int(share * 100)) >= self.percent_done + 2:
            self.percent_done = percent
            self.row.update(percent_done=percent)

    def end(self, **values: Any) -> None:
        self.row.update(**values, claim=None, due_at=None, percent_done=100)


_held: dict[UUID, JobClaim] = {}


@contextmanager
def claimed(job: Job) -> Iterator[JobClaim | None]:
    """Claims a job. Gives None if it has ended or another worker has it."""
    token, rows = uuid4(), type(job)._default_manager.filter(pk=job.pk)
    free = rows.filter(claim=None).exclude(due_at=None)
    won = free.update(claim=token, attempts=F("attempts") + 1, percent_done=0, due_at=timezone.now() + LEASE)
    _held[token] = JobClaim(rows.filter(claim=token))
    try:
        yield _held[token] if won else None
    finally:
        del _held[token]


def renew_job_leases() -> None:
    for hold in _held.copy().values():
        hold.row.update(due_at=timezone.now() + LEASE)


def wait_while(is_busy: Callable[[], bool], row: Model, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    row.refresh_from_db()
    while is_busy() and time.monotonic() < deadline and not stopping.wait(0.02):
        row.refresh_from_db()


def request_fitting(
    key: str, encoder: str, release_id: UUID | None, skill_id: UUID | None = None, draft_text: str = ""
) -> Fitting:
    """Asks the worker for an index or for vectors, and returns the request, which people may share."""
    Fitting.objects.filter(key=key, failed_at__lt=timezone.now() - _RETRY_AFTER).delete()
    what = {"encoder": encoder, "release_id": release_id, "skill_id": skill_id, "draft_text": draft_text}
    fitting, is_new = Fitting.objects.get_or_create(
        key=key, defaults={**what, "due_at": wake.reminder_time()}
    )
    if is_new:
        wake.worker_for_fitting(fitting.pk)
    return fitting
