"""Arithmetic and named functions, each paid for before it runs. Most named ones are the CEL library's."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import re2
from cel_expr_python import cel
from cel_expr_python.ext import ext_math, ext_strings

from .. import limits
from ..jsontext import ABSENT
from ..problems import _, problem
from . import comparisons
from .budget import ITEM, Budget, NoAnswer, OverBudget, WrongShape
from .tree import cause
from .values import JoinedText, Number, Span, as_json_number, as_number, as_time, cannot, is_number, type_of

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "_+_": operator.add,
    "_-_": operator.sub,
    "_*_": operator.mul,
    "_/_": Fraction,
    # As in CEL, the remainder has the sign of what is divided.
    "_%_": lambda left, right: left - right * math.trunc(Fraction(left, right)),
}

_LIST_FUNCTIONS = ("sum", "min", "max")
_TOO_LARGE = 10**limits.FORMULA_DIGITS
# Costs in operations.
_SUM, _LIBRARY_CALL = 8, 30
# The most characters that `format` writes for one number.
_FORMATTED = 1_400
_PATTERN_OPTIONS = re2.Options()
_PATTERN_OPTIONS.log_errors = False
_PATTERN_OPTIONS.max_mem = limits.MEGABYTE
_PATTERN_OPTIONS.never_capture = True


def calculate(name: str, left: Any, right: Any, budget: Budget) -> Any:
    operation = ARITHMETIC[name]
    one, other = as_number(left), as_number(right)
    if name == "_+_" and type_of(left) == type_of(right) and isinstance(left, str | bytes | list):
        budget.allocate((len(left) + len(right)) * (ITEM if isinstance(left, list) else 1))
        one, other = (
            each.total if isinstance(each, JoinedText) else as_number(each) for each in (left, right)
        )
        if one is None or other is None:
            return left + right
        joined = JoinedText(left + right)
        joined.total = one + other
        return joined
    budget.work(_SUM)
    if one is not None and other is not None:
        if other == 0 and name in ("_/_", "_%_"):
            raise NoAnswer("cannot divide by zero")
        return _bounded(operation(one, other), budget)
    match name, *(each if isinstance(each, timedelta) else as_time(each) for each in (left, right)):
        case "_-_", date() as later, date() as earlier:
            return comparisons.time_between(later, earlier)
        case "_+_" | "_-_", timedelta() as length, timedelta() as more:
            return operation(length, more)
        case ("_+_" | "_-_", date() as start, timedelta() as length) | (
            "_+_",
            timedelta() as length,
            date() as start,
        ) if isinstance(start, datetime) or not length % timedelta(days=1):
            return _as_value(operation(start, length))
    raise NoAnswer(cannot(f"use {name[1]} on", left, right))


def call(name: str, values: Sequence[Any], budget: Budget, *, is_method: bool) -> Any:
    if name in _OWN and (result := _OWN[name](values, budget)) is not ABSENT:
        return result
    if name in _LIST_FUNCTIONS or any(isinstance(each, Span) for each in values):
        raise WrongShape(cannot(f"use {name} on", *values))
    budget.work(_LIBRARY_CALL)
    if name.startswith("math."):
        values = [each if (number := as_number(each)) is None else number for each in values]
    given = [_for_library(each, budget) for each in values]
    _pay_for_growth(name, given, budget)
    kinds = tuple(type_of(each).name for each in values)
    if not (found := _overload(name, kinds, is_method)):
        raise WrongShape(cannot(f"use {name} on", *values))
    program, kinds = found
    given = [float(each) if kind == "double" else each for each, kind in zip(given, kinds, strict=True)]
    try:
        result = program.eval(data={f"value{index}": each for index, each in enumerate(given)})
    except RuntimeError as error:
        raise NoAnswer(cause(str(error))) from None
    if result.type() == cel.Type.ERROR:
        raise NoAnswer(cause(result.value()))
    if isinstance(value := result.plain_value(), float) and not math.isfinite(value):
        raise NoAnswer(f"{name} did not give a number")
    return bytes(value) if isinstance(value, bytearray) else value


def result_type(name: str, kinds: tuple[str, ...], *, is_method: bool) -> str:
    """Returns the name of the type that a function gives. Raises if it takes no values of these types."""
    if name in _LIST_FUNCTIONS and (kinds in (("list",), ("dyn",)) or (name != "sum" and len(kinds) > 1)):
        return "dyn"
    if name == "pairs" and len(kinds) == 2 and set(kinds) <= {"list", "dyn"}:
        return "list"
    if name == "timestamp" and len(kinds) == 2 and set(kinds) <= {"string", "dyn"}:
        return "dyn"
    if not (found := _overload(name, kinds, is_method)):
        raise NoAnswer(f"undeclared reference to '{name}' for ({', '.join(kinds)})")
    return str(found[0].return_type().name()).lower()


def _bounded(number: Number, budget: Budget) -> Number:
    largest = max(abs(number.numerator), number.denominator)
    budget.work(largest.bit_length() // 16)
    if largest >= _TOO_LARGE:
        template = _("This formula makes a number of more than %(limit)s digits, which is the limit.")
        raise OverBudget(problem(template, limit=limits.FORMULA_DIGITS))
    return int(number) if number.denominator == 1 else number


def _as_value(moment: date) -> datetime | str:
    """Returns an instant as it is. Any other time stays a text, so that nothing takes it for an instant."""
    return moment if isinstance(moment, datetime) and moment.tzinfo else moment.isoformat()


# Each of these gives ABSENT for values that it leaves to the library.


def _size(values: Sequence[Any], budget: Budget) -> Any:
    return len(values[0]) if len(values) == 1 and isinstance(values[0], str | bytes | list | dict) else ABSENT


def _of_texts(test: Callable[[str, str], bool], values: Sequence[Any], budget: Budget) -> Any:
    match values:
        case [str(text), str(part)]:
            budget.scan(len(text) + len(part))
            return test(text, part)
    return ABSENT


def _matches(values: Sequence[Any], budget: Budget) -> Any:
    match values:
        case [str(text), str(pattern)]:
            budget.work(_LIBRARY_CALL + len(pattern))
            try:
                compiled = re2.compile(pattern, _PATTERN_OPTIONS)
            except re2.error:
                # Finding that out may have been slow.
                budget.work(budget.most_operations // 10)
                raise NoAnswer("the pattern is not valid, or too large") from None
            # At worst, RE2 takes every instruction for every byte.
            budget.scan(compiled.programsize * (len(text.encode()) + 50))
            return compiled.search(text) is not None
    return ABSENT


def _int(values: Sequence[Any], budget: Budget) -> Any:
    match values:
        case [str(text)] if re.fullmatch(r"-?[0-9]{1,400}", text):
            return int(text)
        case [value] if is_number(value) and (number := as_number(value)) is not None:
            return math.trunc(number)
    return ABSENT


def _double(values: Sequence[Any], budget: Budget) -> Any:
    budget.work(_SUM)
    return ABSENT if len(values) != 1 or (number := as_number(values[0])) is None else Fraction(number)


def _string(values: Sequence[Any], budget: Budget) -> Any:
    match values:
        case [int() | Fraction() as number] if is_number(number) and number.denominator == 1:
            budget.allocate(len(text := str(number)))
            return text
    return ABSENT


def _timestamp(values: Sequence[Any], budget: Budget) -> Any:
    """Reads a time. A second value names the zone of one that has no offset."""
    budget.work(_SUM)
    match [*map(as_time, values[:1]), *values[1:]]:
        case [date() as moment] | [datetime(tzinfo=tzinfo()) as moment, str()]:
            return _as_value(moment)
        case [date() as moment, str(zone)]:
            budget.work(_LIBRARY_CALL)
            clock = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
            if isinstance(instant := as_time(f"{clock.isoformat()}{zone}"), datetime) and instant.tzinfo:
                return instant
            try:
                return clock.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                raise NoAnswer("there is no such time zone") from None
    return ABSENT


def _duration(values: Sequence[Any], budget: Budget) -> Any:
    """Names the usual mistake, and leaves the rest to the library."""
    match values:
        case [str(text)] if "d" in text or "w" in text:
            raise NoAnswer('a duration is written in h, m and s, so 30 days is "720h"')
    return ABSENT


def _sum(values: Sequence[Any], budget: Budget) -> Any:
    if len(values) != 1 or not isinstance(values[0], list):
        return ABSENT
    total: Number = 0
    for item in values[0]:
        if (number := as_number(item)) is None:
            raise NoAnswer(cannot("add up", item))
        total = calculate("_+_", total, number, budget)
    return total


def _pairs(values: Sequence[Any], budget: Budget) -> Any:
    match values:
        case [list(firsts), list(seconds)]:
            if len(firsts) != len(seconds):
                raise NoAnswer("two lists that are paired differ in length")
            budget.work(len(firsts))
            budget.allocate(5 * ITEM * len(firsts))
            return [{"first": one, "second": other} for one, other in zip(firsts, seconds, strict=True)]
    return ABSENT


def _extreme(order: str, values: Sequence[Any], budget: Budget, *, sorts_words: bool = True) -> Any:
    items = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if not items:
        raise NoAnswer("an empty list has no greatest or least item")
    best = items[0]
    for item in items:
        best = item if comparisons.ordered(order, item, best, budget, sorts_words=sorts_words) else best
    return best if (number := as_number(best)) is None else number


_OWN: dict[str, Callable[[Sequence[Any], Budget], Any]] = {
    "size": _size,
    "contains": partial(_of_texts, operator.contains),
    "startsWith": partial(_of_texts, str.startswith),
    "endsWith": partial(_of_texts, str.endswith),
    "matches": _matches,
    "int": _int,
    "double": _double,
    "string": _string,
    "duration": _duration,
    "dyn": lambda values, budget: values[0] if len(values) == 1 else ABSENT,
    "type": lambda values, budget: type_of(values[0]) if len(values) == 1 else ABSENT,
    "math.greatest": partial(_extreme, "_>_"),
    "math.least": partial(_extreme, "_<_"),
    "max": partial(_extreme, "_>_", sorts_words=False),
    "min": partial(_extreme, "_<_", sorts_words=False),
    "pairs": _pairs,
    "sum": _sum,
    "timestamp": _timestamp,
}


def _for_library(value: Any, budget: Budget, *, is_item: bool = False) -> Any:
    """Pays for the copy that the library makes, and for a result of the same size."""
    budget.work()
    match value:
        case str():
            budget.allocate(len(value) + ITEM * is_item)
            # The library ends a text at its first null character.
            return value.replace("\x00", "\ufffd")
        case bytes():
            budget.allocate(len(value) + ITEM * is_item)
        case list():
            budget.allocate(ITEM)
            return [_for_library(each, budget, is_item=True) for each in value]
        case dict():
            budget.allocate(ITEM)
            return dict(_for_library([key, each], budget) for key, each in value.items())
        case datetime():
            return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
        case timedelta():
            return f"{Decimal(value // timedelta(microseconds=1)).scaleb(-6).normalize():f}s"
        case _ if is_number(value):
            budget.allocate(limits.FORMULA_DIGITS * is_item)
            number = as_json_number(value) if isinstance(value, Fraction) else value
            if type(number) is int and not -(2**63) <= number < 2**63:
                raise NoAnswer("a whole number is too long for this function")
            return number
    return value


def _pay_for_growth(name: str, values: Sequence[Any], budget: Budget) -> None:
    match name, values:
        case "replace", [str(text), str(old), str(new), *_]:
            budget.allocate(text.count(old) * len(new))
        case "split", [str(text), str(separator), *_]:
            budget.allocate(text.count(separator) * ITEM)
        case "join", [list(items), str(separator)]:
            budget.allocate(len(items) * len(separator))
        case "format", [str(text), *_]:
            budget.allocate(text.count("%") * _FORMATTED)
    match values:
        case [str(text), str(part), *_]:
            # The library may try the second text at each place in the first.
            budget.scan(len(text) * len(part))


@lru_cache(maxsize=1024)
def _overload(name: str, kinds: tuple[str, ...], is_method: bool) -> tuple[Any, tuple[str, ...]] | None:
    """Returns a program that calls one function, and the types that it takes.

    JSON has only one kind of number.
    """
    for numbers in ({}, {"int": "double"}):
        taken = tuple(numbers.get(kind, kind) for kind in kinds)
        # The library takes no time or duration from Python, so these go in as text.
        makers = {"google.protobuf.Timestamp": "timestamp", "google.protobuf.Duration": "duration"}
        names = [f"{makers.get(kind, '')}(value{index})" for index, kind in enumerate(taken)]
        variables = {
            f"value{index}": cel.Type(kind) if kind in ("int", "double", "string", "bool") else cel.Type.DYN
            for index, kind in enumerate(taken)
        }
        target = f"{names.pop(0)}." if is_method else ""
        environment = cel.NewEnv(
            variables=variables, extensions=[ext_strings.ExtStrings(), ext_math.ExtMath()]
        )
        try:
            return environment.compile(f"{target}{name}({', '.join(names)})"), taken
        except RuntimeError:
            continue
    return None
