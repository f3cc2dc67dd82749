"""Runs a reader in a process of its own, with a limit on its time and memory.

A small file can unpack to any amount of work, and the web process that takes it also answers agents.
"""

import os
import pickle
import resource
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from skills_app.spec import limits
from skills_app.spec.problems import InputError, TooLarge, _, problem

Result = TypeVar("Result")

_OUT_OF_MEMORY = 3
_turns = threading.Semaphore(limits.DOCUMENTS_AT_ONCE)


def run(reader: Callable[..., Result], *arguments: object) -> Result:
    """Returns what the reader returns, or raises its InputError."""
    with _turns:
        ended = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(limits.DOCUMENT_SECONDS), str(limits.DOCUMENT_MEMORY)],
            input=pickle.dumps((reader, arguments)),
            stdout=subprocess.PIPE,
            # openpyxl imports NumPy, which would set memory aside for each core.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            check=False,
        )
    if ended.returncode < 0 or ended.returncode == _OUT_OF_MEMORY:
        template = _("This document takes too much time or memory to read. Split it, or paste its text.")
        raise TooLarge(problem(template))
    ended.check_returncode()
    refusal, answer = pickle.loads(ended.stdout)
    if refusal:
        raise refusal(*answer)
    result: Result = answer
    return result


def _serve(seconds: int, memory: int) -> None:
    for kind, most in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_DATA, memory)):
        # The system's own limit may be lower, and macOS takes none on memory.
        with suppress(ValueError):
            resource.setrlimit(kind, (most, most))
    reader, arguments = pickle.load(sys.stdin.buffer)
    try:
        pickle.dump((None, reader(*arguments)), sys.stdout.buffer)
    except InputError as error:
        pickle.dump((type(error), error.problems), sys.stdout.buffer)
    except MemoryError:
        os._exit(_OUT_OF_MEMORY)


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
