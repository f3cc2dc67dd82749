"""Takes a workflow's steps in order. Whoever runs it says how a step's tool is called."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import count
from typing import Any

from skills_app.runtime import arguments, results, waits
from skills_app.runtime.errors import ToolError, after_writes, fault_behind, handoff, is_failure
from skills_app.runtime.journal import (
    Deferred,
    Journal,
    NeedsConfirmation,
    NeedsInput,
    NeedsSupervisor,
    Outcome,
)
from skills_app.spec import expressions, field_paths, limits
from skills_app.spec.dataflow import inputs_read, late_inputs, steps_read
from skills_app.spec.expressions import Budget
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Path
from skills_app.spec.skill import Tool
from skills_app.spec.workflow import (
    ROOTS,
    Branch,
    Call,
    Finish,
    Handoff,
    Message,
    Repeat,
    Result,
    Step,
    Together,
    walk,
)

from .rechecks import Check, Read, Rechecks

# The interruptions after which a run is resumed.
WAITS = (NeedsConfirmation, NeedsInput, NeedsSupervisor, Deferred)
# A workflow cannot go on past these, whatever its step says.
_FINAL = ("outcome_unknown", "handoff")


class Allowance:
    """Limits a whole run's steps and formulas, since repeats within repeats multiply."""

    def __init__(self) -> None:
        self._taken = count(1)
        self._operations = 0

    def take(self) -> None:
        if next(self._taken) > limits.STEPS_PER_RUN:
            raise ToolError(
                "rejected", f"A run can take at most {limits.STEPS_PER_RUN} steps.", fault="setup"
            )

    def work_out(self, formulas: Callable[[Budget], Any]) -> Any:
        """Gives the formulas of one step their budget."""
        if self._operations > (limit := limits.FORMULA_OPERATIONS_PER_RUN):
            raise ToolError(
                "rejected", f"A run's formulas can take at most {limit:,} operations.", fault="setup"
            )
        budget = Budget()
        try:
            return formulas(budget)
        finally:
            self._operations += budget.effort


def prepare(
    tool: Tool,
    given: JsonObject,
    context: JsonObject,
    *,
    can_ask: bool,
    needed_first: Collection[str] = (),
    zone: Callable[[], str] = str,
) -> arguments.Prepared:
    later = [name for name in late_inputs(tool) if can_ask and name not in needed_first]
    try:
        return arguments.prepare(tool, given, context, later=later, zone=zone)
    except ToolError as error:
        fields = error.details.get("fields", [])
        if (
            can_ask
            and fields
            and all(e["code"] == "missing_argument" and e["field"] in tool.properties for e in fields)
        ):
            raise NeedsInput(error, [each["field"] for each in fields]) from None
        raise


def altered(tool: Tool, earlier: JsonObject, asked: Sequence[str], given: JsonObject) -> list[str]:
    """Returns the inputs that a begun workflow cannot take, since its steps may have read them already."""
    open_to_give = {*asked, *tool.parameters.get("required", [])}
    return [
        name
        for name, value in given.items()
        if value != earlier.get(name) and (earlier.get(name) is not None or name not in open_to_give)
    ]


def continues(tool: Tool, earlier: JsonObject, asked: Sequence[str], given: JsonObject) -> bool:
    """Returns whether a new call is an earlier one with what it lacked."""
    kept = {name for name, value in earlier.items() if value is not None}
    return kept <= given.keys() and not altered(tool, earlier, asked, given)


@dataclass
class _Ended(Exception):
    outcome: Outcome


