"""Failures as a model is told them: a code, what happened, and what to do next."""

from collections.abc import Sequence
from typing import Any, Literal

from skills_app.spec.jsontext import JsonObject

Code = Literal[
    "unknown_tool",
    "missing_argument",
    "invalid_argument",
    "rejected",
    "unavailable",
    "timeout",
    "forbidden",
    "needs_confirmation",
    "outcome_unknown",
    "handoff",
    "escalated",
]

# Whose failure is behind an error whose code would otherwise pass for a refusal.
Fault = Literal["service", "setup"]
_REFUSALS = ("rejected", "forbidden", "handoff", "needs_confirmation", "escalated")

_HINTS: dict[Code, str] = {
    "unknown_tool": "Use only the tools that you were given.",
    "missing_argument": "Ask the user for the missing value, then call again.",
    "invalid_argument": "Correct the named arguments, then call again.",
    "rejected": "Tell the user the reason, and do not repeat the same call.",
    "unavailable": "Tell the user that this cannot be done right now.",
    "timeout": "Try once more, or tell the user that the service is slow.",
    "forbidden": "Tell the user that you are not allowed to do this.",
    "needs_confirmation": "Tell the user what will happen, and wait until they confirm it.",
    "outcome_unknown": "Do not repeat the call; tell the user that it may have gone through.",
    "handoff": "Tell the user that a person will take over.",
    "escalated": "Tell the user that this is not done, and waits for a supervisor. Do not repeat the call.",
}


class ToolError(Exception):
    def __init__(
        self, code: Code, message: str, *, retryable: bool = False, hint: str = "", **details: Any
    ) -> None:
        super().__init__(message)
        self.code, self.message, self.retryable = code, message, retryable
        self.hint, self.details = hint or _HINTS[code], details

    def as_json(self) -> JsonObject:
        basics = {"code": self.code, "message": self.message, "hint": self.hint, "retryable": self.retryable}
        return basics | self.details


def is_failure(error: JsonObject) -> bool:
    """Tells a failure from a refusal, which is a no that a rule, the service's data or the user meant."""
    return error["code"] not in _REFUSALS or bool(error.get("fault"))


def unknown_tool(name: str) -> ToolError:
    return ToolError("unknown_tool", f"There is no tool named {name[:80]!r}.")


def handoff(queue: str, reason: str, fault: Fault | None = None) -> ToolError:
    blame: JsonObject = {"fault": fault} if fault else {}
    return ToolError("handoff", reason, queue=queue, reason=reason, **blame)


def fault_behind(error: JsonObject) -> Fault | None:
    """Returns whose failure an error is, for the hand-over that it leads to."""
    if not is_failure(error):
        return None
    is_outage = error["code"] in ("unavailable", "timeout", "outcome_unknown")
    return "service" if is_outage else error.get("fault", "setup")


def after_writes(error: JsonObject, writes: Sequence[str]) -> JsonObject:
    """Returns the error of a workflow that had changed data before it failed."""
    if not (done := list(dict.fromkeys(writes))):
        return error
    message = f"{error['message']} (Already done: {', '.join(done)}.)"
    is_explained = error["code"] in ("outcome_unknown", "handoff")
    hint = (
        error["hint"]
        if is_explained
        else "Do not repeat the call; tell the user what was done and what was not."
    )
    return {**error, "message": message, "hint": hint, "retryable": False, "done": done}
