"""What each step of a workflow reads and can read, as JSON Schemas for the checks and the form."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from . import expressions, field_paths, schemas
from .jsontext import ABSENT, JsonObject
from .problems import Path
from .skill import TableBinding, Tool
from .workflow import (
    Branch,
    Call,
    Handoff,
    Message,
    Repeat,
    Result,
    Step,
    Together,
    WorkflowBinding,
    always_finishes,
    walk,
)

NOW = {"type": "string", "format": "date-time"}
_TEXT = {"type": "string"}
_ERROR = {"type": "object", "properties": {"code": _TEXT, "message": _TEXT}}


def sources(step: Step) -> dict[Path, str]:
    """Returns the step's own expressions, by their place in it."""
    match step:
        case Call():
            return {("inputs", name): source for name, source in step.inputs.items()}
        case Result():
            return {("fields", name): source for name, source in step.fields.items()}
        case Branch():
            return {("condition",): step.condition}
        case Repeat():
            return {("items",): step.items}
    return {}


def reads(step: Step) -> Iterator[tuple[Path, expressions.Field]]:
    for place, source in sources(step).items():
        yield from ((place, each) for each in expressions.references(source))
    if isinstance(step, Message | Handoff):
        field = "text" if isinstance(step, Message) else "reason"
        for path in field_paths.in_text(getattr(step, field)):
            yield (field,), expressions.Field(path)


def inputs_read(step: Step) -> list[str]:
    if isinstance(step, Together):
        return list(dict.fromkeys(name for inner in step.steps for name in inputs_read(inner)))
    paths = (each.path for _place, each in reads(step) if not each.is_tested)
    return list(dict.fromkeys(str(path[1]) for path in paths if path[0] == "input" and len(path) > 1))


def steps_read(step: Step) -> set[str]:
    """Returns the ids of the steps whose results or errors it reads."""
    paths = (each.path for _place, each in reads(step))
    return {str(path[1]) for path in paths if path[0] in ("steps", "errors") and len(path) > 1}


def steps_read_as_text(binding: WorkflowBinding, find: Callable[[str], Tool]) -> set[str]:
    """Returns the ids of the steps whose whole result a formula searches, or passes on as a text."""
    formulas = (source for _path, step in walk(binding.steps) for source in sources(step).values())
    paths = [path for source in formulas for path in expressions.texts_read(source)]
    paths += [
        expressions.as_path(source) or ()
        for call in binding.calls
        for name, source in call.inputs.items()
        if type_of(find(call.tool).properties.get(name)) == "string"
    ]
    return {str(path[1]) for path in paths if len(path) == 2 and path[0] == "steps"}


def late_inputs(tool: Tool) -> list[str]:
    """Returns required inputs that only a later step needs.

    A call may leave them out, and is asked for them then.
    """
    if not isinstance(tool.binding, WorkflowBinding) or not tool.binding.steps:
        return []
    steps = tool.binding.steps
    later = {name for _path, step in walk(steps) for name in inputs_read(step)} - set(inputs_read(steps[0]))
    return [
        name for name in tool.parameters.get("required", []) if name in later and name not in tool.context
    ]


@dataclass(frozen=True)
class _Known:
    steps: JsonObject = field(default_factory=dict)
    errors: JsonObject = field(default_factory=dict)
    each: JsonObject = field(default_factory=dict)

    def joined(self, other: "_Known") -> "_Known":
        return _Known(self.steps | other.steps, self.errors | other.errors, self.each)


def readable(tool: Tool, tools: Mapping[str, Tool]) -> dict[str, JsonObject]:
    """Returns the schema of what each step can read, by the step's id."""
    found: dict[str, JsonObject] = {}

    def follow(steps: Sequence[Step], known: _Known) -> _Known:
        for step in steps:
            parts = {"input": tool.properties, **vars(known)}
            found[step.id] = closed({root: closed(fields) for root, fields in parts.items()} | {"now": NOW})
            known = after(step, known)
        return known

    def after(step: Step, known: _Known) -> _Known:
        if isinstance(step, Call):
            output = output_of(tools[step.tool]) if step.tool in tools else {}
            errors = {step.id: _ERROR} if step.on_failure == "continue" else {}
            return known.joined(_Known({step.id: output}, errors))
        if isinstance(step, Repeat):
            items = schema_of(step.items, found[step.id]).get("items")
            each = known.each | {step.id: items if isinstance(items, dict) else {}}
            inner = follow(step.steps, replace(known, each=each)).steps
            results = closed({name: inner[name] for name in inner if name not in known.steps})
            return known.joined(_Known({step.id: {"type": "array", "items": results}}))
        paths: list[Sequence[Step]] = []
        if isinstance(step, Branch):
            paths = [step.then, step.otherwise]
        elif isinstance(step, Together):
            paths = [[call] for call in step.steps]
        result = known
        for path in paths:
            reached = follow(path, known)
            result = result if always_finishes(path) else result.joined(reached)
        return result

    if isinstance(tool.binding, WorkflowBinding):
        follow(tool.binding.steps, _Known())
    return found


def output_of(tool: Tool) -> JsonObject:
    """Returns the declared output, or else what a table's own contents show."""
    binding = tool.binding
    if tool.output or not isinstance(binding, TableBinding):
        return tool.output
    if not binding.rows:
        return schemas.with_fields_of(binding.reply, {})
    rows = {"type": "array", "items": closed({column: {} for column in binding.columns})}
    return {"type": "object", "properties": {"count": {"type": "integer"}, "rows": rows}}


def schema_at(schema: Any, path: Path, *, through_lists: bool = False) -> JsonObject | None:
    """Returns a field's schema: None if the field is ruled out, and {} if nothing is said about it."""
    if not isinstance(schema, dict):
        return {}
    if not path:
        return schema
    kinds = schemas.types(schema)
    if "array" in kinds and (through_lists or isinstance(path[0], int)):
        return schema_at(schema.get("items"), path[isinstance(path[0], int) :], through_lists=through_lists)
    if (name := str(path[0])) in schema.get("properties", {}):
        return schema_at(schema["properties"][name], path[1:], through_lists=through_lists)
    if kinds and "object" not in kinds:
        return None
    has_more = any(key in schema for key in ("$ref", "patternProperties", *schemas.COMBINATORS))
    is_open = schema.get("additionalProperties", not schema.get("properties")) is not False
    return {} if has_more or is_open else None


def schema_of(source: str, data: JsonObject) -> JsonObject:
    """Returns an expression's schema, as far as can be told without running it."""
    if path := expressions.as_path(source):
        return schema_at(data, path) or {}
    literal = expressions.as_literal(source)
    return {} if literal in (ABSENT, None) else schemas.with_fields_of(literal, {})


def type_of(schema: Any) -> str:
    """Returns the schema's one type beside null, or else an empty string."""
    kinds = [kind for kind in schemas.types(schema) if kind != "null"] if isinstance(schema, dict) else []
    return kinds[0] if len(kinds) == 1 else ""


def fields(schema: JsonObject, path: Path = (), depth: int = 5) -> Iterator[tuple[Path, JsonObject]]:
    """Yields every declared field, outside lists."""
    for name, part in schema.get("properties", {}).items() if depth else ():
        if isinstance(part, dict):
            yield (*path, name), part
            yield from fields(part, (*path, name), depth - 1)


def closed(properties: JsonObject) -> JsonObject:
    return {"type": "object", "properties": properties, "additionalProperties": False}
