"""A change's checks: asked for by an action, run by the worker, and overridden by an admin."""

import logging
from dataclasses import asdict
from typing import Any

from django.db import Error as DatabaseError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from skills_app.actions import audit
from skills_app.actions.errors import Conflict, invalid, validate
from skills_app.actions.workers import jobs, wake
from skills_app.models import Change, Check, Override, Release, User
from skills_app.routing.encoders import EncoderUnavailable
from skills_app.runtime.chat.language_model import ModelError
from skills_app.spec.problems import problem

from . import companion_checks, findings, guard_replay, lifecycle, routing_check
from .guard_check import Comparison
from .settle import settle

logger = logging.getLogger(__name__)


def check_against_live(change: Change) -> Check:
    """Returns a locked change's check against what is live now, and asks for one if there is none."""
    environment = change.environment
    check = change.checks.filter(base_number=environment.live_number).first()
    if check is None:
        release = Release.objects.create(versions=change.laid_over(environment.live_versions()))
        check = change.checks.create(
            base_number=environment.live_number, release=release, due_at=wake.reminder_time()
        )
        wake.worker_for_check(check.pk)
    return check


def final_check(change: Change) -> Check:
    """Returns the check against live, failed if connections or agents have changed for the worse since."""
    check = check_against_live(change)
    if check.status == Check.Status.PASSED and (problems := list(findings.in_connections_and_agents(check))):
        Check.objects.filter(pk=check.pk).update(**Check.verdict(problems))
        check.refresh_from_db()
    return check


def run_check(check: Check) -> None:
    with jobs.claimed(check) as hold:
        if hold:
            results = _results(check, hold)
            with lifecycle.lock_change(check.change) as change:
                hold.end(**results)
                settle(change)


def _results(check: Check, hold: jobs.JobClaim) -> dict[str, Any]:
    if problems := list(findings.in_release(check.release.versions)):
        return Check.verdict(problems)
    guards = Comparison.of_check(check)
    problems = [*findings.in_connections_and_agents(check, guards), *companion_checks.missing(check)]
    problems += [*guards.guards_shed(), *guards.fields_taken(), *guards.failing_tests()]
    reason = "The worker stopped each time that it tried."
    try:
        if check.attempts < jobs.MOST_ATTEMPTS:
            results = routing_check.check_routing(check, hold.progress) | {"guards": _of_guards(guards)}
            blocking = routing_check.blocking_cases(check.change, Check(**results))
            return results | Check.verdict(problems, is_blocked=bool(blocking))
    except DatabaseError:
        raise
    except Exception as error:
        logger.error(
            "Check %s: %s", check.pk, error, exc_info=not isinstance(error, EncoderUnavailable | ModelError)
        )
        reason = str(error) or type(error).__name__
    template = gettext_noop("The test cases could not be run: %(reason)s")
    return Check.verdict([*problems, problem(template, reason=reason)])


def _of_guards(comparison: Comparison) -> dict[str, Any] | None:
    warnings = [asdict(each) for each in comparison.warnings()]
    if not (warnings or comparison.changes or any(comparison.confirmations_dropped())):
        return None
    teams = sorted(comparison.bypassed_teams())
    return {"warnings": warnings, "bypassed_teams": teams, **guard_replay.replay(comparison)}


def recheck(actor: User, change: Change) -> None:
    with lifecycle.lock_for_step(actor, change, Change.Step.RECHECK) as change:
        check_afresh(change)
        audit.record(actor, "change.recheck", change)


def check_afresh(change: Change) -> None:
    check = check_against_live(change)
    if check.status != Check.Status.PENDING:
        check.status, check.due_at = Check.Status.PENDING, wake.reminder_time()
        check.findings, check.lint, check.gate, check.replay, check.rehearsals = [], [], None, None, None
        check.guards = check.passages = None
        check.attempts = check.percent_done = 0
        check.save()
        wake.worker_for_check(check.pk)


def override(actor: User, change: Change, reason: str) -> None:
    """Lets the cases that now block the change fail. It is no approval: the change still needs its own."""
    with lifecycle.lock_for_step(actor, change, Change.Step.OVERRIDE) as change:
        check = change.latest_check()
        if not (blocking := routing_check.blocking_cases(change, check)):
            raise Conflict(_("No test case blocks this change."))
        if not reason.strip():
            raise invalid("reason", _("Say why these test cases may fail."))
        cases = [list(case) for case in blocking]
        decision = Override(change=change, user=actor, reason=reason.strip(), cases=cases)
        validate(decision)
        decision.save()
        Check.objects.filter(pk=check.pk).update(**Check.verdict(check.problems))
        skills = sorted({skill for skill, _message in blocking})
        audit.record(
            actor, "change.override", change, reason=decision.reason, cases=len(cases), skills=skills
        )
