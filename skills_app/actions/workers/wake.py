"""Waking other processes once a transaction commits, and waiting out a Redis outage.

The rows hold the work, so a lost message loses none.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache, partial
from uuid import UUID

import redis
from celery import current_app
from django.conf import settings
from django.db import transaction
from django.utils import timezone
from kombu.exceptions import KombuError

from skills_app.actions import correlation

_PROBE_SECONDS = 0.5

logger = logging.getLogger(__name__)

_probing = threading.Lock()
# What does not fit is left to the sweeper.
_postponed: deque[Callable[[], None]] = deque(maxlen=10_000)

is_on = _probing.locked

RUN_TASK, CHECK_TASK, FIT_TASK = "skills.run", "skills.check", "skills.fit"
RUNS_QUEUE, CHECKS_QUEUE = "runs", "checks"
SETTLED_CHANNEL = "skill-console:settled"
REQUEST_HEADER = "request_id"


@cache
def client() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2)


def answers() -> bool:
    try:
        return bool(client().ping())
    except (redis.RedisError, OSError):
        return False


def begin(error: Exception) -> None:
    if _probing.acquire(blocking=False):
        logger.warning("Redis is away: %s", str(error) or "No answer.")
        threading.Thread(target=_wait_for_redis, name="redis-watch", daemon=True).start()


def _wait_for_redis() -> None:
    time.sleep(_PROBE_SECONDS)
    while not answers():
        time.sleep(_PROBE_SECONDS)
    logger.warning("Redis is back.")
    _probing.release()
    while _postponed and not is_on():
        _postponed.popleft()()


def reminder_time() -> datetime:
    """Returns when to wake a worker again, if none has taken the work by then."""
    return timezone.now() + timedelta(seconds=10)


def worker_for_run(run_id: UUID) -> None:
    transaction.on_commit(lambda: _send(RUN_TASK, str(run_id), RUNS_QUEUE))


def worker_for_check(check_id: int) -> None:
    transaction.on_commit(lambda: _send(CHECK_TASK, check_id, CHECKS_QUEUE))


def worker_for_fitting(fitting_id: int) -> None:
    transaction.on_commit(lambda: _send(FIT_TASK, fitting_id, CHECKS_QUEUE))


def callers_of(run_id: UUID) -> None:
    if settings.REDIS_URL:
        transaction.on_commit(lambda: _announce(run_id))


def _send(task: str, argument: str | int, queue: str) -> None:
    if task == RUN_TASK:
        logger.info("Queued the run", extra={"run_id": argument})
    _deliver(task, argument, queue, {REQUEST_HEADER: correlation.request_id.get()})


def _deliver(task: str, argument: str | int, queue: str, headers: dict[str, str]) -> None:
    try:
        if not is_on():
            current_app.send_task(
                task, [argument], queue=queue, headers=headers, retry=False, ignore_result=True
            )
            return
    except (KombuError, redis.RedisError, OSError) as error:
        if not settings.REDIS_URL:
            logger.warning("The broker did not take %s, so the sweeper will send it again: %s", task, error)
            return
        begin(error)
    _postponed.append(partial(_deliver, task, argument, queue, headers))


def _announce(run_id: UUID) -> None:
    """Tells waiting callers that a run has settled. They poll as well, so this may be left out."""
    try:
        if not is_on():
            client().publish(SETTLED_CHANNEL, str(run_id))
    except redis.RedisError as error:
        begin(error)
