"""What the values in rows hold, as JSON Schemas, and what is wrong with rows."""

import re
from collections.abc import Iterator
from typing import Any

from .. import dataflow, expressions, field_paths, schemas
from ..jsontext import ABSENT, JsonObject
from ..problems import Path, Problem, _, problem
from . import rows
from .parser import parse
from .rows import (
    Aggregate,
    Calculation,
    Clause,
    Duration,
    Elapsed,
    Keyed,
    OneItem,
    Pairs,
    Row,
    Table,
    Value,
)

# JSON has no such type, and formulas do.
DURATION = {"type": "duration"}
NUMBERS = frozenset({"integer", "number"})
TYPES_DIFFER = _("%(field)s cannot be compared in this way: the types differ.")
_TYPES_FOR = {
    **dict.fromkeys(rows.ORDERS, frozenset({"string", "duration", *NUMBERS})),
    **dict.fromkeys(rows.OF_TEXTS, frozenset({"string"})),
    **dict.fromkeys(rows.OF_LISTS, frozenset({"array", "object"})),
}


def schema_of(value: Value, data: JsonObject) -> JsonObject:
    """Returns a value's schema, as far as can be told without running it."""
    match value:
        case Keyed():
            return dataflow.schema_at(held_by(schema_of(value.owner, data)), value.rest) or {}
        case OneItem():
            return dataflow.schema_at(schema_of(value.items, data), (0, *value.rest)) or {}
        case Pairs():
            sides = {"first": value.first, "second": value.second}
            pair = {name: member_of(schema_of(each, data)) for name, each in sides.items()}
            return {"type": "array", "items": dataflow.closed(pair)}
        case Aggregate("count"):
            return {"type": "integer"}
        case Aggregate("sum"):
            return {"type": "number"}
        case Aggregate():
            kind = type_of(value.of, within(value, data))
            return {"type": "number"} if kind in NUMBERS else {}
        case Table():
            kinds = {type_of(cell, data) for row in value.cells for cell in row if cell}
            return {"type": kinds.pop()} if len(kinds) == 1 and "" not in kinds else {}
        case Elapsed() | Duration():
            return DURATION
        case Calculation():
            kinds = {type_of(each, data) for each in (value.left, value.right)}
            # A sum or a difference may also be of texts, lists or times.
            is_number = "duration" not in kinds and (value.sign in "*/" or kinds & NUMBERS)
            return {"type": "number"} if is_number else {}
    if path := rows.path_of(value):
        return dataflow.schema_at(data, path) or {}
    return dataflow.schema_of(value, data)


def type_of(value: Value, data: JsonObject) -> str:
    return dataflow.type_of(schema_of(value, data))


def member_of(schema: JsonObject) -> JsonObject:
    """Returns the schema of a list's items or of an object's keys, which is what `in` and `all` look at."""
    if dataflow.type_of(schema) == "object":
        return {"type": "string"}
    return items if isinstance(items := schema.get("items"), dict) else {}


def held_by(schema: JsonObject) -> JsonObject:
    """Returns the schema of what a list or an object holds under any key."""
    if isinstance(held := schema.get("items", schema.get("additionalProperties")), dict):
        return held
    # A schema that was made from a sample lists the sample's own keys, each with a part of the fields.
    parts = list(schema.get("properties", {}).values())
    if len(kinds := set(map(dataflow.type_of, parts))) != 1 or not (kind := kinds.pop()):
        return {}
    fields = {name: each for part in parts for name, each in part.get("properties", {}).items()}
    return {"type": kind, "properties": fields, "additionalProperties": True}


def within(loop: rows.Loop, data: JsonObject) -> JsonObject:
    """Returns what can be read for each item of the list."""
    roots = {**data.get("properties", {}), loop.variable: member_of(schema_of(loop.items, data))}
    return {**data, "properties": roots}


def gaps(source: str) -> Iterator[Problem]:
    """Yields what is still to be filled in or mended in the rows, whatever their data."""
    found = list(rows.walk(parse(source) or rows.Condition()))
    if "" in found:
        yield problem(_("This condition is not finished. Fill in each of its parts, or remove the row."))
        return
    for part in found:
        if isinstance(part, Table):
            yield from _heading_problems(part.rows)
            yield from _heading_problems(part.columns)
        elif isinstance(part, Clause) and part.operator in rows.AMONG and part.value == "[]":
            yield problem(_("List at least one value."))
        elif isinstance(part, Clause) and _lacks_order(part):
            template = _(
                "%(value)s is not an amount or a time to compare with. "
                "Write it like 1200.50 or 2026-05-01T09:00+08:00."
            )
            yield problem(template, value=part.value)


