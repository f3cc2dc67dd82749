"""Makes the look-ups of one call: each once for all its guards, and afresh whenever the call is judged."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from skills_app.runtime.context import LookupContext
from skills_app.runtime.errors import ToolError, fault_behind
from skills_app.runtime.journal import LOOKUP, Deferred, Journal, Outcome
from skills_app.spec import limits
from skills_app.spec.guards import Lookup
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Tool

from .verdicts import Fetch, LookupFailed, too_many_lookups, with_facts


@dataclass(frozen=True)
class Request:
    run_context: LookupContext
    tool: Tool
    inputs: JsonObject
    context: JsonObject
    step: str
    deadline: float
    # Only guards in watch mode need it, so it must cost the call and the service little.
    is_watched: bool


@dataclass
class Lookups:
    journal: Journal
    send: Callable[[Request], Outcome]
    # Of the call that they are made for.
    step: str
    context: JsonObject
    facts: JsonObject
    deadline: float
    # How long the run has waited for the services that they use.
    seconds_waited: float
    # The number of each one's step and its outcome, by the tool and the inputs.
    _made: dict[tuple[int, str], tuple[int, Outcome]] = field(default_factory=dict)
    _is_watching: bool = False

    @property
    def numbers(self) -> list[int]:
        return [number for number, _outcome in self._made.values()]

    def start_watching(self) -> None:
        """Gives the look-ups from here on a short time, and never most of what a workflow has left."""
        now = time.monotonic()
        self._is_watching, self.deadline = True, now + min(limits.WATCH_SECONDS, (self.deadline - now) / 10)

    def fetcher(self, run_context: LookupContext, used: JsonObject) -> Fetch:
        """Returns a guard's way to look up. It notes in `used` which steps answered, by the look-up's id."""

        def fetch(lookup: Lookup, inputs: JsonObject) -> Any:
            try:
                number, outcome = self._once(run_context, run_context.lookup_tool(lookup.tool), inputs)
            except ToolError as error:
                raise LookupFailed(f"the look-up {lookup.id} cannot use its tool", "setup") from error
            except Deferred as busy:
                if self._is_watching or self.seconds_waited >= run_context.tool(lookup.tool).seconds_allowed:
                    raise LookupFailed(f"the service of the look-up {lookup.id} is busy", "service") from None
                raise Deferred(f"{self.step}/{LOOKUP}", busy.breaker, busy.seconds_left) from None
            if error_of := outcome.error:
                # A record that does not exist is the caller's mistake, and no failure of the skill.
                is_answer = error_of["code"] in ("rejected", "invalid_argument", "missing_argument")
                what = "was refused" if is_answer else "failed"
                fault = None if is_answer else fault_behind(error_of)
                raise LookupFailed(f"the look-up {lookup.id} {what}", fault)
            used[lookup.id] = [*used.get(lookup.id, []), number] if lookup.for_each else number
            return outcome.result

        return fetch

    def _once(self, run_context: LookupContext, tool: Tool, inputs: JsonObject) -> tuple[int, Outcome]:
        # Two releases may mean different tools by one name.
        if (key := (id(tool), json.dumps(inputs, sort_keys=True))) not in self._made:
            if len(self._made) >= limits.LOOKUP_CALLS:
                raise too_many_lookups()
            number = self._free_number()
            context, step = with_facts(tool, self.context, self.facts), f"{self.step}/{LOOKUP}{number}"
            request = Request(run_context, tool, inputs, context, step, self.deadline, self._is_watching)
            self._made[key] = number, self.send(request)
        return self._made[key]

    def _free_number(self) -> int:
        for number in count(max(self.numbers, default=0) + 1):
            if (earlier := self.journal.recorded(step := f"{self.step}/{LOOKUP}{number}")) is None:
                break
            if earlier.outcome is None:
                error = ToolError("unavailable", "The look-up was cut short, and is made again.")
                self.journal.finish(step, Outcome(error=error.as_json()))
        return number
