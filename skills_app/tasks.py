"""Celery entry points. A message holds only an id: the database says what is left to do."""

from uuid import UUID

from celery import shared_task

from .actions.execute import execute
from .actions.publishing import checks, publish
from .actions.routing import indexes, live_index
from .actions.skills import proposals
from .actions.workers import wake
from .models import Check, Fitting, ImportJob, ProposalJob


@shared_task(name=wake.RUN_TASK)
def run(run_id: str) -> None:
    execute(UUID(run_id))


@shared_task(name=wake.CHECK_TASK)
def check(check_id: int) -> None:
    if pending := Check.objects.filter(pk=check_id, status=Check.Status.PENDING).first():
        checks.run_check(pending)
        publish.resume_after_checks(pending.change)


@shared_task(name=wake.FIT_TASK)
def fit(fitting_id: int) -> None:
    if asked := Fitting.objects.filter(pk=fitting_id).first():
        indexes.run_fitting(asked)
        live_index.catch_up()


@shared_task(name=wake.PROPOSE_TASK)
def propose(job_id: int) -> None:
    if asked := ProposalJob.objects.filter(pk=job_id).first():
        proposals.run_job(asked)


@shared_task(name=wake.IMPORT_TASK)
def import_skills(job_id: str) -> None:
    # Here, since a worker for calls has no use for the formats' readers.
    from .actions.transfer import import_jobs

    if asked := ImportJob.objects.filter(pk=job_id).first():
        import_jobs.run_job(asked)
