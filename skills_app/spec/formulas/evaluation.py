"""Works a formula out by walking its tree.

The library's own evaluator cannot be given a budget, exact decimals or other comparisons.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fractions import Fraction
from typing import Any

from .. import limits
from ..field_paths import dotted
from ..jsontext import ABSENT
from ..problems import Path
from . import comparisons, functions
from .budget import ITEM, Budget, NoAnswer, WrongShape
from .tree import Call, Constant, Field, Loop, Node, Variable, children
from .values import as_boolean, as_json_number, as_number, cannot, is_number

_NULL = "a value that the formula compares is missing"
_WITHOUT_WORDS = {"math.greatest": "max", "math.least": "min"}


@dataclass
class Evaluation:
    # Gives a field's value, or ABSENT.
    read: Callable[[Path], Any]
    budget: Budget
    # Whether a field that is null or missing may be found to differ from this value.
    may_be_missing: Callable[[Path, Any], bool] = lambda path, other: True
    # Whether values of different kinds are equal or not by their likeliest reading, and never an error.
    is_lenient: bool = False
    # As in a guard: only has() may meet a missing field, only null compares with null, words have no order.
    is_strict: bool = False
    _variables: dict[str, Any] = field(default_factory=dict)

    def result(self, node: Node) -> Any:
        """Returns the formula's value as JSON."""
        return self._catching_overflow(lambda: self._exported(self._value(node), limits.JSON_DEPTH))

    def verdict(self, node: Node) -> bool:
        return bool(self._catching_overflow(lambda: self._truth(node)))

    def value(self, node: Node) -> Any:
        return self._catching_overflow(lambda: self._value(node))

    def _catching_overflow(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except OverflowError:
            raise NoAnswer("a number or time is out of range") from None
        except RecursionError:
            raise NoAnswer("a value is nested too deep") from None

    def _value(self, node: Node) -> Any:
        self.budget.work()
        match node:
            case Constant():
                return node.value
            case Variable():
                if isinstance(value := self._variables[node.name], NoAnswer):
                    raise value.with_traceback(None)
                return value
            case Field():
                self.budget.work(len(node.path))
                value = self.read(node.path)
                if value is ABSENT and self.is_strict:
                    self._require_test(node)
                return value is not ABSENT if node.is_tested else None if value is ABSENT else value
            case Loop():
                return self._loop(node)
        return self._call(node)

    def _require_test(self, missing: Field) -> None:
        """Raises unless the formula only asks whether the field is there, of something that has fields."""
        if not missing.is_tested:
            raise WrongShape(f"{dotted(missing.path)} is missing")
        for length in range(2, len(missing.path)):
            owner = self.read(missing.path[:length])
            is_left_out = owner is ABSENT or (owner is None and (length > 2 or missing.path[0] != "lookups"))
            if not (is_left_out or isinstance(owner, dict | list)):
                raise WrongShape(f"{dotted(missing.path[:length])} has no fields")

    def _call(self, node: Call) -> Any:
        name, arguments = node.name, node.arguments
        match name:
            # One side can settle these although the other has no answer, since no answer could change that.
            case "_||_":
                return comparisons.any_passes(arguments, self._truth)
            case "_&&_":
                return not comparisons.any_passes(arguments, lambda each: not self._truth(each))
            case "!_":
                return not self._truth(arguments[0])
            case "_?_:_":
                return self._value(arguments[1 if self._truth(arguments[0]) else 2])
            case "@not_strictly_false":
                return self._or_error(arguments[0]) is not False
        values = [self._value(each) for each in arguments]
        try:
            return self._applied(node, values)
        except NoAnswer:
            self._name_missing(arguments, values)
            raise

    def _applied(self, node: Call, values: list[Any]) -> Any:
        name, arguments = node.name, node.arguments
        match name, values:
            case "_==_" | "_!=_", [left, right]:
                self._require_answers(arguments, values)
                return self._equal(left, right) == (name == "_==_")
            case _, [left, right] if name in comparisons.ORDERS:
                return comparisons.ordered(name, left, right, self.budget, sorts_words=not self.is_strict)
            case "@in", [value, collection]:
                return self._includes(arguments, value, collection)
            case "_+_", [list(made), list(more)] if arguments[0] == Variable("@result"):
                # Only `map` or `filter` holds this list, so it grows in place.
                made += more
                return made
            case _, [left, right] if name in functions.ARITHMETIC:
                return functions.calculate(name, left, right, self.budget)
            case "-_", [value]:
                zero = timedelta() if isinstance(value, timedelta) else 0
                return functions.calculate("_-_", zero, value, self.budget)
            case "[]", _:
                self.budget.allocate(ITEM * len(values))
                return values
            case "{}", _:
                return self._object(values[::2], values[1::2])
            case "_[_]" | "@has", [owner, key]:
                return self._member(owner, key, is_tested=name == "@has")
        name = _WITHOUT_WORDS.get(name, name) if self.is_strict else name
        return functions.call(name, values, self.budget, is_method=node.is_method)

    def _truth(self, node: Node) -> bool:
        if (answer := as_boolean(value := self._value(node))) is None:
            self._name_missing((node,), [value])
            raise NoAnswer(cannot("take a yes or no from", value))
        return answer

    def _or_error(self, node: Node) -> Any:
        try:
            return self._value(node)
        except NoAnswer as error:
            return error

    def _loop(self, node: Loop) -> Any:
        if not isinstance(items := self._value(node.items), list | dict):
            self._name_missing((node.items,), [items])
            raise WrongShape(cannot("go through", items))
        outer = self._variables
        self._variables = inner = {**outer, node.accumulator: self._value(node.start)}
        try:
            for inner[node.variable] in items:
                if not self._value(node.condition):
                    break
                inner[node.accumulator] = self._or_error(node.step)
            return self._value(node.result)
        finally:
            self._variables = outer

    def _equal(self, left: Any, right: Any) -> bool:
        try:
            return comparisons.equal(left, right, self.budget)
        except comparisons.Unsure as unsure:
            if self.is_lenient:
                return unsure.likely
            raise

    def _includes(self, nodes: tuple[Node, ...], value: Any, collection: Any) -> bool:
        node, place = nodes
        refuses_null = self.is_strict and Constant(None) not in (node, *children(place))
        if refuses_null and value is None:
            raise WrongShape(_NULL)

        def is_it(item: Any) -> bool:
            if refuses_null and item is None:
                raise WrongShape(_NULL)
            if not self.is_strict:
                self._require_answers((node, Constant(item)), [value, item])
            return self._equal(value, item)

        return comparisons.any_passes(comparisons.candidates(value, collection, self.budget), is_it)

    def _require_answers(self, nodes: tuple[Node, ...], values: list[Any]) -> None:
        """Raises for a missing field that cannot be compared.

        Two fields are not equal just because both are missing.
        """
        if self.is_strict and None in values and Constant(None) not in nodes:
            self._name_missing(nodes, values)
            raise WrongShape(_NULL)
        for node, value, other in zip(nodes, values, values[::-1], strict=True):
            if value is None and isinstance(node, Field):
                are_both_absent = all(
                    isinstance(each, Field) and self.read(each.path) is ABSENT for each in nodes
                )
                if are_both_absent or not (
                    comparisons.is_nothing(other) or self.may_be_missing(node.path, other)
                ):
                    self._name_missing((node,), [value])

    def _name_missing(self, nodes: tuple[Node, ...], values: list[Any]) -> None:
        for node, value in zip(nodes, values, strict=True):
            if value is None and isinstance(node, Field):
                raise WrongShape(f"{dotted(node.path)} is missing")

    def _object(self, keys: list[Any], values: list[Any]) -> dict[Any, Any]:
        self.budget.allocate(2 * ITEM * len(keys))
        if misfits := [key for key in keys if not isinstance(key, str | int)]:
            raise NoAnswer(cannot("make a key of", misfits[0]))
        if len(made := dict(zip(keys, values, strict=True))) < len(keys):
            raise NoAnswer("an object has one key twice")
        return made

    def _member(self, owner: Any, key: Any, *, is_tested: bool) -> Any:
        if is_number(key) and (number := as_number(key)) is not None and number.denominator == 1:
            key = int(number)
        if isinstance(owner, list) and type(key) is int:
            if not 0 <= key < len(owner):
                raise WrongShape("a list has no item at that place")
            return owner[key]
        if not (isinstance(owner, dict) and isinstance(key, str | int)):
            raise WrongShape(cannot("read a field of", owner, key))
        self.budget.scan(len(key) if isinstance(key, str) else 0)
        # JSON's keys are always texts.
        value = owner.get(key, owner.get(str(key).lower() if isinstance(key, bool) else str(key), ABSENT))
        if value is ABSENT and not is_tested:
            raise WrongShape("an object lacks a field that the formula reads")
        return value is not ABSENT if is_tested else value

    def _exported(self, value: Any, depth_left: int) -> Any:
        """Converts a value to JSON.

        One list can stand in a result many times over, so each place is paid for.
        """
        self.budget.allocate(ITEM + (len(value) if isinstance(value, str) else 0))
        if not depth_left:
            raise RecursionError
        match value:
            case list():
                return [self._exported(each, depth_left - 1) for each in value]
            case dict():
                self.budget.allocate(sum(len(str(key)) for key in value))
                named = {str(key).lower() if isinstance(key, bool) else str(key): value[key] for key in value}
                return {name: self._exported(named[name], depth_left - 1) for name in sorted(named)}
            case str():
                return str(value)
            case datetime():
                return functions.call("string", [value], self.budget, is_method=False)
            case int():
                self.budget.allocate(value.bit_length() // 3)
                return value
            case Fraction():
                self.budget.work(ITEM)
                return self._exported(as_json_number(value), depth_left)
        if value is None or (isinstance(value, float) and math.isfinite(value)):
            return value
        raise NoAnswer("the result is not a JSON value")
