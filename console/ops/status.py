"""The state of the installation, for the status page, its API route and the metrics."""

import time
from dataclasses import dataclass
from datetime import datetime

import redis
from django.conf import settings
from django.db import connection
from django.db.models import Count, Min, Q
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions.workers import presence, redis_outage, wake
from skills_app.models import Check, Fitting, ImportJob, ProposalJob, Run
from skills_app.models.workers import Process

from . import disk, startup
from .broker import MESSAGES
from .disk import Disk


@dataclass(frozen=True)
class Store:
    kind: str
    is_up: bool
    milliseconds: float | None = None


@dataclass(frozen=True)
class Queue:
    name: str
    waiting: int
    running: int
    workers: int
    # When the oldest waiting run was accepted.
    waiting_since: datetime | None = None

    @property
    def oldest_seconds(self) -> float:
        return max((timezone.now() - self.waiting_since).total_seconds(), 0) if self.waiting_since else 0


@dataclass(frozen=True)
class Status:
    database: Store
    broker: Store
    disk: Disk
    queues: list[Queue]
    processes: list[Process]
    missing: list[Process]

    @property
    def problems(self) -> list[str]:
        found = []
        if self.disk.is_full:
            found.append(str(disk.FULL))
        elif self.disk.is_low:
            template = _(
                "The disk of %(folder)s has only %(size)s left. Once it is full, calls and edits fail."
            )
            found.append(
                template % {"folder": self.disk.folder, "size": filesizeformat(self.disk.free_bytes)}
            )
        if not self.broker.is_up:
            found.append(
                _("The broker does not answer. Calls and checks are kept, and wait until it is back.")
            )
        unattended = {
            wake.RUNS_QUEUE: _("No worker takes calls. They wait until one starts."),
            wake.CHECKS_QUEUE: _("No worker takes checks, so no change can be published."),
        }
        found += [unattended[queue.name] for queue in self.queues if not queue.workers]
        ours = startup.own_fingerprints()
        for process in self.processes:
            if variables := ", ".join(startup.differing_variables(ours, process.fingerprints)):
                template = _("Process %(pid)s on %(host)s has other values for %(variables)s.")
                found.append(template % {"pid": process.pid, "host": process.host, "variables": variables})
        return found


def current() -> Status:
    began, processes = time.perf_counter(), list(presence.running())
    database = Store(connection.display_name, True, _milliseconds_since(began))
    return Status(database, broker(), disk.current(), queues(processes), processes, list(presence.missing()))


def broker() -> Store:
    if not settings.REDIS_URL:
        return Store("embedded", True)
    began = time.perf_counter()
    is_up = not redis_outage.is_redis_down() and redis_outage.ping_redis()
    return Store("Redis", is_up, _milliseconds_since(began) if is_up else None)


def has_messages(queue: str) -> bool:
    if not settings.REDIS_URL:
        return any((settings.HOME / MESSAGES).glob(f"*.{queue}.msg"))
    try:
        return bool(redis_outage.redis_client().exists(queue))
    except redis.RedisError:
        return False


def queues(processes: list[Process]) -> list[Queue]:
    """Counts each queue's work in the database, since the broker's messages may be lost or repeated."""

    def workers(queue: str) -> int:
        return sum(queue in each.queues and not each.is_draining for each in processes)

    free = Q(claim=None) | Q(due_at__lte=timezone.now())
    counts = {"waiting": Count("pk", filter=free), "running": Count("pk", filter=~free)}
    runs = Run.objects.filter(due_at__isnull=False, state__in=Run.BUSY)
    jobs = [
        model.objects.filter(due_at__isnull=False).aggregate(**counts)
        for model in (Check, Fitting, ImportJob, ProposalJob)
    ]
    return [
        Queue(
            wake.RUNS_QUEUE,
            workers=workers(wake.RUNS_QUEUE),
            **runs.aggregate(**counts, waiting_since=Min("created_at", filter=free)),
        ),
        Queue(
            wake.CHECKS_QUEUE,
            workers=workers(wake.CHECKS_QUEUE),
            waiting=sum(each["waiting"] for each in jobs),
            running=sum(each["running"] for each in jobs),
        ),
    ]


def _milliseconds_since(began: float) -> float:
    return round((time.perf_counter() - began) * 1000, 1)
