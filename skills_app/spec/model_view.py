"""What a model is told about a skill. The catalog, exports and the editor's preview all come from here."""

import copy
import math
from collections.abc import Iterable

from . import choices, masking, schemas
from .dataflow import late_inputs
from .jsontext import JsonObject
from .skill import Skill, Tool

EXAMPLES_SHOWN = 3
# The argument with which a model asks for more of a result that was cut.
PAGE = "result_page"


def description(skill: Skill, tool: Tool | None = None) -> str:
    examples = "; ".join(f'"{example}"' for example in skill.examples[:EXAMPLES_SHOWN])
    own_words = tool.description if tool and tool.description != skill.description else ""
    parts = [
        ("", skill.description),
        ("Examples: ", examples),
        ("Not for: ", skill.not_for),
        ("Returns: ", skill.returns),
        ("", own_words),
    ]
    return "\n".join(label + text for label, text in parts if text.strip())


def parameters(tool: Tool) -> JsonObject:
    """Returns the parameter schema, less what the system fills."""
    schema = with_item_types(tool.parameters)
    schema.setdefault("type", "object")
    for part in schemas.same_level(schema):
        for name in tool.context:
            part.get("properties", {}).pop(name, None)
            part.get("dependentRequired", {}).pop(name, None)
            for required in (part.get("required", []), *part.get("dependentRequired", {}).values()):
                if name in required:
                    required.remove(name)
    for _path, part in schemas.walk(schema):
        for own_keyword in (choices.ALIASES, choices.NEAREST, masking.SENSITIVE):
            part.pop(own_keyword, None)
    for name in late_inputs(tool):
        schema["required"].remove(name)
    if tool.shape.budget and takes_page(tool):
        meaning = "Leave this out, unless an earlier result said that there are more pages."
        schema.setdefault("properties", {})[PAGE] = {"type": "integer", "minimum": 1, "description": meaning}
    return schema


def takes_page(tool: Tool) -> bool:
    """Returns whether the model may ask for a page. That runs the tool again, which only a read can bear."""
    return tool.risk == "read" and PAGE not in tool.properties and tool.binding.kind != "client"


def with_item_types(schema: JsonObject) -> JsonObject:
    """Returns a copy in which each list says what it holds, since providers refuse one that does not."""
    result = copy.deepcopy(schema)
    for _path, part in schemas.walk(result):
        if schemas.is_bare_array(part) and part.get("items") is not False:
            part["items"] = {}
    return result


def instructions(skills: Iterable[Skill]) -> str:
    """Returns text for the system prompt: each skill's rules, and the whole of a skill that has no tool."""
    sections = []
    for skill in skills:
        tools = ", ".join(tool.name for tool in skill.tools)
        if not tools:
            sections.append(f"## {skill.label}\n{description(skill)}\n\n{skill.rules}".strip())
        elif skill.rules.strip():
            sections.append(f"## {skill.label}\nTools: {tools}\n\n{skill.rules}".strip())
    return "\n\n".join(sections)


def estimate_tokens(text: str) -> int:
    """Counts four ASCII characters, or one of another script, as a token. Real tokenizers differ."""
    ascii_characters = len(text.encode("ascii", "ignore"))
    return math.ceil(ascii_characters / 4) + len(text) - ascii_characters
