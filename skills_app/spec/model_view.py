"""What a model is told about a skill. The catalog, exports and the editor's preview all come from here."""

import copy
import math
from collections.abc import Iterable

from . import choices, masking, schemas, xml_templates
from .dataflow import late_inputs
from .dependencies import Toolbox
from .guards import Guard
from .jsontext import JsonObject
from .skill import Skill, Tool, guards_by_tool

EXAMPLES_SHOWN = 3
# The argument with which a model asks for more of a result that was cut.
PAGE = "result_page"
# For a tool's rules. Some providers take only about 1,000 characters for its whole description.
_RULES_CHARACTERS = 500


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


def with_rules(skills: Iterable[Skill]) -> dict[str, Skill]:
    """Returns copies to show to a model, by name, in which each tool's description ends with its rules.

    They are the titles of the enforced guards on it and on the tools that it uses, whoever owns those.
    A skill loses its references if reading them whole would lead around the checks on searching them.
    """
    by_name = {skill.name: skill for skill in skills}
    guards = guards_by_tool(by_name.values())

    def is_restricted(tool: Tool) -> bool:
        return tool.only_in_workflows or any(it.mode == "enforce" for _owner, it in guards.get(tool.name, ()))

    for name, skill in by_name.items():
        if any(tool.binding.kind == "documents" and is_restricted(tool) for tool in skill.tools):
            by_name[name] = skill.model_copy(update={"references": {}})
    if not guards:
        return by_name
    toolbox = Toolbox(by_name.values())

    def told(skill: Skill, tool: Tool) -> Tool:
        names = [tool.name, *sorted(toolbox.reached_from(tool))]
        if not (rules := _rules(guard for name in names for _owner, guard in guards.get(name, ()))):
            return tool
        own_words = "" if tool.description == skill.description else tool.description
        return tool.model_copy(update={"description": f"{own_words}\n{rules}".strip()})

    for name, skill in by_name.items():
        if (tools := [told(skill, tool) for tool in skill.tools]) != skill.tools:
            by_name[name] = skill.model_copy(update={"tools": tools})
    return by_name


def _rules(guards: Iterable[Guard]) -> str:
    endings = {
        "refuse": "",
        "escalate": " (or else it waits for a supervisor)",
        "handoff": " (or else a person takes over)",
    }
    enforced = (each for each in guards if each.mode == "enforce")
    titles = list(dict.fromkeys(" ".join(each.title.split()) + endings[each.otherwise] for each in enforced))
    shown = list(titles)
    while len("; ".join(shown)) > _RULES_CHARACTERS:
        shown.pop()
    more = [f"and {len(titles) - len(shown)} more"] if shown != titles else []
    return f"Rules that are checked on each call: {'; '.join(shown + more)}" if titles else ""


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
        for own_keyword in (choices.ALIASES, choices.NEAREST, masking.SENSITIVE, xml_templates.KEYWORD):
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


def is_for_models(skill: Skill) -> bool:
    """Returns False for a skill that only holds guards. A model meets those in the tools' descriptions."""
    return skill.offer != "never" or bool(skill.tools)


def instructions(skills: Iterable[Skill]) -> str:
    """Returns text for the system prompt: each skill's rules, and the whole of a skill that has no tool."""
    sections = []
    for skill in filter(is_for_models, skills):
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
