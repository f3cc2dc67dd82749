"""Reads rows back from a formula's parsed tree, whatever its spacing, quotes and names for items."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from .. import expressions, jsontext, limits
from ..expressions import tree
from ..problems import Path
from . import rows
from .rows import (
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

Call, Constant, Field, Loop, Variable = tree.Call, tree.Constant, tree.Field, tree.Loop, tree.Variable

_COMPARISONS = {
    "_==_": "is",
    "_!=_": "is_not",
    "_>_": "above",
    "_>=_": "at_least",
    "_<_": "below",
    "_<=_": "at_most",
}
_MIRRORED = {"above": "below", "below": "above", "at_least": "at_most", "at_most": "at_least"}
_METHODS = {"startsWith": "starts_with", "endsWith": "ends_with", "contains": "contains"}
_NEGATED = {"empty": "filled", "yes": "no"} | {
    name: f"not_{name}" for name in rows.OPERATORS if f"not_{name}" in rows.OPERATORS
}
_JOINTS = {"_&&_": "all", "_||_": "any"}
# `a in b` is both "b includes a" and "a is one of b". Between fields under these roots, it is the first.
_WORKFLOW_ROOTS = {"input", "steps", "errors", "each", "status", "reply"}
_DURATION = re.compile(r"(?:([0-9]{1,9})h)?(?:([0-9]{1,12})m)?(?:([0-9]{1,12})s)?")


class _Unsayable(Exception):
    """Only CEL can say this part of a formula."""


@lru_cache(maxsize=1024)
def parse(source: str) -> Condition | None:
    """Parses a formula into rows, or returns None if only CEL can say it."""
    if not source:
        return Condition()
    with suppress(_Unsayable, expressions.EvaluationError):
        return _Reader().condition(tree.parse(source))
    return None


@dataclass(frozen=True)
class _Reader:
    # What the formula calls the current item of each list around this place, the outermost first.
    variables: tuple[str, ...] = ()
    depth: int = 0

    def condition(self, node: tree.Node) -> Condition:
        row = self.row(node)
        return row if isinstance(row, Condition) else Condition((row,))

    def row(self, node: tree.Node) -> Row:
        inner = self._deeper()
        match node:
            case Call("_||_", (Call("!_", (premise,)) as negated, required)) if not inner._is_row(negated):
                return inner._when(premise, required)
            case Call("_&&_" | "_||_" as name):
                clauses = inner._joined(node, name)
                return Condition(clauses, _JOINTS[name]) if len(clauses) > 1 else clauses[0]
            case Call("_?_:_", (premise, required, Constant(True))):
                return inner._when(premise, required)
            case Call("!_", (negated,)):
                return _opposite(self.row(negated))
            case Loop():
                return inner._each(node)
        return inner._clause(node)

    def value(self, node: tree.Node) -> Value:
        inner = self._deeper()
        if (literal := _literal(node)) is not jsontext.ABSENT:
            return jsontext.dumps(literal)
        match node:
            case Field((rows.UNCHOSEN,), False):
                return ""
            case Call("size" | "sum" | "min" | "max" as name, (items,), is_method) if (
                name == "size" or not is_method
            ):
                return inner._aggregate("count" if name == "size" else name, items)
            case Call("pairs", (first, second), False):
                return Pairs(inner._found(first), inner._found(second))
            case Call("duration", (Constant(str(text)),), False):
                return _duration(text)
            case Call("_-_", (Field(("now",), False), Call("timestamp", moment, False))):
                return inner._elapsed("since", moment)
            case Call("_-_", (Call("timestamp", moment, False), Field(("now",), False))):
                return inner._elapsed("until", moment)
            case Call("_+_" | "_-_" | "_*_" | "_/_" as name, (left, right)):
                return Calculation(inner.value(left), name[1], inner.value(right))
            case Call("_[_]", (Call("{}") as table, key)):
                return inner._table(table, key)
            case Call("_[_]", (Call("_[_]", (Call("{}") as table, key)), column_key)):
                return inner._table(table, key, column_key)
        return inner._member(node, ())

    def _deeper(self) -> "_Reader":
        if self.depth > limits.ROW_DEPTH:
            raise _Unsayable
        return replace(self, depth=self.depth + 1)

    def _within(self, loop: tree.Loop) -> "_Reader":
        return replace(self, variables=(*self.variables, loop.variable))

    def _is_row(self, node: tree.Node) -> bool:
        with suppress(_Unsayable):
            return bool(self.row(node))
        return False

    def _found(self, node: tree.Node) -> Value:
        """Returns a value that is read or worked out, where the form offers no typed one."""
        if rows.literal_of(value := self.value(node)) is not jsontext.ABSENT:
            raise _Unsayable
        return value

    def _when(self, premise: tree.Node, required: tree.Node) -> Condition:
        return Condition((self.row(premise), *self._joined(required, "_&&_")), "when")

    def _joined(self, node: tree.Node, name: str) -> tuple[Row, ...]:
        """Returns the rows that `&&` or `||` joins. Asking for a field and then testing it is one row."""
        presence, test = ("set", "filled") if name == "_&&_" else ("not_set", "empty")
        found: list[Row] = []
        for row in map(self.row, _operands(node, name)):
            if (
                isinstance(row, Clause)
                and row.operator == test
                and found[-1:] == [Clause(row.field, presence)]
            ):
                found[-1] = Clause(row.field, rows.IF_SET[test])
            else:
                found.append(row)
        return tuple(found)

    def _each(self, loop: tree.Loop) -> Row:
        items, variable, inner = (
            self._found(loop.items),
            rows.variable(len(self.variables)),
            self._within(loop),
        )
        match loop.step:
            case Call("_&&_" | "_||_" as name, (_so_far, test)):
                return Each("every" if name == "_&&_" else "some", items, variable, inner.condition(test))
            # This is `exists_one`.
            case Call("_?_:_", (test, Call("_+_", (_so_far, Constant(1))), _unchanged)):
                return Clause(Aggregate("count", items, variable, variable, inner.condition(test)), "is", "1")
        raise _Unsayable

    def _clause(self, node: tree.Node) -> Clause:
        match node:
            case Call(name, (left, right)) if name in _COMPARISONS:
                operator = _COMPARISONS[name]
                if _literal(left) is not jsontext.ABSENT:
                    left, operator, right = right, _MIRRORED.get(operator, operator), left
                return Clause(self._found(left), operator, self.value(right))
            case Call("@in", (member, collection)):
                return self._membership(member, collection)
            case Call(name, (text, part), True) if name in _METHODS:
                return Clause(self._found(text), _METHODS[name], self.value(part))
            case Field(path, True):
                return Clause(self._found(Field(path)), "set")
            case Call("@has", arguments):
                if rows.can_be_unset(field := self._found(Call("_[_]", arguments))):
                    return Clause(field, "set")
            case _:
                if isinstance(field := self._found(node), str | Keyed | OneItem | Table):
                    return Clause(field, "yes")
        raise _Unsayable

    def _membership(self, member: tree.Node, collection: tree.Node) -> Clause:
        one, many = self.value(member), self.value(collection)
        if isinstance(listed := rows.literal_of(many), list):
            is_nothing = jsontext.same(listed, jsontext.loads(rows.NOTHING))
            return Clause(self._found(member), *(("empty",) if is_nothing else ("one_of", many)))
        roots = {(rows.path_of(rows.source_of(each)) or ("",))[0] for each in (one, many)}
        if rows.literal_of(one) is not jsontext.ABSENT or (many and not one) or roots <= _WORKFLOW_ROOTS:
            return Clause(self._found(collection), "includes", one)
        return Clause(one, "one_of", self._found(collection))

    def _aggregate(self, function: str, items: tree.Node) -> Aggregate:
        variable = rows.variable(len(self.variables))
        of: Value = variable
        where = None
        # A `map` comes last, and so is met first. What is left over is refused as no list of the data.
        while isinstance(items, Loop) and where is None:
            inner, (test, made) = self._within(items), _collected(items)
            if made != Variable(items.variable):
                if of != variable or function == "count":
                    raise _Unsayable
                of = inner._found(made)
            where, items = inner.condition(test) if test else None, items.items
        return Aggregate(function, self._found(items), variable, of, where)

    def _one_item(self, end: str, items: tree.Node, rest: Path) -> OneItem:
        where = None
        if isinstance(items, Loop):
            test, made = _collected(items)
            if not test or made != Variable(items.variable):
                raise _Unsayable
            where, items = self._within(items).condition(test), items.items
        return OneItem(end, self._found(items), rows.variable(len(self.variables)), where, rest)

    def _elapsed(self, direction: str, arguments: tuple[tree.Node, ...]) -> Elapsed:
        match arguments:
            case (moment,):
                return Elapsed(direction, self._found(moment))
            case (moment, Constant(str(zone))) if zone:
                return Elapsed(direction, self._found(moment), zone)
        raise _Unsayable

    def _table(self, table: tree.Node, key: tree.Node, column_key: tree.Node | None = None) -> Table:
        names, contents = _entries(table)
        if column_key is None:
            return Table(self._found(key), names, tuple((self._cell(each),) for each in contents))
        columns, cells = _entries(contents[0])[0], []
        for headings, values in map(_entries, contents):
            if sorted(headings) != sorted(columns):
                raise _Unsayable
            ordered = values if headings == columns else [values[headings.index(each)] for each in columns]
            cells.append(tuple(map(self._cell, ordered)))
        return Table(self._found(key), names, tuple(cells), self._found(column_key), columns)

    def _cell(self, node: tree.Node) -> str:
        if node == Field((rows.UNCHOSEN,)):
            return ""
        if (literal := _literal(node)) is jsontext.ABSENT or isinstance(literal, dict):
            raise _Unsayable
        return jsontext.dumps(literal)

    def _member(self, node: tree.Node, rest: Path) -> Value:
        match node:
            case Field(path, False) if 0 in path:
                place = max(index for index, step in enumerate(path) if step == 0)
                return self._one_item("first", Field(path[:place]), (*path[place + 1 :], *rest))
            case Call("_[_]", (owner, Constant(0 as step))) if type(step) is int:
                return self._one_item("first", owner, rest)
            case Call("_[_]", (owner, Call("_-_", (Call("size", (same,)), Constant(1))))) if same == owner:
                return self._one_item("last", owner, rest)
            case Field(path, False) if expressions.as_path(source := expressions.spelled((*path, *rest))):
                return source
            case Variable(name):
                depth = max(index for index, each in enumerate(self.variables) if each == name)
                if rows.path_of(source := expressions.spelled((rows.variable(depth), *rest))):
                    return source
            case Call("_[_]", (owner, Constant(step))) if isinstance(step, str) or type(step) is int:
                return self._member(owner, (step, *rest))
            case Call("_[_]", (owner, key)):
                return Keyed(self._found(owner), self._found(key), rest)
        raise _Unsayable


def _operands(node: tree.Node, name: str) -> list[tree.Node]:
    if isinstance(node, Call) and node.name == name:
        return [each for argument in node.arguments for each in _operands(argument, name)]
    return [node]


def _opposite(row: Row) -> Row:
    match row:
        case Each("some"):
            return replace(row, quantifier="none")
        case Clause(operator=operator) if operator in _NEGATED:
            return replace(row, operator=_NEGATED[operator])
    raise _Unsayable


def _collected(loop: tree.Loop) -> tuple[tree.Node | None, tree.Node]:
    """Returns the test of a `filter` or a `map`, and what it makes of each item."""
    match loop.step:
        case Call("_+_", (_so_far, Call("[]", (made,)))):
            return None, made
        case Call("_?_:_", (test, Call("_+_", (_so_far, Call("[]", (made,)))), _unchanged)):
            return test, made
    raise _Unsayable


def _entries(node: tree.Node) -> tuple[tuple[str, ...], list[tree.Node]]:
    if not isinstance(node, Call) or node.name != "{}" or not node.arguments:
        raise _Unsayable
    names = tuple(map(_literal, node.arguments[::2]))
    if not all(isinstance(each, str) for each in names):
        raise _Unsayable
    return names, list(node.arguments[1::2])


def _duration(text: str) -> Duration:
    if not text or not (found := _DURATION.fullmatch(text)):
        raise _Unsayable
    hours, minutes, seconds = map(int, found.groups("0"))
    if seconds % 60:
        raise _Unsayable
    return Duration(60 * hours + minutes + seconds // 60)


def _literal(node: tree.Node) -> Any:
    """Returns the JSON value that the node is, or else ABSENT."""
    match node:
        case Constant(None | bool() | int() | str() as value):
            return value
        case Constant(float(value)) if math.isfinite(value):
            return value
        # The parser quotes a whole number that is too long for it.
        case Call("int", (Constant(str(digits)),), False) if re.fullmatch(r"[1-9][0-9]{18,399}", digits):
            return int(digits)
        case Call("-_", (Call("int") as long,)) if (value := _literal(long)) is not jsontext.ABSENT:
            return -value
        case Call("[]", arguments):
            values = list(map(_literal, arguments))
            return jsontext.ABSENT if any(each is jsontext.ABSENT for each in values) else values
        case Call("{}", ()):
            return {}
    return jsontext.ABSENT
