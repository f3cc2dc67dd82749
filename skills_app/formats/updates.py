"""What importing again makes of a skill that people have worked on since."""

from collections.abc import Iterable, Sequence
from typing import Any

from skills_app.spec import documents
from skills_app.spec.problems import InputError, Problem, _, problem
from skills_app.spec.skill import Case, Skill, TableBinding, Tool

from . import tool_updates, values
from .batch import Addition
from .pasted_rows import under_parameters

_WORDS = (
    *("title", "description", "not_for", "returns", "rules", "examples", "keywords", "negative_keywords"),
    *("patterns", "tags", "references"),
)


def with_definitions(existing: Skill, imported: Skill, warnings: list[Problem]) -> Skill:
    """New schemas and requests. The file's words are taken only where the skill has none."""
    document, kept = existing.model_dump(), []
    for field in _WORDS:
        offered = getattr(imported, field)
        if not document[field]:
            document[field] = offered
        elif offered and offered != document[field]:
            kept.append(field)
    tools = {tool.name: tool.model_dump() for tool in existing.tools}
    for tool in imported.tools:
        if own := next((each for each in existing.tools if each.name == tool.name), None):
            tools[tool.name] = tool_updates.with_definition(own, tool, kept).model_dump()
        elif len(imported.tools) > 1:
            tools[tool.name] = tool.model_dump()
        else:
            # More likely another skill of the same name than a new tool of this one.
            raise InputError(problem(_("The skill of this name has no tool %(name)s."), name=tool.name))
    if kept:
        warnings.append(
            problem(
                _("The draft's own wording was kept for: %(own_fields)s."), own_fields=values.listed(kept)
            )
        )
    return documents.parse({**document, "tools": list(tools.values())})


def with_stated_fields(existing: Skill, imported: Skill) -> Skill:
    """What a SKILL.md or a row states replaces the draft's. All else stays."""
    document = existing.model_dump() | imported.model_dump(
        include=imported.model_fields_set - {"team", "tools", "cases"}
    )
    document["references"] = existing.references | imported.references
    skill = documents.parse(document)
    if not existing.tools:
        skill = skill.model_copy(update={"tools": imported.tools})
    for tool in imported.tools:
        if isinstance(tool.binding, TableBinding):
            skill = with_answer(skill, tool.binding.reply, [tool])
    return with_addition(skill, Addition(imported.name, cases=imported.cases))


def not_cleared(existing: Skill, empty_cells: list[str]) -> list[Problem]:
    """Without an export to compare with, an empty cell may just as well never have been filled in."""
    kept = [field for field in empty_cells if getattr(existing, field, None)]
    template = _("These cells are empty, which changes nothing: %(own_fields)s.")
    return [problem(template, own_fields=values.listed(kept))] if kept else []


def with_answer(skill: Skill, answer: Any, tools: list[Tool]) -> Skill:
    """With another fixed answer. A skill without tools gets `tools`, which give it."""
    document = skill.model_dump()
    if skill.tools:
        document["tools"][_table_position(skill)]["binding"]["reply"] = answer
    else:
        document["tools"] = [tool.model_dump() for tool in tools]
    return documents.parse(document)


def with_addition(skill: Skill, addition: Addition) -> Skill:
    """Examples and cases are added. A look-up table's rows are replaced."""
    document = skill.model_dump(exclude_unset=True)
    known = set(skill.examples)
    if examples := [each for each in dict.fromkeys(addition.examples) if each not in known]:
        document["examples"] = [*skill.examples, *examples]
    if addition.cases:
        cases = with_cases(skill.cases, addition.cases)
        # What no row states stays unset, for the draft that these cases may yet be added to.
        document["cases"] = [case.model_dump(exclude_unset=True) for case in cases]
    if addition.rows:
        position = _table_position(skill)
        rows = under_parameters(addition.rows, skill.tools[position].properties)
        document["tools"][position]["binding"]["rows"] = rows
    return documents.parse(document)


def with_cases(known: Sequence[Case], added: Sequence[Case]) -> list[Case]:
    """New cases at the end. A known message's case takes what is stated, and keeps the rest."""
    by_message = {case.message: case for case in added}
    messages = {case.message for case in known}
    kept = [_over(case, by_message[case.message]) if case.message in by_message else case for case in known]
    return kept + [case for message, case in by_message.items() if message not in messages]


def distinct_cases(lines: Iterable[tuple[int, Case]]) -> list[Case]:
    """One case for each message. Lines that disagree about one are refused."""
    found: dict[str, tuple[int, Case]] = {}
    for line, case in lines:
        first, known = found.get(case.message, (line, case))
        both = known.model_fields_set & case.model_fields_set
        if any(getattr(known, field) != getattr(case, field) for field in both):
            template = _("Lines %(first)s and %(second)s expect different things of the same message.")
            raise InputError(problem(template, first=first, second=line))
        found[case.message] = first, _over(known, case)
    return [case for _line, case in found.values()]


def _over(known: Case, case: Case) -> Case:
    return known.model_copy(update={field: getattr(case, field) for field in case.model_fields_set})


def _table_position(skill: Skill) -> int:
    positions = [index for index, tool in enumerate(skill.tools) if isinstance(tool.binding, TableBinding)]
    if len(positions) != 1:
        raise InputError(
            problem(_("The skill needs exactly one tool with a fixed answer or a look-up table."))
        )
    return positions[0]
