"""Turns what a model sent into a binding's arguments, and repairs them where only one thing can be meant."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from jsonschema import ValidationError

from skills_app.formats import tool_definitions
from skills_app.spec import choices, field_paths, jsontext, schemas, validation
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Path
from skills_app.spec.skill import Tool

from .errors import Code, ToolError

# Neither "007" nor "1,000": the first may be a code, and the second is 1 in much of the world.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?")
_OPENINGS = ("additionalProperties", "unevaluatedProperties", "$ref")
_MOST_NOTED = 100
_MOST_PARTS = 50

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_MOST_FIELDS = 40
# Only with the year first, since 3/4 is another day in another country.
_CLOCK_TIME = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)[Tt ](\d\d?)(:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(Z|[+-]\d\d(?::?\d\d)?)?"
)


@dataclass
class Repairer:
    root: JsonObject
    may_guess: bool
    # Returns the zone of a time without an offset, or "". It is only asked when one is met.
    zone: Callable[[], str] = str
    # Each has `field`, `repair`, `to`, and but for a default `from`.
    repairs: list[JsonObject] = field(default_factory=list)
    undeclared: list[Path] = field(default_factory=list)

    def repaired(self, value: Any, schema: Any, path: Path = ()) -> Any:
        parts = self._parts(schema)
        for part in parts:
            value = self._choice(self._converted(value, part, path), part, path)
            value = self._with_offset(value, path) if part.get("format") == "date-time" else value
            for keyword in ("anyOf", "oneOf") if path else ():
                value = self._by_branch(value, part.get(keyword, []), path)
        if isinstance(value, dict):
            return self._members(value, parts, path)
        items = [part["items"] for part in parts if "items" in part and "prefixItems" not in part]
        if isinstance(value, list) and items:
            return [self.repaired(item, items[0], (*path, index)) for index, item in enumerate(value)]
        return value

    def _parts(self, schema: Any) -> list[JsonObject]:
        """Returns the schema, and those that it takes in whole."""
        parts = [schema] if isinstance(schema, dict) else []
        for part in parts:
            inner = [*part.get("allOf", []), self._target(part.get("$ref", ""))]
            parts += [each for each in inner if isinstance(each, dict) and len(parts) < _MOST_PARTS]
        return parts

    def _target(self, reference: str) -> Any:
        return (
            field_paths.value_at(self.root, tuple(reference.split("/")[1:]))
            if reference[:2] == "#/"
            else None
        )

    def _converted(self, value: Any, part: JsonObject, path: Path) -> Any:
        kinds = schemas.types(part)
        if type(value) is float and value.is_integer() and abs(value) < 2**53 and kinds == ["integer"]:
            return self._noted(path, "converted", value, int(value))
        if not kinds or any(_is_of(value, kind) for kind in kinds):
            return value
        for reading in _readings(value):
            if any(_is_of(reading, kind) for kind in kinds):
                return self._noted(path, "converted", value, reading)
        return value

    def _choice(self, value: Any, part: JsonObject, path: Path) -> Any:
        if "enum" not in part or not isinstance(value, str | int) or value in part["enum"]:
            return value
        for repair, may_guess in (("choice", False), ("nearest", self.may_guess)):
            if found := choices.matching(value, part, may_guess=may_guess):
                return self._noted(path, repair, value, found[0]) if len(found) == 1 else value
        return value

    def _with_offset(self, value: Any, path: Path) -> Any:
        found = _CLOCK_TIME.fullmatch(value) if isinstance(value, str) else None
        if not found or self._fits(value, {"format": "date-time"}):
            return value
        with suppress(ValueError):
            moment = datetime.fromisoformat("{}-{:0>2}-{:0>2}T{:0>2}{}{}".format(*found.groups("")))
            if moment.tzinfo:
                return self._noted(path, "converted", value, moment.isoformat())
            if zone := self.zone():
                moment = moment.replace(tzinfo=ZoneInfo(zone))
                # When the clocks change, an hour is skipped or comes twice.
                if moment.utcoffset() == moment.replace(fold=1).utcoffset():
                    return self._noted(path, "zone", value, moment.isoformat())
        return value

    def _by_branch(self, value: Any, branches: list[Any], path: Path) -> Any:
        if any(self._fits(value, branch) for branch in branches):
            return value
        fitting = {}
        for branch in branches:
            attempt = replace(self, repairs=[], undeclared=[])
            if self._fits(mended := attempt.repaired(value, branch, path), branch) and not attempt.undeclared:
                fitting[jsontext.dumps(mended)] = mended, attempt.repairs
        if len(fitting) != 1:
            return value
        [(mended, repairs)] = fitting.values()
        self.repairs += repairs
        return mended

    def _members(self, value: JsonObject, parts: list[JsonObject], path: Path) -> JsonObject:
        declared = {
            name: each for part in reversed(parts) for name, each in part.get("properties", {}).items()
        }
        result = {
            name: self.repaired(item, declared.get(name), (*path, name)) for name, item in value.items()
        }
        for name, each in declared.items():
            # Real schemas give defaults such as null or "none" to mean that the argument may be left out.
            default = each.get("default") if isinstance(each, dict) else None
            if name not in result and default is not None and self._fits(default, each):
                result[name] = default
                self._note({"field": field_paths.dotted((*path, name)), "repair": "default", "to": default})
        levels = [level for part in parts for level in schemas.same_level(part)]
        followed = [id(part) for part in parts if self._target(part.get("$ref", ""))]
        is_open = any(
            key in level and not (key == "$ref" and id(level) in followed)
            for level in levels
            for key in _OPENINGS
        )
        # An object within that names no field is there to take any.
        if not is_open and (declared or not path):
            self.undeclared += [
                (*path, name)
                for name in value
                if not any(
                    validation.declares(level, name) or name in level.get("required", []) for level in levels
                )
            ]
        return result

    def _fits(self, value: Any, part: Any) -> bool:
        return not validation.errors(value, self.root, part=part)

    def _noted(self, path: Path, repair: str, before: Any, after: Any) -> Any:
        self._note({"field": field_paths.dotted(path), "repair": repair, "from": before, "to": after})
        return after

    def _note(self, repair: JsonObject) -> None:
        if len(self.repairs) < _MOST_NOTED:
            self.repairs.append(repair)


def _readings(value: Any) -> list[Any]:
    if type(value) is int:
        return [str(value)]
    if not isinstance(value, str):
        return []
    plain = unicodedata.normalize("NFKC", value).strip()
    if plain.lower() in ("true", "false"):
        return [plain.lower() == "true"]
    with suppress(InputError):
        if _NUMBER.fullmatch(plain):
            number = jsontext.loads(plain)
            return [int(plain.partition(".")[0]) if re.fullmatch(r"[^.]*\.0+", plain) else number]
        if value.lstrip()[:1] in ("[", "{"):
            return [jsontext.loads(value)]
    return []


def _is_of(value: Any, kind: str) -> bool:
    python_types: dict[str, tuple[type, ...]] = {
        "string": (str,),
        "integer": (int,),
        "number": (int, float),
        "boolean": (bool,),
        "array": (list,),
        "object": (dict,),
        "null": (type(None),),
    }
    return type(value) in python_types[kind]


@dataclass(frozen=True)
class Prepared:
    values: JsonObject
    repairs: list[JsonObject]


def prepare(
    tool: Tool,
    given: JsonObject,
    context: JsonObject,
    *,
    later: Collection[str] = (),
    zone: Callable[[], str] = str,
) -> Prepared:
    """Repairs and validates the arguments, and fills in the context.

    Required arguments named in `later` may still be missing.
    """
    repairer = Repairer(tool.parameters, may_guess=tool.risk == "read", zone=zone)
    try:
        restored = tool_definitions.restored(tool, given)
        if not jsontext.same(restored, given):
            repairer.repairs.append({"field": "", "repair": "restored", "from": given, "to": restored})
        filled = _context_values(tool, restored, context)
        own = {name: value for name, value in restored.items() if name not in filled}
        values = repairer.repaired(own, tool.parameters) | filled
        errors = validation.errors(values, tool.parameters)
    except (validation.TooComplex, RecursionError):
        raise ToolError("invalid_argument", "The arguments are too complex to check.") from None

    # The model can mend nothing here, and must not learn the value.
    if at_fault := [error.path[0] for error in errors if error.path and error.path[0] in tool.context]:
        raise _bad_context(f"The agent's host sent an invalid value for the context {at_fault[0]}.")
    fields = [each for error in errors for each in _fields_of(error)]
    fields += [_field(path, "invalid_argument", "this is not a known field") for path in repairer.undeclared]
    if fields := [
        each for each in fields if each["code"] != "missing_argument" or each["field"] not in later
    ]:
        raise refusal(fields)
    return Prepared(values, repairer.repairs)


def refusal(fields: list[JsonObject]) -> ToolError:
    fields = list({jsontext.dumps(each): each for each in fields}.values())[:_MOST_FIELDS]
    is_missing = any(each["code"] == "missing_argument" for each in fields)
    message = "; ".join(": ".join(filter(None, [each["field"], each["message"]])) for each in fields)
    return ToolError("missing_argument" if is_missing else "invalid_argument", message, fields=fields)


def invalid(name: str, message: str) -> ToolError:
    return refusal([_field((name,), "invalid_argument", message)])


def missing(path: Path, schema: JsonObject) -> JsonObject:
    declared = schema.get("properties", {}).get(path[-1])
    meaning = declared.get("description", "") if isinstance(declared, dict) else ""
    return _field(
        path, "missing_argument", f"this is required ({meaning[:200]})" if meaning else "this is required"
    )


def _context_values(tool: Tool, given: JsonObject, context: JsonObject) -> JsonObject:
    values = {}
    for name in tool.context:
        if context.get(name) is None:
            raise _bad_context(f"The agent's host did not send the context {name}.")
        declared = tool.properties.get(name)
        values[name] = _as_declared(context[name], declared)
        if name in given and not jsontext.same(_as_declared(given[name], declared), values[name]):
            raise _bad_context(f"{name} is filled by the system, and cannot be set in a call.")
    return values


def _bad_context(message: str) -> ToolError:
    return ToolError("forbidden", message, fault="setup")


def _as_declared(value: Any, part: Any) -> Any:
    """Converts a context value to the declared type.

    One context serves every tool, and one may take an id as text where another takes a number.
    """
    declared = schemas.types(part) if isinstance(part, dict) else []
    if declared == ["string"] and type(value) is int:
        return str(value)
    if declared in (["integer"], ["number"]) and isinstance(value, str) and _WHOLE_NUMBER.fullmatch(value):
        return int(value)
    return value


def _fields_of(error: ValidationError) -> Iterator[JsonObject]:
    path = tuple(error.absolute_path)
    rule: Any = error.validator_value
    instance: Any = error.instance
    schema: Any = error.schema
    if error.validator == "required":
        yield from (missing((*path, name), schema) for name in rule if name not in instance)
    elif error.validator == "additionalProperties":
        unknown = (name for name in instance if not validation.declares(schema, name))
        yield from (
            _field((*path, name), "invalid_argument", "this is not a known field") for name in unknown
        )
    elif not path and error.validator != "dependentRequired":
        # jsonschema quotes the whole value, and at the root that holds the context.
        message = f"the arguments break the rule {error.validator}: {jsontext.dumps(rule)[:300]}"
        yield _field(path, "invalid_argument", message)
    elif (error.validator, rule) == ("format", "date-time"):
        message = f"{instance[:100]!r} is not a date-time with an offset, such as 2030-01-31T09:00:00+08:00"
        yield _field(path, "invalid_argument", message)
    else:
        text = error.message
        yield _field(path, "invalid_argument", text if len(text) <= 300 else f"{text[:100]}…{text[-200:]}")


def _field(path: Path, code: Code, message: str) -> JsonObject:
    return {"field": field_paths.dotted(path)[:120], "code": code, "message": message}
