"""A condition's rows in plain words. `plain` words one field or literal, which needs the names around it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from console.web import labels
from skills_app.spec import jsontext
from skills_app.spec.conditions import rows
from skills_app.spec.conditions.rows import (
    Aggregate,
    Calculation,
    Clause,
    Condition,
    Duration,
    Each,
    Elapsed,
    Keyed,
    OneItem,
    Pairs,
    Row,
    Table,
    Value,
)

Plain = Callable[[str], str]


class Line(NamedTuple):
    """A line of an outline, with the lines and the small tables under it."""

    text: str
    lines: Sequence["Line"] = ()
    # Each table's first row and first column are headings.
    tables: Sequence[list[list[str]]] = ()


def series(parts: Iterable[str]) -> str:
    return pgettext("between the items of a list", ", ").join(parts)


def item(depth: int) -> str:
    return _("item %(number)s") % {"number": depth + 1} if depth else _("item")


def zone(name: str) -> str:
    return _("in %(zone)s") % {"zone": f"UTC{name}" if name[0] in "+-" else name}


def row(part: Row, plain: Plain) -> str:
    match part:
        case Clause():
            return f"{_value(part.field, plain)} {comparison(part, plain)}"
        case Each():
            return _each(part, _enclosed(part.condition, plain), plain)
    if len(part.clauses) == 1:
        return row(part.clauses[0], plain)
    words = [_enclosed(each, plain) for each in part.clauses]
    joint = f" {_('or') if part.joint == 'any' else _('and')} "
    if part.joint != "when":
        return joint.join(words)
    return _("when %(premise)s, then %(required)s") % {"premise": words[0], "required": joint.join(words[1:])}


def outline(part: Row, plain: Plain) -> list[Line]:
    """Returns the same words a row to a line, where nesting stands in for brackets."""

    def lines(inner: Iterable[Row]) -> list[Line]:
        return [line for each in inner for line in outline(each, plain)]

    match part:
        case Each():
            return [Line(_each(part, "", plain).rstrip(), outline(part.condition, plain))]
        case Condition((_only,)):
            return lines(part.clauses)
        case Condition((premise, *required), "when"):
            return [Line(_("Only when"), [*lines([premise]), Line(_("then require"), lines(required))])]
        case Condition():
            return [Line(str(labels.JOINTS[part.joint]), lines(part.clauses))]
    text, tables = row(part, plain), [each for each in rows.walk(part) if isinstance(each, Table)]
    for table in tables:
        below = _("the value for %(keys)s in the table below") % {"keys": _keys(table, plain)}
        text = text.replace(_table(table, plain), below)
    return [Line(text, tables=[_grid(each, plain) for each in tables])]


def comparison(clause: Clause, plain: Plain) -> str:
    """Returns the words that follow the clause's field."""
    operator = str(labels.OPERATORS[clause.operator])
    return operator if clause.operator in rows.WITHOUT_VALUE else f"{operator} {_value(clause.value, plain)}"


def _each(part: Each, condition: str, plain: Plain) -> str:
    templates = {
        "every": _("for every %(item)s of %(list)s, %(condition)s"),
        "some": _("for at least one %(item)s of %(list)s, %(condition)s"),
        "none": _("for no %(item)s of %(list)s, %(condition)s"),
    }
    words = {"item": _counted(part.variable), "list": _value(part.items, plain), "condition": condition}
    return templates[part.quantifier] % words


def _enclosed(part: Row, plain: Plain) -> str:
    """Returns the row's words, in brackets if it holds others, so that its end is plain."""
    while isinstance(part, Condition) and len(part.clauses) == 1:
        [part] = part.clauses
    return row(part, plain) if isinstance(part, Clause) else f"({row(part, plain)})"


def _counted(variable: str) -> str:
    """Returns what follows "every". Chinese has other words there than for the item's own fields."""
    depth = rows.depth_of(variable) or 0
    numbered = pgettext("after 'every'", "item %(number)s") % {"number": depth + 1}
    return numbered if depth else pgettext("after 'every'", "item")


