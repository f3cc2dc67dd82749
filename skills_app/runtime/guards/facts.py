"""The facts of a session, and what the executor needs from wherever they are kept."""

import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from skills_app.spec import expressions, jsontext, limits
from skills_app.spec.jsontext import JsonObject


@dataclass(frozen=True)
class Facts:
    """A session's facts. A call is named by its run and its step, and those within it start alike."""

    values: JsonObject = field(default_factory=dict)
    # Each is a fact's name, the call that would set it, and the write that may have been made for that call.
    doubts: list[list[str]] = field(default_factory=list)
    # By name: the call that set it last, and the value before that.
    replaced: dict[str, list[Any]] = field(default_factory=dict)

    def seen_by(self, call: str, *, with_its_steps: bool = False) -> tuple[JsonObject, list[str]]:
        """Returns the facts that are known, and the names of those in doubt.

        A call that is taken again after a wait does not see what it did to them the first time.
        """
        earlier = {
            name: before
            for name, (setter, before) in self.replaced.items()
            if setter == call or (_is_within(setter, call) and not with_its_steps)
        }
        unsure = sorted({name for name, setter, _write in self.doubts if not _is_within(call, setter)})
        values = (self.values | earlier).items()
        return {name: value for name, value in values if value is not None and name not in unsure}, unsure

    def doubting(self, names: Iterable[str], call: str = "", write: str = "") -> "Facts":
        added = [doubt for name in names if (doubt := [name, call, write]) not in self.doubts]
        return replace(self, doubts=self.doubts + added)

    def without_doubts_of(self, write: str) -> "Facts":
        return replace(self, doubts=[doubt for doubt in self.doubts if doubt[2] != write])

    def setting(self, values: JsonObject, call: str) -> "Facts":
        """Returns the facts with these set. None takes one away."""
        replaced = {
            name: [call, self.values.get(name)] for name in values if self.replaced.get(name, [""])[0] != call
        }
        doubts = [doubt for doubt in self.doubts if doubt[0] not in values]
        return Facts(self.values | values, doubts, self.replaced | replaced)


class Session(Protocol):
    """One run's way to its session."""

    # Names the run.
    run: str
    # For the calls that the run makes side by side.
    turn: threading.Lock

    def facts(self) -> Facts:
        """Reads the facts, which counts as a call of the session."""

    def locked(self, step: str) -> AbstractContextManager[None]:
        """Keeps other runs from setting facts. It raises Deferred while one of them holds the lock."""

    def saving(self, facts: Facts) -> AbstractContextManager[None]:
        """Commits the facts together with what the journal is given meanwhile."""


def worked_out(remember: dict[str, str], data: JsonObject) -> tuple[JsonObject, dict[str, str]]:
    """Returns the values of the facts, and the reason for each that has none."""
    values, failures, budget = {}, {}, expressions.Budget()
    for name, source in remember.items():
        try:
            value = expressions.evaluate(source, data, budget, is_strict=True)
        except expressions.EvaluationError as cause:
            failures[name] = str(cause)
            continue
        if value is None and expressions.as_path(source):
            failures[name] = f"{source.strip()} is missing"
        elif len(jsontext.dumps(value).encode()) > limits.FACT_BYTES:
            failures[name] = f"a fact can hold at most {limits.FACT_BYTES // 1024} KB"
        else:
            values[name] = value
    return values, failures


def _is_within(inner: str, outer: str) -> bool:
    return f"{inner}/".startswith(f"{outer}/")
