"""What every worker does from time to time. Any number of them may do it at once."""

import logging
import threading
from collections.abc import Callable

from django.db import InterfaceError, OperationalError, connection

from console import database_watch
from skills_app.actions.jobs import renew_job_leases
from skills_app.actions.presence import forget_missing
from skills_app.actions.releases.upkeep import keep_releases, settle_changes
from skills_app.actions.routing.upkeep import adopt_encoder, keep_routing
from skills_app.actions.runs.claims import renew_leases
from skills_app.actions.sweep import sweep
from skills_app.actions.traces.filing import file_runs
from skills_app.actions.traces.purging import purge

# What to do, and the seconds between two times.
_LEASES = {renew_leases: 2, renew_job_leases: 2}
_UPKEEP = {
    sweep: 2,
    keep_releases: 2,
    file_runs: 1,
    keep_routing: 60,
    forget_missing: 60,
    purge: 3600,
    settle_changes: 3600,
}
# A chore that rests this long gives up its connection meanwhile.
_LONG_REST = 10

logger = logging.getLogger(__name__)


def keep_leases(done: threading.Event) -> None:
    for chore, seconds in _LEASES.items():
        repeat(chore, seconds, done)


def keep_house(done: threading.Event) -> None:
    for chore, seconds in _UPKEEP.items():
        repeat(chore, seconds, done)
    threading.Thread(target=_attempt, args=[adopt_encoder, False], daemon=True).start()


def repeat(chore: Callable[[], object], seconds: float, done: threading.Event) -> threading.Thread:
    """On a thread of its own, so that a sweep which waits for the broker lets no lease run out."""

    def until_done() -> None:
        while not done.is_set():
            _attempt(chore, seconds < _LONG_REST)
            done.wait(seconds)

    thread = threading.Thread(target=until_done, name=chore.__name__, daemon=True)
    thread.start()
    return thread


def _attempt(chore: Callable[[], object], stays_connected: bool) -> None:
    database_watch.is_up.wait()
    try:
        database_watch.drop_if_outdated()
        chore()
    except (OperationalError, InterfaceError) as error:
        logger.warning("%s could not use the database: %s", chore.__name__, error)
        stays_connected = False
    except Exception:
        logger.exception("%s failed", chore.__name__)
        stays_connected = False
    if not stays_connected:
        connection.close()
