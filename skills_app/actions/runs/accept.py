"""Taking an agent's call: the run is committed before any worker hears of it."""

from contextlib import nullcontext
from datetime import timedelta
from uuid import UUID

from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from skills_app.actions import wake
from skills_app.models import Run
from skills_app.spec.problems import InputError, _, problem

_KEY_LIFETIME = timedelta(days=1)


def earlier_run(agent_id: int, idempotency_key: str, request_hash: str) -> UUID | None:
    runs = Run.objects.filter(agent=agent_id, idempotency_key=idempotency_key)
    earlier = runs.only("request_hash", "created_at").first()
    if earlier is None:
        return None
    if earlier.created_at < timezone.now() - _KEY_LIFETIME:
        runs.filter(pk=earlier.pk).update(idempotency_key=None)
        return None
    if earlier.request_hash != request_hash:
        raise InputError(problem(_("This Idempotency-Key was already used for a different call.")))
    return earlier.pk


def enqueue(run: Run) -> UUID:
    """The id of the run, or of its twin if a request with the same idempotency key came at once."""
    run.due_at = wake.reminder_time()
    try:
        # One statement is its own transaction. Within a larger one, a savepoint lets the twin be looked for.
        with transaction.atomic() if connection.in_atomic_block else nullcontext():
            run.save(force_insert=True)
    except IntegrityError:
        agent_id, key = run.agent_id, run.idempotency_key
        if agent_id and key and (twin := earlier_run(agent_id, key, run.request_hash)):
            return twin
        raise
    wake.worker_for_run(run.pk)
    return run.pk
