"""Waits for runs without holding a thread.

One poll of the database serves all the waiters, and a message from Redis wakes them sooner.
"""

import asyncio
from collections import defaultdict
from contextlib import suppress
from uuid import UUID

import redis
from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import Q

from skills_app.actions.workers import wake
from skills_app.models import Run

from . import database

_POLL_SECONDS, _POLL_SECONDS_WITH_REDIS = 0.01, 0.25
_POLL_SECONDS_FOR_SUPERVISORS = 0.25
_MOST_EXPECTED = 1_000


class RunWatcher:
    """Holds each caller for as long as its run matches `pending`."""

    def __init__(self, pending: Q, poll_seconds: float) -> None:
        self._pending, self._poll_seconds = pending, poll_seconds
        self._waiters: dict[UUID, set[asyncio.Future[None]]] = defaultdict(set)
        # Whether each has settled, for new runs that nobody waits for yet.
        self._expected: dict[UUID, bool] = {}
        self._look_now = asyncio.Event()
        self._is_subscribed = False

    def expect(self, run_id: UUID) -> None:
        """Starts watching a run before it is made.

        Its end cannot be missed then, so the first wait for it needs no poll.
        """
        self._expected[run_id] = False
        if len(self._expected) > _MOST_EXPECTED:
            del self._expected[next(iter(self._expected))]

    def forget(self, run_id: UUID) -> None:
        self._expected.pop(run_id, None)

    async def wait(self, run_id: UUID, seconds: float) -> None:
        """Returns when the run is no longer pending, or the time is up."""
        if has_settled := self._expected.pop(run_id, None):
            return
        if has_settled is None or not self._is_subscribed:
            self._look_now.set()
        settled: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiters[run_id].add(settled)
        try:
            await asyncio.wait([settled], timeout=seconds)
        finally:
            self._waiters[run_id].discard(settled)
            if not self._waiters[run_id]:
                del self._waiters[run_id]

    async def poll(self) -> None:
        while True:
            interval = _POLL_SECONDS_WITH_REDIS if self._is_subscribed else self._poll_seconds
            with suppress(TimeoutError):
                async with asyncio.timeout(interval if self._waiters or self._is_subscribed else None):
                    await self._look_now.wait()
            self._look_now.clear()
            if not self._waiters:
                continue
            with suppress(DatabaseError):
                for run_id in await database.read(self._settled_among, list(self._waiters)):
                    self._release(run_id)

    async def listen(self) -> None:
        if not settings.REDIS_URL:
            return
        client = settings.REDIS.async_client(socket_timeout=None)
        while True:
            with suppress(redis.RedisError, OSError):
                async with client, client.pubsub(ignore_subscribe_messages=True) as subscription:
                    await subscription.subscribe(wake.SETTLED_CHANNEL)
                    self._is_subscribed = True
                    self._look_now.set()
                    async for message in subscription.listen():
                        with suppress(ValueError):
                            self._release(UUID(message["data"].decode()))
            self._is_subscribed = False
            await asyncio.sleep(1)

    def close(self) -> None:
        for run_id in list(self._waiters):
            self._release(run_id)

    def _release(self, run_id: UUID) -> None:
        if run_id in self._expected:
            self._expected[run_id] = True
        for settled in self._waiters.get(run_id, ()):
            if not settled.done():
                settled.set_result(None)

    def _settled_among(self, run_ids: list[UUID]) -> list[UUID]:
        return list(Run.objects.filter(pk__in=run_ids).exclude(self._pending).values_list("pk", flat=True))


watcher = RunWatcher(Q(state__in=Run.BUSY), _POLL_SECONDS)
# A person takes minutes to answer, so these runs are polled less often, and need no message.
escalation_watcher = RunWatcher(Q(waiting_for=Run.Wait.SUPERVISOR), _POLL_SECONDS_FOR_SUPERVISORS)
