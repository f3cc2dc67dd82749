"""The built-in agent's settings, and when it ends a turn that the model would go on with."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

StopReason = Literal[
    "answered",
    "needs_confirmation",
    "escalated",
    "handoff",
    "too_many_calls",
    "repeated_failures",
    "too_many_corrections",
    "deadline",
    "model_error",
    "no_model",
]
ARGUMENT_ERRORS = ("missing_argument", "invalid_argument")


@dataclass(frozen=True)
class ChatSettings:
    # "routed" gives the model the picked skills in full. "index" gives it a list to load skills from.
    offer: str = "routed"
    instructions: str = ""
    zone: str = "UTC"
    most_tools: int = 16
    prompt_tokens: int = 16_000
    index_tokens: int = 1_000
    most_calls: int = 8
    most_failures: int = 2
    most_corrections: int = 2
    seconds: int = 60
    # What the user is told when the engine stops a turn, and who then takes over, if anyone.
    stop_reply: str = "抱歉，我没能完成这件事。Sorry, I could not finish that."
    handoff_queue: str = ""


@dataclass
class Stop(Exception):
    reason: StopReason
    queue: str = ""
    detail: str = ""


@dataclass
class StopRules:
    settings: ChatSettings
    _calls: int = 0
    _failures_in_a_row: int = 0
    _wrong_arguments: Counter[str] = field(default_factory=Counter)
    _seen: set[str] = field(default_factory=set)

    @property
    def calls_left(self) -> int:
        return self.settings.most_calls - self._calls

    def count(self, tool: str, code: str, exchange: str) -> Stop | None:
        """Counts a call, and returns the reason to stop, if any.

        `exchange` is the call's arguments and what came back. `code` is empty if it worked.
        """
        self._calls += 1
        is_repeat = (key := f"{tool} {exchange}") in self._seen
        self._seen.add(key)
        if code in ARGUMENT_ERRORS:
            self._wrong_arguments[tool] += 1
            is_spent = self._wrong_arguments[tool] > self.settings.most_corrections
            return Stop("too_many_corrections", detail=tool) if is_spent else None
        # A business rule's no is an answer, the first time.
        has_failed = is_repeat or code not in ("", "rejected", "escalated")
        self._failures_in_a_row = self._failures_in_a_row + 1 if has_failed else 0
        return (
            Stop("repeated_failures", detail=tool)
            if self._failures_in_a_row >= self.settings.most_failures
            else None
        )
