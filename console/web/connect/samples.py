"""The message, context and call that an agent's snippets use, taken from the skills that it sees."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from skills_app.models import Agent, SwitchOff, release_cache
from skills_app.runtime import arguments
from skills_app.runtime.errors import ToolError
from skills_app.spec import model_view, schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill, TableBinding, Tool

_TEXT = "example"
_BY_TYPE: JsonObject = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}
_BY_FORMAT = {"date": "2030-01-15", "date-time": "2030-01-15T09:00:00Z", "email": "someone@example.com"}
_MOST_TRIED = 50


@dataclass(frozen=True)
class Sample:
    skills_seen: int
    context: JsonObject
    message: str
    tool: str = ""
    arguments: JsonObject = field(default_factory=dict)


def sample_for(agent: Agent) -> Sample:
    skills = _visible(agent)
    tools = [(skill, tool) for skill in skills for tool in skill.tools]
    sent = [key for key in agent.promised_context if key not in agent.pinned_context]
    context = {
        key: next((_value(*pair, key) for pair in tools if key in pair[1].context), _TEXT) for key in sent
    }
    # People run a snippet as it stands, so it calls only what reads, with values that the tool takes.
    harmless = [
        (skill, tool) for skill, tool in tools if tool.risk == "read" and tool.binding.kind != "client"
    ]
    for skill, tool in sorted(harmless, key=lambda pair: _guesses(pair[0], pair[1], agent))[:_MOST_TRIED]:
        given = {name: _value(skill, tool, name) for name in model_view.parameters(tool).get("required", [])}
        own = context | {key: _value(skill, tool, key) for key in tool.context if key in sent}
        with suppress(ToolError):
            arguments.prepare(tool, given, own | agent.pinned_context)
            return Sample(len(skills), own, _message([skill, *skills]), tool.name, given)
    return Sample(len(skills), context, _message(skills))


def _visible(agent: Agent) -> list[Skill]:
    if (live := agent.environment.live) is None:
        return []
    switched_off = set(
        SwitchOff.objects.filter(environment=agent.environment).values_list("skill", flat=True)
    )
    scope, released = agent.scope(), release_cache.load(live.release_id).skills.values()
    return [
        view for each in released if each.skill_id not in switched_off and (view := scope.view(each.document))
    ]


def _message(skills: list[Skill]) -> str:
    return next((example for skill in skills for example in skill.examples), "What can you do?")


def _guesses(skill: Skill, tool: Tool, agent: Agent) -> int:
    """Counts the values that a sample call would have to make up."""
    needed = {*tool.parameters.get("required", []), *tool.context}
    needed -= agent.pinned_context.keys() & set(tool.context)
    return sum(_known(skill, tool, name) is None for name in needed)


def _value(skill: Skill, tool: Tool, name: str) -> Any:
    if (known := _known(skill, tool, name)) is not None:
        return known
    part = _declared(tool, name)
    by_type = next((_BY_TYPE[kind] for kind in schemas.types(part) if kind in _BY_TYPE), _TEXT)
    return part.get("minimum") or _BY_FORMAT.get(part.get("format", ""), by_type)


def _known(skill: Skill, tool: Tool, name: str) -> Any:
    """Returns a value that an editor has written for the parameter, or None."""

    def written() -> Iterator[Any]:
        part = _declared(tool, name)
        yield from part.get("examples", [])
        if isinstance(tool.binding, TableBinding):
            yield from (row.get(name) for row in tool.binding.rows[:1])
        calls = (call for case in skill.cases for call in case.calls or [])
        yield from (call.arguments.get(name) for call in calls if call.tool == tool.name)
        yield from (part.get("const"), part.get("default"), *part.get("enum", []))

    return next((value for value in written() if value not in (None, "")), None)


def _declared(tool: Tool, name: str) -> JsonObject:
    return part if isinstance(part := tool.properties.get(name), dict) else {}
