"""Runs ORM calls for async code, on a few threads of their own."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import ParamSpec, TypeVar

from django.db import Error, OperationalError, connection

from console.ops import database_watch

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Separate pools, so that writers who wait for a lock hold up no reader, and neither delays a new release.
_news = ThreadPoolExecutor(1, "database-news")
_readers = ThreadPoolExecutor(3, "database-read")
_writers = ThreadPoolExecutor(4, "database-write")
# By agent. A burst waits here, and so leaves writers for the others.
_shares: dict[int, asyncio.Semaphore] = defaultdict(
    lambda: asyncio.Semaphore(1 if connection.vendor == "sqlite" else 2)
)


async def read(
    work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    return await run_on(_readers, lambda: work(*args, **kwargs))


async def write(
    work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    return await run_on(_writers, lambda: work(*args, **kwargs))


async def write_in_turn(
    agent_id: int, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    async with _shares[agent_id]:
        return await write(work, *args, **kwargs)


async def read_news(work: Callable[[], Result]) -> Result:
    """Runs the read that looks for a new release, on a thread of its own.

    It is tried even during an outage, whose end another thread may have seen first.
    """
    return await asyncio.get_running_loop().run_in_executor(_news, _reconnecting, work)


async def run_on(threads: ThreadPoolExecutor, work: Callable[[], Result]) -> Result:
    def unless_away() -> Result:
        # Checked again, since this may have waited behind work that hung.
        _require_database()
        return _reconnecting(work)

    _require_database()
    return await asyncio.get_running_loop().run_in_executor(threads, copy_context().run, unless_away)


def _require_database() -> None:
    if not database_watch.is_up.is_set():
        raise OperationalError("The database is away.")


def _reconnecting(work: Callable[[], Result]) -> Result:
    try:
        database_watch.drop_if_outdated()
        return work()
    except Error:
        connection.close()
        raise