def problems(source: str, data: JsonObject) -> Iterator[Problem]:
    """Yields what does not fit the types of the fields."""
    for part, known in _walk(parse(source) or rows.Condition(), data):
        if isinstance(part, Clause) and not _is_comparable(part, known):
            yield problem(TYPES_DIFFER, field=rows.source_of(part.field))
        elif isinstance(part, rows.Loop | Keyed | Pairs):
            for items in rows.parts(part)[: 2 if isinstance(part, Pairs) else 1]:
                # `size` also measures a text.
                if not isinstance(items, Row) and type_of(items, known) in ("boolean", *NUMBERS):
                    yield problem(_("%(field)s is not a list."), field=rows.source_of(items))
    if dataflow.type_of(dataflow.schema_of(source, data)) not in ("", "boolean"):
        yield problem(_("A condition must come to yes or no."))


def undeclared_item_fields(source: str, data: JsonObject) -> Iterator[str]:
    """Yields the fields that rows read from a list's items, and that those items do not declare."""
    for part, known in _walk(parse(source) or rows.Condition(), data):
        path: Path | None = rows.path_of(part) if isinstance(part, str) else None
        if path and rows.depth_of(path[0]) is not None and dataflow.schema_at(known, path) is None:
            yield field_paths.dotted(path[1:])
        elif isinstance(part, Keyed):
            held = held_by(schema_of(part.owner, known))
            if dataflow.schema_at(held, part.rest) is None:
                yield field_paths.dotted(part.rest)
        # A plain path is checked with the formula's other fields.
        elif isinstance(part, OneItem) and not expressions.as_path(part.source):
            items = schema_of(part.items, known)
            if dataflow.schema_at(items, (0, *part.rest)) is None:
                yield field_paths.dotted(part.rest)


def _walk(part: Row | Value, data: JsonObject) -> Iterator[tuple[Row | Value, JsonObject]]:
    yield part, data
    inner = within(part, data) if isinstance(part, rows.Loop) else data
    for each in rows.parts(part):
        yield from _walk(each, inner)


def _heading_problems(headings: tuple[str, ...]) -> Iterator[Problem]:
    if "" in headings:
        yield problem(_("Give each row and column of the table a heading."))
    elif repeated := [each for each in headings if headings.count(each) > 1]:
        yield problem(_("The table has the heading %(name)s twice."), name=repeated[0])


def _lacks_order(clause: Clause) -> bool:
    """Returns whether a row compares by order with a typed text that has none, such as "1,200"."""
    if clause.operator not in rows.ORDERS or not isinstance(text := rows.literal_of(clause.value), str):
        return False
    # "500元" would sort as a code, and so stop the workflow at any amount of another length.
    if not text.strip() or re.fullmatch(r"\s*\d[\d.,]*\s*([万千亿元块%％]+|[美欧日港]元|[A-Z]{3})\s*", text):
        return True
    return bool(expressions.check(f"{clause.value} < {clause.value}", ()))


def _is_comparable(clause: Clause, data: JsonObject) -> bool:
    field, operator = type_of(clause.field, data), clause.operator
    if field and field not in _TYPES_FOR.get(operator, {field}):
        return False
    if operator in (*rows.OF_LISTS, *rows.WITHOUT_VALUE):
        return True
    literal, value = rows.literal_of(clause.value), type_of(clause.value, data)
    if operator not in rows.AMONG:
        return _are_comparable(field, value, literal, is_text=operator in rows.OF_TEXTS)
    if not isinstance(literal, list):
        return value in ("", "array", "object")
    listed = ((dataflow.type_of(schemas.with_fields_of(each, {})), each) for each in literal)
    return all(_are_comparable(field, kind, each) for kind, each in listed)


def _are_comparable(field: str, value: str, literal: Any = ABSENT, *, is_text: bool = False) -> bool:
    # Services send amounts and ids as text.
    if "string" in (field, value) and NUMBERS & {field, value} and not is_text:
        return not isinstance(literal, str)
    return "" in (field, value) or field == value or {field, value} == NUMBERS
