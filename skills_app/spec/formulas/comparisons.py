"""Equality and order. Where a pair of values can be read in ways that disagree, the answer is an error."""

import math
import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta, timezone
from itertools import repeat
from typing import Any

from .budget import Budget, NoAnswer, WrongShape
from .values import (
    EMPTY_TEXT,
    EmptyText,
    Span,
    as_boolean,
    as_number,
    as_time,
    cannot,
    has_leading_zero,
    is_number,
    type_of,
)

# The signs of "left minus right" for which each operator holds.
ORDERS = {"_<_": {-1}, "_<=_": {-1, 0}, "_>_": {1}, "_>=_": {0, 1}}

_FARTHEST_ZONES = (timezone(timedelta(hours=-12)), timezone(timedelta(hours=14)))
_YES_OR_NO = {"0": False, "n": False, "no": False, "1": True, "y": True, "yes": True}
_DECORATION = re.compile(r"[,\s$€£¥￥元]")
# What services send in place of an amount or a time that they lack.
_PLACEHOLDER = re.compile(r"[\s\-\u2013\u2014/?]*|n/?a|nan|null|none|unknown|无|暂无|未知", re.IGNORECASE)
_CHINESE_AMOUNT = re.compile(r"[零〇一二两三四五六七八九十百千万亿壹贰叁肆伍陆柒捌玖拾佰仟点元圆块角毛分整]+")
# The cost of reading a text or a decimal, in operations.
_READING = 8
_SHORT = 100


class Unsure(NoAnswer):
    """Two values are equal by one reading and not by another."""

    def __init__(self, left: Any, right: Any, *, likely: bool) -> None:
        super().__init__(cannot("compare", left, right))
        self.likely = likely


def is_nothing(value: Any) -> bool:
    return value is None or value is EMPTY_TEXT or (isinstance(value, list | dict) and not value)


def equal(left: Any, right: Any, budget: Budget) -> bool:
    _charge(left, right, budget)
    # `5 == []` asks whether a field is empty. `[] == true` is a service that sent no yes or no.
    if isinstance(left, list | dict) and (isinstance(right, bool) or is_number(right)):
        raise Unsure(left, right, likely=False)
    if is_nothing(left) or is_nothing(right):
        return bool(left == right)
    match left, right:
        case list(), list():
            return len(left) == len(right) and all(map(equal, left, right, repeat(budget)))
        case dict(), dict():
            budget.work(min(len(left), len(right)))
            return left.keys() == right.keys() and all(equal(left[key], right[key], budget) for key in left)
        case str(), str():
            return left == right or _equal_texts(left, right)
        case (bool(), other) | (other, bool()):
            answer = left if isinstance(left, bool) else right
            if (read := as_boolean(other)) is not None:
                return read is answer
            word = str(other)[:4].lower() if isinstance(other, str | int) else ""
            raise Unsure(left, right, likely=_YES_OR_NO.get(word) is answer)
    if (signs := _signs(left, right)) is None:
        if type_of(left) != type_of(right) or is_number(left):
            raise Unsure(left, right, likely=False)
        return bool(left == right)
    if 0 in signs and (len(signs) > 1 or has_leading_zero(left) or has_leading_zero(right)):
        raise Unsure(left, right, likely=True)
    return 0 in signs


def ordered(operator: str, left: Any, right: Any, budget: Budget, *, sorts_words: bool = True) -> bool:
    """Returns whether the order holds. Words sort by their letters, by which "high" is below "low"."""
    _charge(left, right, budget)
    signs = _signs(left, right)
    is_word = isinstance(left, str) and not re.search(r"\d", left)
    if signs is None and (sorts_words or not is_word) and _sort_as_they_are(left, right, budget):
        signs = {_sign(left, right)}
    if signs is None or len(answers := {sign in ORDERS[operator] for sign in signs}) > 1:
        raise NoAnswer(cannot("compare", left, right))
    return answers.pop()


def time_between(later: date, earlier: date) -> timedelta | Span:
    """Returns "later minus earlier". Two times without an offset are taken to be on one clock."""
    if _precision(later) == _precision(earlier):
        return later - earlier
    precision = max(_precision(later), _precision(earlier))
    (first, last), (start, end) = _bounds(later, precision), _bounds(earlier, precision)
    return Span(first - end, last - start)


def _bounds(value: date, precision: int) -> tuple[datetime, datetime]:
    """Returns the first and the last moment that a value may mean, at a precision no less than its own."""
    first, last = (
        value if isinstance(value, datetime) else datetime.combine(value, clock)
        for clock in (time.min, time.max)
    )
    if precision < 2 or first.tzinfo:
        return first, last
    west, east = _FARTHEST_ZONES
    return first.replace(tzinfo=east), last.replace(tzinfo=west)


