"""Runs a tool call with its retries, writing each step down before and after it is taken."""

import hashlib
import math
import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from skills_app.spec import jsontext
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Tool, WorkflowBinding
from skills_app.spec.workflow import Call

from . import arguments, circuit_breaker, fallbacks, results
from .bindings import send
from .context import RunContext
from .errors import ToolError
from .http import responses
from .http.client import Failure, Reply
from .journal import Deferred, Journal, NeedsConfirmation, Outcome
from .workflows import rechecks, runner

FIRST_PAUSE_SECONDS = 0.2
# An attempt with less time than this would only hide the real error behind a timeout.
_LEAST_SECONDS = 0.1

TOP = "call"
_UNEXPECTED = "The service's reply was not in the expected form."


def send_with_retries(
    tool: Tool, send_once: Callable[[float], Reply], retries: int, deadline: float
) -> Outcome:
    """Sends with retries until the deadline.

    `send_once` takes the seconds that are left. The trace lists each attempt, and ends with the last
    reply.
    """
    attempts: list[JsonObject] = []
    for number in count():
        started = time.monotonic()
        outcome, retry_after = _attempt(tool, send_once, deadline - started)
        brief = {key: value for key, value in outcome.trace.items() if key != "body"}
        attempts.append({**brief, "ms": round(1000 * (time.monotonic() - started))})
        pause = max(retry_after or 0, FIRST_PAUSE_SECONDS * 2**number * random.uniform(0.5, 1))
        has_time = time.monotonic() + pause + _LEAST_SECONDS < deadline
        if not (outcome.error and outcome.error["retryable"] and number < retries and has_time):
            break
        time.sleep(pause)
    error = outcome.error
    if error and error["retryable"] and retry_after:
        error = {**error, "retry_after": round(retry_after, 1)}
    return Outcome(outcome.result, error, {**outcome.trace, "attempts": attempts})


def _attempt(tool: Tool, send_once: Callable[[float], Reply], seconds: float) -> tuple[Outcome, float | None]:
    try:
        reply = send_once(seconds)
    except Failure as failure:
        cause = {"exception": str(failure), "failure": failure.kind}
        return Outcome(error=responses.error_of(failure, tool).as_json(), trace=cause), None
    except ToolError as error:
        return Outcome(error=error.as_json()), None
    has_status = tool.binding.kind == "http"
    trace: JsonObject = {"status": reply.status, "body": reply.body} if has_status else {"body": reply.body}
    try:
        return Outcome(responses.result_of(reply, tool), trace=trace), None
    except ToolError as error:
        return Outcome(error=error.as_json(), trace=trace), reply.retry_after


def shows_outage(outcome: Outcome) -> bool:
    return outcome.trace.get("failure") in ("timeout", "network") or outcome.trace.get("status", 0) >= 500


@dataclass(frozen=True)
class Place:
    """Where in a run a tool is called, and what the steps around it allow."""

    step: str = TOP
    retries: int | None = None
    deadline: float = math.inf
    # Not a step or a fallback, so its caller can be asked for what it lacks.
    is_outermost: bool = True
    # Of the workflow that it is a step of.
    workflow: rechecks.Rechecks | None = None


