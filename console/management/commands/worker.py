"""The `worker` command, which runs a Celery worker and the periodic tasks."""

import logging
import os
import signal
import threading
import time
import warnings
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from celery import signals
from celery.apps import worker as celery_program
from celery.exceptions import SecurityWarning
from celery.worker import state
from django.conf import settings
from django.core.management import BaseCommand

from console.celery import app
from console.ops import database_watch, fair_pool, periodic, startup
from console.ops.status import has_messages
from console.ops.worker_process import checks_on_demand
from skills_app.actions import handlers
from skills_app.actions.workers.wake import CHECKS_QUEUE, RUNS_QUEUE
from skills_app.models.workers import Process

_QUEUES = [RUNS_QUEUE, CHECKS_QUEUE]
_NICENESS_OF_CHECKS = 5

logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Runs a Celery worker for calls and checks. `serve` starts one of its own."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--queues",
            type=_queues,
            default=_QUEUES,
            help="`runs` for calls and chat turns, `checks` for checks, indexes and imports (default: both)",
        )
        parser.add_argument("--until-stdin-closes", action="store_true", help=SUPPRESS)
        parser.add_argument("--until-idle", action="store_true", help=SUPPRESS)

    def handle(
        self, *args: Any, queues: list[str], until_stdin_closes: bool, until_idle: bool, **options: Any
    ) -> None:
        with startup.explaining_failures(), ExitStack() as stack:
            handlers.installed()
            startup.allow_many_connections()
            done = threading.Event()
            if until_stdin_closes:
                # Celery's advice to root names an option that the command which started us does not have.
                warnings.simplefilter("ignore", SecurityWarning)
                threading.Thread(target=_stop_with_parent, daemon=True).start()
            if queues == [CHECKS_QUEUE]:
                signals.worker_ready.connect(_give_way_to_calls)
            if until_idle:
                threading.Thread(target=_stop_when_idle, daemon=True).start()
            else:
                stack.enter_context(_listed(queues))
                periodic.run_periodic_tasks(done)
            database_watch.start()
            periodic.renew_leases_periodically(done)
            stack.callback(done.set)
            if queues == _QUEUES:
                stack.enter_context(checks_on_demand(_is_stopping))
            threading.Thread(target=_limit_the_drain, daemon=True).start()
            _consume(queues[0])


def _queues(text: str) -> list[str]:
    if not (asked := set(text.split(","))) <= set(_QUEUES):
        raise ArgumentTypeError("choose runs, checks or runs,checks")
    return [queue for queue in _QUEUES if queue in asked]


@contextmanager
def _listed(queues: list[str]) -> Iterator[None]:
    startup.require_migrated()
    with startup.joined(
        Process.Role.WORKER,
        fair_pool.scheduler.busy if RUNS_QUEUE in queues else lambda: len(state.active_requests),
        queues=queues,
        threads=settings.WORKER_THREADS,
    ) as process:

        def on_ready(**signal: Any) -> None:
            logger.info("The worker is ready for %s", " and ".join(queues))

        def on_stop(**signal: Any) -> None:
            process.is_draining = True

        signals.worker_ready.connect(on_ready)
        signals.worker_shutting_down.connect(on_stop)
        yield


def _consume(queue: str) -> None:
    # Celery would print its own line on stopping, past the log and its format.
    vars(celery_program)["safe_say"] = lambda *said: None
    # Django's checks would load every page's code, which a worker has no use for.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    app.conf.worker_pool = "threads"
    if queue == RUNS_QUEUE:
        app.conf.worker_pool = fair_pool.TaskPool
        app.conf.worker_prefetch_multiplier = fair_pool.MOST_QUEUED // settings.WORKER_THREADS + 1
    app.worker_main(
        [
            *("--quiet", "worker", f"--concurrency={settings.WORKER_THREADS}"),
            *(f"--queues={queue}", "--without-gossip", "--without-mingle", "--without-heartbeat"),
        ]
    )


def _give_way_to_calls(**signal: Any) -> None:
    os.nice(_NICENESS_OF_CHECKS)


def _is_stopping() -> bool:
    # Celery keeps the exit code here, which may be 0.
    return state.should_stop is not None


def _limit_the_drain() -> None:
    while not _is_stopping():
        time.sleep(0.5)
    time.sleep(settings.DRAIN_SECONDS)
    logger.warning("The time to drain is up. Another worker will take over what is unfinished.")
    # Threads cannot be stopped, and an ordinary exit would wait for them.
    os._exit(0)


def _stop_with_parent() -> None:
    # The pipe closes even if the parent is killed outright.
    while os.read(0, 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def _stop_when_idle() -> None:
    taken, busy_at = 0, time.monotonic()
    while time.monotonic() - busy_at < settings.CHECKS_IDLE_SECONDS:
        time.sleep(0.5)
        if state.active_requests or taken != state.all_total_count[0] or has_messages(CHECKS_QUEUE):
            taken, busy_at = state.all_total_count[0], time.monotonic()
    os.kill(os.getpid(), signal.SIGTERM)
