"""Schemas and type names as other tools write them, brought to JSON Schema 2020-12."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from skills_app.formats import values
from skills_app.spec import jsontext, patterns, schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem

from . import parts

_SPELLINGS = {
    "string": "string str text char file date datetime",
    "integer": "integer int long short int32 int64 bigint",
    "number": "number float double decimal",
    "boolean": "boolean bool",
    "array": "array list tuple set sequence iterable arraylist",
    "object": "object dict dictionary map mapping hashmap",
    "null": "null none nonetype",
}
_TYPES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_GENERIC = re.compile(r"(\w+)\s*[\[<](.*)[\]>]")
_LONGEST = 120

_RANGES = (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems"))
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_FLAGS = ("uniqueItems", "deprecated", "readOnly", "writeOnly")


def schema_of(spelling: str) -> JsonObject | None:
    """Returns the schema for a type's name, or None for one that means nothing here, such as a class."""
    if len(spelling) > _LONGEST:
        return None
    name = re.sub(r"^typing\.|,\s*(optional|required|default).*$", "", values.keyword(spelling))
    if name in _TYPES:
        return {"type": _TYPES[name]}
    if name in ("any", "", "type_unspecified"):
        return {}
    if len(choices := _split(name, "|")) > 1:
        return union(choices)
    if name.endswith("[]"):
        return {"type": "array", "items": schema_of(name[:-2]) or {}}
    if not (generic := _GENERIC.fullmatch(name)):
        return None
    outer, inner = generic[1], _split(generic[2], ",")
    if outer in ("optional", "union"):
        return union([*inner, "null"] if outer == "optional" else inner)
    if _TYPES.get(outer) == "array":
        return {"type": "array", "items": union([each for each in inner if each != "..."]) or {}}
    return {"type": _TYPES[outer]} if outer in _TYPES else None


def union(spellings: list[str]) -> JsonObject | None:
    found = [schema for spelling in spellings if (schema := schema_of(spelling)) is not None]
    if not found or len(found) < len(spellings):
        return None
    if {} in found:
        return {}
    declared = (each["type"] if isinstance(each["type"], list) else [each["type"]] for each in found)
    names = list(dict.fromkeys(name for each in declared for name in each))
    lists = [each for each in found if "items" in each]
    return {**(lists[0] if len(lists) == 1 else {}), "type": names[0] if len(names) == 1 else names}


def _split(text: str, separator: str) -> list[str]:
    pieces, depth = [""], 0
    for character in text:
        depth += (character in "[<") - (character in "]>")
        if character == separator and depth == 0:
            pieces.append("")
        else:
            pieces[-1] += character
    return [piece.strip() for piece in pieces]


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


_SHAPES: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(_BOUNDS, _is_number),
    **dict.fromkeys(_COUNTS, lambda value: _is_number(value) and value >= 0 and value == int(value)),
    **dict.fromkeys(_FLAGS, lambda value: isinstance(value, bool)),
    **dict.fromkeys(["format", "pattern", "$ref"], lambda value: isinstance(value, str)),
    **dict.fromkeys(["items", "additionalProperties", "not", "contains", "propertyNames"], _is_schema),
    **dict.fromkeys(
        [*schemas.COMBINATORS, "prefixItems"],
        lambda value: isinstance(value, list) and bool(value) and all(map(_is_schema, value)),
    ),
    **dict.fromkeys(
        ["properties", "patternProperties", "$defs", "definitions"],
        lambda value: isinstance(value, dict) and all(map(_is_schema, value.values())),
    ),
    "multipleOf": lambda value: _is_number(value) and value > 0,
    "enum": lambda value: isinstance(value, list) and bool(value),
    "required": lambda value: isinstance(value, list) and all(isinstance(name, str) for name in value),
    "$id": lambda value: isinstance(value, str) and "#" not in value.removesuffix("#"),
}


def upgraded(schema: JsonObject, warnings: list[Problem]) -> JsonObject:
    def upgrade(part: JsonObject) -> JsonObject:
        return parts.mapped(upgraded_level(part, warnings), upgrade)

    return with_nulls(upgrade(schema))


def upgraded_level(schema: JsonObject, warnings: list[Problem]) -> JsonObject:
    """Upgrades one level. It leaves the schemas within as they are, and `nullable` for `with_nulls`."""
    part = {key: value for key, value in schema.items() if value is not None or key in ("default", "const")}
    part.pop("$schema", None)
    _upgrade_words(part)
    _upgrade_members(part)
    _upgrade_type(part, warnings)
    _upgrade_keywords(part)
    _drop_malformed(part, warnings)
    _upgrade_choices(part)
    _upgrade_default(part)
    _drop_unusable_patterns(part, warnings)
    return part


def with_nulls(schema: JsonObject) -> JsonObject:
    result = dict(schema)
    for keyword in result.keys() & {"anyOf", "oneOf"}:
        # Generators for OpenAPI 3.0, which has no null type, spell "or null" this way.
        result[keyword] = [
            {"type": "null"} if each == {"nullable": True} else each for each in result[keyword]
        ]
    result = parts.mapped(result, with_nulls)
    return parts.or_null(result) if values.is_yes(result.pop("nullable", False)) else result


