"""Reading a run with its deployment, as each call does in the worker and again for its caller."""

from uuid import UUID

from django.db.models import QuerySet

from skills_app.models import Run


def for_worker(run_id: UUID) -> tuple[Run, set[str]]:
    """The run, and the keys of its steps."""
    run = _with_deployment().get(pk=run_id)
    return run, set(run.steps.values_list("key", flat=True))


def for_agent(agent_id: int, run_id: UUID) -> Run | None:
    return _with_deployment().defer("context", "trace").filter(pk=run_id, agent=agent_id).first()


def _with_deployment() -> QuerySet[Run]:
    return Run.objects.select_related("deployment").defer("deployment__moves")
