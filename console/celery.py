"""The Celery app: its settings, its broker, and what happens around each task."""

import sys
from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import close_old_connections

from skills_app.actions.workers import wake

from .ops import database_watch, logs
from .ops.broker import MESSAGES

app = Celery("skill_console", include=["skills_app.tasks"])
app.conf.update(
    task_default_queue=wake.RUNS_QUEUE,
    task_ignore_result=True,
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_enable_prefetch_count_reduction=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # Celery would otherwise open a database connection for each task.
    CELERY_DB_REUSE_MAX=sys.maxsize,
)
if settings.REDIS_URL:
    app.conf.update(settings.REDIS.celery_settings(socket_timeout=3, socket_connect_timeout=2))
else:
    app.conf.update(
        broker_url="filesystem://localhost",
        broker_transport="console.ops.broker:Transport",
        broker_transport_options={
            "data_folder_in": str(settings.HOME / MESSAGES),
            "control_folder": str(settings.HOME / "broker" / "control"),
            "polling_interval": 0.01,
        },
    )


@signals.setup_logging.connect
def _keep_our_logging(**signal: Any) -> None:
    """Does nothing, but Celery leaves logging alone once this signal has a receiver."""


@signals.task_prerun.connect
def _get_the_database_ready(**signal: Any) -> None:
    # A task that failed now would have to wait for the sweeper.
    database_watch.is_up.wait()
    close_old_connections()


signals.task_prerun.connect(logs.task_started)
signals.task_postrun.connect(logs.task_finished)
