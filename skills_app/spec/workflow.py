"""The `workflow` binding: steps that call tools under conditions.

Expressions are CEL over `input.NAME`, `steps.ID` (a step's result), `errors.ID` (its error, if it failed
and the workflow went on), `each.ID` (the current item of a repeat) and `now` (when the run began). Texts take
such paths in braces.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from . import limits
from .jsontext import JsonObject
from .part import Part
from .problems import Path

STEP_ID = r"^[a-z][a-z0-9_]{0,63}$"
ROOTS = ("input", "steps", "errors", "each")

Expression = Annotated[str, Field(max_length=limits.EXPRESSION_CHARACTERS, description="CEL.")]


class _Step(Part):
    id: str = Field(pattern=STEP_ID, description="Unique in the workflow.")
    title: str = Field("", max_length=200, description="Shown to people in place of the id.")

    @property
    def label(self) -> str:
        return self.title or self.id


class Call(_Step):
    kind: Literal["call"]
    tool: str = ""
    inputs: dict[str, Expression] = Field({}, description="By the tool's parameter. Context needs none.")
    retries: int | None = Field(None, ge=0, le=limits.RETRIES, description="Left out, the tool's own.")
    on_failure: Literal["stop", "continue", "handoff"] = "stop"
    queue: str = Field("", description="Who takes over, if `on_failure` is `handoff`.")


class Branch(_Step):
    kind: Literal["if"]
    condition: Expression = ""
    then: list["Step"] = []
    otherwise: list["Step"] = []


class Together(_Step):
    """Reads that do not depend on each other, run side by side."""

    kind: Literal["parallel"]
    steps: list[Call] = []


class Repeat(_Step):
    """Its result is a list that holds, for each item, the results of its steps by their ids."""

    kind: Literal["each"]
    items: Expression = ""
    limit: int = Field(20, ge=1, le=limits.REPEATS, description="A longer list is refused whole.")
    steps: list["Step"] = []


class Result(_Step):
    kind: Literal["result"]
    fields: dict[str, Expression] = {}


class Message(_Step):
    kind: Literal["message"]
    text: str = ""
    refusal: bool = Field(False, description="The model gets the text as the error `rejected`.")


class Handoff(_Step):
    kind: Literal["handoff"]
    queue: str = ""
    reason: str = ""


Finish = Result | Message | Handoff
Step = Annotated[Call | Branch | Together | Repeat | Finish, Field(discriminator="kind")]


class WorkflowCase(Part):
    """Run by the checks, with no outside call."""

    title: str = ""
    arguments: JsonObject = Field({}, description="Context parameters too.")
    results: dict[str, Any] = Field({}, description="What each step's tool answers, by the step's id.")
    failures: list[str] = Field([], description="The ids of the steps whose tools fail.")
    expect: list[str] = Field([], description="The tools that are called, in order.")
    ends: str = Field("", description="The id of the step that finishes the workflow. Left out, any.")


class WorkflowBinding(Part):
    """Without a finishing step, the result holds each call's result by the step's id."""

    kind: Literal["workflow"]
    steps: list[Step] = []
    cases: list[WorkflowCase] = []

    @property
    def calls(self) -> list[Call]:
        return [step for _path, step in walk(self.steps) if isinstance(step, Call)]


def blocks(step: Step) -> dict[str, Sequence[Step]]:
    """Returns the lists of steps within a step, by field."""
    if isinstance(step, Branch):
        return {"then": step.then, "otherwise": step.otherwise}
    return {"steps": step.steps} if isinstance(step, Together | Repeat) else {}


def walk(steps: Sequence[Step], path: Path = ("steps",)) -> Iterator[tuple[Path, Step]]:
    for index, step in enumerate(steps):
        yield (*path, index), step
        for field, inner in blocks(step).items():
            yield from walk(inner, (*path, index, field))


def always_finishes(steps: Sequence[Step]) -> bool:
    return any(
        isinstance(step, Finish)
        or (isinstance(step, Branch) and always_finishes(step.then) and always_finishes(step.otherwise))
        for step in steps
    )
