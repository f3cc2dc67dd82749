"""A worker's claim on a run, and the journal that it writes under that claim."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from django.db import connection, transaction
from django.db.models import CharField, F, Value
from django.db.models.functions import Concat
from django.utils import timezone

from skills_app.actions.workers import wake
from skills_app.actions.workers.jobs import LEASE
from skills_app.models import Run, Step
from skills_app.runtime.journal import SET_ASIDE, Outcome, RecordedStep
from skills_app.spec.jsontext import JsonObject

from . import context, user_tokens

WAITING_TIME = timedelta(minutes=10)

# Run id by claim, for the runs that this process is working on.
_held: dict[UUID, UUID] = {}


class ClaimLost(Exception):
    pass


@dataclass
class Claim:
    # As it was when it was claimed.
    run: Run
    token: UUID
    # The keys of the run's steps. Only the holder of the claim adds any.
    _steps: set[str]

    @property
    def run_id(self) -> UUID:
        return self.run.pk

    def recorded(self, step: str) -> RecordedStep | None:
        if step not in self._steps:
            return None
        row = Step.objects.get(run=self.run_id, key=step)
        return RecordedStep(
            None if row.state == Step.State.SENDING else Outcome(row.result, row.error, row.trace), row.trace
        )

    def begin(
        self, step: str, tool: str, arguments: JsonObject, request: JsonObject | None, **trace: Any
    ) -> str:
        if step in self._steps:
            self._renew()
            return str(Step.objects.get(run=self.run_id, key=step).idempotency_key)
        row = self._add(key=step, tool=tool, arguments=arguments, request=request, trace=trace)
        return str(row.idempotency_key)

    @transaction.atomic
    def finish(self, step: str, outcome: Outcome) -> None:
        self._renew()
        if not Step.objects.filter(run=self.run_id, key=step).update(**_step_ending(outcome)):
            raise ClaimLost

    def note(self, step: str, tool: str, arguments: JsonObject, outcome: Outcome) -> None:
        if step in self._steps:
            self.finish(step, outcome)
        else:
            self._add(key=step, tool=tool, arguments=arguments, **_step_ending(outcome))

    def steps_within(self, step: str) -> list[tuple[str, str]]:
        if not any(key.startswith(f"{step}/") for key in self._steps.copy()):
            return []
        return list(
            Step.objects.filter(run=self.run_id, key__startswith=f"{step}/").values_list("key", "tool")
        )

    def set_aside(self, steps: list[str]) -> None:
        if not steps:
            return
        with transaction.atomic():
            self._renew()
            rows = Step.objects.filter(run=self.run_id, key__in=steps)
            rows.filter(state=Step.State.SENDING).delete()
            rows.update(key=Concat("key", Value(SET_ASIDE), "id", output_field=CharField()))
        self._steps.difference_update(steps)

    def leave_thread(self) -> None:
        connection.close()

    @transaction.atomic
    def adopt(self, run_id: UUID, their_step: str, step: str) -> None:
        """Takes over the finished steps within one of another run, so that they are not taken again."""
        self._renew()
        rows = list(Step.objects.filter(run=run_id, key__startswith=f"{their_step}/"))
        for row in rows:
            row.pk, row.run_id, row.key = None, self.run_id, step + row.key.removeprefix(their_step)
        Step.objects.bulk_create(rows, ignore_conflicts=True)
        self._steps.update(row.key for row in rows)

    def succeed(self, **fields: Any) -> None:
        self.end(None, **fields)

    def fail(self, error: JsonObject, **trace: Any) -> None:
        self.end(error, trace=trace)

    def wait(
        self,
        reason: Run.Wait,
        error: JsonObject,
        asked: list[str],
        until: datetime | None = None,
        **more: Any,
    ) -> None:
        self._update(
            state=Run.State.WAITING,
            waiting_for=reason,
            error=error,
            asked=asked,
            claim=None,
            due_at=until or timezone.now() + WAITING_TIME,
            is_filed=False,
            **more,
        )
        wake.callers_of(self.run_id)

    def put_back(self, deferred_since: JsonObject, until: datetime) -> None:
        """Puts the run back into the queue, without counting an attempt."""
        self._update(
            state=Run.State.QUEUED,
            claim=None,
            attempts=self.run.attempts - 1,
            deferred_since=deferred_since,
            due_at=until,
        )

    def end(self, error: JsonObject | None, **more: Any) -> None:
        self._update(**_ending(error), claim=None, due_at=None, is_filed=False, **more)
        user_tokens.wipe(self.run)
        wake.callers_of(self.run_id)

    def _renew(self) -> None:
        """Extends the lease. In a transaction, it also makes a sweeper wait until the steps are written."""
        self._update(due_at=_lease_end())

    def _update(self, **values: Any) -> None:
        if not Run.objects.filter(pk=self.run_id, claim=self.token).update(**values):
            raise ClaimLost

    def _add(self, **fields: Any) -> Step:
        with transaction.atomic():
            self._renew()
            row = Step.objects.create(run_id=self.run_id, **fields)
        self._steps.add(row.key)
        return row


@contextmanager
def claimed(run_id: UUID) -> Iterator[Claim | None]:
    """Claims a queued run. Gives None for any other, as when its message comes a second time."""
    token = uuid4()
    won = Run.objects.filter(pk=run_id, state=Run.State.QUEUED).update(
        state=Run.State.RUNNING, attempts=F("attempts") + 1, claim=token, due_at=_lease_end()
    )
    if not won:
        yield None
        return
    run, steps = context.load_run_with_steps(run_id)
    _held[token] = run_id
    try:
        yield Claim(run, token, steps)
    finally:
        del _held[token]


def renew_leases() -> None:
    if held := _held.copy():
        Run.objects.filter(pk__in=held.values(), claim__in=held).update(due_at=_lease_end())


def postpone_reminders(run_ids: list[str]) -> None:
    """Keeps the sweeper from sending again the runs that wait their turn in this worker."""
    if run_ids:
        soon = timezone.now() + LEASE / 2
        Run.objects.filter(pk__in=run_ids, state=Run.State.QUEUED, due_at__lt=soon).update(
            due_at=wake.reminder_time()
        )


def _lease_end() -> datetime:
    return timezone.now() + LEASE


def _ending(error: JsonObject | None) -> dict[str, Any]:
    state = Run.State.FAILED if error else Run.State.SUCCEEDED
    return {"state": state.value, "error": error, "finished_at": timezone.now()}


def _step_ending(outcome: Outcome) -> dict[str, Any]:
    # A reply that became the result unchanged is kept once.
    trace = {
        name: value for name, value in outcome.trace.items() if name != "body" or value is not outcome.result
    }
    return {**_ending(outcome.error), "result": outcome.result, "trace": trace}
