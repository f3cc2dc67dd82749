"""Operations on one level of a schema, such as folding in `allOf`. None changes its argument."""

import copy
from collections.abc import Callable
from typing import Any

from jsonschema import Draft202012Validator

from skills_app.formats import values
from skills_app.spec import schemas, xml_templates
from skills_app.spec.jsontext import JsonObject

RULES = frozenset({*Draft202012Validator.VALIDATORS, "then", "else", "minContains", "maxContains"})
# Keywords that describe a value without limiting it.
ANNOTATIONS = frozenset(
    {"title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly"}
    | {"$comment", "$schema", "nullable"}
)

_CONDITION = ("if", "then", "else")
_FIRST_WINS = {*ANNOTATIONS, "format", "additionalProperties"}
_LOWER_BOUNDS = {"minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"}
_UPPER_BOUNDS = {"maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"}


def mapped(schema: JsonObject, change: Callable[[JsonObject], Any]) -> JsonObject:
    """Returns a copy with `change` applied to each schema directly within."""
    result: dict[Any, Any] = dict(schema)
    for (keyword, *key), child in schemas.children(schema):
        if not key:
            result[keyword] = change(child)
            continue
        if result[keyword] is schema[str(keyword)]:
            result[keyword] = copy.copy(result[keyword])
        result[keyword][key[0]] = change(child)
    return result


def without(schema: JsonObject, *keywords: str) -> JsonObject:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def noting(schema: JsonObject, note: str) -> JsonObject:
    return {**schema, "description": f"{values.text(schema.get('description'))} {note}".strip()}


def size(schema: JsonObject) -> int:
    return 1 + sum(size(child) for _path, child in schemas.children(schema))


def type_of(value: Any) -> str:
    kinds = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
    return kinds.get(type(value), "null")


def or_null(schema: JsonObject) -> JsonObject:
    """Returns a schema that takes null too."""
    limits = schema.keys() - ANNOTATIONS
    if "type" in schema and not limits & {"$ref", "const", *schemas.COMBINATORS}:
        result = {**schema, "type": list(dict.fromkeys([*schemas.types(schema), "null"]))}
        if "enum" in schema and None not in schema["enum"]:
            result["enum"] = [*schema["enum"], None]
        return result
    if not limits:
        return schema
    null = {"type": "null"}
    branches = schema["anyOf"] if limits == {"anyOf"} else [without(schema, *ANNOTATIONS)]
    return {**without(schema, *limits), "anyOf": branches if null in branches else [*branches, null]}


def flattened(schema: JsonObject) -> JsonObject:
    """Folds `allOf` in at every level. References stay."""
    return mapped(opened(schema, {})[0], flattened)


def opened(schema: JsonObject, definitions: JsonObject) -> tuple[JsonObject, list[str]]:
    """Folds `allOf` and references to `definitions` into one level, and names the references followed."""
    if "allOf" not in schema and "$ref" not in schema:
        return schema, []
    result: JsonObject = {}
    followed: list[str] = []
    apart: list[Any] = []
    waiting: list[Any] = [schema]
    while waiting:
        part = waiting.pop()
        if not isinstance(part, dict):
            apart += [] if part else [part]
            continue
        waiting += reversed(part.get("allOf", []))
        part = without(part, "allOf")
        if (name := definition_name(part)) in definitions:
            del part["$ref"]
            if name not in followed:
                followed.append(name)
                waiting.append(definitions[name])
        if clashing := _absorb(result, part):
            apart.append(clashing)
    return ({**result, "allOf": apart} if apart else result), followed


def definition_name(part: JsonObject) -> str:
    return str(part.get("$ref", "")).removeprefix("#/$defs/")


def _absorb(result: JsonObject, part: JsonObject) -> JsonObject:
    """Returns the keywords that cannot stand beside those already there."""
    clashing = {}
    if result.keys() & _CONDITION:
        clashing = {keyword: part.pop(keyword) for keyword in _CONDITION if keyword in part}
    for keyword, value in part.items():
        known: Any = result.setdefault(keyword, value)
        if known == value or keyword in _FIRST_WINS:
            continue
        if keyword == "properties":
            result[keyword] = known | {name: _both(known.get(name), each) for name, each in value.items()}
        elif keyword == xml_templates.KEYWORD:
            result[keyword] = values.mapping(value) | values.mapping(known)
        elif keyword == "items":
            result[keyword] = _both(known, value)
        elif keyword == "required":
            result[keyword] = list(dict.fromkeys([*known, *value]))
        elif keyword == "type":
            result[keyword] = _common_type(result, part)
        elif keyword == "enum":
            result[keyword] = [choice for choice in values.sequence(value) if choice in known] or value
        elif keyword in _LOWER_BOUNDS | _UPPER_BOUNDS:
            result[keyword] = (max if keyword in _LOWER_BOUNDS else min)(known, value)
        else:
            clashing[keyword] = value
    return clashing


def _both(base: Any, extension: Any) -> Any:
    return extension if base is None or base == extension else {"allOf": [extension, base]}


def _common_type(one: JsonObject, other: JsonObject) -> Any:
    mine, theirs = schemas.types(one), schemas.types(other)
    common = [name for name in mine if name in theirs]
    if "integer" in mine + theirs and all({"integer", "number"} & set(each) for each in (mine, theirs)):
        common = list(dict.fromkeys([*common, "integer"]))
    return one["type"] if not common else common[0] if len(common) == 1 else common