def candidates(value: Any, collection: Any, budget: Budget) -> Iterable[Any]:
    """Returns the items or keys that `value in collection` has to look at."""
    if not isinstance(collection, list | dict):
        raise WrongShape(cannot("look for an item in", collection))
    if isinstance(collection, dict) and isinstance(value, str):
        budget.scan(len(value))
        return [value] if value in collection else []
    # A whole number or a word among its own kind equals only itself, which Python finds far sooner.
    is_word = type(value) is str and len(value) <= _SHORT and not re.search(r"\d", value)
    if is_word or (type(value) is int and value.bit_length() <= _SHORT):
        budget.work(len(collection) // 20)
        if set(map(type, collection)) == {type(value)}:
            return [value] if value in collection else []
    return collection


def any_passes(items: Iterable[Any], test: Callable[[Any], bool]) -> bool:
    """Returns whether one passes the test. If none does and one had no answer, there is no answer."""
    doubt = None
    for each in items:
        try:
            if test(each):
                return True
        except NoAnswer as error:
            doubt = doubt or error
    if doubt:
        raise doubt
    return False


def _charge(left: Any, right: Any, budget: Budget) -> None:
    budget.work(1 if type(left) is type(right) is int else _READING)
    if isinstance(left, str | bytes) and isinstance(right, str | bytes):
        budget.scan(min(len(left), len(right)))


def _equal_texts(left: str, right: str) -> bool:
    """Returns whether two texts that are spelled differently are equal."""
    if max(len(left), len(right)) > _SHORT:
        return False
    signs = _signs(left, right)
    if signs is None:
        amounts = [as_number(_DECORATION.sub("", each)) for each in (left, right)]
        is_in_doubt = amounts[0] is not None and amounts[0] == amounts[1]
    elif 0 not in signs:
        return False
    elif as_number(left) is None:
        is_in_doubt = len(signs) > 1
    elif has_leading_zero(left) or has_leading_zero(right):
        # "007" and "7" are two codes, but "0012.50" is hardly a code.
        is_in_doubt, signs = "." in left + right, None
    else:
        # "1.10" and "1.1" may be two versions.
        is_in_doubt = len({int(each.partition(".")[2].strip() or 0) for each in (left, right)}) > 1
    if is_in_doubt:
        raise Unsure(left, right, likely=signs == {0})
    return signs == {0}


def _signs(left: Any, right: Any) -> set[int] | None:
    """Returns each sign that "left minus right" may have, if both are amounts or both are times."""
    if (one := as_number(left)) is not None and (other := as_number(right)) is not None:
        rounded = [each for each in (left, right) if type(each) is float and abs(each) >= 2**53]
        # Such a decimal has lost its last digits, and stands for every whole number near it.
        if rounded and math.isclose(one, other, rel_tol=2**-52):
            return {-1, 0, 1}
        return {_sign(one, other)}
    if isinstance(left, Span | timedelta) and isinstance(right, Span | timedelta):
        span, limit = (each if isinstance(each, Span) else Span(each, each) for each in (left, right))
        return set(range(_sign(span.least, limit.most), _sign(span.most, limit.least) + 1))
    first, second = as_time(left), as_time(right)
    if isinstance(first, time) and isinstance(second, time):
        return {_sign(first, second)}
    if isinstance(first, date) and isinstance(second, date):
        return _signs_of_times(first, second)
    return None


def _signs_of_times(left: date, right: date) -> set[int]:
    if _precision(left) < _precision(right):
        return {-sign for sign in _signs_of_times(right, left)}
    if _precision(left) == _precision(right) or not isinstance(left, datetime):
        return {_sign(left, right)}
    if left.tzinfo:
        clocks = (left.astimezone(zone).replace(tzinfo=None) for zone in _FARTHEST_ZONES)
        signs = {sign for clock in clocks for sign in _signs_of_times(clock, right)}
        return set(range(min(signs), max(signs) + 1))
    # A date may mean its first moment, or the whole day.
    return {_sign(left, datetime.combine(right, time())), _sign(left.date(), right)}


def _precision(value: date) -> int:
    return 0 if not isinstance(value, datetime) else 2 if value.tzinfo else 1


def _sort_as_they_are(left: Any, right: Any, budget: Budget) -> bool:
    """Returns whether two values sort as they are.

    Words do, and so do codes of one shape, such as "A01" or "2026-05". "¥90", "¥500" and "五百" do not.
    """
    if not {type(left), type(right)} <= {str, EmptyText}:
        return type(left) is type(right) and isinstance(left, bool | bytes)
    budget.work((len(left) + len(right)) // 5)
    if type(left) is type(right) is str and any(map(_PLACEHOLDER.fullmatch, (left, right))):
        return False
    if any(_CHINESE_AMOUNT.fullmatch(each.strip()) for each in (left, right)):
        return False
    shape = re.sub(r"\d", "0", left)
    if not (runs := re.findall("0+", shape)):
        return not re.search(r"\d", right)
    is_largest_first = len(runs) == 1 or len(runs[0]) >= 4
    return shape == re.sub(r"\d", "0", right) and shape[0].isalnum() and is_largest_first


def _sign(left: Any, right: Any) -> int:
    return int(left > right) - int(left < right)
