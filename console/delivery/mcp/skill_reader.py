"""The tool with which a model reads what a client would cut from the instructions or a description."""

from collections.abc import Sequence

from skills_app.runtime.errors import ToolError
from skills_app.spec import model_view
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Part, Skill

from . import search
from .requests import McpRequest

READ = "read_skill"
# Claude Code cuts both at this length, which JavaScript counts in UTF-16.
_LONGEST = 2048
_POINTER = (
    "Skills have rules that you must follow, which are too long to stand here. Read a skill with the tool "
    f"{READ}, or as the resource skill://<name>/SKILL.md, before you first use one of its tools."
)
_GUIDES = f" Some skills have no tools, and say how to answer. {READ} without a name lists them all."
TOOL: JsonObject = {
    "name": READ,
    "title": "Read a skill",
    "description": "Gives a skill's rules and its tools' whole descriptions. Without a name, it lists the "
    "skills that have no tools and say how to answer.",
    "inputSchema": {"type": "object", "properties": {"name": {"type": "string"}}},
    "annotations": {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True},
}


class Read(Part):
    name: str = ""


def would_be_cut(text: str) -> bool:
    return len(text.encode("utf-16-le", "replace")) > 2 * _LONGEST


def short_instructions(skills: Sequence[Skill]) -> str:
    """Returns the pointer to this tool, and as many of the skills without tools as fit."""
    lines = [
        f"\n- {skill.name}: {' '.join(skill.description.split())}" for skill in skills if not skill.tools
    ]
    text = _POINTER + (_GUIDES if lines else "")
    for line in lines:
        text += "" if would_be_cut(text + line) else line
    return text


def pointing_here(description: str, skill: Skill) -> str:
    # In front, where no client cuts it.
    return f'Before you first use this, call {READ} with the name "{skill.name}".\n{description}'


def read(mcp_request: McpRequest, arguments: JsonObject) -> JsonObject:
    name = search.parse(arguments, Read).name.strip()
    visible = mcp_request.served.visible(mcp_request.caller.scope).values()
    skills = {skill.name: skill for skill in visible if model_view.is_for_models(skill)}
    if name in skills:
        return search.in_full(skills[name])
    if name:
        raise ToolError("invalid_argument", f"There is no skill named {name[:80]!r}.")
    return {"skills": [search.in_short(skill) for skill in skills.values() if not skill.tools]}
