"""Executes a queued run in the worker: a tool call or a chat turn."""

import logging
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.db import Error as DatabaseError
from django.utils import timezone

from skills_app.models import Run
from skills_app.runtime import results
from skills_app.runtime.errors import ToolError
from skills_app.runtime.executor import TOP
from skills_app.runtime.journal import Deferred, NeedsConfirmation, NeedsInput, NeedsSupervisor, Stopped

from .chat.turns import take_turn
from .escalations import hold
from .runs.claims import Claim, ClaimLost, claimed
from .runs.context import InstalledRunContext
from .runs.resume import early_end_error, input_request_error
from .workers import wake

# A deferred run is woken as soon as its service has room. The sweeper does so after this, if that is missed.
_DEFERRED_SECONDS = 5

logger = logging.getLogger(__name__)


def execute(run_id: UUID) -> None:
    with claimed(run_id) as claim, suppress(ClaimLost):
        if claim:
            _execute(claim.run, claim)


def _execute(run: Run, claim: Claim) -> None:
    run_context = InstalledRunContext(run)
    try:
        (take_turn if run.kind == Run.Kind.CHAT else _call)(run, claim, run_context)
    except NeedsConfirmation as needs:
        claim.wait(Run.Wait.CONFIRMATION, needs.error.as_json(), [needs.token])
    except NeedsInput as needs:
        claim.wait(Run.Wait.INPUT, input_request_error(run, needs.error), needs.names)
    except Deferred as deferred:
        until = timezone.now() + timedelta(seconds=min(deferred.seconds_left, _DEFERRED_SECONDS))
        claim.put_back({deferred.step: time.time()} | run.deferred_since, until)
        deferred.breaker.when_free(run.pk, partial(wake.worker_for_run, run.pk, run.agent_id), run.agent_id)
    except (Stopped, ToolError) as stop:
        claim.fail(early_end_error(run, stop.error if isinstance(stop, Stopped) else stop))
    except (ClaimLost, DatabaseError):
        raise
    except Exception as exception:
        logger.exception("Run %s failed", run.pk)
        error = ToolError("unavailable", "The call failed inside Skill Console.")
        claim.fail(early_end_error(run, error), exception=repr(exception))


def _call(run: Run, claim: Claim, run_context: InstalledRunContext) -> None:
    tool = run_context.tool(run.tool)
    page, given = results.page_asked(tool, run.arguments, run.page)
    # Any other call has done nothing by the time that it is held, and is found to be a repeat then.
    acts_before_guards = tool.binding.kind == "workflow" or tool.risk == "destructive" or tool.confirm
    is_new = acts_before_guards and not (run.asked or claim.recorded(TOP))
    if is_new and run.agent_id and (twin := hold.earlier_call(run, run.tool, run.arguments)):
        return hold.end_as_repeat(claim, twin, is_same_call=True)
    try:
        outcome = run_context.executor(claim).call(tool.name, given)
    except NeedsSupervisor as held:
        return hold.hold_call(claim, held)
    if outcome.error:
        return claim.fail(outcome.error)
    answer = results.answer(tool, outcome)
    # Raises if there is no such page.
    answer.page(page)
    return claim.succeed(answer=vars(answer), page=page, trace={"fell_back": outcome.fell_back})
