"""The worker's pool for runs, in which agents take turns and a run that waits holds up no other.

A run works only while it has a slot, which is a database connection. It gives that up while it waits for a
service or a model, and then costs just a sleeping thread. Each agent has a line of its own, and a share of
the slots.
"""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from celery.concurrency.base import BasePool, apply_target
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db import Error as DatabaseError
from django.db.backends.base.base import BaseDatabaseWrapper

from skills_app.actions.runs import claims
from skills_app.actions.workers.wake import AGENT_HEADER, RUN_HEADER
from skills_app.runtime import waits

from . import database_watch

# Of the broker's messages, to be sorted into the agents' lines.
MOST_QUEUED = 10_000
_MOST_THREADS = 4_000
# A thread that has waited this long for a slot makes one, in case those who have them wait for its locks.
_RETURN_SECONDS = 1
# A burst keeps to one slot for this long after another agent's run, and stands back for at most that long.
_COMPANY_SECONDS, _STAND_BACK_SECONDS = 2, 0.1


class Scheduler:
    def __init__(self, slots: int, share: int) -> None:
        self._slots, self._share = slots, share
        self._changed = threading.Condition()
        # In the order in which the agents get their turns.
        self._lines: dict[Hashable, deque[tuple[Callable[[], object], str]]] = {}
        self._started_at: dict[Hashable, float] = {}
        self._working: Counter[Hashable] = Counter()
        self._returning = 0
        self._idle: list[BaseDatabaseWrapper] = []
        self._is_stopped = False
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "run")

    def busy(self) -> int:
        with self._changed:
            return self._working.total()

    def submit(self, agent: Hashable, work: Callable[[], object], run_id: str = "") -> None:
        with self._changed:
            self._lines.setdefault(agent, deque()).append((work, run_id))
            self._start_next()

    def postpone_reminders(self) -> None:
        with self._changed:
            waiting = {run_id for line in self._lines.values() for _work, run_id in line if run_id}
        claims.postpone_reminders([] if self._is_stopped else list(waiting))

    def stop(self) -> None:
        """Waits for the runs that have begun. The others stay queued in the database."""
        with self._changed:
            self._is_stopped = True
        self._threads.shutdown()

    def reenter(self, agent: Hashable) -> None:
        """Takes a slot for a run that has waited. It has an outcome to record, so it goes before new runs."""
        with self._changed:
            self._returning += 1
            self._changed.wait_for(lambda: self._working.total() < self._slots, _RETURN_SECONDS)
            self._returning -= 1
            self._working[agent] += 1

    def lend_connection(self) -> BaseDatabaseWrapper:
        with suppress(IndexError):
            return self._idle.pop()
        new = connections.create_connection(DEFAULT_DB_ALIAS)
        new.inc_thread_sharing()
        return new

    def leave(self, agent: Hashable, used: BaseDatabaseWrapper) -> None:
        if used.errors_occurred or len(self._idle) >= self._slots:
            _close(used)
        self._idle.append(used)
        with self._changed:
            self._working -= Counter([agent])
            self._changed.notify()
            self._start_next()

    def _start_next(self) -> None:
        while not self._is_stopped and self._working.total() + self._returning < self._slots:
            if not (ready := [agent for agent in self._lines if self._may_start(agent)]):
                return
            agent = min(ready, key=self._working.__getitem__)
            work, _run_id = (line := self._lines.pop(agent)).popleft()
            if line:
                self._lines[agent] = line
            self._working[agent] += 1
            self._started_at[agent] = time.monotonic()
            self._threads.submit(self._run, agent, work)

    def _may_start(self, agent: Hashable) -> bool:
        if self._working[agent] >= self._share:
            return False
        if not self._is_burst(agent):
            return True
        # All threads share one interpreter, so each run of a burst slows whichever is beside it.
        now, others = time.monotonic(), [each for each in self._started_at if not self._is_burst(each)]
        if self._working[agent]:
            return all(now - self._started_at[each] > _COMPANY_SECONDS for each in others)
        is_due = now - self._started_at.get(agent, -math.inf) > _STAND_BACK_SECONDS
        return is_due or not any(self._working[each] for each in others)

    def _is_burst(self, agent: Hashable) -> bool:
        return len(self._lines.get(agent, ())) > self._slots

    def _run(self, agent: Hashable, work: Callable[[], object]) -> None:
        slot = waits.current.slot = _Slot(self, agent)
        try:
            work()
        finally:
            slot.leave()


class _Slot:
    def __init__(self, scheduler: Scheduler, agent: Hashable) -> None:
        self._scheduler, self._agent = scheduler, agent
        self._connect()

    def take(self) -> bool:
        if self._is_held:
            return False
        self._scheduler.reenter(self._agent)
        # Code that used the database without a slot has opened a connection of its own.
        for own in connections.all(initialized_only=True):
            _close(own)
        self._connect()
        with suppress(DatabaseError):
            database_watch.drop_if_outdated()
        return True

    def give_up(self) -> bool:
        if not self._is_held or connection.in_atomic_block:
            return False
        self.leave()
        return True

    def leave(self) -> None:
        used, self._is_held = connections[DEFAULT_DB_ALIAS], False
        del connections[DEFAULT_DB_ALIAS]
        self._scheduler.leave(self._agent, used)

    def _connect(self) -> None:
        connections[DEFAULT_DB_ALIAS], self._is_held = self._scheduler.lend_connection(), True


def _close(database: BaseDatabaseWrapper) -> None:
    with suppress(DatabaseError):
        database.close()


# SQLite has one writer at a time, and more of them only make each other sleep.
scheduler = Scheduler(
    settings.WORKER_THREADS, 2 if connection.vendor == "sqlite" else max(settings.WORKER_THREADS // 4, 1)
)


class TaskPool(BasePool):
    body_can_be_buffer, signal_safe = True, False

    def on_apply(
        self,
        target: Any,
        args: Any,
        kwargs: Any,
        callback: Any = None,
        accept_callback: Any = None,
        **more: Any,
    ) -> None:
        _name, _id, headers, *_message = args
        work = partial(apply_target, target, args, kwargs, callback, accept_callback)
        scheduler.submit(headers.get(AGENT_HEADER), work, headers.get(RUN_HEADER, ""))

    def on_stop(self) -> None:
        scheduler.stop()
