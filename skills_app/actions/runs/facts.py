"""Keeps a session's facts, and the lock that lets one run at a time set them."""

import hashlib
import json
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from skills_app.actions.workers import wake
from skills_app.models import Run, SessionFacts
from skills_app.runtime.errors import ToolError
from skills_app.runtime.guards.facts import Facts
from skills_app.runtime.journal import Deferred
from skills_app.spec import limits

_LIFETIME = timedelta(hours=limits.FACT_HOURS)
# Facts last this much longer, so that most calls need not write to prolong them.
_SLACK = timedelta(minutes=1)
_MOST_WOKEN = 100


class RunSession:
    """The session of one run. A try-out has one to itself, which starts with the facts that it was given."""

    def __init__(self, run: Run) -> None:
        self._run, self.run, self.turn = run, run.pk.hex, threading.Lock()
        named = [run.environment_id, run.agent_id, run.user_id, run.session]
        owner = self.run if run.kind == Run.Kind.TRY else named
        self._key = hashlib.sha256(json.dumps(owner).encode()).hexdigest()

    @classmethod
    def of(cls, run: Run) -> "RunSession | None":
        return cls(run) if run.session or run.kind == Run.Kind.TRY else None

    def facts(self) -> Facts:
        row, now = self._row.values_list("facts", "expires_at").first(), timezone.now()
        if row is None or (row[1] < now and _expired().filter(pk=self._key).delete()[0]):
            return Facts(self._run.facts)
        if row[1] < now + _LIFETIME:
            self._row.update(expires_at=_expiry())
        return Facts(**row[0])

    @contextmanager
    def locked(self, step: str) -> Iterator[None]:
        run, step = self._run, f"{step}/@session"
        start = {"facts": asdict(self.facts()), "expires_at": _expiry()}
        row, _is_new = SessionFacts.objects.get_or_create(
            pk=self._key, defaults={"agent_id": run.agent_id, "session": run.session, **start}
        )
        is_won = not self._is_held(row.holder, row.claim) and self._row.filter(claim=row.claim).update(
            holder=run.pk, claim=run.claim
        )
        if not is_won:
            waited = time.time() - run.deferred_since.get(step, time.time())
            if waited >= limits.TIMEOUT_SECONDS:
                message = "Another call of this session is taking too long, so nothing was sent."
                raise ToolError("timeout", message, retryable=True)
            raise Deferred(step, self, limits.TIMEOUT_SECONDS - waited)
        try:
            yield
        finally:
            self._unlock()

    @contextmanager
    def saving(self, facts: Facts) -> Iterator[None]:
        # The journal goes first, since it raises for a worker that has lost its run, and with it the lock.
        with transaction.atomic():
            yield
            self._row.update(facts=asdict(facts), expires_at=_expiry())

    def when_free(self, waiter: Hashable, wake: Callable[[], None], agent: Hashable = None) -> None:
        """Wakes a run that was put back just after the holder had looked for those that wait."""
        if not self._is_held(*self._row.values_list("holder", "claim").first() or (None, None)):
            wake()

    @property
    def _row(self) -> QuerySet[SessionFacts]:
        return SessionFacts.objects.filter(pk=self._key)

    def _is_held(self, holder: UUID | None, claim: UUID | None) -> bool:
        """Returns whether a run holds the lock. It ends with the claim, so a dead worker keeps none."""
        return holder is not None and Run.objects.filter(pk=holder, claim=claim).exists()

    def _unlock(self) -> None:
        run = self._run
        self._row.filter(claim=run.claim).update(holder=None, claim=None)
        queued = Run.objects.filter(agent=run.agent_id, session=run.session, state=Run.State.QUEUED)
        for run_id in queued.order_by("created_at").values_list("pk", flat=True)[:_MOST_WOKEN]:
            wake.worker_for_run(run_id, run.agent_id)


def purge_facts() -> None:
    _expired().delete()


def _expired() -> QuerySet[SessionFacts]:
    """Returns the sessions whose day is over. A call that still waits keeps its own alive."""
    under_way = Run.objects.filter(
        agent=OuterRef("agent"), session=OuterRef("session"), created_at__lte=OuterRef("expires_at")
    ).exclude(due_at=None)
    return SessionFacts.objects.filter(~Exists(under_way), expires_at__lt=timezone.now())


def _expiry() -> datetime:
    return timezone.now() + _LIFETIME + _SLACK
