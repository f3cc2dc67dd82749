"""Merges what an import brings into a skill that people have edited since."""

from collections.abc import Iterable, Sequence
from typing import Any

from skills_app.spec import choices, documents, jsontext, masking, model_view, schemas, xml_templates
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem
from skills_app.spec.risk import operation
from skills_app.spec.skill import (
    Case,
    HttpBinding,
    McpBinding,
    Skill,
    TableBinding,
    Tool,
    WorkflowBinding,
    riskier,
)

from . import values
from .batch import Addition
from .pasted_rows import under_parameters

_WORDS = (
    *("title", "description", "not_for", "returns", "rules", "examples", "keywords", "negative_keywords"),
    *("patterns", "tags", "references", "needs"),
)


def with_definition(own: Tool, imported: Tool, kept: list[str]) -> Tool:
    """Updates a tool from its imported definition.

    `kept` gains the fields in which the file differs from what people wrote.
    """
    if own.binding.kind == "workflow" and not _gives_way(own, imported):
        # People correct the guesses in the steps, and the parameters must fit those.
        kept += ["binding"] if imported.binding != own.binding else []
        return own
    tool = own.model_dump()
    tool["description"] = own.description or imported.description
    tool["parameters"] = _parameters(own, imported, kept)
    tool["output"] = _with_words(imported.output, own.output, "output", kept) or own.output
    if imported.binding.kind != "client" and _gives_way(own, imported):
        tool |= _rebound(own, imported)
    elif imported.binding.kind != "client" and imported.binding != own.binding:
        kept.append("binding")
    if placements := tool["binding"].get("placements"):
        declared = tool["parameters"].get("properties", {})
        tool["binding"]["placements"] = {name: each for name, each in placements.items() if name in declared}
    return Tool.model_validate(tool)


def is_redirected(own: Tool, updated: Tool) -> bool:
    """Returns whether a tool that called a service would call something else.

    Getting its connection is not that.
    """
    was, now = _address(own), _address(updated)
    return bool(was) and (was != now or own.connection not in ("", updated.connection))


def target(tool: Tool) -> str:
    return ": ".join(filter(None, [tool.connection, _address(tool)]))


def _address(tool: Tool) -> str:
    match tool.binding:
        case HttpBinding(method=method, path=path) if path:
            return " ".join([method, path, *operation(tool.binding)])
        case McpBinding(path=path, tool=name):
            return f"{path} {name or tool.name}".strip()
    return ""


def _gives_way(own: Tool, imported: Tool) -> bool:
    """Returns whether the draft's binding holds nothing that people made."""
    if isinstance(own.binding, WorkflowBinding) and isinstance(imported.binding, WorkflowBinding):
        # It was imported before the tools that it calls.
        return not (own.properties or own.binding.cases) and own.uses == imported.uses
    return own.binding.kind == "client" or own.binding.kind == imported.binding.kind in ("http", "mcp")


def _rebound(own: Tool, imported: Tool) -> JsonObject:
    binding, is_same_call = imported.binding.model_dump(), imported.binding == own.binding
    if isinstance(own.binding, HttpBinding):
        binding["connection"] = binding["connection"] or own.connection
        placements = own.binding.placements.items()
        binding["placements"] |= {
            name: each.model_dump() for name, each in placements if name in _unknown(own, imported)
        }
        # No file says these.
        binding["charset"] = binding["charset"] or own.binding.charset
        for name, each in placements:
            if each.file_name and name in binding["placements"]:
                binding["placements"][name]["file_name"] = (
                    binding["placements"][name]["file_name"] or each.file_name
                )
        is_same_call = all(
            binding[each] == getattr(own.binding, each) for each in ("method", "graphql", "xml")
        )
    # An admin may have approved a lower risk for the call as it was.
    risk = imported.risk if riskier(imported.risk, than=own.risk) and not is_same_call else own.risk
    return {
        "binding": binding,
        "risk": risk,
        "context": list(dict.fromkeys([*own.context, *imported.context])),
    }


def _unknown(own: Tool, imported: Tool) -> list[str]:
    """Returns the context parameters that the file lacks. Losing one would widen what a call reaches."""
    return [name for name in own.context if name in own.properties and name not in imported.properties]


def _parameters(own: Tool, imported: Tool, kept: list[str]) -> JsonObject:
    schema: JsonObject = _with_words(imported.parameters, own.parameters, "parameters", kept)
    if own.shape.budget and model_view.takes_page(own):
        # Our own exports add it.
        schema.get("properties", {}).pop(model_view.PAGE, None)
    for name in _unknown(own, imported):
        schema.setdefault("properties", {})[name] = own.properties[name]
        if name in own.parameters.get("required", []):
            schema["required"] = list(dict.fromkeys([*schema.get("required", []), name]))
    return schema


