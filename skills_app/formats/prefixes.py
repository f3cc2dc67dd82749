"""Putting a prefix before imported names, and before every reference to them."""

from collections.abc import Collection, Mapping, Sequence

from skills_app.spec import documents
from skills_app.spec.skill import Skill
from skills_app.spec.tool_references import with_references_renamed, with_tools_renamed

from . import naming
from .batch import Options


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
        return own_tools.get(name) or tool_names.get(name) or (new if options.existing_tool(new) else name)

    def skill_name(name: str) -> str:
        new = naming.skill_name(start + name)
        return own_skills.get(name) or (new if new in done or options.has_skill(new) else name)

    def renamed(skill: Skill) -> Skill:
        if skill.name in done:
            document = with_references_renamed(skill.model_dump(), own_tools)
        else:
            called = {call.tool for case in skill.cases for call in case.calls or ()}
            named = {*skill.named_tools, *called, *(tool.name for tool in skill.tools)} - {""}
            document = with_tools_renamed(skill.model_dump(), {name: tool_name(name) for name in named})
            document |= {"name": own_skills[skill.name], "needs": list(map(skill_name, skill.needs))}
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
