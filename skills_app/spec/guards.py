"""Guards: business rules that must hold before a tool runs, and the words in which a user confirms a call.

Their formulas are CEL over `input`, `context`, `session` (the session's facts), `lookups` and `now`. The
inputs of a look-up with `for_each` also read `item`.
"""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from . import limits
from .jsontext import JsonObject
from .part import Part
from .workflow import STEP_ID, Expression

ROOTS = ("input", "context", "session", "lookups", "now")
REMEMBER_ROOTS = ("input", "context", "session", "result")

Otherwise = Literal["refuse", "escalate", "handoff"]


class Lookup(Part):
    """A call of a read tool that a guard makes for itself."""

    id: str = Field(pattern=STEP_ID, description="Formulas read the result as `lookups.ID`.")
    tool: str = ""
    for_each: Expression = Field("", description="CEL. One call for each `item` of this list gives a list.")
    inputs: dict[str, Expression] = Field({}, description="By the tool's parameter. Context needs none.")


class GuardCase(Part):
    """Run in the form and by the checks, with no outside call."""

    title: str = ""
    tool: str = Field("", description="Left out, the guard's first tool.")
    arguments: JsonObject = {}
    context: JsonObject = {}
    session: JsonObject = Field({}, description="The session's facts.")
    lookups: dict[str, Any] = Field({}, description="What each look-up gives, by its id.")
    now: str = Field("", description="The time of the call, with its offset. Left out, the present.")
    allowed: bool = True

    def time(self) -> datetime | None:
        """Returns the time of the call, or None if `now` is no time with an offset."""
        try:
            time = datetime.fromisoformat(self.now) if self.now else datetime.now(UTC)
        except ValueError:
            return None
        return time if time.tzinfo else None


class Guard(Part):
    title: str = Field("", max_length=200, description="Unique in its skill.")
    tools: list[str] = Field([], description="Left out, the skill's own tools.")
    lookups: list[Lookup] = Field([], max_length=limits.LOOKUPS, description="Made in order.")
    require: Expression = ""
    otherwise: Otherwise = "refuse"
    queue: str = Field("", description="Who takes over, if `otherwise` is `handoff`.")
    wait_hours: int = Field(
        24, ge=1, le=limits.ESCALATION_HOURS, description="How long a supervisor has to answer."
    )
    message: str = Field("", description="For the model. It may hold paths such as `{lookups.order.status}`.")
    mode: Literal["enforce", "watch"] = Field("enforce", description="`watch` only records its verdicts.")
    cases: list[GuardCase] = []


class Confirm(Part):
    """The question that the end user must answer before the call is sent."""

    text: str = Field("", description="It may hold paths such as `{input.amount}` and `{lookups.order.id}`.")
    lookups: list[Lookup] = Field([], max_length=limits.LOOKUPS)
