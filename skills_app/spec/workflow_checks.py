"""What is wrong with a workflow's steps, apart from how they fit the tools that they call."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from . import conditions, expressions, limits
from .dataflow import sources
from .expressions import Budget, OverBudget
from .problems import Path, Problem, _, problem
from .workflow import (
    ROOTS,
    Branch,
    Call,
    Handoff,
    Message,
    Repeat,
    Result,
    Step,
    Together,
    WorkflowBinding,
    always_finishes,
    blocks,
    walk,
)


def blockers(binding: WorkflowBinding) -> Iterator[Problem]:
    if not binding.steps:
        yield problem(_("Add at least one step."), "steps")
    seen: Counter[str] = Counter()
    for path, step in walk(binding.steps):
        seen[step.id] += 1
        found = [*_gaps(step), *_bad_expressions(step)]
        if seen[step.id] > 1:
            found.append(problem(_("Another step has the same name."), "id"))
        yield from (of_step(each, step, path) for each in found)
    yield from _unreachable(binding.steps, ("steps",))
    for index, case in enumerate(binding.cases):
        for name in sorted({*case.results, *case.failures, case.ends} - {"", *seen}):
            yield problem(_("There is no step named %(name)s."), "cases", index, name=name)


def of_step(found: Problem, step: Step, path: Path) -> Problem:
    return replace(found.under(*path), step=step.id)


def formula_problem(source: str, roots: Sequence[str], *, is_condition: bool) -> Iterator[Problem]:
    if not source.strip():
        yield problem(_("Add a condition.") if is_condition else _("Choose a value."))
    elif is_condition and (unfinished := list(conditions.gaps(source))):
        yield from unfinished
    elif isinstance(error := expressions.check(source, roots, is_condition=is_condition), OverBudget):
        yield error.problem
    elif error:
        yield problem(_("This formula is not valid: %(reason)s"), reason=str(error))


def _gaps(step: Step) -> Iterator[Problem]:
    match step:
        case Call(tool=""):
            yield problem(_("Choose the tool to call."), "tool")
        case Branch(then=[], otherwise=[]) | Together(steps=[]) | Repeat(steps=[]):
            yield problem(_("Add at least one step."))
        case Together() if len(step.steps) > limits.SIDE_BY_SIDE:
            yield problem(_("At most %(limit)s steps can run side by side."), limit=limits.SIDE_BY_SIDE)
        case Result() if not step.fields:
            yield problem(_("Add at least one field."), "fields")
        case Message() if not step.text.strip():
            yield problem(_("Type the message."), "text")
        case Handoff() if not step.reason.strip():
            yield problem(_("Say why a person must take over."), "reason")


def _bad_expressions(step: Step) -> Iterator[Problem]:
    for place, source in sources(step).items():
        yield from (
            each.under(*place)
            for each in formula_problem(source, (*ROOTS, "now"), is_condition=isinstance(step, Branch))
        )
        if any(len(each.path) < 2 and each.path[0] in ROOTS for each in expressions.references(source)):
            yield problem(_("Name a field after input, steps, errors or each."), *place)


def _unreachable(steps: Sequence[Step], path: Path) -> Iterator[Problem]:
    for index, step in enumerate(steps):
        if always_finishes(steps[:index]):
            template = _("This step can never be reached: the workflow always finishes before it.")
            yield of_step(problem(template), step, (*path, index))
            return
        for field, inner in blocks(step).items():
            if inner and _is_ruled_out(step, field):
                template = _("This step can never be reached: the condition before it never changes.")
                yield of_step(problem(template), inner[0], (*path, index, field, 0))
            yield from _unreachable(inner, (*path, index, field))


def _is_ruled_out(step: Step, field: str) -> bool:
    if not isinstance(step, Branch) or expressions.references(step.condition):
        return False
    try:
        return expressions.holds(step.condition, {}, Budget(limits.FORMULA_CHECK_OPERATIONS)) != (
            field == "then"
        )
    except expressions.EvaluationError:
        return False
