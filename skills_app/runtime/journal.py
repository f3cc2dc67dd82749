"""The journal of a run's steps, and the interruptions after which a run can resume."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol

from skills_app.spec.guards import Guard
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill, Tool

from .errors import ToolError

# In the key of a step that was set aside.
SET_ASIDE = "#"
# In the keys under a call's own: its look-ups and the notes of its waits, each followed by a number.
LOOKUP, HELD = "@lookup:", "@held:"
# Also under a call's own key: the note of the facts that its fallback set.
REMEMBER = "@remember"


@dataclass(frozen=True)
class Outcome:
    result: Any = None
    error: JsonObject | None = None
    # For people, never for a model: repairs, attempts, the raw reply or the exception.
    trace: JsonObject = field(default_factory=dict)

    # The rest is worked out again when a run is resumed, and so is not written down.
    # The tool whose shape applies to the result.
    source: Tool | None = None
    # What the model must know about the result.
    notes: tuple[str, ...] = ()
    is_stale: bool = False
    fell_back: bool = False
    # The tools that changed data on the way.
    writes: tuple[str, ...] = ()

    @property
    def is_outage(self) -> bool:
        """Returns whether a fallback may answer.

        A refusal is an answer, and a write in doubt must not be done again in another way.
        """
        return self.error is not None and self.error["code"] in ("unavailable", "timeout") and not self.writes


@dataclass(frozen=True)
class RecordedStep:
    # None while the step is being sent, or if its worker died then.
    outcome: Outcome | None
    # As it was begun, or as it was finished.
    trace: JsonObject = field(default_factory=dict)


class Journal(Protocol):
    """Records a run's steps. Writing raises if the run now belongs to another worker."""

    def recorded(self, step: str) -> RecordedStep | None: ...

    def begin(
        self, step: str, tool: str, arguments: JsonObject, request: JsonObject | None, **trace: Any
    ) -> str:
        """Commits the step as `sending`, and returns its stable idempotency key."""

    def finish(self, step: str, outcome: Outcome) -> None: ...

    def note(self, step: str, tool: str, arguments: JsonObject, outcome: Outcome) -> None:
        """Begins and finishes a step that sends nothing."""

    def steps_within(self, step: str) -> list[tuple[str, str]]:
        """Returns the key and tool of each, in the order in which they began."""

    def set_aside(self, steps: list[str]) -> None:
        """Frees these keys, so that their steps are taken again. What they gave stays in the trace."""

    def leave_thread(self) -> None:
        """Frees what this thread holds. Steps that run side by side each have one."""


class NullJournal:
    """The journal of a run that sends nothing, and so is never resumed."""

    def recorded(self, step: str) -> RecordedStep | None:
        return None

    def begin(
        self, step: str, tool: str, arguments: JsonObject, request: JsonObject | None, **trace: Any
    ) -> str:
        return ""

    def finish(self, step: str, outcome: Outcome) -> None: ...

    def note(self, step: str, tool: str, arguments: JsonObject, outcome: Outcome) -> None: ...

    def steps_within(self, step: str) -> list[tuple[str, str]]:
        return []

    def set_aside(self, steps: list[str]) -> None: ...

    def leave_thread(self) -> None: ...


class Interruption(Exception):
    """Stops a run, past any fallback or step. A resumed run replays its journal up to here."""


@dataclass
class NeedsConfirmation(Interruption):
    error: ToolError
    # Names the step, the tool and the exact arguments.
    token: str


@dataclass
class NeedsSupervisor(Interruption):
    """A guard holds a call until a supervisor of its team allows it."""

    error: ToolError
    # Names the step, the guard, the arguments, and the looked-up values in `saw`.
    token: str
    step: str
    skill: Skill
    guard: Guard
    tool: Tool
    arguments: JsonObject
    # What the guard and its message read, by dotted path. Sensitive values are masked.
    saw: JsonObject
    # What the sensitive fields of the arguments, the facts and the look-ups hold.
    sensitive: set[str]


@dataclass
class NeedsInput(Interruption):
    error: ToolError
    names: list[str]


class Busy(Protocol):
    def when_free(self, waiter: Hashable, wake: Callable[[], None], agent: Hashable = None) -> None: ...


@dataclass
class Deferred(Interruption):
    """A service is at its cap, or the session is locked. The run waits in the queue, holding no thread."""

    step: str
    breaker: Busy
    seconds_left: float


@dataclass
class Stopped(Interruption):
    """The run has lost its right to go on."""

    error: ToolError
