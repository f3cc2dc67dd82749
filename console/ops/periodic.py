"""The tasks that every worker runs by the clock. Any number of workers may run them at once."""

import logging
import threading
from collections.abc import Callable

from django.db import InterfaceError, OperationalError, connection

from skills_app.actions.periodic import (
    adopt_encoder,
    prune_routing,
    purge_old_rows,
    run_due_changes,
    settle_changes,
    sweep,
)
from skills_app.actions.routing.messages import reroute_unmatched
from skills_app.actions.runs.claims import renew_leases
from skills_app.actions.runs.usage import record_usage
from skills_app.actions.runs.user_tokens import purge_user_tokens
from skills_app.actions.workers.jobs import renew_job_leases
from skills_app.actions.workers.presence import forget_missing

from . import database_watch, disk, fair_pool

# Each task, with the seconds that it rests between two runs.
_LEASES = {renew_leases: 2, renew_job_leases: 2, fair_pool.scheduler.postpone_reminders: 2}
_TASKS = {
    sweep: 2,
    run_due_changes: 2,
    record_usage: 1,
    reroute_unmatched: 10,
    prune_routing: 60,
    forget_missing: 60,
    purge_user_tokens: 60,
    disk.warn_admins: 60,
    purge_old_rows: 3600,
    settle_changes: 3600,
}
# A task that rests this long gives up its connection meanwhile.
_LONG_REST = 10

logger = logging.getLogger(__name__)


def renew_leases_periodically(done: threading.Event) -> None:
    for task, seconds in _LEASES.items():
        repeat(task, seconds, done)


def run_periodic_tasks(done: threading.Event) -> None:
    for task, seconds in _TASKS.items():
        repeat(task, seconds, done)
    threading.Thread(target=_attempt, args=[adopt_encoder, False], daemon=True).start()


def repeat(task: Callable[[], object], seconds: float, done: threading.Event) -> threading.Thread:
    """Runs the task again and again until `done` is set.

    Each task has a thread of its own, so that a sweep which waits for the broker lets no lease run out.
    """

    def until_done() -> None:
        while not done.is_set():
            _attempt(task, seconds < _LONG_REST)
            done.wait(seconds)

    thread = threading.Thread(target=until_done, name=task.__name__, daemon=True)
    thread.start()
    return thread


def _attempt(task: Callable[[], object], stays_connected: bool) -> None:
    database_watch.is_up.wait()
    try:
        database_watch.drop_if_outdated()
        task()
    except (OperationalError, InterfaceError) as error:
        logger.warning(
            "%s could not use the database: %s", task.__name__, disk.FULL if disk.caused(error) else error
        )
        stays_connected = False
    except Exception:
        logger.exception("%s failed", task.__name__)
        stays_connected = False
    if not stays_connected:
        connection.close()
