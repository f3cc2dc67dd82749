"""Workers as child processes: that of `serve`, and the one to which a worker leaves its checks."""

import logging
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from django.conf import settings

from skills_app.actions.workers.wake import CHECKS_QUEUE

from . import status

_LOOK_SECONDS, _PAUSE_AFTER_CRASH = 0.1, 1

logger = logging.getLogger(__name__)


def supervised_worker(is_stopping: Callable[[], bool]) -> AbstractContextManager[None]:
    """Keeps a worker running, and starts another if it dies."""
    # It outlasts the web server's drain, whose calls it must finish.
    return _supervised([], lambda: not is_stopping(), lambda: False)


def checks_on_demand(is_stopping: Callable[[], bool]) -> AbstractContextManager[None]:
    """Runs a worker for checks in a child process, only while there are checks.

    There, fitting an index takes no thread and no interpreter lock from calls. The process does not stay,
    since it holds the encoder and all that fitting leaves behind.
    """
    options = [f"--queues={CHECKS_QUEUE}", "--until-idle"]
    return _supervised(options, lambda: status.has_messages(CHECKS_QUEUE), is_stopping)


@contextmanager
def _supervised(
    options: list[str], is_wanted: Callable[[], bool], must_stop: Callable[[], bool]
) -> Iterator[None]:
    done = threading.Event()

    def is_over() -> bool:
        return done.wait(_LOOK_SECONDS) or must_stop()

    def supervise() -> None:
        while not is_over():
            if is_wanted() and (code := _run(options, is_over)) and not is_over():
                logger.warning("A worker stopped with code %s. Another will take its place.", code)
                done.wait(_PAUSE_AFTER_CRASH)

    supervisor = threading.Thread(target=supervise, name="supervisor")
    supervisor.start()
    try:
        yield
    finally:
        done.set()
        supervisor.join()


def _run(options: list[str], is_over: Callable[[], bool]) -> int:
    # The same search path as ours, and not the working folder, which may hold another `console`.
    program = f"import sys; sys.path[:] = {sys.path!r}; from console.cli import main; main()"
    command = [sys.executable, "-c", program, "worker", "--until-stdin-closes", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr) as process:
        while process.poll() is None and not is_over():
            pass
        process.terminate()
        try:
            return process.wait(settings.DRAIN_SECONDS + 2)
        except subprocess.TimeoutExpired:
            # Its work is in the database, where the next worker finds it.
            process.kill()
            return process.wait()
