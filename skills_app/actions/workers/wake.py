"""Waking other processes once a transaction commits. The rows hold the work, so a lost message loses none."""

from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

import redis
from celery import current_app
from django.conf import settings
from django.db import transaction
from django.utils import timezone
from kombu.exceptions import KombuError

from skills_app.actions import correlation

from .redis_outage import is_redis_down, logger, postponed, redis_client, report_redis_outage

RUN_TASK, CHECK_TASK, FIT_TASK = "skills.run", "skills.check", "skills.fit"
PROPOSE_TASK, IMPORT_TASK = "skills.propose", "skills.import"
RUNS_QUEUE, CHECKS_QUEUE = "runs", "checks"
SETTLED_CHANNEL = "skill-console:settled"
REQUEST_HEADER, AGENT_HEADER, RUN_HEADER = "request_id", "agent_id", "run_id"


def reminder_time() -> datetime:
    """Returns when to wake a worker again, if none has taken the work by then."""
    return timezone.now() + timedelta(seconds=10)


def worker_for_run(run_id: UUID, agent_id: int | None) -> None:
    headers = {AGENT_HEADER: str(agent_id), RUN_HEADER: str(run_id)}
    transaction.on_commit(lambda: _send(RUN_TASK, str(run_id), RUNS_QUEUE, **headers))


def worker_for_check(check_id: int) -> None:
    transaction.on_commit(lambda: _send(CHECK_TASK, check_id, CHECKS_QUEUE))


def worker_for_fitting(fitting_id: int) -> None:
    transaction.on_commit(lambda: _send(FIT_TASK, fitting_id, CHECKS_QUEUE))


def worker_for_proposals(job_id: int) -> None:
    transaction.on_commit(lambda: _send(PROPOSE_TASK, job_id, CHECKS_QUEUE))


def worker_for_import(job_id: UUID) -> None:
    transaction.on_commit(lambda: _send(IMPORT_TASK, str(job_id), CHECKS_QUEUE))


def callers_of(run_id: UUID) -> None:
    if settings.REDIS_URL:
        transaction.on_commit(lambda: _announce(run_id))


def _send(task: str, argument: str | int, queue: str, **more: str) -> None:
    if task == RUN_TASK:
        logger.info("Queued the run", extra={"run_id": argument})
    _deliver(task, argument, queue, {**more, REQUEST_HEADER: correlation.request_id.get()})


def _deliver(task: str, argument: str | int, queue: str, headers: dict[str, str]) -> None:
    try:
        if not is_redis_down():
            current_app.send_task(
                task, [argument], queue=queue, headers=headers, retry=False, ignore_result=True
            )
            return
    except (KombuError, redis.RedisError, OSError) as error:
        if not settings.REDIS_URL:
            logger.warning("The broker did not take %s, so the sweeper will send it again: %s", task, error)
            return
        report_redis_outage(error)
    postponed.append(partial(_deliver, task, argument, queue, headers))


def _announce(run_id: UUID) -> None:
    """Tells waiting callers that a run has settled. They poll as well, so this may be left out."""
    try:
        if not is_redis_down():
            redis_client().publish(SETTLED_CHANNEL, str(run_id))
    except redis.RedisError as error:
        report_redis_outage(error)
