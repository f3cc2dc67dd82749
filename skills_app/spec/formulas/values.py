"""The kinds of values in a formula, and how a text is read as an amount, a time, or a yes or no."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from typing import Any

Number = int | Fraction

# One comma with nothing after its group, as in "1,200", is a decimal mark in much of the world.
_AMOUNT = re.compile(
    r"-?(\d{1,60}(\.\d{1,60})?|[1-9]\d{0,2}((,\d{3}){1,20}\.\d{1,60}|(,\d{3}){2,20}))",
)
_CLOCK = r"(\d\d?):(\d\d)(:\d\d(?:\.\d{1,9})?)?"
_TIME = re.compile(
    rf"(\d{{4}})[-/年](\d\d?)[-/月](\d\d?)日?(?:[T ]?{_CLOCK} ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII | re.IGNORECASE,
)
_LONGEST_READ = 150


class EmptyText(str):
    """The "" of a formula, which asks whether a value is empty. A service's "" is not that question."""


class JoinedText(str):
    """What "100" + "50" gives. A sum or a code may have been meant, so it is not read as an amount.

    Nobody joins "99.50" to make a code, so one with decimals is read as the sum.
    """

    total: Number


@dataclass(frozen=True)
class Type:
    name: str


@dataclass(frozen=True)
class Span:
    """The time between two moments, of which one lacks its offset or its time of day."""

    least: timedelta
    most: timedelta


EMPTY_TEXT = EmptyText()
_KINDS: dict[type, tuple[str, str]] = {
    type(None): ("null_type", "a missing value"),
    bool: ("bool", "a yes or no"),
    int: ("int", "a number"),
    float: ("double", "a number"),
    Fraction: ("double", "a number"),
    str: ("string", "a text"),
    EmptyText: ("string", "an empty text"),
    JoinedText: ("string", "a text joined from two amounts"),
    bytes: ("bytes", "bytes"),
    list: ("list", "a list"),
    dict: ("map", "an object"),
    datetime: ("google.protobuf.Timestamp", "a time"),
    timedelta: ("google.protobuf.Duration", "a duration"),
    Span: ("google.protobuf.Duration", "the time since a moment that lacks its offset or its time of day"),
    Type: ("type", "a type"),
}
TYPES = {name: Type(name) for name, _words in _KINDS.values()} | {"uint": Type("int")}


def type_of(value: Any) -> Type:
    return TYPES[_KINDS[type(value)][0]]


def kind(value: Any) -> str:
    """Names a value's kind in words, for an error."""
    if type(value) is not str:
        return _KINDS[type(value)][1]
    match as_time(value):
        case datetime(tzinfo=None):
            return "a time without an offset"
        case datetime():
            return "a time"
        case date():
            return "a date without a time"
        case time():
            return "a time of day"
    if as_number(value) is None:
        return "a text that is no plain amount or time" if value else "an empty text"
    return "a text with leading zeros" if has_leading_zero(value) else "an amount as text"


def cannot(action: str, *values: Any) -> str:
    return f"cannot {action} {' with '.join(map(kind, values))}"


def is_number(value: Any) -> bool:
    return type(value) in (int, float, Fraction)


def as_number(value: Any) -> Number | None:
    """Returns the exact amount. A JSON number counts as the decimal that was written, so 0.1 is one tenth."""
    if type(value) in (int, Fraction):
        return value  # type: ignore[no-any-return]
    if type(value) is float:
        return Fraction(repr(value)) if math.isfinite(value) else None
    if type(value) is JoinedText:
        return value.total if "." in value else None
    if type(value) is str and len(value) <= _LONGEST_READ and _AMOUNT.fullmatch(text := value.strip()):
        whole, _point, decimals = text.replace(",", "").partition(".")
        return Fraction(int(whole + decimals), 10 ** len(decimals)) if decimals else int(whole)
    return None


def has_leading_zero(value: Any) -> bool:
    """Returns whether a text such as "007" may be a code and not an amount."""
    return isinstance(value, str) and re.match(r"\s*-?[0０]\d", value) is not None


def as_time(value: Any) -> date | time | None:
    """Reads an instant, a time without an offset, a date, or a time of day. The year must come first."""
    if isinstance(value, datetime):
        return value
    if not isinstance(value, str) or len(value) > _LONGEST_READ:
        return None
    with suppress(ValueError):
        if found := re.fullmatch(_CLOCK, value.strip()):
            return time.fromisoformat(f"{found[1]:0>2}:{found[2]}{found[3] or ''}")
        if found := _TIME.fullmatch(value.strip()):
            year, month, day, hour, minute, seconds, offset = found.groups("")
            day, offset = f"{year}-{month:0>2}-{day:0>2}", offset.upper().replace("UTC", "Z")
            return (
                datetime.fromisoformat(f"{day}T{hour:0>2}:{minute}{seconds}{offset}")
                if hour
                else date.fromisoformat(day)
            )
    return None


def as_boolean(value: Any) -> bool | None:
    if isinstance(value, str) and len(value) <= _LONGEST_READ:
        return {"true": True, "false": False}.get(value.strip().lower())
    return value if isinstance(value, bool) else None


def as_declared(value: Any, kinds: Collection[str]) -> Any:
    """Returns the value as one of these JSON Schema types, if it was sent as another and nothing is lost."""
    if "string" in kinds or type(value) not in (str, int):
        return value
    if (number := as_number(value)) is not None and ("number" in kinds or "integer" in kinds):
        return converted if as_number(converted := as_json_number(number)) == number else value
    if "boolean" in kinds and (answer := bool(number) if number in (0, 1) else as_boolean(value)) is not None:
        return answer
    return value


def as_json_number(number: Number) -> int | float:
    """Converts an amount to a JSON number.

    A decimal that no JSON number holds exactly, such as a third, is cut to 15 digits.
    """
    if number.denominator == 1:
        return int(number)
    nearest = float(number)
    return nearest if as_number(nearest) == number else float(f"{nearest:.15g}")
