"""The kinds of rows and of values in them, and the CEL that each is stored as."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .. import expressions, jsontext
from ..problems import Path

# Stands for a part that is still to be chosen. It is no known name, so a half-built row cannot be published.
UNCHOSEN = "_"
NOTHING = '[null, "", [], {}]'
OPERATORS = {
    "is": "FIELD == VALUE",
    "is_not": "FIELD != VALUE",
    "above": "FIELD > VALUE",
    "at_least": "FIELD >= VALUE",
    "below": "FIELD < VALUE",
    "at_most": "FIELD <= VALUE",
    "one_of": "FIELD in VALUE",
    "not_one_of": "!(FIELD in VALUE)",
    "starts_with": "FIELD.startsWith(VALUE)",
    "not_starts_with": "!FIELD.startsWith(VALUE)",
    "ends_with": "FIELD.endsWith(VALUE)",
    "not_ends_with": "!FIELD.endsWith(VALUE)",
    "contains": "FIELD.contains(VALUE)",
    "not_contains": "!FIELD.contains(VALUE)",
    "includes": "VALUE in FIELD",
    "not_includes": "!(VALUE in FIELD)",
    "empty": f"FIELD in {NOTHING}",
    "filled": f"!(FIELD in {NOTHING})",
    "unset_or_empty": f"(!has(FIELD) || FIELD in {NOTHING})",
    "set_and_filled": f"(has(FIELD) && !(FIELD in {NOTHING}))",
    "set": "has(FIELD)",
    "not_set": "!has(FIELD)",
    "yes": "FIELD",
    "no": "!FIELD",
}
ORDERS = ("above", "at_least", "below", "at_most")
AMONG = ("one_of", "not_one_of")
OF_TEXTS = ("starts_with", "not_starts_with", "ends_with", "not_ends_with", "contains", "not_contains")
OF_LISTS = ("includes", "not_includes")
PRESENCE = ("set", "not_set")
# A guard stops at a field that is missing, and so does any formula at one of an item. These ask first.
IF_SET = {"empty": "unset_or_empty", "filled": "set_and_filled"}
WITHOUT_VALUE = (*IF_SET, *IF_SET.values(), *PRESENCE, "yes", "no")
_VARIABLE = re.compile(r"it([2-9]|[1-9][0-9])?\b")


@dataclass(frozen=True)
class Keyed:
    """The item that a list or an object holds under a key, or a field of that item."""

    owner: "Value"
    key: "Value"
    rest: Path = ()

    @property
    def source(self) -> str:
        return expressions.spelled((f"{_operand(self.owner)}[{source_of(self.key)}]", *self.rest))


@dataclass(frozen=True)
class Aggregate:
    """The `count`, `sum`, `min` or `max` of a list, or of those of its items that fit `where`."""

    function: str
    items: "Value"
    variable: str
    # What is taken from each item. The variable alone is the item itself.
    of: "Value"
    where: "Condition | None" = None

    @property
    def source(self) -> str:
        items = _filtered(self)
        if self.of != self.variable:
            items += f".map({self.variable}, {source_of(self.of)})"
        return f"{'size' if self.function == 'count' else self.function}({items})"


@dataclass(frozen=True)
class OneItem:
    """The `first` or `last` item of a list, or of those of its items that fit `where`, or a field of it."""

    end: str
    items: "Value"
    variable: str
    where: "Condition | None" = None
    rest: Path = ()

    @property
    def source(self) -> str:
        items = _filtered(self)
        place = "0" if self.end == "first" else f"size({items}) - 1"
        return expressions.spelled((f"{items}[{place}]", *self.rest))


@dataclass(frozen=True)
class Pairs:
    """Two lists side by side, as one list whose items have the fields `first` and `second`."""

    first: "Value"
    second: "Value"

    @property
    def source(self) -> str:
        return f"pairs({source_of(self.first)}, {source_of(self.second)})"


@dataclass(frozen=True)
class Table:
    """The cell whose row and column are named by two values. A table without columns has one cell a row."""

    row_key: "Value"
    rows: tuple[str, ...]
    # By row, the CEL of each cell's literal.
    cells: tuple[tuple[str, ...], ...]
    column_key: "Value" = ""
    columns: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        if not self.columns:
            return f"{_object(self.rows, [each for [each] in self.cells])}[{source_of(self.row_key)}]"
        table = _object(self.rows, [_object(self.columns, list(each)) for each in self.cells])
        return f"{table}[{source_of(self.row_key)}][{source_of(self.column_key)}]"


@dataclass(frozen=True)
class Elapsed:
    """The time `since` or `until` a moment."""

    direction: str
    moment: "Value"
    # For a time or a date that has no offset, such as "+08:00" or "Asia/Shanghai".
    zone: str = ""

    @property
    def source(self) -> str:
        moment = source_of(self.moment) + (f", {jsontext.dumps(self.zone)}" if self.zone else "")
        return f"now - timestamp({moment})" if self.direction == "since" else f"timestamp({moment}) - now"


@dataclass(frozen=True)
class Duration:
    minutes: int

    @property
    def source(self) -> str:
        hours, minutes = divmod(self.minutes, 60)
        return f'duration("{self.minutes}m")' if minutes else f'duration("{hours}h")'

    @property
    def in_units(self) -> tuple[int, str]:
        """Returns the amount and the unit in which people say it: 48 hours, but 3 days."""
        if self.minutes % 60:
            return self.minutes, "minutes"
        days, hours = divmod(self.minutes // 60, 24)
        return (days, "days") if days > 2 and not hours else (self.minutes // 60, "hours")


@dataclass(frozen=True)
class Calculation:
    left: "Value"
    sign: str
    right: "Value"

    @property
    def source(self) -> str:
        return f"{_operand(self.left)} {self.sign} {_operand(self.right)}"


# A text is the CEL of a field or of a literal, or empty while it is still to be chosen.
Value = str | Keyed | Aggregate | OneItem | Pairs | Table | Elapsed | Duration | Calculation


@dataclass(frozen=True)
class Clause:
    field: Value
    operator: str
    value: Value = ""

    @property
    def source(self) -> str:
        template = OPERATORS[self.operator]
        is_tight = self.operator in (*OF_TEXTS, "no")
        parts = {"FIELD": (_operand if is_tight else source_of)(self.field), "VALUE": source_of(self.value)}
        return re.sub("FIELD|VALUE", lambda match: parts[match[0]], template)


@dataclass(frozen=True)
class Each:
    """Rows that must hold for `every` item of a list, for `some` item, or for `none`."""

    quantifier: str
    items: Value
    variable: str
    condition: "Condition"

    @property
    def source(self) -> str:
        macro = "all" if self.quantifier == "every" else "exists"
        negation = "!" if self.quantifier == "none" else ""
        return f"{negation}{_operand(self.items)}.{macro}({self.variable}, {self.condition.source})"


@dataclass(frozen=True)
class Condition:
    clauses: tuple["Row", ...] = ()
    # Whether `all` the rows must hold, or `any`, or all the others `when` the first does.
    joint: str = "all"

    @property
    def source(self) -> str:
        if len(self.clauses) == 1:
            return self.clauses[0].source
        parts = [f"({each.source})" if isinstance(each, Condition) else each.source for each in self.clauses]
        if self.joint == "when" and parts:
            return f"{parts[0]} ? {' && '.join(parts[1:])} : true"
        return (" || " if self.joint == "any" else " && ").join(parts)


Row = Clause | Each | Condition
# These give a name to the current item of a list.
Loop = Each | Aggregate | OneItem
BLANK = Clause("", "is")


def source_of(value: Value) -> str:
    return (value or UNCHOSEN) if isinstance(value, str) else value.source


def variable(depth: int) -> str:
    """Returns the name of the current item, within this many other lists' items."""
    return f"it{depth + 1}" if depth else "it"


