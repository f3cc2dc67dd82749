"""Reading, storing and hashing skill documents."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from . import error_wording, jsontext, limits, names, schemas, workflow
from .jsontext import JsonObject
from .problems import InputError, Problem, TooLarge, _, problem
from .skill import Skill
from .tool_references import with_tools_renamed

# The key by which an exported document says what it was made from. It is no part of the skill.
EXPORT_MARK = "exported_from"


def parse(data: Any) -> Skill:
    """A document from outside. It may be incomplete, but not malformed."""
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
    """A tool that is named like its skill follows it."""
    document = skill.model_dump()
    if any(tool.name == skill.name for tool in skill.tools) and re.fullmatch(names.SKILL_NAME, name):
        document = with_tools_renamed(document, {skill.name: name})
    return parse({**document, "name": name})


def problems_of(error: ValidationError) -> list[Problem]:
    return [error_wording.as_problem(each) for each in error.errors(include_input=False)]


def to_text(skill: Skill) -> str:
    return jsontext.dumps(skill.model_dump())


def from_text(text: str) -> Skill:
    """A document that `to_text` wrote. Upgrades from older formats belong here."""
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
