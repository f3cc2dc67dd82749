"""Runs a workflow's cases on canned results, with no outside call."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from skills_app.runtime import arguments, results
from skills_app.runtime.errors import ToolError
from skills_app.runtime.journal import NeedsInput, NullJournal, Outcome
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Skill, Tool
from skills_app.spec.workflow import Call, Together, WorkflowBinding, WorkflowCase, walk

from . import runner
from .rechecks import Rechecks


@dataclass
class CaseRun:
    # The calls in order, but with those that ran side by side in the order of their steps.
    calls: list[Call] = field(default_factory=list)
    # The id of the step that finished the workflow, if one did.
    ending: str = ""
    # What no case can expect: arguments that a tool refuses, or a formula that fails.
    faults: list[str] = field(default_factory=list)

    @property
    def tools(self) -> list[str]:
        return [call.tool for call in self.calls]


def failures(skill: Skill, tools: Mapping[str, Tool]) -> Iterator[Problem]:
    for index, tool in enumerate(skill.tools):
        if isinstance(tool.binding, WorkflowBinding):
            for number, case in enumerate(tool.binding.cases):
                found = _verdict(
                    case, case.title or str(number + 1), run_workflow_case(tool, tool.binding, case, tools)
                )
                yield from (each.under("tools", index, "binding", "cases", number) for each in found)


def run_workflow_case(
    tool: Tool, binding: WorkflowBinding, case: WorkflowCase, tools: Mapping[str, Tool]
) -> CaseRun:
    seen = CaseRun()
    context = {name: case.arguments.get(name, value) for name, value in stand_in_context(tool).items()}

    def answer(step: Call, given: JsonObject, key: str) -> Outcome:
        seen.calls.append(step)
        result, used = case.results.get(step.id), tools[step.tool]
        try:
            # A test has no connection, whose zone would settle a time without an offset.
            arguments.prepare(used, given, context, zone=lambda: "UTC")
        except ToolError as error:
            seen.faults.append(f"{step.id}: {error.message}")
        if step.id in case.failures:
            return Outcome(error=ToolError("unavailable", "The case makes this step fail.").as_json())
        # A canned result may leave fields out, but must not be of a shape that the tool no longer gives.
        if result is not None:
            result, mismatches, _stray = results.checked(result, {**used.output, "required": []})
            seen.faults += [f"{step.id}: {each}" for each in mismatches]
        return Outcome(result)

    try:
        values = runner.prepare(tool, case.arguments, context, can_ask=True).values
        trace = (
            runner.Run(tool, values, Rechecks(NullJournal()), tools.__getitem__, answer)
            .through(binding.steps, "")
            .trace
        )
    except NeedsInput as needs:
        seen.faults.append(needs.error.message)
    except ToolError as error:
        seen.faults.append(error.message)
    else:
        seen.ending = trace.get("finished", "")
        seen.faults += [trace["exception"]] if "exception" in trace else []
    _put_in_order(seen.calls, binding)
    return seen


def _verdict(case: WorkflowCase, title: str, seen: CaseRun) -> Iterator[Problem]:
    if seen.faults:
        yield problem(_("The test “%(title)s” cannot run: %(reason)s"), title=title, reason=seen.faults[0])
    elif seen.tools != case.expect:
        template = _("The test “%(title)s” expects the calls %(expected)s, but they are %(actual)s.")
        yield problem(template, title=title, expected=_chain(case.expect), actual=_chain(seen.tools))
    elif case.ends not in ("", seen.ending):
        template = _("The test “%(title)s” expects to finish at %(expected)s, but finishes at %(actual)s.")
        yield problem(template, title=title, expected=case.ends, actual=seen.ending or "∅")


def _chain(tools: list[str]) -> str:
    return " → ".join(tools) or "∅"


def stand_in_context(tool: Tool) -> JsonObject:
    """Returns a context for a case that gives none. As text, it also passes for a number."""
    declared = {
        name: part if isinstance(part := tool.properties.get(name), dict) else {} for name in tool.context
    }
    return {
        name: next(iter(part.get("enum") or part.get("examples") or []), "1")
        for name, part in declared.items()
    }


def _put_in_order(calls: list[Call], binding: WorkflowBinding) -> None:
    groups = [step.steps for _path, step in walk(binding.steps) if isinstance(step, Together)]
    position = 0
    while position < len(calls):
        group = next((each for each in groups if calls[position] in each), [calls[position]])
        calls[position : position + len(group)] = group
        position += len(group)
