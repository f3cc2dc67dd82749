"""Runs a tool call with its guards and retries, writing each step down before and after it is taken."""

import hashlib
import math
import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import count

from skills_app.spec import dataflow, jsontext, schemas, uploads
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Tool, WorkflowBinding
from skills_app.spec.workflow import Call

from . import arguments, circuit_breaker, fallbacks, files, results, waits
from .bindings import send
from .context import RunContext, meets_a_guard, zone_for
from .errors import ToolError
from .guards import lookups
from .guards.calls import GuardedCall
from .guards.facts import Session
from .http import responses
from .http.client import Failure, Reply
from .journal import LOOKUP, Deferred, Journal, NeedsConfirmation, Outcome, RecordedStep
from .tracing import RunTrace
from .workflows import rechecks, runner

FIRST_PAUSE_SECONDS = 0.2
# An attempt with less time than this would only hide the real error behind a timeout.
_LEAST_SECONDS = 0.1

TOP = "call"
_ABOUT_FACTS = ("remembered", "not_remembered")
_UNEXPECTED = "The service's reply was not in the expected form."
_UNFINISHED = "The service's stream had not ended, so these are only its first events."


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
        cause = {"exception": str(failure), "failure": failure.kind} | _doubt(tool, failure.maybe_sent)
        return Outcome(error=responses.error_of(failure, tool).as_json(), trace=cause), None
    except ToolError as error:
        return Outcome(error=error.as_json()), None
    has_status = tool.binding.kind == "http"
    trace: JsonObject = {"status": reply.status, "body": reply.body} if has_status else {"body": reply.body}
    trace |= {"service_note": reply.note} if reply.note else {}
    trace |= responses.remarks(reply)
    try:
        return Outcome(responses.result_of(reply, tool), trace=trace), None
    except ToolError as error:
        has_crashed = reply.is_fault and error.code == "unavailable"
        trace |= _doubt(tool, (reply.status >= 500 or has_crashed) and reply.retry_after is None)
        return Outcome(error=error.as_json(), trace=trace), reply.retry_after


def _doubt(tool: Tool, maybe_sent: bool) -> JsonObject:
    return {"maybe_sent": True} if maybe_sent and tool.idempotent and tool.risk != "read" else {}