def _value(value: Value, plain: Plain) -> str:
    match value:
        case Keyed():
            found = _("%(owner)s › the entry for %(key)s")
            found %= {"owner": _operand(value.owner, plain), "key": _operand(value.key, plain)}
            return _with_rest(found, value)
        case OneItem():
            found = (
                _("the first item in %(list)s") if value.end == "first" else _("the last item in %(list)s")
            )
            return _with_rest(found % {"list": _items(value, plain)}, value)
        case Pairs():
            sides = {"first": _operand(value.first, plain), "second": _operand(value.second, plain)}
            return _("the pairs of %(first)s (first) and %(second)s (second)") % sides
        case Aggregate():
            return _aggregate(value, plain)
        case Table():
            return _table(value, plain)
        case Elapsed():
            moment = _operand(value.moment, plain) + (f" ({zone(value.zone)})" if value.zone else "")
            is_past = value.direction == "since"
            return (_("the time since %(moment)s") if is_past else _("the time until %(moment)s")) % {
                "moment": moment
            }
        case Duration():
            amount, unit = value.in_units
            return {
                "minutes": ngettext("%(count)s minute", "%(count)s minutes", amount),
                "hours": ngettext("%(count)s hour", "%(count)s hours", amount),
                "days": ngettext("%(count)s day", "%(count)s days", amount),
            }[unit] % {"count": amount}
        case Calculation():
            return f"{_operand(value.left, plain)} {labels.SIGNS[value.sign]} {_operand(value.right, plain)}"
    if isinstance(listed := rows.literal_of(value), list) and listed:
        return series(plain(jsontext.dumps(each)) for each in listed)
    return plain(value) if value else "…"


def _operand(value: Value, plain: Plain) -> str:
    """Returns the value's words, in brackets unless it is plain where they end."""
    is_closed = isinstance(value, str | Duration) or (isinstance(value, Keyed | OneItem) and value.rest)
    return _value(value, plain) if is_closed else f"({_value(value, plain)})"


def _with_rest(words: str, value: Keyed | OneItem) -> str:
    return " › ".join([f"({words})" if value.rest else words, *map(str, value.rest)])


def _items(value: Aggregate | OneItem, plain: Plain) -> str:
    items = _operand(value.items, plain)
    if not value.where:
        return items
    return _("%(list)s (only where %(condition)s)") % {"list": items, "condition": row(value.where, plain)}


def _aggregate(value: Aggregate, plain: Plain) -> str:
    parts = {"list": _items(value, plain), "value": _operand(value.of, plain)}
    if value.of == value.variable:
        templates = {
            "count": _("the number of items in %(list)s"),
            "sum": _("the sum of %(list)s"),
            "min": _("the lowest of %(list)s"),
            "max": _("the highest of %(list)s"),
        }
    else:
        templates = {
            "sum": _("the sum of %(value)s over %(list)s"),
            "min": _("the lowest %(value)s in %(list)s"),
            "max": _("the highest %(value)s in %(list)s"),
        }
    return templates[value.function] % parts


def _keys(table: Table, plain: Plain) -> str:
    keys = [table.row_key, table.column_key] if table.columns else [table.row_key]
    return " × ".join(_operand(each, plain) for each in keys)


def _grid(table: Table, plain: Plain) -> list[list[str]]:
    body = zip(table.rows, table.cells, strict=True)
    return [
        [_keys(table, plain), *(table.columns or [_("Value")])],
        *([heading, *(_value(each, plain) for each in cells)] for heading, cells in body),
    ]


def _table(table: Table, plain: Plain) -> str:
    cells = [
        f"{' × '.join(filter(None, [heading, column]))} → {_value(cell, plain)}"
        for heading, cells in zip(table.rows, table.cells, strict=True)
        for column, cell in zip(table.columns or ("",), cells, strict=True)
    ]
    return _("the value for %(keys)s in the table (%(cells)s)") % {
        "keys": _keys(table, plain),
        "cells": "; ".join(cells),
    }
