"""JSON text in and out, refusing what could not be stored or sent on unchanged."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from typing import Any

from . import limits
from .problems import InputError, _, problem

JsonObject = dict[str, Any]


class Absent(Enum):
    """No value at all, which differs from null."""

    ABSENT = "absent"


ABSENT = Absent.ABSENT


def dumps(value: Any, *, indent: int | None = None) -> str:
    separators = None if indent else (",", ":")
    return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent, separators=separators)


def loads(text: str | bytes, *, unique_keys: bool = True) -> Any:
    try:
        value = json.loads(
            text,
            parse_constant=_finite,
            parse_float=_finite,
            object_pairs_hook=_without_repeats if unique_keys else None,
        )
        for string in strings(value):
            string.encode()
    except InputError:
        raise
    except json.JSONDecodeError as error:
        template = _("This is not valid JSON: look at line %(line)s, column %(column)s.")
        raise InputError(problem(template, line=error.lineno, column=error.colno)) from None
    except UnicodeError:
        raise InputError(problem(_("This is not valid Unicode text. Save it as UTF-8."))) from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise InputError(problem(_("A number is too large, or is not a number."))) from None
    return value


def strings(value: Any) -> Iterator[str]:
    """Yields every key and text in a JSON value."""
    level = [value]
    for _depth in range(limits.JSON_DEPTH):
        below: list[Any] = []
        for each in level:
            if isinstance(each, str):
                yield each
            elif isinstance(each, dict):
                yield from each
                below.extend(each.values())
            elif isinstance(each, list):
                below.extend(each)
        if not below:
            return
        level = below
    raise _too_deep()


def same(one: Any, other: Any) -> bool:
    """Compares two JSON values. Unlike `==`, it tells 1 from true and notices a new order of keys."""
    return dumps(one) == dumps(other)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def _finite(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        raise ValueError(literal)
    return number


def _without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    result = dict(pairs)
    if len(result) < len(pairs):
        [(key, _count)] = Counter(key for key, _value in pairs).most_common(1)
        raise InputError(problem(_("The key %(key)s appears twice in one object."), key=repr(key[:80])))
    return result


def _too_deep() -> InputError:
    return InputError(problem(_("The JSON is nested more than %(limit)s deep."), limit=limits.JSON_DEPTH))