def _with_words(new: Any, old: Any, label: str, kept: list[str]) -> Any:
    """Returns `new`, with the descriptions and the other words for choices that people gave `old`."""
    if not (isinstance(new, dict) and isinstance(old, dict)):
        return new
    # What a model is shown of a tool lacks these.
    unseen = (
        xml_templates.KEYWORD,
        masking.SENSITIVE,
        *["contentEncoding"] * ("string" in schemas.types(new)),
    )
    result = new | {key: old[key] for key in unseen if key in old and key not in new}
    if old.get("description"):
        kept += [label] if new.get("description") not in (None, "", old["description"]) else []
        result["description"] = old["description"]
    if "enum" in new:
        result |= {key: old[key] for key in (choices.ALIASES, choices.NEAREST) if key in old}
        if isinstance(aliases := old.get(choices.ALIASES), dict):
            offered = set(map(jsontext.as_text, new["enum"]))
            result[choices.ALIASES] = {
                choice: words for choice, words in aliases.items() if choice in offered
            }
    if "items" in new:
        result["items"] = _with_words(new["items"], old.get("items"), label, kept)
    for keyword in [each for each in ("properties", "$defs") if each in new]:
        result[keyword] = {
            name: _with_words(each, old.get(keyword, {}).get(name), f"{label}.{name}", kept)
            for name, each in new[keyword].items()
        }
    return result


def with_definitions(existing: Skill, imported: Skill, warnings: list[Problem]) -> Skill:
    """Takes new schemas and requests. The file's words are taken only where the skill has none."""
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
            tools[tool.name] = with_definition(own, tool, kept).model_dump()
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
    """Replaces the draft's fields with those that a SKILL.md or a row states. All else stays."""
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


def with_guards_of(skill: Skill, other: Skill) -> Skill:
    """Returns the skill with the other's guards, and with its tools' facts and confirmations."""
    held = {tool.name: {"remember": tool.remember, "confirm": tool.confirm} for tool in other.tools}
    tools = [tool.model_copy(update=held.get(tool.name)) for tool in skill.tools]
    return skill.model_copy(update={"tools": tools, "guards": other.guards})


def guards_removed(existing: Skill, updated: Skill) -> list[Problem]:
    kept = {guard.title for guard in updated.guards}
    gone = [guard.title for guard in existing.guards if guard.title not in kept]
    return [problem(_("This removes these guards: %(names)s."), names=values.listed(gone))] if gone else []


def not_cleared(existing: Skill, empty_cells: list[str]) -> list[Problem]:
    """Warns of empty cells that change nothing.

    Without an export to compare with, an empty cell may just as well never have been filled in.
    """
    kept = [field for field in empty_cells if getattr(existing, field, None)]
    template = _("These cells are empty, which changes nothing: %(own_fields)s.")
    return [problem(template, own_fields=values.listed(kept))] if kept else []


def with_answer(skill: Skill, answer: Any, tools: list[Tool]) -> Skill:
    """Returns the skill with another fixed answer. A skill without tools gets `tools`, which give it."""
    document = skill.model_dump()
    if skill.tools:
        document["tools"][_table_position(skill)]["binding"]["reply"] = answer
    else:
        document["tools"] = [tool.model_dump() for tool in tools]
    return documents.parse(document)


def with_addition(skill: Skill, addition: Addition) -> Skill:
    """Adds examples and cases to the skill, and replaces its look-up table's rows."""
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
    """Appends the new cases. A known one takes what is stated, and keeps the rest."""
    by_key, keys = {case.key: case for case in added}, {case.key for case in known}
    kept = [_over(case, by_key[case.key]) if case.key in by_key else case for case in known]
    return kept + [case for key, case in by_key.items() if key not in keys]


def distinct_cases(lines: Iterable[tuple[int, Case]]) -> list[Case]:
    """Returns one case for each message or conversation. Lines that disagree about one are refused."""
    found: dict[str, tuple[int, Case]] = {}
    for line, case in lines:
        first, known = found.get(case.key, (line, case))
        both = known.model_fields_set & case.model_fields_set
        if any(getattr(known, field) != getattr(case, field) for field in both):
            template = _("Lines %(first)s and %(second)s expect different things of the same message.")
            raise InputError(problem(template, first=first, second=line))
        found[case.key] = first, _over(known, case)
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
