"""What agents tell of their work: a turn, which becomes a run that has already ended, and a run's score."""

from typing import Annotated, Any, Literal
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticCustomError

from skills_app.actions import correlation
from skills_app.models import Run, Score, Step
from skills_app.routing.decisions import Decision
from skills_app.runtime.errors import Code, ToolError
from skills_app.spec import limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Part

from . import masking
from .context import InstalledRunContext

_NO_NULL = r"^[^\x00]*$"
_THUMBS = {"up": 1.0, "down": 0.0}


def _with_one_error(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        expected = "'up', 'down', or a number from 0 to 1"
        raise PydanticCustomError("literal_error", "Not a score", {"expected": expected}) from None


GivenScore = Annotated[
    Literal["up", "down"] | Annotated[float, Field(ge=0, le=1)],
    WrapValidator(_with_one_error),
    Field(description="A thumb, or a number from 0 (worst) to 1 (best)."),
]


class ReportedCall(Part):
    tool: str = Field(min_length=1, max_length=64, pattern=_NO_NULL)
    ok: bool = True
    error_code: Code | None = Field(None, description="If it failed. Left out: unavailable.")
    ms: float = Field(0, ge=0, le=1e9)
    arguments: JsonObject = {}
    result: Any = None
    run: str | None = Field(
        None, max_length=64, description="If Skill Console ran it, which has counted it then."
    )

    @property
    def code(self) -> Code | None:
        return self.error_code or (None if self.ok else "unavailable")


class Report(Part):
    message: str = Field(max_length=limits.MESSAGE_CHARACTERS)
    session: str | None = Field(None, max_length=200, pattern=_NO_NULL)
    skills: list[str] | None = Field(
        None, max_length=100, description="Given to the model. Left out: those routed."
    )
    calls: list[ReportedCall] = Field([], max_length=100)
    answer: str | None = None
    score: GivenScore | None = None


def score(run_id: UUID, given: GivenScore) -> None:
    """Sets a run's score, or replaces it."""
    points = round(100 * (_THUMBS[given] if isinstance(given, str) else given))
    Score.objects.update_or_create(run_id=run_id, defaults={"points": points, "is_counted": False})


@transaction.atomic
def record(run: Run, report: Report, decision: Decision, facts: JsonObject) -> UUID:
    """Stores a report as a finished run.

    `facts` has the `skills` that were given, their `teams`, and the `tokens`.
    """
    now, steps = timezone.now(), [(f"tool:0:{index}", call) for index, call in enumerate(report.calls)]
    calls = [
        {"tool": call.tool, "step": key, "code": call.code or "", "ms": round(call.ms)}
        for key, call in steps
        if not call.run
    ]
    run.kind, run.state, run.finished_at, run.is_filed = Run.Kind.REPORT, Run.State.SUCCEEDED, now, False
    run.arguments, run.trace_context = {"message": report.message}, correlation.trace_context.get() or {}
    run.turn = {**facts, "answer": report.answer or "", "stop_reason": "answered", "calls": calls}
    if len(calls) < len(steps):
        run.turn["has_runs"] = True
    run.save(force_insert=True)
    if report.score is not None:
        score(run.pk, report.score)
    rows = [
        Step(run=run, key=Step.ROUTE, state=Step.State.SUCCEEDED, result=decision.as_json(), finished_at=now)
    ]
    for key, call in steps:
        error = ToolError(call.code, "As the agent reported it.").as_json() if call.code else None
        state = Step.State.FAILED if error else Step.State.SUCCEEDED
        trace = {"attempts": [{"ms": round(call.ms)}]}
        rows.append(
            Step(
                run=run,
                key=key,
                tool=call.tool,
                state=state,
                arguments=call.arguments,
                result=call.result,
                error=error,
                trace=trace,
            )
        )
    Step.objects.bulk_create(rows)
    if found := masking.sensitive_values(run, InstalledRunContext(run).toolbox):
        Run.objects.filter(pk=run.pk).update(turn={**run.turn, "sensitive": sorted(found)})
    return run.pk