def _upgrade_words(part: JsonObject) -> None:
    for keyword in part.keys() & {"title", "description", "$comment"}:
        part[keyword] = jsontext.as_text(part[keyword])
    if not isinstance(examples := part.get("examples", []), list):
        part["examples"] = [examples]
    if "x-nullable" in part:
        part["nullable"] = part.pop("x-nullable")


def _upgrade_members(part: JsonObject) -> None:
    """Turns `required` on each property into the list, and a bare type name into a schema."""
    if isinstance(required := part.get("required"), bool) or values.text(required).lower() in (
        *("true", "false", "yes", "no"),
    ):
        del part["required"]
    if isinstance(part.get("items"), str):
        part["items"] = {"type": part["items"]}
    if part.get("properties") == []:
        part["properties"] = {}
    if not isinstance(part.get("properties"), dict):
        return
    part["properties"] = {
        name: member if _is_schema(member) else {"type": member}
        for name, member in part["properties"].items()
    }
    marked = [
        name
        for name, each in part["properties"].items()
        if values.is_yes(values.mapping(each).get("required"))
    ]
    if marked:
        part["required"] = [*values.sequence(part.get("required")), *marked]


def _upgrade_type(part: JsonObject, warnings: list[Problem]) -> None:
    if "type" not in part:
        return
    spellings = [jsontext.as_text(name) for name in schemas.types(part)]
    meaning = union(spellings)
    if meaning is None:
        name = values.listed(spellings)
        part.update(parts.noting(part, f"Type: {name}"))
        warnings.append(problem(_("The type %(name)s is unknown, so any value is taken."), name=name))
    if meaning:
        part.update({**meaning, **part, "type": meaning["type"]})
    else:
        del part["type"]


def _upgrade_keywords(part: JsonObject) -> None:
    for keyword in part.keys() & {*_COUNTS, *_BOUNDS, *_FLAGS, "multipleOf", "additionalProperties"}:
        part[keyword] = _unquoted(part[keyword])
    if isinstance(part.get("items"), list):
        if positions := part.pop("items"):
            part["prefixItems"] = positions
        if "additionalItems" in part:
            part["items"] = part.pop("additionalItems")
    for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(part.get(exclusive), bool) and part.pop(exclusive) and inclusive in part:
            part[exclusive] = part.pop(inclusive)
    if isinstance(part.get("dependencies"), dict):
        for name, rule in part.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(rule, list) else "dependentSchemas"
            part[keyword] = {**values.mapping(part.get(keyword)), name: rule}
    # Google's Python library dumps its schemas with these spellings.
    for spelling in part.keys() & {"any_of", "min_items", "max_items", "min_length", "max_length"}:
        first, second = spelling.split("_")
        part[first + second.title()] = _unquoted(part.pop(spelling))


def _drop_malformed(part: JsonObject, warnings: list[Problem]) -> None:
    wrong = [keyword for keyword, value in part.items() if keyword in _SHAPES and not _SHAPES[keyword](value)]
    for low, high in _RANGES:
        if low in part and high in part and not {low, high} & set(wrong) and part[low] > part[high]:
            wrong += [low, high]
    for keyword in wrong:
        template = _("A schema has %(keyword)s: %(value)s, which is not valid and was left out.")
        warnings.append(problem(template, keyword=keyword, value=jsontext.dumps(part.pop(keyword))[:80]))
    if "required" in part:
        part["required"] = list(dict.fromkeys(part["required"]))


def _upgrade_choices(part: JsonObject) -> None:
    """Converts choices that contradict the type, since they would refuse every value."""
    if "enum" not in part:
        return
    choices, declared = part["enum"], set(schemas.types(part)) - {"null"}
    if declared == {"array"} and not any(isinstance(choice, list) for choice in choices):
        part["items"] = {"enum": part.pop("enum"), **values.mapping(part.get("items"))}
    elif declared == {"string"}:
        part["enum"] = [choice if choice is None else jsontext.as_text(choice) for choice in choices]
    elif declared and declared <= {"integer", "number", "boolean"}:
        part["enum"] = [_unquoted(choice) for choice in choices]


def _upgrade_default(part: JsonObject) -> None:
    kinds = set(schemas.types(part)) - {"null"}
    if isinstance(part.get("default"), str) and kinds and kinds <= {"integer", "number", "boolean"}:
        meant = _unquoted(part["default"].lower())
        part["default"] = part["default"] if isinstance(meant, str) else meant


def _drop_unusable_patterns(part: JsonObject, warnings: list[Problem]) -> None:
    for keyword in ("pattern", "patternProperties"):
        own = [part[keyword]] if keyword == "pattern" and keyword in part else part.get(keyword, [])
        if (pattern := next((each for each in own if not patterns.is_valid(each)), None)) is None:
            continue
        del part[keyword]
        if keyword == "patternProperties":
            part.pop("additionalProperties", None)
        part.update(parts.noting(part, f"{'Must' if keyword == 'pattern' else 'Keys'} match {pattern}"))
        template = _("The pattern %(pattern)s cannot be enforced, so it moved to the description.")
        warnings.append(problem(template, pattern=pattern[:200]))


def _unquoted(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(InputError):
            if isinstance(meant := jsontext.loads(value), int | float):
                return meant
    return value
