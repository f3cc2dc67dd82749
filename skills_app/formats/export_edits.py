"""What someone changed in an exported file, laid over the skill that it was made from.

Most formats hold only a part of a skill, and not letter for letter. So the edited file is compared with
how the unedited one reads, and whatever is the same in both stays exactly as it is in the skill.
"""

from dataclasses import dataclass
from typing import Any

from skills_app.spec import documents, model_view
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.merge import three_way
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Case, Skill, TableBinding, Tool

from . import updates, values
from .batch import Addition
from .marks import Marked

_DEFINITION = {"description", "risk", "parameters", "output", "idempotent"}


@dataclass(frozen=True)
class Copy:
    """A skill as a file reads."""

    skill: Skill
    marked: Marked


def of_sheet(source: Skill, unedited: Copy, edited: Copy) -> Skill:
    document = _with_fields(source, unedited, edited)
    document["cases"] = [case.model_dump() for case in _cases(source, unedited, edited)]
    skill, answer = documents.parse(document), _answer(edited.skill)
    if "answer" in edited.marked.fields and answer != _answer(unedited.skill):
        skill = updates.with_answer(skill, answer, edited.skill.tools)
    if "examples" not in edited.marked.fields:
        skill = updates.with_addition(skill, Addition(skill.name, examples=edited.skill.examples))
    return skill


def of_folder(source: Skill, unedited: Copy, edited: Copy, warnings: list[Problem]) -> Skill:
    """Applies the edits made to an exported folder.

    A SKILL.md may come without the files beside it, so none is removed for being absent.
    """
    document, before, after = _with_fields(source, unedited, edited), unedited.skill, edited.skill
    if after.description != before.description:
        document["description"] = _own_description(after.description, source, after)
    document["references"] |= {
        path: text for path, text in after.references.items() if text != before.references.get(path)
    }
    tools, exported = {tool.name: tool for tool in source.tools}, {tool.name: tool for tool in before.tools}
    for tool in after.tools:
        if tool.name in tools and tool.name in exported:
            tools[tool.name] = _tool(tools[tool.name], exported[tool.name], tool)
        elif tool.name not in exported:
            tools.setdefault(tool.name, tool)
    absent = [path for path in before.references if path not in after.references]
    if absent := absent + sorted(exported.keys() - {tool.name for tool in after.tools}):
        template = _("These were exported, but are not in the file. They stay as they are: %(names)s.")
        warnings.append(problem(template, names=values.listed(absent)))
    return documents.parse({**document, "tools": [tool.model_dump() for tool in tools.values()]})


def of_definition(source: Skill, unedited: Skill, edited: Skill, warnings: list[Problem]) -> Skill:
    """Applies the edits made to one tool of a provider's list. The skill's own wording stays."""
    before, after = unedited.model_dump(), edited.model_dump()
    if before == after:
        return source
    own = next(tool for tool in source.tools if tool.name == edited.tools[0].name)
    schemas = _tool(own, unedited.tools[0], edited.tools[0]).model_dump(include={"parameters", "output"})
    changed = {field: value for field, value in after.items() if value != before[field]}
    imported = {**changed, "name": source.name, "tools": [after["tools"][0] | schemas]}
    return updates.with_definitions(source, documents.parse(imported), warnings)


def _with_fields(source: Skill, unedited: Copy, edited: Copy) -> JsonObject:
    fields = edited.marked.fields - {"name", "team"}
    before, after, own = (each.model_dump(include=fields) for each in (unedited.skill, edited.skill, source))
    document: JsonObject = source.model_dump() | _laid_over(own, before, after)
    return document


def _own_description(text: str, *skills: Skill) -> str:
    """Strips the lines that an export adds to a description from other fields, such as the examples."""
    for skill in skills:
        added = model_view.description(skill.model_copy(update={"description": ""}))
        for line in reversed(added.splitlines()):
            text = text.removesuffix(f"\n{line}")
    return text


def _laid_over(own: Any, unedited: Any, edited: Any) -> Any:
    """Merges the file's edits into the skill's own value.

    What seems to clash is only a value that the format did not keep exactly, so the edit wins.
    """
    clashes = three_way(unedited, edited, own).clashes
    return three_way(unedited, edited, own, {each.key: "mine" for each in clashes}).value


def _tool(own: Tool, unedited: Tool, edited: Tool) -> Tool:
    sides = (each.model_dump(include=_DEFINITION) for each in (own, unedited, edited))
    tool = own.model_dump() | _laid_over(*sides)
    for name in unedited.properties.keys() - edited.properties.keys():
        tool["binding"].get("placements", {}).pop(name, None)
    return documents.parse({"name": "tool", "tools": [tool]}).tools[0]


def _answer(skill: Skill) -> Any:
    return next((tool.binding.reply for tool in skill.tools if isinstance(tool.binding, TableBinding)), None)


def _cases(source: Skill, unedited: Copy, edited: Copy) -> list[Case]:
    """Applies the edits made to the rows of test cases.

    A row finds its case by its words, or else by its mark, so a reworded case keeps its calls.
    """
    exported = {case.key: case for case in unedited.skill.cases}
    rows = {case.key: case for case in edited.skill.cases}
    reworded = {
        (mark.skill, mark.case): key
        for key, mark in reversed(edited.marked.cases.items())
        if key in rows and key not in exported
    }
    cases: dict[int, Case] = dict(enumerate(source.cases))
    for key, before in exported.items():
        mark = unedited.marked.cases[key]
        place = mark.case or 0
        after = rows.pop(key if key in rows else reworded.get((mark.skill, mark.case), ""), None)
        if after is not None:
            fields = edited.marked.case_fields | after.model_fields_set
            changed = {
                each: getattr(after, each) for each in fields if getattr(after, each) != getattr(before, each)
            }
            cases[place] = cases[place].model_copy(update=changed)
        elif edited.marked.case_fields:
            del cases[place]
    return updates.with_cases(list(cases.values()), list(rows.values()))
