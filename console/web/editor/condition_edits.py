"""What a condition's row can become: the comparisons that fit a field, and what a value keeps of itself."""

from dataclasses import replace
from typing import Any

from console.web import typed_values
from skills_app.spec import dataflow, expressions, jsontext
from skills_app.spec.conditions import checks, rows
from skills_app.spec.conditions.rows import (
    Aggregate,
    Calculation,
    Duration,
    Elapsed,
    Keyed,
    OneItem,
    Pairs,
    Table,
    Value,
)
from skills_app.spec.jsontext import ABSENT, JsonObject

from .value_form import Fields

LISTS = ("array", "object")
FUNCTIONS, DIRECTIONS, ENDS = ("count", "sum", "min", "max"), ("since", "until"), ("first", "last")
A_DAY = Duration(24 * 60)

_COMPARISONS = ("is", "is_not", *rows.ORDERS, *rows.AMONG)
_ANY_TYPE = ("empty", "filled", *rows.PRESENCE)
_OPERATORS_BY_TYPE = {
    "boolean": ("is", "is_not", *_ANY_TYPE),
    "integer": (*_COMPARISONS, *_ANY_TYPE),
    "number": (*_COMPARISONS, *_ANY_TYPE),
    "string": (*_COMPARISONS, *rows.OF_TEXTS, *_ANY_TYPE),
    "array": ("filled", "empty", *rows.OF_LISTS, *rows.PRESENCE),
    "object": ("filled", "empty", *rows.OF_LISTS, *rows.PRESENCE),
    "duration": ("at_most", "below", "at_least", "above"),
    "": (*_COMPARISONS, *rows.OF_TEXTS, *rows.OF_LISTS, *_ANY_TYPE),
}


def operators_for(field: Value, fields: Fields) -> tuple[str, ...]:
    """Returns the comparisons that fit a row's first value, the likeliest first."""
    unfit: tuple[str, ...] = () if rows.can_be_unset(field) else rows.PRESENCE
    unfit = unfit if isinstance(field, str | Keyed | OneItem) else _ANY_TYPE
    offered = _OPERATORS_BY_TYPE.get(checks.type_of(field, fields.schema), _OPERATORS_BY_TYPE[""])
    is_strict = "session" in fields.roots or not expressions.as_path(rows.source_of(field))
    careful = rows.IF_SET if is_strict and not unfit else {}
    return tuple(careful.get(each, each) for each in offered if each not in unfit)


def fitted(value: Value, wanted: JsonObject, *, is_ordered: bool) -> Value | None:
    """Returns a value that was typed for another field or comparison, or None if it cannot stay."""
    literal, kind = rows.literal_of(value), dataflow.type_of(wanted)
    if literal is ABSENT:
        return None if isinstance(value, Duration) and kind != "duration" else value
    wanted = checks.member_of(wanted) if kind == "array" else wanted
    listed = literal if isinstance(literal, list) else [literal]
    kept = [each for each in listed if each != "" and _fits(each, wanted, is_ordered)]
    return jsontext.dumps(kept if kind == "array" else kept[0]) if kept else None


def as_list(value: Value, fields: Fields) -> Value:
    """Returns the list that is picked already, if any, for a new kind of value or row to start from."""
    if isinstance(value, Aggregate | OneItem):
        return value.items
    is_list = checks.type_of(value, fields.schema) in LISTS
    return value if is_list and rows.path_of(value) else ""


def as_kind(value: Value, kind: str, fields: Fields) -> Value:
    """Returns a value of a newly picked kind, with what it can keep of the old one."""
    items, variable = as_list(value, fields), rows.variable(len(fields.variables))
    if kind in ENDS:
        return replace(value, end=kind) if isinstance(value, OneItem) else OneItem(kind, items, variable)
    if kind in FUNCTIONS:
        start = value if isinstance(value, Aggregate) else Aggregate(kind, items, variable, variable)
        return with_something_to_take(replace(start, function=kind), fields)
    if kind in DIRECTIONS:
        if isinstance(value, Elapsed):
            return replace(value, direction=kind)
        return Elapsed(kind, value if rows.path_of(value) else "")
    blank: dict[str, Value] = {
        "keyed": Keyed(items, ""),
        "pairs": Pairs(items, ""),
        "table": Table("", ("", ""), (("",), ("",))),
        "duration": A_DAY,
        "calculation": Calculation("" if value == '""' else value, "+", ""),
    }
    return blank[kind]


def with_something_to_take(value: Aggregate, fields: Fields) -> Aggregate:
    """Returns the aggregate, asking for a field of its items if they cannot be added up whole."""
    if value.function == "count":
        return replace(value, of=value.variable)
    is_whole = checks.type_of(value.variable, fields.within(value).schema) not in LISTS
    return value if is_whole or value.of != value.variable else replace(value, of="")


def with_headings(table: Table, fields: Fields) -> Table:
    """Returns the table with columns if it has a key for them. Its keys' choices fill empty headings."""
    row_names, column_names = (
        [jsontext.as_text(each) for each in typed_values.choices(checks.schema_of(key, fields.schema))]
        for key in (table.row_key, table.column_key)
    )
    if not table.column_key:
        table = replace(table, columns=(), cells=tuple(each[:1] for each in table.cells))
    elif not any(table.columns):
        count = max(len(column_names), len(table.columns)) or 2
        names = (*column_names, *[""] * count)[:count]
        cells = tuple((*each, *[""] * count)[:count] for each in table.cells)
        table = replace(table, columns=names, cells=cells)
    if row_names and not any(table.rows):
        blank = ("",) * len(table.cells[0])
        names = (*row_names, *table.rows[len(row_names) :])
        table = replace(table, rows=names, cells=(*table.cells, *[blank] * len(names))[: len(names)])
    return table


def _fits(literal: Any, wanted: JsonObject, is_ordered: bool) -> bool:
    has, wants = checks.type_of(jsontext.dumps(literal), {}), dataflow.type_of(wanted)
    # An amount that is sent as text is compared with a number.
    is_amount = has == "number" and (wants == "integer" or (wants == "string" and is_ordered))
    return (wants in ("", has) or is_amount) and literal in wanted.get("enum", [literal])
