"""Validating values against users' schemas: patterns on RE2, nothing fetched, and bounded in work."""

from collections.abc import Iterator
from contextvars import ContextVar
from fractions import Fraction
from itertools import count, islice
from typing import Any

import attrs
from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from . import patterns
from .jsontext import JsonObject

_MOST_ERRORS = 20
# References let a small schema describe an exponential amount of work.
_MOST_STEPS = 400_000
_steps: ContextVar[Iterator[int]] = ContextVar("steps")


class TooComplex(Exception):
    pass


def errors(
    value: Any, schema: JsonObject, *, part: Any = None, formats: bool = True
) -> list[ValidationError]:
    """Returns how `value` breaks `schema`, or just `part` of it."""
    _steps.set(count())
    checker = Draft202012Validator.FORMAT_CHECKER if formats else None
    validator = _Validator(schema, registry=Registry(), format_checker=checker)
    if part is not None:
        validator = validator.evolve(schema=part)
    try:
        return list(islice(validator.iter_errors(value), _MOST_ERRORS))
    except (RecursionError, OverflowError):
        raise TooComplex from None


def _pattern(validator: Any, pattern: str, value: Any, schema: JsonObject) -> Iterator[ValidationError]:
    if isinstance(value, str) and not patterns.search(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(
    validator: Any, by_pattern: JsonObject, value: Any, schema: JsonObject
) -> Iterator[ValidationError]:
    if isinstance(value, dict):
        for pattern, part in by_pattern.items():
            for key in value:
                if patterns.search(pattern, key):
                    yield from validator.descend(value[key], part, path=key, schema_path=pattern)


def _additional_properties(
    validator: Any, part: Any, value: Any, schema: JsonObject
) -> Iterator[ValidationError]:
    if isinstance(value, dict):
        for key in value:
            if declares(schema, key):
                continue
            if part is False:
                yield ValidationError(f"{key!r} is not a known field")
            else:
                yield from validator.descend(value[key], part, path=key)


def _unique_items(validator: Any, unique: bool, value: Any, schema: JsonObject) -> Iterator[ValidationError]:
    # The stock keyword compares every pair of objects.
    if unique and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield ValidationError("the list has repeated items")


def _multiple_of(validator: Any, step: float, value: Any, schema: JsonObject) -> Iterator[ValidationError]:
    # By their digits: in binary floating point, 19.99 is no multiple of 0.01.
    if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step!r}")


def _hashable(value: Any) -> object:
    if isinstance(value, dict):
        return frozenset((key, _hashable(each)) for key, each in value.items())
    if isinstance(value, list):
        return ("list", *map(_hashable, value))
    return (isinstance(value, bool), value)


def declares(schema: JsonObject, key: str) -> bool:
    return key in schema.get("properties", {}) or any(
        patterns.search(pattern, key) for pattern in schema.get("patternProperties", {})
    )


def _evolve(validator: Any, **changes: Any) -> Any:
    # The stock method switches class at a nested `$schema`, which would drop the keywords above.
    if next(_steps.get()) > _MOST_STEPS:
        raise TooComplex
    return attrs.evolve(validator, **changes)


_Validator: Any = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "uniqueItems": _unique_items,
        "multipleOf": _multiple_of,
    },
)
_Validator.evolve = _evolve
