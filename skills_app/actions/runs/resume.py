"""What ends a run's wait: the end user's yes or no, a missing input, or the clock. Supervisors use it too."""

from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions.errors import Conflict
from skills_app.actions.workers import wake
from skills_app.models import Run, Step
from skills_app.runtime import arguments
from skills_app.runtime.context import zone_for
from skills_app.runtime.errors import ToolError, after_writes
from skills_app.runtime.executor import TOP
from skills_app.runtime.guards.verdicts import with_facts
from skills_app.runtime.workflows import runner
from skills_app.spec import jsontext, limits, model_view
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Tool

from . import user_tokens
from .context import InstalledRunContext
from .facts import RunSession

_BATCH = 100
_UNANSWERED = "抱歉，主管未及时答复，此事未办理。Sorry, no supervisor answered in time, so it was not done."


def early_end_error(run: Run, error: ToolError) -> JsonObject:
    """Returns the error of a run that ends before its time. The model must still learn what was done."""
    tools, steps = (
        InstalledRunContext(run).toolbox.tools,
        run.steps.exclude(tool="").values_list("tool", "state"),
    )
    writes = [
        (name, state)
        for name, state in steps
        if name in tools and tools[name].risk != "read" and tools[name].binding.kind != "workflow"
    ]
    if any(state == Step.State.SENDING for _name, state in writes):
        error = ToolError("outcome_unknown", "The call ended while a request was being sent.")
    return after_writes(error.as_json(), [name for name, state in writes if state == Step.State.SUCCEEDED])


def input_request_error(run: Run, error: ToolError) -> JsonObject:
    """Returns the error with which a run asks for an input.

    Without a session, calling again would be a new run, which would repeat what this one has written.
    """
    if not (done := early_end_error(run, error).get("done")):
        return error.as_json()
    hint = (
        error.hint if run.session else "Ask the user for the value, but do not call again: this run takes it."
    )
    return error.as_json() | {"done": done, "hint": hint}


@transaction.atomic
def confirm(agent_id: int | None, run_id: UUID, token: str | None = None) -> None:
    """Resumes a run on the end user's yes to exactly the arguments of the step that waits. It counts once."""
    run = _waiting(agent_id, Run.Wait.CONFIRMATION).filter(pk=run_id).first()
    # A yes that is sent twice must not answer the run's next question.
    if run and run.confirmations and token is None:
        raise Conflict(_("This run has stopped again. Send the `confirmation` of its new error."))
    if not (
        run and token in (None, *run.asked) and requeue(run, confirmations=run.confirmations + run.asked)
    ):
        raise Conflict(_("This run is not waiting for this confirmation."))


@transaction.atomic
def resume_with_input(agent_id: int, run_id: UUID, given: JsonObject) -> None:
    """Resumes a run with the inputs that it asked for.

    Wrong ones leave it waiting, with an error that says why.
    """
    run = _waiting(agent_id, Run.Wait.INPUT).filter(pk=run_id).first()
    if run and (error := _input_error(run, given)):
        # Some of several inputs are a start, and are kept.
        is_partial = {each["code"] for each in error.details.get("fields", [])} == {"missing_argument"}
        kept = run.arguments | given if is_partial else run.arguments
        _still_at_that_wait(run).update(error=input_request_error(run, error), arguments=kept)
    elif not (run and requeue(run, arguments=run.arguments | given)):
        raise Conflict(_("This run is not waiting for an input."))


@transaction.atomic
def continued_by(call: Run) -> UUID | None:
    """Resumes the waiting run that this call continues, if any, and returns its id.

    A model that was asked for an input calls the workflow again. Its earlier steps must not run twice.
    """
    if not (call.session and call.agent_id):
        return None
    runs = _waiting(call.agent_id, Run.Wait.INPUT).filter(
        session=call.session, tool=call.tool, end_user=call.end_user
    )
    for run in runs.order_by("-created_at")[:_BATCH]:
        is_same = runner.continues(
            InstalledRunContext(run).tool(run.tool), run.arguments, run.asked, call.arguments
        )
        if is_same and call.context == run.context and run.steps.exists():
            user_tokens.store(run.pk, call.given_tokens)
            resume_with_input(call.agent_id, run.pk, call.arguments)
            return run.pk
    return None