def shows_outage(outcome: Outcome) -> bool:
    # SOAP sends every Fault with HTTP 500, even "no such order".
    has_failed = outcome.trace.get("status", 0) >= 500 and "is_fault" not in outcome.trace
    return has_failed or outcome.trace.get("failure") in ("timeout", "network")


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
    # The calls that it is a step or a fallback of.
    around: tuple[GuardedCall, ...] = ()
    # Within a call that holds the session's lock: what its steps that run side by side take turns on.
    turn: "threading.Lock | None" = None
    # Its workflow takes the result as a text, so a reply in XML or the like must not become data.
    wants_text: bool = False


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
    session: Session | None = None
    started_at: datetime = field(default_factory=partial(datetime.now, UTC))
    trace: RunTrace = field(default_factory=RunTrace)
    allowance: runner.Allowance = field(default_factory=runner.Allowance)
    # A workflow that has written keeps its slot at the service that it called last. So it does not queue
    # half done, and has room to read what its own write changed when a wait begins. A look-up keeps
    # its slot too, or calls could push each other back into the queue, and look up again, for ever.
    _held_slots: list[circuit_breaker.CircuitBreaker] = field(default_factory=list)

    def call(self, name: str, given: JsonObject, place: Place = Place()) -> Outcome:
        with ExitStack() as held:
            if place.is_outermost:
                held.callback(self._release_held_slots)
            call, earlier = None, self.journal.recorded(place.step)
            try:
                call = self._guarded(tool := self.run_context.tool(name), place)
                if tool.binding.kind == "client":
                    raise send.not_run_here(tool)
                self._require_guards_met(tool, place.step)
                if not (earlier and earlier.outcome and not earlier.outcome.error):
                    place = self._taking_turns(call, place, held)
                call.fill_context(earlier.trace if earlier else {})
                outcome = self._run(call, given, place, earlier)
            except ToolError as error:
                # In the journal it stands as a write, so the reads before it will not be set aside.
                if call and place.workflow and rechecks.is_write(call.tool) and earlier:
                    place.workflow.wrote(place.step, is_from_journal=True)
                outcome = Outcome(error=error.as_json(), trace=call.trace if call else {})
                self.journal.note(place.step, name, call.values if call and call.values else given, outcome)
                return outcome
            return outcome if LOOKUP in place.step else self._with_fallbacks(call, outcome, place)

    def _guarded(self, tool: Tool, place: Place) -> GuardedCall:
        return GuardedCall(
            tool,
            place.step,
            self.journal,
            self.run_context,
            self.session,
            place.around[-1].context if place.around else self.context,
            place.around,
            place.deadline,
            self._look_up,
            self.is_allowed,
            self.seconds_waited,
            is_guarded=rechecks.is_a_call(place.step),
        )

    def _require_guards_met(self, tool: Tool, step: str) -> None:
        """Raises for a read that a workflow repeats, unless its guards let it through the first time."""
        if LOOKUP in step or not (key := rechecks.first_reading(step)):
            return
        first = self.journal.recorded(key)
        if first and first.outcome and (error := first.outcome.error) and "guard" in error:
            raise ToolError(error["code"], error["message"], guard=error["guard"])
        if not first and meets_a_guard(self.run_context, tool):
            raise ToolError("unavailable", f"{tool.name} has guards, so it is not called to read again.")

    def _taking_turns(self, call: GuardedCall, place: Place, held: ExitStack) -> Place:
        """Has a call that may set facts wait until no other can, so that none races past a guard."""
        if not (self.session and call.is_guarded and self._may_set_facts(call.tool)):
            return place
        held.enter_context(place.turn or self.session.turn)
        if place.turn is None:
            held.enter_context(self.session.locked(place.step))
        return replace(place, turn=threading.Lock())

    def _may_set_facts(self, tool: Tool) -> bool:
        used = map(self.run_context.tool, tool.uses)
        return bool(self.run_context.remembered_by(tool)) or any(map(self._may_set_facts, used))

    def _run(
        self, call: GuardedCall, given: JsonObject, place: Place, earlier: RecordedStep | None
    ) -> Outcome:
        tool = call.tool
        zone = partial(zone_for, self.run_context, tool, is_from_caller=place.is_outermost)
        if isinstance(tool.binding, WorkflowBinding):
            prepared = runner.prepare(
                tool,
                given,
                call.context,
                can_ask=place.is_outermost,
                needed_first=call.inputs_read,
                zone=zone,
            )
            call.values = prepared.values
            return self._workflow(call, tool.binding, prepared, place, earlier)
        prepared = arguments.prepare(tool, given, call.context, zone=zone)
        call.values = prepared.values
        return self._single(call, prepared, place, earlier)

    def _with_fallbacks(self, call: GuardedCall, outcome: Outcome, place: Place) -> Outcome:
        inner = replace(place, retries=None, is_outermost=False, around=(*place.around, call))

        def call_other(other: str, values: JsonObject, step: str) -> Outcome:
            return self.call(other, values, replace(inner, step=step))

        tool, is_step = call.tool, not place.is_outermost
        chain = fallbacks.Chain(
            tool, call.values, self.context, self.journal, self.run_context, call_other, is_step
        )
        found = chain.follow(outcome, place.step)
        # An old result or a fixed reply shows nothing, and does nothing.
        is_done = (found.source and not found.is_stale) if tool.risk == "read" else found.writes
        if outcome.error and not found.error and is_done:
            call.remember_fallback(found)
        return found

    def _look_up(self, request: lookups.Request) -> Outcome:
        executor = replace(
            self,
            run_context=request.run_context,
            context=request.context,
            uses_breakers=self.uses_breakers and not request.is_watched,
            allowance=runner.Allowance(),
        )
        retries = 0 if request.is_watched else None
        place = Place(request.step, retries, request.deadline, is_outermost=False)
        return executor.call(request.tool.name, request.inputs, place)

    def _workflow(
        self,
        call: GuardedCall,
        binding: WorkflowBinding,
        prepared: arguments.Prepared,
        place: Place,
        earlier: RecordedStep | None,
    ) -> Outcome:
        tool, ending = call.tool, earlier and earlier.outcome
        has_written = bool(earlier) and rechecks.has_written(self.journal, place.step, self.run_context.tool)
        # A refusal stands, although the facts may have changed since. A request for an input is made again.
        if ending and ending.error and ending.error["code"] != "missing_argument" and not has_written:
            return ending
        if not earlier:
            self.run_context.permit(tool)
        if not ending:
            used = [self.run_context.tool(step.tool) for step in binding.calls]
            self._admit_workflow(call, used, place, is_new=not earlier, has_written=has_written)
            if any(each.risk != "read" for each in used) and not place.workflow:
                rechecks.set_aside_since_last_write(self.journal, place.step, self.run_context.tool)
        if not earlier:
            self.journal.begin(place.step, tool.name, prepared.values, None, **call.trace)
        deadline = min(place.deadline, time.monotonic() + tool.seconds_allowed)
        own = rechecks.Rechecks(self.journal, place.workflow)
        call.excuses = lambda: f"{own.last_write}/{rechecks.AT_WAIT}/guards:{len(place.around)}"

        as_text = dataflow.steps_read_as_text(binding, self.run_context.tool)

        def call_step(step: Call, given: JsonObject, key: str) -> Outcome:
            inner = Place(key, step.retries, deadline, False, own, (*place.around, call), place.turn)
            return self.call(step.tool, given, replace(inner, wants_text=step.id in as_text))

        run = runner.Run(
            tool, prepared.values, own, self.run_context.tool, call_step, self.allowance, self.started_at
        )
        try:
            outcome = _with_repairs(_checked(tool, run.through(binding.steps, place.step), place), prepared)
            if not outcome.error:
                call.require_supervisor()
        except runner.WAITS:
            if own.has_just_written:
                call.note_excuses()
            raise
        is_new = not (ending or outcome.error) and bool(outcome.writes or not outcome.is_stale)
        kept = {name: ending.trace[name] for name in _ABOUT_FACTS if name in ending.trace} if ending else {}
        return _with_notes(
            tool, call.finish(replace(outcome, trace=outcome.trace | kept), has_succeeded=is_new)
        )

    def _admit_workflow(
        self, call: GuardedCall, used: list[Tool], place: Place, *, is_new: bool, has_written: bool
    ) -> None:
        """Raises unless a workflow may begin, or go on. One that has written is judged at its next write."""
        writes = [each for each in used if each.risk != "read"]
        # One with a destructive step stops there, once its checks have passed.
        asks_later = any(each.risk == "destructive" for each in writes)
        call.lends_question = asks_later and all(
            each.risk == "destructive" and rechecks.is_write(each) and not each.confirm for each in writes
        )
        if not has_written:
            call.judge(asks=True)
        if call.tool.confirm:
            asks_now = not (has_written or call.lends_question)
        else:
            asks_now = not asks_later and (place.is_outermost or is_new)
        if asks_now:
            self._require_confirmation(call)
        if not (asks_later or any(each.confirm for each in writes)):
            call.require_supervisor()

    def _single(
        self, call: GuardedCall, prepared: arguments.Prepared, place: Place, earlier: RecordedStep | None
    ) -> Outcome:
        tool = call.tool
        outcome = self.settled(tool, place.step) if earlier else None
        workflow = place.workflow if tool.risk != "read" else None
        if outcome is None:
            self.run_context.permit(tool)
            try:
                self._admit(call, workflow, is_new=not earlier)
                outcome = self._send(call, prepared, place, is_new=not earlier)
            except ToolError as error:
                if earlier and tool.risk != "read" and "guard" in error.details:
                    error = _worker_stopped()
                outcome = _with_repairs(Outcome(error=error.as_json(), trace=call.trace), prepared)
                self.journal.note(place.step, tool.name, prepared.values, outcome)
        if workflow:
            workflow.wrote(place.step, is_from_journal=bool(earlier))
        writes = () if outcome.error or tool.risk == "read" else (tool.name,)
        return _with_notes(tool, replace(outcome, writes=writes))

    def _admit(self, call: GuardedCall, workflow: rechecks.Rechecks | None, *, is_new: bool) -> None:
        """Raises unless the call may be sent: guards first, then the end user, and a supervisor last."""
        if not call.is_guarded:
            return
        # Its own write may have broken the guards of a workflow, which then only hold back further writes.
        around = [each for each in call.around if call.tool.risk != "read" or each.tool.risk == "read"]
        for each in around:
            try:
                each.judge_again()
            except ToolError as error:
                # No `on_failure` of a step can overrule the guard of its workflow.
                error.details["recheck"] = each.tool.name
                raise
        call.judge(asks=is_new)
        if is_new:
            self._require_confirmation(call)
        if workflow and is_new:
            workflow.verify(call.step)
        for each in (*around, call):
            each.require_supervisor()

    def settled(self, tool: Tool, step: str) -> Outcome | None:
        """Returns the outcome of a step that must not be taken again."""
        earlier = self.journal.recorded(step)
        if earlier is None or (earlier.outcome is None and responses.is_repeatable(tool)):
            return None
        if earlier.outcome:
            return earlier.outcome
        self.journal.finish(step, outcome := Outcome(error=_worker_stopped().as_json(), trace=earlier.trace))
        return outcome

    def _require_confirmation(self, call: GuardedCall) -> None:
        tool = call.tool
        lenders = [each for each in call.around[-1:] if each.lends_question]
        # A workflow's fallback may write before any of its steps has asked.
        owes_question = tool.risk != "read" and any(each.tool.confirm for each in lenders)
        if not (call.is_guarded and (tool.risk == "destructive" or tool.confirm or owes_question)):
            return
        question = next(filter(None, (each.record.get("question") for each in (call, *lenders))), "")
        asked: JsonObject = {"question": question} if question else {}
        covered = [call.step, tool.name, call.values, *asked.values()]
        token = hashlib.sha256(jsontext.dumps(covered).encode()).hexdigest()
        if not self.is_confirmed(token):
            call.note_wait()
            shown = {name: value for name, value in call.values.items() if name not in tool.context}
            reason = "cannot be undone" if tool.risk == "destructive" else "needs a yes"
            error = ToolError(
                "needs_confirmation",
                f"{tool.name} {reason}, so the user must confirm it.",
                hint="Ask the user the question in its own words, and wait until they confirm." * bool(asked),
                tool=tool.name,
                arguments=uploads.abridged(shown),
                confirmation=token,
                **asked,
            )
            raise NeedsConfirmation(error, token)

    def _send(
        self, call: GuardedCall, prepared: arguments.Prepared, place: Place, *, is_new: bool
    ) -> Outcome:
        tool = call.tool
        sender = send.sender_for(tool, prepared.values, self.run_context, wants_text=place.wants_text)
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
            with call.sending():
                key = self.journal.begin(place.step, tool.name, prepared.values, sender.request, **call.trace)
            most_retries = tool.retries if place.retries is None else place.retries
            with self.trace.sending(key), waits.waiting() if breaker else nullcontext():
                outcome = send_with_retries(tool, partial(sender.send, key), most_retries, deadline)
            if breaker and self.uses_breakers:
                breaker.record(is_down=shows_outage(outcome))
        finally:
            has_written = place.workflow and (tool.risk != "read" or place.workflow.follows_a_write)
            if breaker and (has_written or LOOKUP in place.step) and not self._held_slots:
                self._held_slots.append(breaker)
            elif breaker:
                breaker.leave()
        outcome = _with_repairs(_checked(tool, outcome, place), prepared)
        did_nothing = is_new and tool.risk != "read" and not rechecks.may_have_acted(outcome)
        return call.finish(outcome, has_succeeded=not outcome.error, did_nothing=did_nothing)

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


