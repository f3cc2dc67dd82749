"""Reading, storing and hashing skill documents, with pydantic's errors put in our own words."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from . import jsontext, limits, names, schemas, workflow
from .jsontext import JsonObject
from .problems import InputError, Path, Problem, TooLarge, _, problem
from .skill import Skill
from .tool_references import with_tools_renamed

_WORDING = {
    "missing": _("This is required."),
    "extra_forbidden": _("This field is unknown."),
    "string_type": _("This must be text."),
    "int_type": _("This must be a whole number."),
    "bool_type": _("This must be true or false."),
    "list_type": _("This must be a list."),
    "dict_type": _("This must be an object."),
    "model_type": _("This must be an object."),
    "string_too_long": _("Use at most %(max_length)s characters."),
    "too_long": _("This can hold at most %(max_length)s items."),
    "string_too_short": _("This cannot be empty."),
    "greater_than_equal": _("This must be at least %(ge)s."),
    "less_than_equal": _("This must be at most %(le)s."),
    "literal_error": _("This must be one of %(expected)s."),
    "union_tag_invalid": _("The kind must be one of %(expected_tags)s."),
}
_NAME_WORDING = {
    names.SKILL_NAME: _("Use up to 64 lower-case letters, digits, _ or -, starting with a letter."),
    names.TOOL_NAME: _("Use up to 64 letters, digits, _ or -, starting with a letter."),
    workflow.STEP_ID: _("Use up to 64 lower-case letters, digits or _, starting with a letter."),
}
_KINDS = ("call", "if", "parallel", "each", "result", "message", "handoff", "tool", "last_good", "reply")

# The key by which an exported document says what it was made from. It is no part of the skill.
EXPORT_MARK = "exported_from"


def as_problem(error: ErrorDetails) -> Problem:
    values = error.get("ctx", {})
    path = tuple(part for index, part in enumerate(error["loc"]) if not _is_kind(error["loc"][: index + 1]))
    template = _NAME_WORDING.get(values.get("pattern", "")) or _WORDING.get(error["type"])
    if template is None:
        return problem(_("This is not valid: %(reason)s"), *path, reason=error["msg"])
    return Problem(template, values, path)


def _is_kind(location: Path) -> bool:
    """Returns whether the path ends in the kind of a binding, step or fallback, which only pydantic adds."""
    match location:
        case (*_before, "binding", _kind):
            return True
        case (*_before, "steps" | "then" | "otherwise" | "fallback", int(), kind):
            return kind in _KINDS
    return False


def parse(data: Any) -> Skill:
    """Parses a document from outside. It may be incomplete, but not malformed."""
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if key != EXPORT_MARK}
    if any("\x00" in text for text in jsontext.strings(data)):
        raise InputError(problem(_("Text cannot hold a null character.")))
    try:
        skill = Skill.model_validate(data)
    except ValidationError as error:
        raise InputError(*problems_of(error)) from None
    if len(_without_defaults(skill)) > limits.SKILL_BYTES:
        raise TooLarge(problem(_("A skill can hold at most 1 MB.")))
    if found := list(_malformed_tools(skill)):
        raise InputError(*found)
    return skill


def renamed(skill: Skill, name: str) -> Skill:
    """Returns the skill under a new name. A tool that is named like its skill follows it."""
    document = skill.model_dump()
    if any(tool.name == skill.name for tool in skill.tools) and re.fullmatch(names.SKILL_NAME, name):
        document = with_tools_renamed(document, {skill.name: name})
    return parse({**document, "name": name})


def problems_of(error: ValidationError) -> list[Problem]:
    return [as_problem(each) for each in error.errors(include_input=False)]


def to_text(skill: Skill) -> str:
    return jsontext.dumps(skill.model_dump())


def from_text(text: str) -> Skill:
    """Reads a document that `to_text` wrote. Upgrades from older formats belong here."""
    return Skill.model_validate(json.loads(text))


def content_hash(skill: Skill) -> str:
    # Without defaults, so that adding a field to the document moves no hash.
    return hashlib.sha256(_without_defaults(skill)).hexdigest()


def json_schema() -> JsonObject:
    schema = Skill.model_json_schema()
    schema["properties"][EXPORT_MARK] = {"type": "string", "description": "Set by exports, for imports."}
    return {"$schema": schemas.DIALECT, **schema}


def _without_defaults(skill: Skill) -> bytes:
    return jsontext.dumps(skill.model_dump(exclude_defaults=True)).encode()


def _malformed_tools(skill: Skill) -> Iterator[Problem]:
    seen: Counter[str] = Counter()
    for index, tool in enumerate(skill.tools):
        seen[tool.name] += 1
        if seen[tool.name] > 1:
            yield problem(_("Two tools are named %(name)s."), "tools", index, "name", name=tool.name)
        for field, schema in (("parameters", tool.parameters), ("output", tool.output)):
            yield from (each.under("tools", index, field) for each in schemas.malformed(schema))
        if isinstance(tool.binding, workflow.WorkflowBinding):
            yield from (each.under("tools", index, "binding") for each in _oversized(tool.binding))


def _oversized(binding: workflow.WorkflowBinding) -> Iterator[Problem]:
    paths = [path for path, _step in workflow.walk(binding.steps)]
    if len(paths) > limits.WORKFLOW_STEPS:
        yield problem(_("A workflow can have at most %(limit)s steps."), limit=limits.WORKFLOW_STEPS)
    if any(len(path) > 2 * limits.NESTING for path in paths):
        yield problem(_("Steps can be nested at most %(limit)s deep."), limit=limits.NESTING)
