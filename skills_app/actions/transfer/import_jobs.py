"""Runs a large import on the worker. One that was cut short goes on from the last draft that it wrote."""

import base64
import json
import logging
import zlib
from dataclasses import asdict, replace
from typing import Any

from django.db import Error as DatabaseError
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext

from skills_app.actions import policy
from skills_app.actions.errors import Forbidden, field_problem
from skills_app.actions.workers import jobs, wake
from skills_app.actions.workers.presence import Activity, activity_of
from skills_app.formats.imports import Options
from skills_app.models import Draft, ImportJob, Role, Team, User, encryption
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, TooLarge, _, problem

from . import imports
from .import_report import Outcome, Report

_PERCENT_FOR_READING = 5
_POLL_SECONDS = 0.1
_REST_LEFT_OUT = _("The import stopped early. Only the skills that are listed were imported.")

logger = logging.getLogger(__name__)


class _ClaimLost(Exception):
    pass


def start(
    actor: User, team: Team, upload: imports.Upload, options: Options, *, preview: bool = False, **asked: Any
) -> ImportJob:
    """Queues what `imports.import_from` would do at once."""
    policy.require_role(actor, Role.EDITOR, team)
    # Whatever is saved from now on stays, however long the job waits.
    revisions = Draft.objects.filter(kind=Draft.Kind.MAIN).values_list("pk", "revision")
    asked["since"] = None if preview else {str(pk): revision for pk, revision in revisions}
    options = replace(options, operations=options.operations and list(options.operations))
    key_name, ciphertext = encryption.encrypt(base64.b64encode(zlib.compress(upload.content, 1)).decode())
    job = ImportJob.objects.create(
        user=actor,
        token=actor.limited_by,
        team=team,
        language=translation.get_language() or "en",
        filename=upload.filename,
        is_preview=preview,
        key_name=key_name,
        ciphertext=ciphertext,
        options={name: value for name, value in vars(options).items() if value != getattr(Options(), name)},
        instructions=asked,
        due_at=wake.reminder_time(),
    )
    wake.worker_for_import(job.pk)
    return job


def jobs_of(actor: User) -> QuerySet[ImportJob]:
    own = ImportJob.objects.filter(user=actor, team__in=policy.teams(actor, Role.EDITOR))
    return own.select_related("team").defer("ciphertext", "options", "instructions")


def wait_for(job: ImportJob) -> None:
    """Returns once the job has ended, or this process stops. Raises if its file was refused.

    While no worker can take the job, it runs here.
    """
    row = ImportJob.objects.filter(pk=job.pk)
    while job.due_at:
        if activity_of(job) in (Activity.NO_WORKER, Activity.NO_BROKER):
            row.filter(due_at__lt=timezone.now()).update(claim=None)
            run_job(row.get())
        job.refresh_from_db(fields=["claim", "due_at"])
        if job.due_at and jobs.stopping.wait(_POLL_SECONDS):
            break
    job.refresh_from_db(fields=["percent_done", "total", "report", "refusal", "is_too_large"])
    if job.refusal:
        raise (TooLarge if job.is_too_large else InputError)(*map(Problem.from_json, job.refusal))


def run_job(job: ImportJob) -> None:
    with jobs.claimed(job) as hold, translation.override(job.language):
        if hold is None:
            return
        try:
            ending: JsonObject = {"report": _with_earlier_work(job, _run(job, hold))}
        except _ClaimLost:
            return
        except DatabaseError:
            raise
        except InputError as error:
            ending = _failed(job, *error.problems) | {"is_too_large": isinstance(error, TooLarge)}
        except (Forbidden, encryption.KeyUnavailable) as refusal:
            ending = _failed(job, field_problem("", str(refusal)))
        except Exception:
            logger.exception("Import %s failed", job.pk)
            ending = _failed(
                job, problem(_("Something went wrong on our side. The server's log has the details."))
            )
        hold.end(**ending, ciphertext="", instructions={})


def _run(job: ImportJob, hold: jobs.JobClaim) -> Report:
    if job.attempts >= jobs.MOST_ATTEMPTS:
        raise InputError(problem(_("The worker stopped each time that it tried.")))
    if job.token and (job.token.revoked_at or job.token.has_expired):
        raise Forbidden(gettext("This is not a valid personal token."))
    actor, done = (
        job.token.holder() if job.token else job.user,
        dict(job.written.values_list("name", "former_name")),
    )
    asked = {**job.instructions, "done": set(done)}
    if only := asked.get("only"):
        asked["only"] = {name: only[name] for name in only.keys() - done.values()}
    content = zlib.decompress(base64.b64decode(encryption.decrypt(job.key_name, job.ciphertext)))
    upload, options = imports.Upload(content, job.filename), Options(**job.options)
    report = imports.import_from(actor, job.team, upload, options, preview=True, **asked)
    if job.is_preview:
        return report
    count, total = len(done), len(done) + len(report.created) + len(report.updated)
    hold.row.update(total=total)

    def record(outcome: Outcome) -> None:
        nonlocal count
        percent = _PERCENT_FOR_READING + (99 - _PERCENT_FOR_READING) * (count := count + 1) // total
        # Attempts that get somewhere do not count against the job.
        if not hold.row.update(percent_done=percent, attempts=0, due_at=timezone.now() + jobs.LEASE):
            raise _ClaimLost
        job.written.create(
            name=outcome.document.name,
            former_name=outcome.name,
            revision=outcome.revision,
            warnings=list(map(_stored, outcome.warnings)),
        )

    imports.write(actor, report, record)
    return report


def _failed(job: ImportJob, *causes: Problem) -> JsonObject:
    if not job.written.exists():
        return {"refusal": list(map(_stored, causes))}
    return {
        "report": _with_earlier_work(job, Report([], [], [], [*causes, problem(_REST_LEFT_OUT)], [], False))
    }


def _with_earlier_work(job: ImportJob, report: Report) -> JsonObject:
    """Returns the report, with the drafts that earlier attempts wrote."""
    whole = report.as_json(_stored)
    own = {*whole["created"], *whole["updated"]}
    earlier = [each for each in job.written.all() if each.name not in own]
    whole["created"][:0] = [each.name for each in earlier if not each.revision]
    whole["updated"][:0] = [each.name for each in earlier if each.revision]
    whole["warnings"] += [warning for each in earlier for warning in each.warnings]
    whole["revisions"] |= {each.former_name: each.revision for each in earlier}
    return whole


def _stored(found: Problem) -> Any:
    return json.loads(json.dumps(asdict(found), default=str))
