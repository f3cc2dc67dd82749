"""Skills as agents are shown them: without bindings, cases or context parameters."""

from collections.abc import Sequence

from skills_app.spec import jsontext, model_view, scope
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill, Tool

from . import tool_definitions

FORMATS = ("native", "summary", *tool_definitions.FORMATS)

_SUMMARY_FIELDS = {"name", "title", "description"}
# Listed, so that a field added to the document stays private until someone adds it here.
_PUBLIC_FIELDS = {
    *_SUMMARY_FIELDS,
    *("team", "not_for", "returns", "rules", "examples", "tags"),
    *("keywords", "negative_keywords", "patterns", "priority"),
}


def contents(skills: Sequence[Skill], format_name: str) -> JsonObject:
    skills = [view for skill in skills if (view := scope.WIDEST.view(skill))]
    if format_name == "native":
        return {"skills": [_native(skill) for skill in skills]}
    if format_name == "summary":
        return {"skills": [skill.model_dump(include=_SUMMARY_FIELDS) for skill in skills]}
    return {
        "tools": tool_definitions.definitions(skills, format_name),
        "instructions": model_view.instructions(skills),
    }


def estimate_tokens(tool_contents: JsonObject) -> int:
    """Estimates the tokens of what `contents` gives in a tool format."""
    tools = jsontext.dumps(tool_contents["tools"]) if tool_contents["tools"] else ""
    return model_view.estimate_tokens(tools + tool_contents["instructions"])


def in_full(skill: Skill) -> JsonObject:
    return {**_native(skill), "references": skill.references}


def context_keys(skills: Sequence[Skill]) -> set[str]:
    return {name for skill in skills for tool in skill.tools for name in tool.context}


def _native(skill: Skill) -> JsonObject:
    return {**skill.model_dump(include=_PUBLIC_FIELDS), "tools": [_tool(skill, tool) for tool in skill.tools]}


def _tool(skill: Skill, tool: Tool) -> JsonObject:
    return {
        "name": tool.name,
        "description": model_view.description(skill, tool),
        "risk": tool.risk,
        "parameters": model_view.parameters(tool),
        "output": model_view.with_item_types(tool.result_schema),
        "client_side": tool.binding.kind == "client",
    }
