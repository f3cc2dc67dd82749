"""From what a model sent to the arguments that a binding runs with."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from jsonschema import ValidationError

from skills_app.formats import call_arguments
from skills_app.spec import field_paths, jsontext, schemas, validation
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Path
from skills_app.spec.skill import Tool

from .errors import Code, ToolError
from .repairs import Repairer

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_MOST_FIELDS = 40


@dataclass(frozen=True)
class Prepared:
    values: JsonObject
    repairs: list[JsonObject]


def prepare(tool: Tool, given: JsonObject, context: JsonObject, *, later: Collection[str] = ()) -> Prepared:
    """Required arguments named in `later` may still be missing."""
    repairer = Repairer(tool.parameters, may_guess=tool.risk == "read")
    try:
        restored = call_arguments.restored(tool, given)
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
    """One context serves every tool, and one may take an id as text where another takes a number."""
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
    else:
        text = error.message
        yield _field(path, "invalid_argument", text if len(text) <= 300 else f"{text[:100]}…{text[-200:]}")


def _field(path: Path, code: Code, message: str) -> JsonObject:
    return {"field": field_paths.dotted(path)[:120], "code": code, "message": message}