@dataclass
class Executor:
    journal: Journal
    run_context: RunContext
    context: JsonObject
    is_confirmed: Callable[[str], bool] = lambda token: False
    # How long each deferred step has waited for its service.
    seconds_waited: Mapping[str, float] = field(default_factory=dict)
    # A draft's failures must not cut live calls off from a service.
    uses_breakers: bool = True
    # Takes the token of a NeedsSupervisor.
    is_allowed: Callable[[str], bool] = lambda token: False
    allowance: runner.Allowance = field(default_factory=runner.Allowance)
    # A workflow that has written keeps its slot at the service that it called last. So it does not queue
    # half done, and has room to read what its own write changed when a wait begins.
    _held_slots: list[circuit_breaker.CircuitBreaker] = field(default_factory=list)

    def call(self, name: str, given: JsonObject, place: Place = Place()) -> Outcome:
        tool = None
        try:
            tool = self.run_context.tool(name)
            if tool.binding.kind == "client":
                raise send.not_run_here(tool)
            if isinstance(tool.binding, WorkflowBinding):
                prepared = runner.prepare(tool, given, self.context, can_ask=place.is_outermost)
                outcome = self._workflow(tool, tool.binding, prepared, place)
            else:
                prepared = arguments.prepare(tool, given, self.context)
                outcome = self._single(tool, prepared, place)
        except ToolError as error:
            # In the journal it stands as a write, so the reads before it will not be set aside.
            if tool and place.workflow and rechecks.is_write(tool) and self.journal.recorded(place.step):
                place.workflow.wrote(place.step, is_from_journal=True)
            self.journal.note(place.step, name, given, outcome := Outcome(error=error.as_json()))
            return outcome

        def call_other(other: str, values: JsonObject, step: str) -> Outcome:
            return self.call(other, values, replace(place, step=step, retries=None, is_outermost=False))

        chain = fallbacks.Chain(
            tool,
            prepared.values,
            self.context,
            self.journal,
            self.run_context,
            call_other,
            not place.is_outermost,
        )
        return chain.follow(outcome, place.step)

    def _workflow(
        self, tool: Tool, binding: WorkflowBinding, prepared: arguments.Prepared, place: Place
    ) -> Outcome:
        earlier = self.journal.recorded(place.step)
        if not earlier:
            self.run_context.permit(tool)
        if not (earlier and earlier.outcome):
            risks = {self.run_context.tool(call.tool).risk for call in binding.calls}
            # One with a destructive step stops there, once its checks have passed.
            if "destructive" not in risks and (place.is_outermost or not earlier):
                self._require_confirmation(tool, prepared.values, place.step)
            if risks - {"read"} and not place.workflow:
                rechecks.set_aside_since_last_write(self.journal, place.step, self.run_context.tool)
        if not earlier:
            self.journal.begin(place.step, tool.name, prepared.values, None)
        deadline = min(place.deadline, time.monotonic() + tool.seconds_allowed)
        own = rechecks.Rechecks(self.journal, place.workflow)

        def call_step(call: Call, given: JsonObject, step: str) -> Outcome:
            return self.call(
                call.tool, given, Place(step, call.retries, deadline, is_outermost=False, workflow=own)
            )

        run = runner.Run(tool, prepared.values, own, self.run_context.tool, call_step, self.allowance)
        try:
            outcome = _with_repairs(_checked(tool, run.through(binding.steps, place.step)), prepared)
        finally:
            if not place.workflow:
                self._release_held_slots()
        self.journal.finish(place.step, outcome)
        return _with_notes(tool, outcome)

    def _single(self, tool: Tool, prepared: arguments.Prepared, place: Place) -> Outcome:
        outcome = self.settled(tool, place.step)
        workflow = place.workflow if tool.risk != "read" else None
        is_from_journal = bool(workflow and (outcome or self.journal.recorded(place.step)))
        if outcome is None:
            self.run_context.permit(tool)
            self._require_confirmation(tool, prepared.values, place.step)
            try:
                if workflow and not is_from_journal:
                    workflow.verify(place.step)
                outcome = self._send(tool, prepared, place)
            except ToolError as error:
                outcome = _with_repairs(Outcome(error=error.as_json()), prepared)
                self.journal.note(place.step, tool.name, prepared.values, outcome)
        if workflow:
            workflow.wrote(place.step, is_from_journal=is_from_journal)
        writes = () if outcome.error or tool.risk == "read" else (tool.name,)
        return _with_notes(tool, replace(outcome, writes=writes))

    def settled(self, tool: Tool, step: str) -> Outcome | None:
        """Returns the outcome of a step that must not be taken again."""
        earlier = self.journal.recorded(step)
        if earlier is None or (earlier.outcome is None and responses.is_repeatable(tool)):
            return None
        if earlier.outcome:
            return earlier.outcome
        error = ToolError("outcome_unknown", "The worker stopped while the request was being sent.")
        self.journal.finish(step, outcome := Outcome(error=error.as_json()))
        return outcome

    def _require_confirmation(self, tool: Tool, values: JsonObject, step: str) -> None:
        if tool.risk != "destructive":
            return
        token = hashlib.sha256(jsontext.dumps([step, tool.name, values]).encode()).hexdigest()
        if not self.is_confirmed(token):
            shown = {name: value for name, value in values.items() if name not in tool.context}
            message = f"{tool.name} cannot be undone, so the user must confirm it."
            raise NeedsConfirmation(
                ToolError("needs_confirmation", message, tool=tool.name, arguments=shown, confirmation=token),
                token,
            )

    def _send(self, tool: Tool, prepared: arguments.Prepared, place: Place) -> Outcome:
        sender = send.sender_for(tool, prepared.values, self.run_context)
        deadline, breaker = self._deadline(tool, place), sender.breaker
        if breaker and not self._enter(breaker):
            raise Deferred(place.step, breaker, deadline - time.monotonic())
        try:
            if breaker and self.uses_breakers and not breaker.admits():
                raise ToolError(
                    "unavailable",
                    "The service keeps failing, so it is left alone for a few seconds.",
                    retryable=True,
                    retry_after=circuit_breaker.OPEN_SECONDS,
                )
            key = self.journal.begin(place.step, tool.name, prepared.values, sender.request)
            most_retries = tool.retries if place.retries is None else place.retries
            outcome = send_with_retries(tool, partial(sender.send, key), most_retries, deadline)
            if breaker and self.uses_breakers:
                breaker.record(is_down=shows_outage(outcome))
        finally:
            has_written = place.workflow and (tool.risk != "read" or place.workflow.follows_a_write)
            if breaker and has_written and not self._held_slots:
                self._held_slots.append(breaker)
            elif breaker:
                breaker.leave()
        self.journal.finish(place.step, outcome := _with_repairs(_checked(tool, outcome), prepared))
        return outcome

    def _enter(self, breaker: circuit_breaker.CircuitBreaker) -> bool:
        # Steps side by side share the list, so it is changed without being looked at first.
        with suppress(ValueError):
            self._held_slots.remove(breaker)
            return True
        if has_room := breaker.enter():
            self._release_held_slots()
        return has_room

    def _release_held_slots(self) -> None:
        with suppress(IndexError):
            while True:
                self._held_slots.pop().leave()

    def _deadline(self, tool: Tool, place: Place) -> float:
        now, waited = time.monotonic(), self.seconds_waited.get(place.step, 0)
        if now >= place.deadline:
            raise ToolError("timeout", "The workflow ran out of time before this step.", retryable=True)
        if waited >= tool.seconds_allowed:
            raise ToolError("timeout", "The service is too busy, so nothing was sent.", retryable=True)
        # A write that is cut short ends in doubt, so it always gets its own time in full.
        if not responses.is_repeatable(tool):
            return now + tool.seconds_allowed
        return min(place.deadline, now + tool.seconds_allowed - waited)


def _checked(tool: Tool, outcome: Outcome) -> Outcome:
    if outcome.error or outcome.trace.get("is_message"):
        return outcome
    result, mismatches = results.checked(outcome.result, tool.output)
    if not mismatches:
        return replace(outcome, result=result)
    outcome = replace(outcome, trace={**outcome.trace, "mismatches": mismatches})
    # A write has happened, whatever came back.
    if tool.risk != "read" or results.is_empty_result(outcome.result):
        return outcome
    return replace(outcome, result=None, error=ToolError("unavailable", _UNEXPECTED).as_json())


def _with_notes(tool: Tool, outcome: Outcome) -> Outcome:
    if "mismatches" in outcome.trace and not results.is_empty_result(outcome.result):
        return replace(outcome, notes=(*outcome.notes, _UNEXPECTED))
    return outcome if outcome.trace.get("is_message") else replace(outcome, source=tool)


def _with_repairs(outcome: Outcome, prepared: arguments.Prepared) -> Outcome:
    return (
        replace(outcome, trace={**outcome.trace, "repairs": prepared.repairs})
        if prepared.repairs
        else outcome
    )