def _checked(tool: Tool, outcome: Outcome, place: Place) -> Outcome:
    if outcome.error or outcome.trace.get("is_message") or "unreadable" in outcome.trace:
        return outcome
    # A model can be told that a result is odd or partial, but a guard would judge it as if it were sound.
    is_for_guard = LOOKUP in place.step
    if is_for_guard and "is_unfinished" in outcome.trace:
        return replace(outcome, result=None, error=ToolError("timeout", _UNFINISHED).as_json())
    # Descriptions give a file the fields of their framework's class, and a stream those of one event.
    is_stream = "is_stream" in outcome.trace and "array" not in schemas.types(tool.output)
    if (is_stream or files.is_file(outcome.result)) and not is_for_guard:
        return outcome
    result, mismatches, stray_fields = results.checked(
        outcome.result, tool.output, is_xml="is_xml" in outcome.trace
    )
    if not mismatches:
        return replace(outcome, result=result)
    outcome = replace(outcome, trace={**outcome.trace, "mismatches": mismatches})
    if stray_fields and not is_for_guard:
        return replace(outcome, result=result, trace={**outcome.trace, "stray_fields": stray_fields})
    # A write has happened, whatever came back.
    if tool.risk != "read" or results.is_empty_result(outcome.result):
        return outcome
    return replace(outcome, result=None, error=ToolError("unavailable", _UNEXPECTED).as_json())


def _with_notes(tool: Tool, outcome: Outcome) -> Outcome:
    trace, notes = outcome.trace, list(outcome.notes)
    if "service_note" in trace:
        notes.append(trace["service_note"])
    if "unreadable" in trace and not outcome.error:
        notes.append(f"The service accepted the call, so do not repeat it. {trace['unreadable']}")
    if "is_unfinished" in trace:
        notes.append(_UNFINISHED)
    if "stray_fields" in trace:
        notes.append(f"These fields do not hold what was declared: {', '.join(trace['stray_fields'])[:300]}.")
    elif "mismatches" in trace and not results.is_empty_result(outcome.result):
        return replace(outcome, notes=(*notes, _UNEXPECTED))
    return outcome if trace.get("is_message") else replace(outcome, notes=tuple(notes), source=tool)


def _with_repairs(outcome: Outcome, prepared: arguments.Prepared) -> Outcome:
    return (
        replace(outcome, trace=outcome.trace | {"repairs": prepared.repairs}) if prepared.repairs else outcome
    )


def _worker_stopped() -> ToolError:
    return ToolError("outcome_unknown", "The worker stopped while the request was being sent.")
