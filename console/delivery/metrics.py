"""`/metrics`: this process's counts, and the installation's figures as of now."""

import asyncio
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import Count, Sum
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, Counter, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from starlette.requests import Request
from starlette.responses import Response

from console.ops import disk, metrics, status
from skills_app.actions.workers import presence
from skills_app.models import DailyUsage, Environment, Escalation

from . import database
from .live_state import live
from .openapi import Content, Operation
from .replies import Refused

_OUTCOMES = ("succeeded", "absorbed", "refused", "failed")
# Those of the refused that a guard stopped.
_STOPPED = "stopped"
_COUNTS = (*_OUTCOMES, _STOPPED)

# The daily counts as last read, by environment, day and outcome.
_counted: dict[tuple[str, date, str], int] = {}
_environments: dict[int, str] = {}
_reading = asyncio.Lock()


@Operation(
    "metrics",
    "Figures for Prometheus",
    {200: Content("Prometheus's text format.", text="text/plain")},
    security="metricsToken",
)
async def scrape(request: Request) -> Response:
    scheme, _space, token = request.headers.get("authorization", "").partition(" ")
    is_right = secrets.compare_digest(token.strip().encode(), settings.METRICS_TOKEN.encode())
    if not (settings.METRICS_TOKEN and scheme.lower() == "bearer" and is_right):
        raise Refused(401, "Set SKILL_CONSOLE_METRICS_TOKEN, and send it as `Authorization: Bearer <token>`.")
    queues, escalations = None, {}
    async with _reading:
        with suppress(DatabaseError):
            queues = await database.read(_read_figures)
            escalations = await database.read(_waiting_escalations)
    broker = await asyncio.to_thread(status.broker)
    body = generate_latest(metrics.registry) + generate_latest(_Figures(queues, broker.is_up, escalations))
    return Response(body, headers={"Content-Type": CONTENT_TYPE_LATEST})


async def start_counting() -> None:
    """Reads the daily counts so far, so that this process's counters start from zero."""
    if settings.METRICS_TOKEN:
        with suppress(DatabaseError):
            _counted.update(await database.read(_recent_usage))
            _environments.update(await database.read(_slugs))


def _read_figures() -> list[status.Queue]:
    _environments.update(_slugs())
    daily_usage = _recent_usage()
    for environment in _environments.values():
        for outcome in _COUNTS:
            _counter(environment, outcome)
    for (environment, day, outcome), count in daily_usage.items():
        _counter(environment, outcome).inc(max(count - _counted.get((environment, day, outcome), 0), 0))
    _counted.clear()
    _counted.update(daily_usage)
    return status.queues(list(presence.running()))


def _counter(environment: str, outcome: str) -> Counter:
    return (
        metrics.guard_stops.labels(environment)
        if outcome == _STOPPED
        else metrics.calls.labels(environment, outcome)
    )


def _waiting_escalations() -> dict[str, int]:
    rows = Escalation.objects.waiting().filter(run__agent__isnull=False)
    return dict(rows.order_by().values_list("team__slug").annotate(Count("pk")))


def _slugs() -> dict[int, str]:
    return dict(Environment.objects.values_list("pk", "slug"))


def _recent_usage() -> dict[tuple[str, date, str], int]:
    """Returns the counts of today and yesterday, by environment, day and outcome.

    They come from the database, since workers have no port to be scraped at, and the daily counts hold every
    run.
    """
    recent = DailyUsage.objects.filter(day__gte=timezone.now().date() - timedelta(days=1))
    rows = recent.values_list("environment__slug", "day").annotate(*(Sum(outcome) for outcome in _COUNTS))
    return {
        (environment, day, outcome): int(count)
        for environment, day, *counts in rows
        for outcome, count in zip(_COUNTS, counts, strict=True)
    }


@dataclass(frozen=True)
class _Figures:
    # None while the database is away.
    queues: list[status.Queue] | None
    is_broker_up: bool
    # By team.
    escalations: dict[str, int]

    def collect(self) -> Iterator[Metric]:
        yield _gauge("database_up", "Whether the database answers.", "", {"": self.queues is not None})
        yield _gauge("broker_up", "Whether the broker answers.", "", {"": self.is_broker_up})
        yield _gauge(
            "disk_free_bytes",
            "Free space beside SQLite's file, or in the home.",
            "",
            {"": disk.current().free_bytes},
        )
        served = live.snapshot.environments if live.snapshot else {}
        releases = {slug: served[pk].number for pk, slug in _environments.items() if pk in served}
        yield _gauge("release", "The live release that this process serves.", "environment", releases)
        yield _gauge("escalations_waiting", "Calls that wait for a supervisor.", "team", self.escalations)
        for name, field, meaning in (
            ("queue_depth", "waiting", "Work that waits for a worker."),
            ("queue_running", "running", "Work that a worker holds."),
            ("queue_oldest_seconds", "oldest_seconds", "The age of the oldest waiting run."),
            ("workers", "workers", "Workers that take from the queue."),
        ):
            yield _gauge(
                name, meaning, "queue", {each.name: getattr(each, field) for each in self.queues or ()}
            )


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"{metrics.PREFIX}_{name}", meaning, labels=[label] if label else [])
    for key, value in values.items():
        gauge.add_metric([key] if label else [], value)
    return gauge
