"""What a guard, a confirmation and a tool's `remember` can read, as JSON Schemas for the checks and the form.

`tools` is every tool that may be named, by name. `context` and `session` list what is known, and stay open.
"""

from collections.abc import Iterable, Mapping, Sequence

from . import dataflow, expressions, field_paths, schemas
from .dataflow import closed
from .guards import Guard, Lookup
from .jsontext import JsonObject
from .skill import Skill, Tool

_OPENINGS = ("additionalProperties", "patternProperties", "$ref", *schemas.COMBINATORS)
_NOW = {"type": "string", "format": "date-time"}


def of_guard(skill: Skill, guard: Guard, tools: Mapping[str, Tool], lookup: int | None = None) -> JsonObject:
    """Returns what the guard's condition and message can read, or else the look-up at that index."""
    guarded = [tools[name] for name in skill.tools_guarded_by(guard) if name in tools]
    return readable(guarded, guard.lookups, tools, lookup)


def of_confirm(tool: Tool, tools: Mapping[str, Tool], lookup: int | None = None) -> JsonObject:
    """Returns what the tool's question can quote, or else what the look-up at that index can read."""
    return readable([tool], tool.confirm.lookups if tool.confirm else [], tools, lookup)


def of_remember(tool: Tool, tools: Mapping[str, Tool]) -> JsonObject:
    return closed(_of_call([tool], tools) | {"result": dataflow.output_of(tool)})


def readable(
    guarded: Sequence[Tool], lookups: Sequence[Lookup], tools: Mapping[str, Tool], lookup: int | None = None
) -> JsonObject:
    """Returns what can be read on a call of one of `guarded`.

    The look-up at the index `lookup` reads only those before it, and `item` if it has a `for_each`.
    """
    results: JsonObject = {}
    for each in lookups[:lookup]:
        output = dataflow.output_of(tools[each.tool]) if each.tool in tools else {}
        results[each.id] = {"type": "array", "items": output} if each.for_each else output
    roots = _of_call(guarded, tools) | {"lookups": closed(results), "now": _NOW}
    if lookup is not None and lookups[lookup].for_each:
        items = dataflow.schema_of(lookups[lookup].for_each, closed(roots)).get("items")
        roots["item"] = items if isinstance(items, dict) else {}
    return closed(roots)


def facts(tools: Iterable[Tool]) -> JsonObject:
    """Returns the schema of each fact that one of these tools remembers, by its name."""
    found: JsonObject = {}
    for tool in tools:
        for name, source in tool.remember.items():
            data = closed({"input": closed(tool.properties), "result": dataflow.output_of(tool)})
            found[name] = found.get(name) or dataflow.schema_of(source, data)
    return found


def reads(sources: Iterable[str], texts: Iterable[str] = ()) -> list[expressions.Field]:
    """Returns the fields that formulas read, and that texts quote in braces."""
    quoted = [expressions.Field(path) for text in texts for path in field_paths.in_text(text)]
    return [*(field for source in sources for field in expressions.references(source)), *quoted]


def read_by(guard: Guard) -> list[expressions.Field]:
    """Returns the fields on which the guard's verdict rests."""
    return reads([guard.require, *formulas_of(guard.lookups)])


def formulas_of(lookups: Iterable[Lookup]) -> list[str]:
    return [source for each in lookups for source in (each.for_each, *each.inputs.values()) if source]


def _of_call(guarded: Sequence[Tool], tools: Mapping[str, Tool]) -> JsonObject:
    # A parameter that only some of the tools have is listed, since `has()` can ask for it.
    parameters = {name: part for tool in reversed(guarded) for name, part in tool.properties.items()}
    takes_any = any(tool.parameters.get(key) for tool in guarded for key in _OPENINGS)
    context = {
        name: tool.properties.get(name, {}) for tool in (*tools.values(), *guarded) for name in tool.context
    }
    return {
        "input": closed(parameters) if guarded and not takes_any else _open(parameters),
        "context": _open(context),
        "session": _open(facts(tools.values())),
    }


def _open(properties: JsonObject) -> JsonObject:
    return {"type": "object", "properties": properties, "additionalProperties": True}
