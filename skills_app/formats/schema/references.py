"""Schemas made to stand alone: what their references name is copied in, and nothing is fetched."""

import graphlib
import re
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from skills_app.formats import values
from skills_app.spec import limits, names, schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem

from . import parts

MOST_PARTS = 2_500

_REFERENCES = ("$ref", "$dynamicRef")
_ADDRESSING = ("$id", "$anchor", "$dynamicAnchor", "$defs", "definitions", *_REFERENCES)
# A definition this small is easier to read in place, however often it is used.
_SMALL = 8
_DEEPEST_INLINE = limits.SCHEMA_DEPTH - 8


@dataclass
class Bundler:
    """Gathers what a schema refers to under `$defs`, the nearest first, up to `most_parts` schemas."""

    # Takes the part that holds a reference, and the reference. None if that leads nowhere.
    look_up: Callable[[JsonObject, str], Any]
    warnings: list[Problem]
    # Applied to each level as it is copied.
    prepare: Callable[[JsonObject], JsonObject] = dict
    most_parts: int = MOST_PARTS
    parts_copied: int = 0
    _names: dict[int, str] = field(default_factory=dict)
    _definitions: JsonObject = field(default_factory=dict)
    _waiting: deque[tuple[str, JsonObject]] = field(default_factory=deque)
    _is_loosened: bool = False

    def bundled(self, schema: JsonObject) -> JsonObject:
        root, shortened = self._copy(schema), []
        while self._waiting:
            name, target = self._waiting.popleft()
            if self.parts_copied < self.most_parts:
                self._definitions[name] = self._copy(target)
            else:
                outline: JsonObject = {
                    key: target[key] for key in ("type", "nullable", "description") if key in target
                }
                self._definitions[name] = self.prepare(outline)
                shortened.append(name)
        if shortened:
            template = _("The schema is very large, so these parts of it are not spelled out: %(names)s.")
            self.warnings.append(problem(template, names=values.listed(shortened)))
        self._break_loops()
        result = inlined(root, self._definitions)
        return _with_any_of(result) if shortened or self._is_loosened else result

    def _copy(self, schema: JsonObject) -> JsonObject:
        self.parts_copied += 1
        result = parts.mapped(self.prepare(parts.without(schema, *_ADDRESSING)), self._copy)
        reference = next((schema[key] for key in _REFERENCES if isinstance(schema.get(key), str)), None)
        if reference is None:
            return result
        target = self.look_up(schema, reference)
        if isinstance(target, dict):
            return {"$ref": f"#/$defs/{self._name(target, reference)}", **result}
        if target is False:
            return {**result, "not": {}}
        if target is not True:
            self._is_loosened = True
            self.warnings.append(unresolved(reference))
        return result

    def _name(self, target: JsonObject, reference: str) -> str:
        if id(target) not in self._names:
            last = re.sub(r"[^A-Za-z0-9_]+", "_", reference.rpartition("/")[2]).strip("_")
            name = self._names[id(target)] = names.unused(
                last[: names.MAX_LENGTH] or "Root", self._definitions
            )
            self._definitions[name] = {}
            self._waiting.append((name, target))
        return self._names[id(target)]

    def _break_loops(self) -> None:
        """Removes references that lead round in a circle.

        A base type may list its subtypes, which extend it. Checking a value would then never end.
        """
        links = {
            name: [part for part in schemas.same_level(schema) if "$ref" in part]
            for name, schema in self._definitions.items()
        }
        order = {name: index for index, name in enumerate(links)}
        while True:
            graph = {
                name: [parts.definition_name(each) for each in own if "$ref" in each]
                for name, own in links.items()
            }
            try:
                return graphlib.TopologicalSorter(graph).prepare()
            except graphlib.CycleError as error:
                loop = error.args[1]
            first = min(loop, key=order.__getitem__)
            for part in (
                part for name in loop for part in links[name] if parts.definition_name(part) == first
            ):
                del part["$ref"]
            self._is_loosened = True


def unresolved(reference: str) -> Problem:
    template = _("%(reference)s is not among the imported files, and references are never fetched.")
    return problem(template, reference=reference[:200])


def standing_alone(
    schema: JsonObject, warnings: list[Problem], prepare: Callable[[JsonObject], JsonObject] = dict
) -> JsonObject:
    """Returns a copy whose only references are `#/$defs/Name`, whichever way `schema` spells its own."""
    resolvers: dict[int, Any] = {}

    def note_scopes(part: JsonObject, resolver: Any) -> None:
        resolvers[id(part)] = resolver
        for _path, child in schemas.children(part):
            note_scopes(child, resolver.in_subresource(DRAFT202012.create_resource(child)))

    def look_up(part: JsonObject, reference: str) -> Any:
        try:
            if not resolvers:
                note_scopes(schema, Registry().resolver_with_root(DRAFT202012.create_resource(schema)))
            return resolvers.get(id(part), resolvers[id(schema)]).lookup(reference).contents
        except (Unresolvable, AttributeError, LookupError, TypeError, ValueError):
            return None

    return Bundler(look_up, warnings, prepare).bundled(schema)


def inlined(root: JsonObject, definitions: JsonObject) -> JsonObject:
    """Puts each definition that is small or used once in its place in `root`, and the others in `$defs`."""
    uses = Counter(name for schema in (root, *definitions.values()) for name in _referred_to(schema))
    # Whatever holds itself is used twice or more, so this ends.
    movable = {
        name: schemas.depth(schema)
        for name, schema in definitions.items()
        if uses[name] == 1 or (parts.size(schema) <= _SMALL and not _referred_to(schema))
    }

    def expand(schema: JsonObject, depth: int) -> JsonObject:
        result = parts.mapped(schema, lambda child: expand(child, depth + 1))
        name = parts.definition_name(schema)
        if name not in movable or depth + movable[name] > _DEEPEST_INLINE:
            return result
        target, own = expand(definitions[name], depth + 1), parts.without(result, "$ref")
        if own.keys() <= parts.ANNOTATIONS:
            return {**target, **own}
        return {**own, "allOf": [target, *own.get("allOf", [])]}

    return with_definitions(expand(root, 1), definitions, lambda schema: expand(schema, 2))


def with_definitions(
    root: JsonObject, definitions: JsonObject, change: Callable[[JsonObject], JsonObject] = dict
) -> JsonObject:
    """Returns `root` with those of `definitions` that it reaches, each after `change`."""
    kept: JsonObject = {}
    waiting = deque(_referred_to(root))
    while waiting:
        if (name := waiting.popleft()) not in kept:
            kept[name] = change(definitions[name])
            waiting += _referred_to(kept[name])
    return {**root, "$defs": kept} if kept else root


def _referred_to(schema: JsonObject) -> list[str]:
    return [parts.definition_name(part) for _path, part in schemas.walk(schema) if "$ref" in part]


def _with_any_of(schema: JsonObject) -> JsonObject:
    """Turns `oneOf` into `anyOf`, since branches that lost their details overlap and a value may fit two."""
    result = parts.mapped(schema, _with_any_of)
    if "oneOf" in result and "anyOf" not in result:
        result["anyOf"] = result.pop("oneOf")
    return result