def decline(agent_id: int | None, run_id: UUID) -> None:
    """Ends a run on the end user's no, which also withdraws an escalation. Any other run is left alone."""
    for run in Run.objects.filter(pk=run_id, agent=agent_id, state=Run.State.WAITING):
        message = (
            "The call was withdrawn before a supervisor answered."
            if run.is_escalated
            else "The user did not agree, so the call was stopped."
        )
        end(run, Run.State.FAILED, ToolError("rejected", message))


def expire_waits() -> None:
    hint = "Call again if the user still wants this."
    for run in Run.objects.filter(state=Run.State.WAITING, due_at__lt=timezone.now())[:_BATCH]:
        if run.is_escalated:
            message = "No supervisor answered in time, so the call was not sent."
            error = ToolError("timeout", message, hint=f"Tell the user. {hint}", guard=run.error["guard"])
        else:
            error = ToolError(
                "timeout", "The user did not answer in time, so the call was stopped.", hint=hint
            )
        end(run, Run.State.EXPIRED, error, _UNANSWERED if run.is_escalated else "")


def _waiting(agent_id: int | None, reason: Run.Wait) -> QuerySet[Run]:
    return Run.objects.filter(
        agent=agent_id, state=Run.State.WAITING, waiting_for=reason, due_at__gt=timezone.now()
    )


def _still_at_that_wait(run: Run) -> QuerySet[Run]:
    return Run.objects.filter(pk=run.pk, state=Run.State.WAITING, due_at=run.due_at)


def requeue(run: Run, **answer: Any) -> bool:
    """Queues a run again if it is still at the wait at which it was read, and tells whether it was."""
    won = _still_at_that_wait(run).update(
        state=Run.State.QUEUED,
        waiting_for="",
        error=None,
        attempts=0,
        deferred_since={},
        due_at=wake.reminder_time(),
        **answer,
    )
    if won:
        wake.worker_for_run(run.pk, run.agent_id)
    return bool(won)


def end(run: Run, state: Run.State, error: ToolError, for_chat_user: str = "") -> None:
    """Ends a run if it is still at the wait at which it was read."""
    told = {"turn": run.turn | {"outcome": for_chat_user}} if for_chat_user and run.turn else {}
    has_ended = _still_at_that_wait(run).update(
        **told,
        state=state,
        waiting_for="",
        is_filed=False,
        error=early_end_error(run, error),
        due_at=None,
        finished_at=timezone.now(),
    )
    if has_ended:
        user_tokens.wipe(run)
    wake.callers_of(run.pk)


def _context_with_facts(run: Run, tool: Tool) -> JsonObject:
    """Returns the context as the worker will fill it: a workflow that has begun keeps what it began with."""
    begun = run.steps.filter(key=TOP).values_list("trace", flat=True).first() or {}
    session = RunSession.of(run)
    known = begun.get("checked", {}).get("context") or (session.facts().values if session else {})
    return with_facts(tool, run.context, known)


def _input_error(run: Run, given: JsonObject) -> ToolError | None:
    tool, joined = InstalledRunContext(run).tool(run.tool), run.arguments | given
    if len(jsontext.dumps(joined).encode()) > limits.ARGUMENT_BYTES:
        return ToolError("invalid_argument", "The arguments can hold at most 1 MB.")
    if run.steps.exists() and (altered := runner.altered(tool, run.arguments, run.asked, given)):
        message = "this cannot be changed now that the workflow has begun"
        return arguments.refusal(
            [{"field": name, "code": "invalid_argument", "message": message} for name in altered]
        )
    joined.pop(model_view.PAGE if model_view.takes_page(tool) else "", None)
    zone = partial(zone_for, InstalledRunContext(run), tool, is_from_caller=True)
    try:
        arguments.prepare(
            tool, joined, _context_with_facts(run, tool), later=tool.properties.keys() - run.asked, zone=zone
        )
    except ToolError as error:
        return error
    return None
