"""The workers' periodic tasks: requeuing lost work, keeping set times and indexes, and purging old rows."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone

from skills_app.actions import document_search, encoders
from skills_app.models import (
    Change,
    Check,
    Conversation,
    DailyGuardUsage,
    DailyUsage,
    Embedding,
    Environment,
    Fitting,
    GoodResult,
    ImportJob,
    ProposalJob,
    RoutedMessage,
    RoutingIndex,
    Run,
    Trial,
)
from skills_app.routing.encoders import NoEncoder
from skills_app.spec import limits

from .notices import send
from .notices.inbox import purge_notices
from .publishing import lifecycle, publish, trials, undo
from .publishing.settle import settle
from .routing import live_index
from .runs import resume
from .runs.facts import purge_facts
from .runs.upstream_sessions import purge_upstream_sessions
from .workers import wake

# Bounds the repeated messages when the queue is merely long.
_REQUEUE_BATCH = 100

logger = logging.getLogger(__name__)

_EMBEDDING_LIFETIME = timedelta(days=30)
# Besides those in use: for undoing without a refit, and for drafts that are being tried.
_RELEASES_KEPT, _NEWEST_KEPT = 3, 8

_PURGE_BATCH = 200
_USAGE_DAYS = 400


def sweep() -> None:
    # It needs no broker, and so goes before the parts that may wait for one.
    _run_isolated(send.start_due_senders)
    _run_isolated(resume.expire_waits)
    _run_isolated(_requeue_runs)
    _run_isolated(_requeue_jobs, Check, wake.worker_for_check)
    _run_isolated(_requeue_jobs, Fitting, wake.worker_for_fitting)
    _run_isolated(_requeue_jobs, ProposalJob, wake.worker_for_proposals)
    _run_isolated(_requeue_jobs, ImportJob, wake.worker_for_import)
    _run_isolated(live_index.catch_up)
    # A worker may have stopped between a check's verdict and the publish that waited for it.
    for change in Change.objects.filter(state=Change.State.PUBLISHING):
        _run_isolated(publish.resume_after_checks, change)


def _run_isolated(part: Callable[..., object], *arguments: object) -> None:
    """Runs one part of the sweep and logs its failure, so that it cannot starve those after it."""
    try:
        part(*arguments)
    except Exception:
        if connection.connection is None or not connection.is_usable():
            # The database is gone, and the other parts would only say so again.
            raise
        logger.exception("%s failed", part.__name__)


def _requeue_runs() -> None:
    overdue = Run.objects.filter(state__in=Run.BUSY, due_at__lt=timezone.now())
    for run_id, agent_id in overdue.order_by("due_at").values_list("pk", "agent")[:_REQUEUE_BATCH]:
        if overdue.filter(pk=run_id).update(state=Run.State.QUEUED, claim=None, due_at=wake.reminder_time()):
            wake.worker_for_run(run_id, agent_id)


def _requeue_jobs(
    model: type[Check | Fitting | ProposalJob | ImportJob], wake_worker: Callable[[Any], None]
) -> None:
    overdue: QuerySet[Any] = model.objects.filter(due_at__lt=timezone.now())
    for job_id in overdue.values_list("pk", flat=True)[:_REQUEUE_BATCH]:
        if overdue.filter(pk=job_id).update(claim=None, due_at=wake.reminder_time()):
            wake_worker(job_id)


def adopt_encoder() -> None:
    """Moves the live releases to the configured encoder, which may have changed since the last start."""
    live_index.switch_to(encoders.current().name)


def prune_routing() -> None:
    # A change that was checked under an earlier setting may have been published since.
    name = encoders.current().name
    if (
        name != NoEncoder.name
        and Environment.objects.exclude(live=None).exclude(live__release__encoder=name).exists()
    ):
        live_index.switch_to(name)
    document_search.keep_live_vectors()
    purge_routing_rows()


def purge_routing_rows() -> None:
    now = timezone.now()
    kept = set(RoutingIndex.objects.order_by("-created_at").values_list("key", flat=True)[:_NEWEST_KEPT])
    for environment in Environment.objects.all():
        recent = environment.deployments.values_list("release__index_key", flat=True)[:_RELEASES_KEPT]
        kept |= {environment.index_key, *recent}
    for change in Change.objects.filter(state__in=Change.UNDER_WAY):
        kept |= set(change.checks.order_by("-base_number").values_list("release__index_key", flat=True)[:1])
    # What is this new may be about to be used by the check that fitted it.
    RoutingIndex.objects.exclude(key__in=kept).filter(created_at__lt=now - timedelta(minutes=5)).delete()
    Fitting.objects.filter(failed_at__lt=now - timedelta(hours=1)).delete()
    ProposalJob.objects.filter(created_at__lt=now - timedelta(hours=1)).delete()
    Embedding.objects.filter(used_on__lt=(now - _EMBEDDING_LIFETIME).date()).delete()
    RoutedMessage.objects.filter(created_at__lt=now - timedelta(days=settings.MESSAGE_DAYS)).delete()


def run_due_changes() -> None:
    now = timezone.now()
    over = Change.objects.filter(state=Change.State.PUBLISHED, ends_at__lte=now)
    # Newest first, since a fix to a sale must end before the sale can.
    over = over.exclude(end_refused_in=F("environment__live__number")).order_by("-id")
    missed = Change.objects.filter(state__in=Change.WAITING, ends_at__lte=now)
    _run_each_isolated(
        *(partial(undo.end_change, change) for change in over),
        *(partial(_settle, change) for change in missed),
        *(partial(publish.publish_if_due, change) for change in publish.due_changes()),
        *(partial(trials.monitor_trial, trial) for trial in Trial.objects.filter(ending="")),
    )


def settle_changes() -> None:
    """Settles the changes under way, since earlier versions judged conflicts and approvals only on demand."""
    _run_each_isolated(
        *(partial(_settle, change) for change in Change.objects.filter(state__in=Change.UNDER_WAY))
    )


def _settle(change: Change) -> None:
    with lifecycle.lock_change(change) as change:
        settle(change)


def _run_each_isolated(*tasks: Callable[[], None]) -> None:
    for task in tasks:
        try:
            task()
        except DatabaseError:
            raise
        except Exception:
            logger.exception("A release could not be seen to")


def purge_old_rows() -> None:
    now = timezone.now()
    old = Run.objects.filter(created_at__lt=(limit := now - timedelta(days=settings.RUN_DAYS)), due_at=None)
    # A supervisor may take as long as runs are kept, and the agent must still be able to fetch the outcome.
    old = old.exclude(escalations__expires_at__gte=limit)
    while batch := list(old.values_list("pk", flat=True)[:_PURGE_BATCH]):
        Run.objects.filter(pk__in=batch).only("pk").delete()
    Conversation.objects.filter(updated_at__lt=limit).delete()
    GoodResult.objects.filter(kept_at__lt=now - timedelta(hours=limits.LAST_GOOD_HOURS)).delete()
    for usage in (DailyUsage, DailyGuardUsage):
        usage.objects.filter(day__lt=(now - timedelta(days=_USAGE_DAYS)).date()).delete()
    for job in ImportJob.objects.filter(created_at__lt=now - timedelta(days=limits.IMPORT_DAYS)).only("pk"):
        job.delete()
    purge_facts()
    purge_upstream_sessions()
    purge_notices()