def depth_of(name: str | int) -> int | None:
    """Returns the depth that `variable` gives this name for, if any."""
    found = _VARIABLE.fullmatch(str(name))
    return int(found[1] or 1) - 1 if found else None


def path_of(value: Value) -> Path | None:
    """Returns the path of a value that is nothing but a field, which may be one of a current item."""
    if not isinstance(value, str):
        return None
    if not (found := _VARIABLE.match(value)):
        return expressions.as_path(value)
    path = expressions.as_path(f"input{value[found.end() :]}")
    return (found[0], *path[1:]) if path else None


def literal_of(value: Value) -> object:
    return expressions.as_literal(value) if isinstance(value, str) else jsontext.ABSENT


def can_be_unset(value: Value) -> bool:
    """Returns whether `has()` takes the value: CEL allows only a field that is named after a dot."""
    path = ("", *value.rest) if isinstance(value, Keyed | OneItem) else path_of(value) or ()
    return len(path) > 1 and expressions.spelled(("", path[-1])).startswith(".")


def parts(part: Row | Value) -> list[Row | Value]:
    """Returns the rows and values directly within a row or a value."""
    match part:
        case Condition():
            return list(part.clauses)
        case Each():
            return [part.items, part.condition]
        case Clause():
            return [part.field] if part.operator in WITHOUT_VALUE else [part.field, part.value]
        case Keyed():
            return [part.owner, part.key]
        case Aggregate():
            return [part.items, part.of, *filter(None, [part.where])]
        case OneItem():
            return [part.items, *filter(None, [part.where])]
        case Pairs():
            return [part.first, part.second]
        case Table():
            keys = [part.row_key, part.column_key] if part.columns else [part.row_key]
            return [*keys, *(cell for row in part.cells for cell in row)]
        case Elapsed():
            return [part.moment]
        case Calculation():
            return [part.left, part.right]
    return []


def walk(part: Row | Value) -> Iterator[Row | Value]:
    yield part
    for each in parts(part):
        yield from walk(each)


def _operand(value: Value) -> str:
    return f"({value.source})" if isinstance(value, Calculation | Elapsed) else source_of(value)


def _filtered(value: Aggregate | OneItem) -> str:
    return _operand(value.items) + (f".filter({value.variable}, {value.where.source})" if value.where else "")


def _object(names: tuple[str, ...], values: list[str]) -> str:
    entries = (f"{jsontext.dumps(name)}: {source_of(each)}" for name, each in zip(names, values, strict=True))
    return f"{{{', '.join(entries)}}}"
