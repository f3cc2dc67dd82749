"""Judges one guard from given values. The runtime, a guard's tests and the replay of calls all ask here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from skills_app.runtime import arguments
from skills_app.runtime.errors import Fault
from skills_app.spec import expressions, field_paths, jsontext, limits
from skills_app.spec.expressions import Budget, EvaluationError, Unknown
from skills_app.spec.guards import Guard, GuardCase, Lookup
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Tool

# Takes a look-up and its inputs, and gives the tool's whole result. It may raise LookupFailed.
Fetch = Callable[[Lookup, JsonObject], Any]


class LookupFailed(EvaluationError):
    """A look-up gave no result. The message may reach a model, so it holds nothing that the service said."""

    def __init__(self, reason: str, fault: Fault | None = None) -> None:
        super().__init__(reason)
        self.fault = fault


@dataclass(frozen=True)
class Verdict:
    # `unknown` is a guard that could not be worked out.
    outcome: Literal["passed", "failed", "unknown"]
    # The guard's message with its values filled in. A guard that passed has none.
    message: str = ""
    # Why it is unknown. It names fields and kinds of values, never the values.
    reason: str = ""
    fault: Fault | None = None
    # What the formula and the message read, by dotted path.
    saw: JsonObject = field(default_factory=dict)
    # The whole result of each look-up, by its id.
    lookups: JsonObject = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


def call_data(
    given: JsonObject,
    context: JsonObject,
    facts: JsonObject | None,
    now: datetime,
    unsure: Iterable[str] = (),
) -> JsonObject:
    """Returns what formulas read about a call. `facts` is None for a call without a session."""
    doubts = {name: Unknown(f"an earlier call left session.{name} in doubt") for name in unsure}
    session = Unknown("the call has no session") if facts is None else facts | doubts
    return {"input": given, "context": context, "session": session, "now": now.isoformat(), "lookups": {}}


def judge(guard: Guard, data: JsonObject, fetch: Fetch | None = None) -> Verdict:
    """Judges a guard on `call_data`. Without `fetch`, `data["lookups"]` must hold each look-up's result."""
    data, budget = {**data, "lookups": dict(data["lookups"])}, Budget()
    try:
        look_up(guard.lookups, data, fetch, budget)
    except EvaluationError as cause:
        fault = cause.fault if isinstance(cause, LookupFailed) else None
        return Verdict("unknown", "", str(cause), fault, values_seen(guard, data), data["lookups"])
    saw = values_seen(guard, data)
    try:
        if expressions.holds(guard.require, data, budget, is_strict=True):
            return Verdict("passed", saw=saw, lookups=data["lookups"])
    except EvaluationError as cause:
        # A message that quotes a look-up is for a caller who was found to break the rule.
        message = "" if quotes_a_lookup(guard) else filled(guard.message, data)
        return Verdict("unknown", message, str(cause), saw=saw, lookups=data["lookups"])
    return Verdict("failed", filled(guard.message, data), saw=saw, lookups=data["lookups"])


def quotes_a_lookup(guard: Guard) -> bool:
    return any(path[0] == "lookups" for path in field_paths.in_text(guard.message))


def judge_case(guard: Guard, case: GuardCase, tool: Tool | None = None) -> Verdict:
    """Judges a guard's test. With the tool, its arguments get the repairs and defaults of a real call."""
    if (now := case.time()) is None:
        return Verdict("unknown", reason="the test's time must be written like 2026-05-01T09:00+08:00")
    given, context = case.arguments, case.context
    if tool:
        context = with_facts(tool, context, case.session)
        given = given | {name: context[name] for name in tool.context if name in context}
        # A test may leave out the arguments that its guard does not read.
        given = arguments.Repairer(tool.parameters, may_guess=False).repaired(given, tool.parameters)
    return judge(guard, {**call_data(given, context, case.session, now), "lookups": case.lookups})


def with_facts(tool: Tool, context: JsonObject, facts: JsonObject) -> JsonObject:
    """Returns the context, with the fact of the same name for each of the tool's that the host left out."""
    return context | {
        name: facts[name] for name in tool.context if context.get(name) is None and name in facts
    }


def look_up(lookups: Sequence[Lookup], data: JsonObject, fetch: Fetch | None, budget: Budget) -> None:
    """Adds the result of each look-up to `data["lookups"]`, in order."""
    for lookup in lookups:
        if fetch is None:
            if lookup.id not in data["lookups"]:
                raise LookupFailed(f"the look-up {lookup.id} has no result")
        elif not lookup.for_each:
            data["lookups"][lookup.id] = fetch(lookup, _inputs(lookup, data, budget))
        else:
            items = expressions.evaluate(lookup.for_each, data, budget, is_strict=True)
            if not isinstance(items, list):
                raise LookupFailed(f"the look-up {lookup.id} was given no list to go through")
            calls = [_inputs(lookup, {**data, "item": item}, budget) for item in items]
            if len({jsontext.dumps(each) for each in calls}) > limits.LOOKUP_CALLS:
                raise too_many_lookups()
            data["lookups"][lookup.id] = [fetch(lookup, each) for each in calls]


def too_many_lookups() -> LookupFailed:
    return LookupFailed(f"a call can make at most {limits.LOOKUP_CALLS} look-ups")


def filled(text: str, data: JsonObject) -> str:
    session = data["session"] if isinstance(data["session"], dict) else {}
    known = {name: value for name, value in session.items() if not isinstance(value, Unknown)}
    whole = field_paths.fill(text, {**data, "session": known})
    return whole if len(whole) <= (most := limits.GUARD_MESSAGE_CHARACTERS) else f"{whole[: most - 1]}…"


def _inputs(lookup: Lookup, data: JsonObject, budget: Budget) -> JsonObject:
    values = {
        name: expressions.evaluate(source, data, budget, is_strict=True)
        for name, source in lookup.inputs.items()
    }
    # Sent without it, a search would answer for everyone.
    if lacking := [name for name, value in values.items() if value is None]:
        raise LookupFailed(f"the look-up {lookup.id} has no value for {lacking[0]}")
    return values


def values_seen(guard: Guard, data: JsonObject) -> JsonObject:
    saw = expressions.values_read(guard.require, data)
    for path in field_paths.in_text(guard.message):
        saw |= expressions.values_read(expressions.spelled(path), data)
    return saw
