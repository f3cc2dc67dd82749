"""Putting a prefix before imported names, and before every reference to them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from skills_app.spec import documents
from skills_app.spec.find_replace import rewrite_descriptions
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill
from skills_app.spec.tool_references import with_references_renamed, with_tools_renamed

from . import naming
from .batch import Options

# A word that is no part of an address or of a path in braces. Chinese may touch it on either side.
_WORD = re.compile(r"(?<![\w/.@{=-])\w[\w-]*+(?![/@]|\.\w)", re.ASCII)
_SPELLED_AS_A_NAME = re.compile(r"_|[a-z][A-Z]")


def prefixed(
    skills: Sequence[Skill], done: Collection[str], tool_names: Mapping[str, str], options: Options
) -> list[Skill]:
    """Returns the skills under their prefixed names.

    Those in `done` were named with the prefix already, and `tool_names` has what became of their tools.
    A reference to something outside the file gets the prefix if the team holds it under that name.
    """
    start, skill_register, tool_register = options.name_start, naming.Register(), naming.Register()
    skill_register.taken |= set(done)
    tool_register.taken |= {tool.name for skill in skills if skill.name in done for tool in skill.tools}
    waiting = [skill for skill in skills if skill.name not in done]
    own_skills = {each.name: skill_register.take(naming.skill_name(start + each.name)) for each in waiting}
    own_tools = {
        tool.name: tool_register.take(naming.tool_name(start + tool.name))
        for skill in waiting
        for tool in skill.tools
    }

    def tool_name(name: str) -> str:
        new = naming.tool_name(start + name)
        return own_tools.get(name) or tool_names.get(name) or (new if options.has_tool(new) else name)

    def skill_name(name: str) -> str:
        new = naming.skill_name(start + name)
        return own_skills.get(name) or (new if new in done or options.has_skill(new) else name)

    def either_name(name: str) -> str:
        return new if (new := tool_name(name)) != name else skill_name(name)

    def renamed(skill: Skill) -> Skill:
        if skill.name in done:
            document = with_references_renamed(skill.model_dump(), own_tools)
        else:
            called = {call.tool for case in skill.cases for call in case.calls or ()}
            named = {*skill.named_tools, *called, *(tool.name for tool in skill.tools)} - {""}
            document = with_tools_renamed(skill.model_dump(), {name: tool_name(name) for name in named})
            document |= {"name": own_skills[skill.name], "needs": list(map(skill_name, skill.needs))}
        _rename_in_instructions(document, either_name)
        # What the file does not state stays unstated, so that importing again leaves it as people set it.
        new = documents.parse(document)
        fields = {field: getattr(new, field) for field in skill.model_fields_set}
        if "cases" in fields:
            fields["cases"] = [
                old.model_copy(update={"calls": case.calls}) if old.calls else old
                for old, case in zip(skill.cases, new.cases, strict=True)
            ]
        return skill.model_copy(update=fields)

    return list(map(renamed, skills))


def _rename_in_instructions(document: JsonObject, new_name: Callable[[str], str]) -> None:
    """Renames tools and skills in what a model reads. A plain word such as "refund" counts only as code."""
    parameters = {name for tool in document["tools"] for name in tool["parameters"].get("properties", ())}

    def renamed(found: re.Match[str]) -> str:
        word, before = found[0], found.string[max(found.start() - 1, 0) : found.start()]
        is_code = before == "`" or found.string.startswith("()", found.end())
        is_name = (is_code or _SPELLED_AS_A_NAME.search(word)) and word not in parameters
        return new_name(word) if is_name else word

    def rewrite(text: str) -> str:
        return _WORD.sub(renamed, text)

    title = document["title"]
    rewrite_descriptions(document, rewrite)
    document["title"] = title
    for rule in (*document["guards"], *(each for tool in document["tools"] for each in tool["errors"])):
        rule["message"] = rewrite(rule["message"])