@dataclass
class Run:
    tool: Tool
    values: JsonObject
    rechecks: Rechecks
    find: Callable[[str], Tool]
    # Takes the step, its arguments, and its key in the journal.
    call: Callable[[Call, JsonObject, str], Outcome]
    allowance: Allowance = field(default_factory=Allowance)
    # The same each time the run is resumed, so that it takes the same path.
    now: datetime = field(default_factory=partial(datetime.now, UTC))
    _called: list[Outcome] = field(default_factory=list)
    # Those that a write may rest on, by the step's id.
    _reads: dict[str, Read] = field(default_factory=dict)

    @property
    def journal(self) -> Journal:
        return self.rechecks.journal

    def through(self, steps: Sequence[Step], key: str) -> Outcome:
        data: JsonObject = {name: {} for name in (*ROOTS, "shaped")} | {"input": self.values}
        data["now"] = self.now.isoformat()
        try:
            self._block(steps, data, key)
            outcome = Outcome(data["shaped"])
        except _Ended as ended:
            outcome = ended.outcome
        except WAITS:
            self.rechecks.begin_wait()
            raise
        writes = tuple(name for each in self._called for name in each.writes)
        return replace(
            outcome,
            error=outcome.error and after_writes(outcome.error, writes),
            writes=writes,
            notes=tuple(note for each in self._called for note in each.notes),
            is_stale=any(each.is_stale for each in self._called),
            fell_back=any(each.fell_back or (each.error and is_failure(each.error)) for each in self._called),
        )

    def _block(self, steps: Sequence[Step], data: JsonObject, prefix: str) -> None:
        for step in steps:
            key = f"{prefix}/{step.id}"
            try:
                self.allowance.take()
                self._ask_for_inputs(step)
                self._step(step, data, prefix)
            except expressions.EvaluationError as cause:
                message = f"Step {step.id} could not work out its formula: {cause}"
                error = ToolError("unavailable", message, formula=step.id)
                self._end(key, Outcome(error=error.as_json(), trace={"exception": str(cause)}))
            except ToolError as error:
                self._end(key, Outcome(error=error.as_json()))

    def _step(self, step: Step, data: JsonObject, prefix: str) -> None:
        key = f"{prefix}/{step.id}"
        match step:
            case Call():
                self._call(step, data, key)
            case Together():
                self._together(step, data, prefix)
            case Branch():
                self._branch(step, data, prefix)
            case Repeat():
                self._repeat(step, data, key)
            case _:
                self._end(key, self._work_out(_finish, step, data))

    def _call(self, step: Call, data: JsonObject, key: str) -> None:
        given = self._work_out(_given, step, data)
        with self._depending_on(_given, step, data):
            self._take_in(step, self.call(step, given, key), data)
        self._note_read(step, given, key)

    def _branch(self, step: Branch, data: JsonObject, prefix: str) -> None:
        # Written down, so that a resumed run finds its way back to the writes that it has sent.
        key = f"{prefix}/{step.id}"
        if not (decision := (earlier := self.journal.recorded(key)) and earlier.outcome):
            self.journal.note(key, "", {}, decision := Outcome(self._work_out(_holds, step, data)))
        if decision.error:
            raise _Ended(decision)
        taken, other = (step.then, step.otherwise) if decision.result else (step.otherwise, step.then)
        with self._depending_on(_holds, step, data) as check:
            self._block(taken, data, prefix)
        # If the other path could have ended the workflow, every later write rests on this one.
        if any(isinstance(each, Finish) for _path, each in walk(other)):
            self.rechecks.checks.append(check)

    def _together(self, step: Together, data: JsonObject, prefix: str) -> None:
        def call_in_own_thread(call: Call, given: JsonObject, key: str) -> Outcome | None:
            try:
                return self.call(call, given, key)
            except Deferred:
                return None
            finally:
                self.journal.leave_thread()

        calls = [(call, self._work_out(_given, call, data), f"{prefix}/{call.id}") for call in step.steps]
        with waits.waiting(), ThreadPoolExecutor(len(calls)) as pool:
            outcomes = list(pool.map(lambda each: call_in_own_thread(*each), calls))
        for (call, given, key), outcome in zip(calls, outcomes, strict=True):
            # The others may have filled its connection. A wait would send them all again, and so never end.
            self._take_in(call, outcome or self.call(call, given, key), data)
            self._note_read(call, given, key)

    def _repeat(self, step: Repeat, data: JsonObject, key: str) -> None:
        items = self.allowance.work_out(partial(expressions.evaluate, step.items, data))
        if not isinstance(items := [] if items is None else items, list):
            raise expressions.EvaluationError("this is not a list")
        if len(items) > step.limit:
            raise ToolError(
                "rejected", f"Step {step.id} takes at most {step.limit} items, and got {len(items)}."
            )
        self.journal.note(key, "", {}, Outcome(len(items)))
        rounds = []
        for index, item in enumerate(items):
            rounds.append(inner := {name: copy(values) for name, values in data.items()})
            inner["each"][step.id] = item
            self._round(step, inner, f"{key}:{index}")
        for part in ("steps", "shaped"):
            own = [
                {name: each[part][name] for name in each[part] if name not in data[part]} for each in rounds
            ]
            data[part][step.id] = own

    def _round(self, step: Repeat, data: JsonObject, prefix: str) -> None:
        rechecks = self.rechecks
        reads, checks, last_write = len(rechecks.reads), len(rechecks.checks), rechecks.last_write
        with self._depending_on(_is_listed, step, data):
            self._block(step.steps, data, prefix)
        # Its checks led to its own write, and not to those of later items.
        if rechecks.last_write != last_write:
            del rechecks.reads[reads:], rechecks.checks[checks:]

    @contextmanager
    def _depending_on(self, formulas: Callable[..., Any], step: Step, data: JsonObject) -> Iterator[Check]:
        """Notes that the writes within depend on what the step's formulas come to."""
        reads = {
            name: self._reads[name] for name in steps_read(step) & self._reads.keys() & data["steps"].keys()
        }
        first = {root: copy(data[root]) for root in (*ROOTS, "now")}

        def answer(outcomes: dict[str, Outcome]) -> Any:
            now = {root: copy(values) for root, values in first.items()}
            for name, outcome in outcomes.items():
                _put(name, outcome, now)
            return self._work_out(formulas, step, now)

        self.rechecks.checks.append(check := Check(step.id, reads, answer))
        yield check
        self.rechecks.checks.remove(check)

    def _note_read(self, step: Call, given: JsonObject, key: str) -> None:
        tool = self.find(step.tool)
        may_refuse = step.on_failure != "continue" and (tool.errors or tool.binding.kind == "workflow")
        if tool.risk == "read" and (may_refuse or step.id in self._reads_for_writes):
            self._reads[step.id] = read = Read(key, partial(self.call, step, given))
            self.rechecks.reads.append(read)
            if may_refuse:
                self.rechecks.checks.append(Check(step.id, {step.id: read}, _has_error))

    @cached_property
    def _reads_for_writes(self) -> set[str]:
        steps = (step for _path, step in walk(getattr(self.tool.binding, "steps", ())))
        return {
            name
            for step in steps
            if isinstance(step, Branch | Repeat) or (isinstance(step, Call) and self._is_write(step))
            for name in steps_read(step)
        }

    def _is_write(self, step: Call) -> bool:
        return self.find(step.tool).risk != "read"

    def _take_in(self, step: Call, outcome: Outcome, data: JsonObject) -> None:
        self._called.append(outcome)
        _put(step.id, outcome, data)
        # Later steps read the whole result, but a model gets no more of it than the tool would give.
        data["shaped"][step.id] = (
            results.shaped(outcome.result, outcome.source.shape)
            if outcome.source and not outcome.error
            else outcome.result
        )
        if not (error := outcome.error):
            return
        message = f"Step {step.id}: {error['message']}"
        if error["code"] in _FINAL or "recheck" in error or step.on_failure == "stop":
            # Its fields are those of the step's tool, which the model has not seen.
            error = {name: value for name, value in error.items() if name != "fields"}
            is_for_the_user = error["code"] == "handoff" or "guard" in error
            raise _Ended(Outcome(error=error if is_for_the_user else {**error, "message": message}))
        if step.on_failure == "handoff":
            raise _Ended(Outcome(error=handoff(step.queue, message, fault_behind(error)).as_json()))

    def _ask_for_inputs(self, step: Step) -> None:
        required = {*self.tool.parameters.get("required", []), *self._passed_on_as_required(step)}
        if names := [name for name in inputs_read(step) if name in required and name not in self.values]:
            fields = [arguments.missing((name,), self.tool.parameters) for name in names]
            raise NeedsInput(arguments.refusal(fields), names)

    def _passed_on_as_required(self, step: Step) -> list[str]:
        """Returns inputs that the workflow can do without, until a step's tool cannot."""
        calls = step.steps if isinstance(step, Together) else [step] if isinstance(step, Call) else []
        paths = (
            expressions.as_path(call.inputs.get(name, ""))
            for call in calls
            for name in self.find(call.tool).needed
        )
        return [str(path[1]) for path in paths if path and path[0] == "input" and len(path) == 2]

    def _work_out(self, formulas: Callable[..., Any], step: Step, data: JsonObject) -> Any:
        return self.allowance.work_out(partial(formulas, step, data))

    def _end(self, key: str, outcome: Outcome) -> None:
        self.journal.note(key, "", {}, outcome)
        raise _Ended(outcome)


