"""A result checked against its tool's output schema, and shaped for a model."""

import re
from typing import Any

from skills_app.spec import expressions, field_paths, schemas, validation
from skills_app.spec.handling import Shape
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Path

# Fields that speak of a reply, and are no part of what was asked for.
_ENVELOPE = re.compile(
    r"(?i)(err_?)?(code|msg|message)|ok|success|count|total(_?count)?|page(_?size)?|has_?more"
)


def checked(result: Any, schema: JsonObject) -> tuple[Any, list[str]]:
    """The result, and the places where it breaks the schema.

    Services send null for an optional field that they have no value for, so such a field is left out.
    They also send numbers and yes or no as texts, which become what the schema declares.
    """
    try:
        if not schema or not validation.errors(result, schema, formats=False):
            return result, []
        tidied = _tidied(result, schema, schema)
        errors = validation.errors(tidied, schema, formats=False)
    except validation.TooComplex:
        return result, []
    places = [f"{field_paths.dotted(tuple(each.path)) or 'result'}: {each.message[-200:]}" for each in errors]
    return (result if places else tidied), places


def shaped(result: Any, shape: Shape) -> Any:
    if shape.fields:
        result = _picked(result, [field_paths.parse(field) for field in shape.fields])
    if shape.top is not None:
        result = _counted(result, shape.top)
    return " ".join(field_paths.fill(shape.summary, result).splitlines()) if shape.summary else result


def is_empty(result: Any) -> bool:
    """Also for an envelope whose lists are all empty, such as {"count": 0, "rows": []}."""
    if isinstance(result, dict):
        contents = [
            value
            for name, value in result.items()
            if not _ENVELOPE.fullmatch(name) or isinstance(value, list | dict)
        ]
        return not result or (
            bool(contents) and all(isinstance(each, list | dict) and is_empty(each) for each in contents)
        )
    return result is None or result == [] or (isinstance(result, str) and not result.strip())


def _tidied(value: Any, part: Any, schema: JsonObject) -> Any:
    if isinstance(part, dict) and part.get("$ref", "").startswith("#/"):
        part = field_paths.value_at(schema, tuple(part["$ref"].split("/")[1:]), {})
    if not isinstance(part, dict):
        return value
    if isinstance(value, list):
        return [_tidied(item, part.get("items"), schema) for item in value]
    if not isinstance(value, dict):
        return expressions.as_declared(value, schemas.types(part))
    declared = part.get("properties", {})
    return {
        name: _tidied(item, declared.get(name), schema)
        for name, item in value.items()
        if item is not None
        or name not in declared
        or not validation.errors(None, schema, part=declared[name])
    }


def _picked(value: Any, paths: list[Path]) -> Any:
    if () in paths:
        return value
    if isinstance(value, list):
        return [_picked(item, paths) for item in value]
    if not isinstance(value, dict):
        return value
    names = dict.fromkeys(str(path[0]) for path in paths if str(path[0]) in value)
    return {
        name: _picked(value[name], [path[1:] for path in paths if str(path[0]) == name]) for name in names
    }


def _counted(value: Any, top: int) -> Any:
    if isinstance(value, list):
        return {"count": len(value), "top": value[:top]}
    return {name: _counted(item, top) for name, item in value.items()} if isinstance(value, dict) else value
