"""A worker's hold on a run, and the journal that it writes under that hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from django.db import connection, transaction
from django.db.models import CharField, Value
from django.db.models.functions import Concat
from django.utils import timezone

from skills_app.actions import wake
from skills_app.models import Run, Step, statements
from skills_app.runtime.journal import SET_ASIDE, Outcome, RecordedStep
from skills_app.spec.jsontext import JsonObject

from . import loading

LEASE = timedelta(seconds=10)
_RENEWED_AFTER = timedelta(seconds=2)
WAITING_TIME = timedelta(minutes=10)

_RUNS = statements.table(Run)
_OURS = "id = %s AND claim = %s"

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
    _lease_end: datetime

    @property
    def run_id(self) -> UUID:
        return self.run.pk

    def recorded(self, step: str) -> RecordedStep | None:
        if step not in self._steps:
            return None
        row = Step.objects.get(run=self.run_id, key=step)
        return RecordedStep(
            None if row.state == Step.State.SENDING else Outcome(row.result, row.error, row.trace)
        )

    def begin(self, step: str, tool: str, arguments: JsonObject, request: JsonObject | None) -> str:
        # A write that began on the last of a lease could be taken away, and end in doubt.
        if step in self._steps or self._lease_end < _lease_end() - _RENEWED_AFTER:
            self._renew()
        if step in self._steps:
            return str(Step.objects.get(run=self.run_id, key=step).idempotency_key)
        return str(self._add(key=step, tool=tool, arguments=arguments, request=request).idempotency_key)

    def finish(self, step: str, outcome: Outcome) -> None:
        is_ours, run_id, token = self._condition()
        where = f'run_id = %s AND "key" = %s AND {is_ours}'
        if not statements.update(Step, _step_ending(outcome), where, run_id, step, run_id, token):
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
        self._end(None, **fields)

    def fail(self, error: JsonObject, **trace: Any) -> None:
        self._end(error, trace=trace)

    def wait(self, reason: Run.Wait, error: JsonObject, asked: list[str], **more: Any) -> None:
        self._update(
            state=Run.State.WAITING,
            waiting_for=reason,
            error=error,
            asked=asked,
            claim=None,
            due_at=timezone.now() + WAITING_TIME,
            is_filed=False,
            **more,
        )
        wake.callers_of(self.run_id)

    def put_back(self, deferred_since: JsonObject, until: datetime) -> None:
        """Into the queue, at no cost of an attempt."""
        self._update(
            state=Run.State.QUEUED,
            claim=None,
            attempts=self.run.attempts - 1,
            deferred_since=deferred_since,
            due_at=until,
        )

    def _end(self, error: JsonObject | None, **more: Any) -> None:
        self._update(**_ending(error), claim=None, due_at=None, is_filed=False, **more)
        wake.callers_of(self.run_id)

    def _renew(self) -> None:
        self._lease_end = _lease_end()
        self._update(due_at=self._lease_end)

    def _update(self, **values: Any) -> None:
        if not statements.update(
            Run, values, _OURS, *statements.stored(Run, id=self.run_id, claim=self.token)
        ):
            raise ClaimLost

    def _add(self, **fields: Any) -> Step:
        if not statements.insert(row := Step(run_id=self.run_id, **fields), *self._condition()):
            raise ClaimLost
        self._steps.add(row.key)
        return row

    def _condition(self) -> tuple[str, Any, Any]:
        """For writing a step, with its parameters. The lock makes a sweeper wait until the step is there."""
        run_id, token = statements.stored(Run, id=self.run_id, claim=self.token)
        return f"EXISTS (SELECT 1 FROM {_RUNS} WHERE {_OURS}{statements.for_share()})", run_id, token


@contextmanager
def claimed(run_id: UUID) -> Iterator[Claim | None]:
    """None if the run is not queued, as when its message comes a second time."""
    token, until = uuid4(), _lease_end()
    won = statements.changes(
        f"UPDATE {_RUNS} SET state = '{Run.State.RUNNING}', attempts = attempts + 1, claim = %s, due_at = %s "
        f"WHERE id = %s AND state = '{Run.State.QUEUED}'",
        *statements.stored(Run, claim=token, due_at=until, id=run_id),
    )
    if not won:
        yield None
        return
    run, steps = loading.for_worker(run_id)
    _held[token] = run_id
    try:
        yield Claim(run, token, steps, until)
    finally:
        del _held[token]


def renew_leases() -> None:
    if held := _held.copy():
        Run.objects.filter(pk__in=held.values(), claim__in=held).update(due_at=_lease_end())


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