def _put(step_id: str, outcome: Outcome, data: JsonObject) -> None:
    data["steps"][step_id] = outcome.result
    data["errors"].pop(step_id, None)
    if outcome.error:
        data["errors"][step_id] = {name: outcome.error[name] for name in ("code", "message")}


def _has_error(outcomes: dict[str, Outcome]) -> bool:
    return any(each.error for each in outcomes.values())


def _holds(step: Branch, data: JsonObject, budget: Budget) -> bool:
    def may_be_missing(path: Path, other: Any) -> bool:
        """Returns whether a missing field is an answer.

        A check must not wave a write through because its service gave no answer to it.
        """
        if path[0] != "steps" or len(path) < 2 or path[1] not in data["steps"] or path[1] in data["errors"]:
            return True
        result = data["steps"][path[1]]
        is_yes_or_no = isinstance(other, bool) or other in ("true", "false")
        return bool(result) and isinstance(result, dict | list) and not is_yes_or_no

    return expressions.holds(step.condition, data, budget, may_be_missing=may_be_missing)


def _is_listed(step: Repeat, data: JsonObject, budget: Budget) -> bool:
    """Returns whether the list holds the current item as it was, wherever earlier rounds have moved it."""
    items = expressions.evaluate(step.items, data, budget)
    return isinstance(items, list) and data["each"][step.id] in items


def _given(step: Call, data: JsonObject, budget: Budget) -> JsonObject:
    values = {name: expressions.evaluate(source, data, budget) for name, source in step.inputs.items()}
    return {name: value for name, value in values.items() if value is not None}


def _finish(step: Finish, data: JsonObject, budget: Budget) -> Outcome:
    result: Any
    match step:
        case Result():
            result = {
                name: expressions.evaluate(source, data, budget) for name, source in step.fields.items()
            }
            return Outcome(result, trace={"finished": step.id})
        case Message(refusal=False):
            result = {"message": field_paths.fill(step.text, data)}
            return Outcome(result, trace={"finished": step.id, "is_message": True})
        case Handoff():
            error = handoff(step.queue, field_paths.fill(step.reason, data))
        case _:
            error = ToolError("rejected", field_paths.fill(step.text, data))
    return Outcome(error=error.as_json(), trace={"finished": step.id})
