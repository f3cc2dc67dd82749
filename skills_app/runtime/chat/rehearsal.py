"""A case put to a real model with canned tool results, so that no service is called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skills_app.routing import passages
from skills_app.routing.passage_search import Search
from skills_app.runtime import arguments
from skills_app.runtime.bindings import send
from skills_app.runtime.errors import ToolError
from skills_app.runtime.journal import NullJournal, Outcome
from skills_app.runtime.workflows.cases import stand_in_context
from skills_app.spec import jsontext
from skills_app.spec.choices import folded
from skills_app.spec.dataflow import late_inputs
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Case, ExpectedCall, Skill, TableBinding, Tool

from .history import History, line_for
from .language_model import Model, ModelError
from .offers import Offer
from .stop_rules import ChatSettings
from .turn import Turn

_ROLES = {"user": "user", "agent": "assistant"}


@dataclass(frozen=True)
class Rehearsal:
    answer: str
    # Those that passed their tool's checks, with the arguments as repaired.
    calls: list[tuple[str, JsonObject]]

    def fits(self, expected: Sequence[ExpectedCall]) -> bool:
        return len(expected) == len(self.calls) and all(
            each.tool == tool and all(_same(value, given.get(name)) for name, value in each.arguments.items())
            for each, (tool, given) in zip(expected, self.calls, strict=True)
        )


def rehearse(model: Model, skills: Mapping[str, Skill], routed: Sequence[str], case: Case) -> Rehearsal:
    """Plays one case. Raises ModelError, since a model that is down says nothing about a case."""
    canned, calls = list(case.calls or []), {}

    def answer(tool: Tool, given: JsonObject, step: str, deadline: float) -> Outcome:
        try:
            values = arguments.prepare(tool, given, stand_in_context(tool), later=late_inputs(tool)).values
        except ToolError as error:
            return Outcome(error=error.as_json())
        calls[step] = tool.name, {name: value for name, value in values.items() if name not in tool.context}
        if (match := next((each for each in canned if each.tool == tool.name), None)) is not None:
            canned.remove(match)
        if match and match.result is not None:
            return Outcome(match.result, source=tool)
        if isinstance(tool.binding, TableBinding):
            return Outcome(send.look_up(tool, tool.binding, values), source=tool)
        if tool.binding.kind == "documents":
            owner = next(each for each in skills.values() if tool in each.tools)
            found = Search(passages.of_files(owner.references)).find(
                jsontext.as_text(values.get("query", ""))
            )
            return Outcome({"passages": [each._asdict() for each in found]}, source=tool)
        return Outcome({"status": "ok"})

    settings = ChatSettings()
    said = [{"role": _ROLES[each.role], "content": each.text} for each in case.earlier]
    history = (
        History().with_turn("earlier", said, line_for(case.earlier[0].text, [], "")) if said else History()
    )
    turn = Turn(model, Offer(settings, skills, routed), history, NullJournal(), answer, settings.zone)
    ending = turn.take(case.message, settings.seconds)
    if ending.reason in ("model_error", "deadline"):
        raise ModelError(ending.detail)
    return Rehearsal(ending.answer, [calls[each.step] for each in turn.called if each.step in calls])


def _same(expected: object, given: object) -> bool:
    return expected == given or folded(jsontext.as_text(expected)) == folded(jsontext.as_text(given))
