"""A tool call on PostgreSQL and Redis, beside a bare Celery task that makes the same request."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psycopg

from tests import stack
from tests.support.server import ROOT, Server, eventually, installation

from . import bare_task, no_op_service, rounds, tables

CALLERS = 8
# How many times as long as the bare task a call may take.
MOST_TIMES = 3.5
_SECRET, _ARGUMENTS = "a-token-for-the-no-op-service", {"order": "A1001"}


def main() -> None:
    if not (stack.POSTGRESQL_URL and stack.REDIS_URL):
        sys.exit("This needs PostgreSQL and Redis: set TEST_DATABASE_URL and TEST_REDIS_URL.")
    with (
        tempfile.TemporaryDirectory() as folder,
        no_op_service.running() as service,
        installation(Path(folder) / "home") as environment,
        Server(environment, "--demo") as server,
        _bare_worker(environment),
    ):
        tables.header("Tool call", "Skill Console", "Bare Celery task", *tables.VERDICT)
        for label, method in (("Read", "GET"), ("Write", "POST")):
            sides = [_our_call(server, service, method), partial(_bare_call, environment, service, method)]
            tables.ratio(
                f"{label}, median ms", *rounds.medians(*sides, rounds=10, each_round=50), at_most=MOST_TIMES
            )
            rates = rounds.rates(*sides, rounds=5, seconds=1.5, callers=CALLERS)
            tables.ratio(
                f"{label}, calls a second from {CALLERS} callers", *rates, at_least=round(1 / MOST_TIMES, 2)
            )


def _our_call(server: Server, service: str, method: str) -> rounds.Work:
    credentials, parameters = {"auth": "bearer", "secret": _SECRET}, {"order": {"type": "string"}}
    tool = server.ship_http_tool(service, credentials, method=method, path="/orders", parameters=parameters)
    eventually(lambda: server.call(tool).json().get("ok"), 300)
    post = rounds.Poster(server.url, {"Authorization": f"Bearer {server.demo['agent_key']}"})

    def call() -> None:
        reply = post(f"/api/v1/tools/{tool}/call", {"arguments": _ARGUMENTS})
        assert reply.get("result") == no_op_service.REPLY, reply

    return call


def _bare_call(environment: dict[str, str], service: str, method: str) -> None:
    options = {"params" if method == "GET" else "json": _ARGUMENTS}
    options["headers"] = {"Authorization": f"Bearer {_SECRET}"}
    result = bare_task.call.delay(environment["DATABASE_URL"], method, f"{service}/orders", options)
    assert result.get(60) == no_op_service.REPLY


@contextmanager
def _bare_worker(environment: dict[str, str]) -> Iterator[None]:
    os.environ["CELERY_BROKER_URL"] = os.environ["CELERY_RESULT_BACKEND"] = environment["REDIS_URL"]
    with psycopg.connect(environment["DATABASE_URL"]) as database:
        database.execute(bare_task.TABLE)
    with subprocess.Popen([sys.executable, "-m", bare_task.__name__], cwd=ROOT) as worker:
        try:
            yield
        finally:
            worker.terminate()


if __name__ == "__main__":
    main()
