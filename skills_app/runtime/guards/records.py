"""Reads back what the journal keeps about a call: its session's facts, its look-ups and its guards' verdicts.

They stand in the trace of the call's own step, and so cost no write of their own. A call that waits has no
step yet, and leaves a note instead. Each look-up is a step, which the trace names by its number.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from skills_app.runtime.journal import HELD, LOOKUP, REMEMBER, SET_ASIDE
from skills_app.spec.guards import GuardCase
from skills_app.spec.jsontext import JsonObject


class StoredStep(Protocol):
    key: str
    tool: str
    arguments: Any
    result: Any
    error: Any
    trace: Any
    started_at: Any
    finished_at: Any


@dataclass(frozen=True)
class RecordedVerdict:
    skill: str
    team: str
    title: str
    mode: str
    otherwise: str
    outcome: str
    message: str = ""
    reason: str = ""
    saw: JsonObject = field(default_factory=dict)
    # A supervisor had allowed the call.
    allowed: bool = False
    # The whole result of each look-up, by its id.
    lookups: JsonObject = field(default_factory=dict)


@dataclass(frozen=True)
class RecordedCall:
    step: str
    tool: str
    arguments: JsonObject
    # With what was filled from facts.
    context: JsonObject
    # None if the call had no session, or was made before facts were recorded.
    facts: JsonObject | None
    # The names of the facts that were in doubt.
    unsure: list[str]
    now: datetime
    verdicts: list[RecordedVerdict] = field(default_factory=list)
    # The steps of the look-ups that were made for it, failed ones too.
    lookups: list[StoredStep] = field(default_factory=list)
    # The editor's words in which the user was, or in a try-out would be, asked to confirm.
    question: str = ""
    remembered: JsonObject = field(default_factory=dict)
    # By name, why a fact could not be worked out.
    not_remembered: dict[str, str] = field(default_factory=dict)
    # It waited for a user or a supervisor, and went no further.
    is_held: bool = False

    def as_case(self, verdict: RecordedVerdict) -> GuardCase:
        return GuardCase(
            tool=self.tool,
            arguments=self.arguments,
            context=self.context,
            session=self.facts or {},
            lookups=verdict.lookups,
            now=self.now.isoformat(timespec="seconds"),
            allowed=verdict.outcome == "passed",
        )


def calls_in(steps: Iterable[StoredStep], context: JsonObject) -> list[RecordedCall]:
    """Returns each call that a run's steps show to have come as far as its guards, as it was last judged.

    It takes all the steps of one run in their order, masked or not, and the run's context.
    """
    by_key = {step.key: step for step in steps}
    calls: dict[str, RecordedCall] = {}
    for step in by_key.values():
        if record := step.trace.get("checked"):
            key = step.key.partition(SET_ASIDE)[0].partition(f"/{HELD}")[0]
            call = _call(key, step, record, by_key, context)
            # A workflow's step is written before the notes of its waits, and finished after them.
            if key not in calls or call.now > calls[key].now:
                calls[key] = call
    return list(calls.values())


def _call(
    key: str, step: StoredStep, record: JsonObject, by_key: dict[str, StoredStep], context: JsonObject
) -> RecordedCall:
    def lookup(number: int) -> StoredStep | None:
        return by_key.get(f"{key}/{LOOKUP}{number}")

    def result(number: int | list[int]) -> Any:
        if isinstance(number, list):
            return [result(each) for each in number]
        return found.result if (found := lookup(number)) else None

    setter = by_key.get(f"{key}/{REMEMBER}", step)
    return RecordedCall(
        step=key,
        tool=record.get("tool", step.tool),
        arguments=record.get("arguments", step.arguments),
        context=context | record.get("context", {}),
        facts=record.get("facts"),
        unsure=record.get("unsure", []),
        now=datetime.fromisoformat(record["at"]),
        verdicts=[
            RecordedVerdict(**each | {"lookups": {id: result(at) for id, at in each["lookups"].items()}})
            for each in record.get("verdicts", [])
        ],
        lookups=[found for number in record.get("lookups", []) if (found := lookup(number))],
        question=record.get("question", ""),
        remembered=setter.trace.get("remembered", {}),
        not_remembered=setter.trace.get("not_remembered", {}),
        is_held=f"/{HELD}" in step.key,
    )
