"""Schemas narrowed to what providers take: the rules of their strict modes, and safe property names."""

import math
import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from skills_app.formats import values
from skills_app.spec import jsontext, names, schemas
from skills_app.spec.jsontext import JsonObject

from . import parts, references

SAFE_PROPERTY_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")

_MOST_PARTS = 5_000
_MOST_CHOICES = 1_000
# How often a schema may hold itself, and the size at which fewer levels are tried.
_UNROLLINGS = ((3, 300), (2, 600), (1, _MOST_PARTS))
_OF_TYPE = {
    "string": {"minLength", "maxLength", "pattern"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    "array": {"items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"},
    "object": {"properties", "required", "additionalProperties", "minProperties", "maxProperties"},
}
_BEYOND_SIMPLE_PATTERNS = re.compile(r"\(\?[=!<]|\\[1-9bBk]")
_FORMATS = {"date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}


def safe_property_name(name: str, taken: Container[str] = ()) -> str:
    if not SAFE_PROPERTY_NAME.fullmatch(name):
        # Twilio and others tell `Date<` from `Date>`.
        spelled = name.replace("<", "_lt_").replace(">", "_gt_")
        name = re.sub(r"[-_]+", "_", names.tool_name(spelled)).strip("_") or "field"
    return names.unused(name, taken)


def stand_ins(schema: JsonObject) -> dict[str, str]:
    """Returns a safe name for each property, at any depth, that lacks one. No two get the same."""
    declared = {name for _path, part in schemas.walk(schema) for name in part.get("properties", {})}
    found = {}
    for name in sorted(each for each in declared if not SAFE_PROPERTY_NAME.fullmatch(each)):
        found[name] = safe_property_name(name, declared)
        declared.add(found[name])
    return found


def renamed(schema: JsonObject, new_names: dict[str, str]) -> JsonObject:
    result = parts.mapped(schema, lambda child: renamed(child, new_names))
    for keyword in result.keys() & {"properties", "dependentSchemas", "dependentRequired"}:
        result[keyword] = {new_names.get(name, name): each for name, each in result[keyword].items()}
    if "required" in result:
        result["required"] = [new_names.get(name, name) for name in result["required"]]
    if "dependentRequired" in result:
        result["dependentRequired"] = {
            name: [new_names.get(each, each) for each in needed]
            for name, needed in result["dependentRequired"].items()
        }
    return result


@dataclass(frozen=True)
class Subset:
    keywords: set[str]
    formats: set[str]
    deepest: int = 32
    takes_recursion: bool = False
    requires_every_property: bool = False
    # OpenAPI 3.0: `nullable`, choices of text only, and no word for a closed object.
    is_openapi: bool = False
    # Over all the strict tools of one request: optional parameters, and those with a choice of types.
    most_optional: float = math.inf
    most_unions: float = math.inf


OPENAI = Subset(
    {"pattern", "minItems", "maxItems", *_OF_TYPE["number"]},
    _FORMATS,
    deepest=10,
    takes_recursion=True,
    requires_every_property=True,
)
ANTHROPIC = Subset({"pattern"}, _FORMATS, most_optional=24, most_unions=16)
GEMINI = Subset(
    {"minimum", "maximum", "minItems", "maxItems", *_OF_TYPE["string"]}, {"date-time"}, is_openapi=True
)


class Inexpressible(Exception):
    """The schema takes free-form values, or is past the provider's limits."""


class _TooBig(Inexpressible):
    pass


class _Cut(Inexpressible):
    """No value is offered here. The nearest optional property or branch is left out."""


def narrowed(schema: JsonObject, subset: Subset) -> tuple[JsonObject, bool]:
    """Narrows a schema that stands alone, and also returns whether one that holds itself was cut."""
    definitions = schema.get("$defs", {})
    for repeats, most_parts in _UNROLLINGS:
        narrowing = _Narrowing(subset, definitions, repeats, most_parts)
        with suppress(_TooBig):
            result = narrowing.whole(parts.without(schema, "$defs"))
            if count_optional(result) <= subset.most_optional and count_unions(result) <= subset.most_unions:
                return result, narrowing.was_cut
    raise Inexpressible


def count_optional(schema: JsonObject) -> int:
    return sum(
        len(part.get("properties", {}).keys() - part.get("required", []))
        for _path, part in schemas.walk(schema)
    )


def count_unions(schema: JsonObject) -> int:
    return sum("anyOf" in part or len(schemas.types(part)) > 1 for _path, part in schemas.walk(schema))


def with_inclusive_bounds(schema: JsonObject) -> JsonObject:
    """Makes one level's bounds inclusive. A bound that is not quite the same is also said in words."""
    result = dict(schema)
    is_whole = set(schemas.types(schema)) - {"null"} == {"integer"}
    for exclusive, inclusive, tighter, inwards, words in (
        ("exclusiveMinimum", "minimum", max, 1, "greater"),
        ("exclusiveMaximum", "maximum", min, -1, "less"),
    ):
        if (bound := result.pop(exclusive, None)) is None:
            continue
        limit = inwards * (math.floor(inwards * bound) + 1) if is_whole else bound
        result[inclusive] = tighter(limit, result.get(inclusive, limit))
        if not is_whole:
            result = parts.noting(result, f"Must be {words} than {bound}.")
    return result


@dataclass
class _Narrowing:
    subset: Subset
    definitions: JsonObject
    repeats: int
    parts_left: int
    choices_left: int = _MOST_CHOICES
    was_cut: bool = False

    def whole(self, root: JsonObject) -> JsonObject:
        closed = self._typed({**root, "additionalProperties": False}, "object", (), 1)
        return references.with_definitions(closed, self.definitions, lambda each: self._part(each, (), 1))

    def _part(self, schema: Any, trail: tuple[str, ...], depth: int) -> JsonObject:
        self.parts_left -= 1
        if self.parts_left < 0 or depth > self.subset.deepest or len(trail) > 4 * self.subset.deepest:
            raise _TooBig
        if not isinstance(schema, dict):
            raise Inexpressible if schema else _Cut
        if self.subset.takes_recursion and schema.keys() - parts.ANNOTATIONS == {"$ref"}:
            # Nothing may stand beside a reference.
            reference, words = {"$ref": schema["$ref"]}, self._words(schema)
            return {"anyOf": [reference], **words} if words else reference
        schema, followed = parts.opened(schema, self.definitions)
        if any(trail.count(name) >= self.repeats for name in followed):
            self.was_cut = True
            raise _Cut
        trail = (*trail, *followed)
        if "const" in schema:
            schema = {**parts.without(schema, "const"), "enum": [schema["const"]]}
        if keyword := next((each for each in ("anyOf", "oneOf") if _are_shapes(schema.get(each))), None):
            return self._either(schema, keyword, trail, depth)
        kinds = _kinds(schema)
        if len(kinds) == 1:
            return self._typed(schema, kinds[0], trail, depth)
        bare = parts.without(schema, *parts.ANNOTATIONS)
        return self._any_of([self._typed(bare, kind, trail, depth) for kind in kinds], self._words(schema))

    def _value(self, schema: Any, trail: tuple[str, ...], depth: int) -> JsonObject:
        """Narrows the schema of a property or an item."""
        result = self._part(schema, trail, depth + 1)
        if self.subset.is_openapi and result.get("type") == "null":
            raise _Cut
        return result

    def _either(self, schema: JsonObject, keyword: str, trail: tuple[str, ...], depth: int) -> JsonObject:
        shared = {key: value for key, value in schema.items() if key in parts.RULES and key != keyword}
        branches = []
        for branch in schema[keyword]:
            with suppress(_Cut):
                # The empty name counts the level, which adds no depth to a value.
                branches.append(
                    self._part({"allOf": [branch, shared]} if shared else branch, (*trail, ""), depth)
                )
        words = self._words(schema)
        if keyword == "oneOf":
            words = parts.noting(words, "Must fit exactly one of the choices.")
        return self._any_of(branches, words)

    def _any_of(self, branches: list[JsonObject], words: JsonObject) -> JsonObject:
        others = [each for each in branches if each.get("type") != "null"]
        if not others:
            raise _Cut
        result: JsonObject = others[0] if len(others) == 1 and "$ref" not in others[0] else {"anyOf": others}
        if words:
            result = parts.noting({**result, **words}, result.get("description", ""))
        if len(others) == len(branches):
            return result
        return {**result, "nullable": True} if self.subset.is_openapi else parts.or_null(result)

    def _typed(self, schema: JsonObject, kind: str, trail: tuple[str, ...], depth: int) -> JsonObject:
        if kind == "null":
            return {"type": "null"}
        family = "number" if kind == "integer" else kind
        foreign = {keyword for name, keywords in _OF_TYPE.items() if name != family for keyword in keywords}
        if self.subset.is_openapi:
            schema = with_inclusive_bounds(schema)
        rules = {key: value for key, value in schema.items() if key in parts.RULES - foreign - {"type"}}
        result = {"type": kind, **self._words(schema)}
        if kind == "object":
            result |= self._members(rules, trail, depth)
        elif kind == "array":
            item = rules.pop("items", True)
            if "prefixItems" in rules:
                item = {"anyOf": [*rules["prefixItems"], *([item] if item and item is not True else [])]}
            result["items"] = self._value(item, trail, depth)
        elif "enum" in rules and (kind == "string" or not self.subset.is_openapi):
            fitting = (kind, "integer") if kind == "number" else (kind,)
            choices = [each for each in rules["enum"] if parts.type_of(each) in fitting]
            if 0 < len(choices) < self.choices_left:
                # One more for the null that an optional property gains.
                self.choices_left -= len(choices) + 1
                result["enum"] = choices
                del rules["enum"]
        result |= {key: rules.pop(key) for key in list(rules) if self._takes(key, rules[key], kind)}
        return parts.noting(result, f"Must also satisfy: {jsontext.dumps(rules)}") if rules else result

    def _members(self, rules: JsonObject, trail: tuple[str, ...], depth: int) -> JsonObject:
        declared, required = rules.pop("properties", {}), rules.pop("required", [])
        is_closed = rules.pop("additionalProperties", True) is False
        may_be_empty = is_closed and (depth == 1 or not self.subset.is_openapi)
        if not (declared or may_be_empty) or set(required) - declared.keys():
            raise Inexpressible
        members = {}
        for name, schema in declared.items():
            try:
                members[name] = self._value(schema, trail, depth)
            except _Cut:
                if name in required:
                    raise
        if declared and not members:
            raise _Cut
        if self.subset.requires_every_property:
            members = {
                name: each if name in required else parts.or_null(each) for name, each in members.items()
            }
            required = list(members)
        closing = {} if self.subset.is_openapi else {"additionalProperties": False}
        return {"properties": members, "required": required, **closing}

    def _takes(self, keyword: str, value: Any, kind: str) -> bool:
        if keyword == "format":
            return kind == "string" and value in self.subset.formats
        if keyword == "pattern" and _BEYOND_SIMPLE_PATTERNS.search(value):
            return False
        return keyword in self.subset.keywords

    def _words(self, schema: JsonObject) -> JsonObject:
        words = {"description": schema["description"]} if schema.get("description") else {}
        if schema.get("contentEncoding") == "base64" and "base64" not in words.get("description", ""):
            words = parts.noting(words, "In base64.")
        default = schema.get("default")
        return words if default is None else parts.noting(words, f"Default: {jsontext.dumps(default)}.")


def _are_shapes(branches: Any) -> bool:
    """Returns whether the branches describe values, and not only which properties must come together."""
    shaping = {"type", "properties", "items", "enum", "const", "$ref", *schemas.COMBINATORS}
    return any(values.mapping(branch).keys() & shaping for branch in values.sequence(branches))


def _kinds(schema: JsonObject) -> list[str]:
    kinds = schemas.types(schema) or [parts.type_of(choice) for choice in schema.get("enum", [])]
    kinds = kinds or [kind for kind, key in (("object", "properties"), ("array", "items")) if key in schema]
    if not kinds:
        raise Inexpressible
    if "enum" in schema and None not in schema["enum"]:
        kinds = [kind for kind in kinds if kind != "null"]
    return list(dict.fromkeys(kinds))
