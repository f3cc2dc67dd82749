"""Walking and checking JSON Schemas, and working one out from a sample reply."""

import json
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from . import field_paths, limits, patterns
from .jsontext import JsonObject
from .problems import Path, Problem, _, problem

DIALECT = "https://json-schema.org/draft/2020-12/schema"

COMBINATORS = ("allOf", "anyOf", "oneOf")
_ONE_SCHEMA = {
    *("items", "contains", "unevaluatedItems", "contentSchema", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
_LIST_OF_SCHEMAS = {*COMBINATORS, "prefixItems"}
_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_META_VALIDATOR = Draft202012Validator(Draft202012Validator.META_SCHEMA)

_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
_ID = re.compile(r"\d{3}|@|^\d")


def children(schema: JsonObject) -> Iterator[tuple[Path, JsonObject]]:
    for keyword, value in schema.items():
        found: list[tuple[Path, Any]] = []
        if keyword in _ONE_SCHEMA:
            found = [((keyword,), value)]
        elif keyword in _LIST_OF_SCHEMAS and isinstance(value, list):
            found = [((keyword, index), each) for index, each in enumerate(value)]
        elif keyword in _NAMED_SCHEMAS and isinstance(value, dict):
            found = [((keyword, name), each) for name, each in value.items()]
        yield from ((path, each) for path, each in found if isinstance(each, dict))


def walk(schema: JsonObject, path: Path = ()) -> Iterator[tuple[Path, JsonObject]]:
    """Yields the schema and all within it. A caller may edit each one before the walk goes into it."""
    yield path, schema
    for step, child in list(children(schema)):
        yield from walk(child, (*path, *step))


def same_level(schema: JsonObject) -> Iterator[JsonObject]:
    """Yields the schema and its parts that describe the same value, such as each branch of `anyOf`."""
    yield schema
    for (keyword, *_rest), child in list(children(schema)):
        if keyword in (*COMBINATORS, "not", "if", "then", "else", "dependentSchemas"):
            yield from same_level(child)


def types(schema: JsonObject) -> list[Any]:
    declared = schema.get("type", [])
    return declared if isinstance(declared, list) else [declared]


class Fields:
    """What a schema says of one place in a value, through its references and branches."""

    def __init__(self, root: JsonObject, declared: list[Any]) -> None:
        self._root, self._fields = root, dict[str | None, "Fields"]()
        self.parts = [part for part in declared if isinstance(part, dict)]
        for part in self.parts:
            inner = [each for keyword in COMBINATORS for each in part.get(keyword, [])]
            if part.get("$ref", "").startswith("#"):
                inner.append(field_paths.value_at(root, tuple(part["$ref"].split("/")[1:])))
            seen = set(map(id, self.parts))
            self.parts += [each for each in inner if isinstance(each, dict) and id(each) not in seen]
        self.properties = dict.fromkeys(name for part in self.parts for name in part.get("properties", {}))
        self.kinds = {kind for part in self.parts for kind in _kinds(part)}

    @classmethod
    def of(cls, schema: JsonObject) -> "Fields":
        return cls(schema, [schema])

    def field(self, name: str) -> "Fields":
        # All that are not declared share one entry.
        if (key := name if name in self.properties else None) not in self._fields:
            declared = [part.get("properties", {}).get(key) for part in self.parts if key is not None] or [
                each
                for part in self.parts
                for each in (part.get("additionalProperties"), *part.get("patternProperties", {}).values())
            ]
            self._fields[key] = Fields(self._root, declared)
        return self._fields[key]

    @cached_property
    def items(self) -> "Fields":
        declared = [each for part in self.parts for each in (part.get("items"), *part.get("prefixItems", []))]
        return Fields(self._root, declared)


def _kinds(part: JsonObject) -> list[str]:
    """Returns the types that a part declares, or else those that its fields or choices imply."""
    choices = part.get("enum", [part["const"]] if "const" in part else [])
    return types(part) or [
        *(["object"] if "properties" in part else []),
        *(_TYPES.get(type(each), "null") for each in choices),
    ]


def is_bare_array(schema: JsonObject) -> bool:
    return "array" in types(schema) and not isinstance(schema.get("items"), dict)


def depth(schema: JsonObject) -> int:
    return 1 + max((depth(child) for _path, child in children(schema)), default=0)


def malformed(schema: JsonObject) -> Iterator[Problem]:
    if depth(schema) > limits.SCHEMA_DEPTH:
        yield problem(_("A schema can be nested at most %(limit)s deep."), limit=limits.SCHEMA_DEPTH)
    elif not all(_is_well_formed(part) for _path, part in walk(schema)) and (
        error := best_match(_META_VALIDATOR.iter_errors(schema))
    ):
        template = _("This is not valid JSON Schema: %(reason)s")
        yield problem(template, *error.absolute_path, reason=error.message[:200])


def unusable(schema: JsonObject) -> Iterator[Problem]:
    """Yields what is well-formed, but could not be enforced on a call."""
    parts = list(walk(schema))
    for path, part in parts:
        own = [part["pattern"]] if "pattern" in part else []
        for pattern in [*own, *part.get("patternProperties", {})]:
            if not patterns.is_valid(pattern):
                yield bad_pattern(pattern).under(*path, "pattern")
        for low, high in (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems")):
            if low in part and high in part and part[low] > part[high]:
                yield problem(_("The lower limit is above the upper one."), *path, low)
    # jsonschema would match these patterns with a backtracking engine.
    if all(
        any(key in part for _path, part in parts) for key in ("patternProperties", "unevaluatedProperties")
    ):
        yield problem(_("Use additionalProperties, not unevaluatedProperties, beside patternProperties."))
    try:
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        yield from _loose_references(schema, resolver, (), {id(part) for _path, part in parts})
    except ValueError:
        yield problem(_("An $id in this schema is not a valid address."))


def bad_pattern(pattern: str) -> Problem:
    template = _("The pattern %(pattern)s is not valid. Look-arounds and back-references are not supported.")
    return problem(template, pattern=pattern[:200])


def _loose_references(schema: JsonObject, resolver: Any, path: Path, checked: set[int]) -> Iterator[Problem]:
    for keyword in ("$ref", "$dynamicRef"):
        if keyword not in schema:
            continue
        try:
            target = resolver.lookup(schema[keyword]).contents
        except (Unresolvable, AttributeError, TypeError, ValueError):
            target = None
        if not isinstance(target, bool) and id(target) not in checked:
            template = _("%(reference)s is not a part of this schema, and references are never fetched.")
            yield problem(template, *path, keyword, reference=schema[keyword][:200])
    for step, child in children(schema):
        inner = resolver.in_subresource(DRAFT202012.create_resource(child))
        yield from _loose_references(child, inner, (*path, *step), checked)


def _is_well_formed(part: JsonObject) -> bool:
    """Checks one level.

    The metaschema is slow, and without their words and children most levels are alike.
    """
    outline = {
        key: "" if key in ("title", "description") and isinstance(value, str) else value
        for key, value in part.items()
    }
    for keyword in {str(path[0]) for path, _child in children(part)}:
        value = part[keyword]
        members = value.values() if isinstance(value, dict) else value
        if keyword in _ONE_SCHEMA or all(isinstance(each, dict) for each in members):
            outline[keyword] = {} if isinstance(value, dict) else [{}]
    text = json.dumps(outline)
    return _fits_metaschema(text) if len(text) < 2000 else _META_VALIDATOR.is_valid(outline)


@lru_cache(maxsize=4096)
def _fits_metaschema(text: str) -> bool:
    return _META_VALIDATOR.is_valid(json.loads(text))


def with_fields_of(sample: Any, schema: JsonObject) -> JsonObject:
    """Returns `schema`, plus the fields of `sample` that it lacks. What people wrote in it stays."""
    return _extend(schema, [sample], limits.SCHEMA_DEPTH)


def fields_seen(samples: list[Any]) -> JsonObject:
    """Returns the fields of some results. An object that is keyed by ids gives only what its entries hold."""
    return _extend({}, samples, limits.SCHEMA_DEPTH, hides_ids=True)


def _extend(schema: JsonObject, samples: list[Any], depth_left: int, hides_ids: bool = False) -> JsonObject:
    result = dict(schema)
    # One sample cannot show that a number is always whole, or what a null stands in for.
    seen = list(dict.fromkeys(_TYPES[type(sample)] for sample in samples if sample is not None))
    if seen and any(sample is None for sample in samples):
        seen.append("null")
    if seen:
        result.setdefault("type", seen[0] if len(seen) == 1 else seen)
    if depth_left == 1:
        return result

    by_name: dict[str, list[Any]] = {}
    for sample in samples:
        for name, value in sample.items() if isinstance(sample, dict) else ():
            by_name.setdefault(name, []).append(value)
    if hides_ids and any(_is_id(name, values[0]) for name, values in by_name.items()):
        entries = [value for values in by_name.values() for value in values]
        result["additionalProperties"] = _extend({}, entries, depth_left - 1, hides_ids)
    elif by_name:
        properties = result["properties"] = dict(result.get("properties", {}))
        for name, values in by_name.items():
            if isinstance(known := properties.get(name, {}), dict):
                properties[name] = _extend(known, values, depth_left - 1, hides_ids)

    items = [item for sample in samples if isinstance(sample, list) for item in sample]
    if items and isinstance(known := result.get("items", {}), dict):
        result["items"] = _extend(known, items, depth_left - 1, hides_ids)
    return result


def _is_id(key: str, value: Any) -> bool:
    """Tells a key that is data, such as `card_4821`, from the name of a field, such as `address1`."""
    return bool(_ID.search(key)) or (isinstance(value, dict) and key in value.values())
