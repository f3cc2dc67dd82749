"""CEL expressions: which fields one reads, whether it compiles, and what it comes to.

This is the one way into `formulas/`, so no formula is worked out without a budget.
"""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

from . import field_paths, jsontext
from .formulas import checks
from .formulas import tree as tree
from .formulas.budget import Budget as Budget
from .formulas.budget import EvaluationError as EvaluationError
from .formulas.budget import NoAnswer
from .formulas.budget import OverBudget as OverBudget
from .formulas.budget import WrongShape as WrongShape
from .formulas.evaluation import Evaluation
from .formulas.reads import Part as Part
from .formulas.reads import cut_to as cut_to
from .formulas.reads import parts_read as parts_read
from .formulas.tree import Field as Field
from .formulas.values import as_declared as as_declared
from .jsontext import ABSENT, JsonObject
from .problems import InputError, Path

_ROOTS = (
    *("input", "steps", "errors", "each", "status", "reply"),
    *("context", "session", "lookups", "item", "result", "now"),
)
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_KEYWORDS = frozenset({"true", "false", "null", "in"})
_TEXT_METHODS = frozenset(
    {"contains", "startsWith", "endsWith", "matches", "indexOf", "lastIndexOf", "charAt", "substring"}
    | {"split", "replace", "trim", "lowerAscii", "upperAscii"}
)
STRING = r'"(?:[^"\\\n]|\\.)*"'
_KEY = rf"{STRING}|[0-9]{{1,6}}|'[^'\\\n]*'"
_STEP = re.compile(rf"\.({_NAME})|\[({_KEY})\]")
# A name with a bracket after it is a method, not a field.
REFERENCE = rf"(?:{'|'.join(_ROOTS)})\b(?:\.{_NAME}\b(?!\s*\()|\[(?:{_KEY})\])*"
_TEXT_OR_COMMENT = rf"\"{{3}}[\s\S]*?\"{{3}}|'{{3}}[\s\S]*?'{{3}}|{STRING}|'(?:[^'\\\n]|\\.)*'|//.*"
_FIELD_OUTSIDE_TEXTS = re.compile(rf"{_TEXT_OR_COMMENT}|(?<![\w.])(?P<field>{REFERENCE})")
_LOOP = re.compile(rf"\.\s*(?:all|exists|exists_one|map|filter)\s*\(\s*({_NAME})\s*,")


@dataclass(frozen=True)
class Unknown:
    """Stands in the data for a root, or a field of one, that no formula may read or test."""

    reason: str


def spelled(path: Path) -> str:
    steps = (
        f".{step}"
        if re.fullmatch(_NAME, str(step)) and step not in _KEYWORDS
        else f"[{jsontext.dumps(step)}]"
        for step in path[1:]
    )
    return f"{path[0]}{''.join(steps)}"


def as_path(source: str) -> Path | None:
    """Returns the field's path if the expression is nothing but a field."""
    if not re.fullmatch(REFERENCE, source := source.strip()):
        return None
    try:
        steps = [
            name or (key[1:-1] if key[0] == "'" else json.loads(key)) for name, key in _STEP.findall(source)
        ]
    except ValueError:
        return None
    return (re.split(r"[.\[]", source)[0], *steps)


def as_literal(source: str) -> Any:
    """Returns the value if the expression is nothing but a JSON value, or else ABSENT."""
    try:
        return jsontext.loads(source)
    except InputError:
        return ABSENT


@lru_cache(maxsize=4096)
def references(source: str) -> tuple[Field, ...]:
    """Returns the fields that a formula reads. One that is not valid reads none."""
    with suppress(EvaluationError):
        nodes = tree.walk(tree.parse(source))
        return tuple(each for each in nodes if isinstance(each, Field) and each.path[0] in _ROOTS)
    return ()


@lru_cache(maxsize=4096)
def texts_read(source: str) -> tuple[Path, ...]:
    """Returns the fields on which a formula calls a method that only a text has."""
    with suppress(EvaluationError):
        calls = (each for each in tree.walk(tree.parse(source)) if isinstance(each, tree.Call))
        targets = (each.arguments[0] for each in calls if each.name in _TEXT_METHODS and each.arguments)
        return tuple(each.path for each in targets if isinstance(each, Field))
    return ()


def with_paths(source: str, change: Callable[[Path], Path]) -> str:
    """Returns the text with its fields renamed, and all else as it was typed, even if it is not valid yet."""
    variables = _LOOP.findall(source)

    def respelled(match: re.Match[str]) -> str:
        path = as_path(match["field"] or "")
        is_changed = path and path[0] not in variables and change(path) != path
        return spelled(change(path)) if path and is_changed else match[0]

    return _FIELD_OUTSIDE_TEXTS.sub(respelled, source)


def check(source: str, roots: Collection[str], *, is_condition: bool = False) -> EvaluationError | None:
    """Returns what is wrong with a formula whatever its data."""
    if as_literal(source) is not ABSENT and not is_condition:
        return None
    return checks.first_error(source, tuple(roots), is_condition=is_condition)


def values_read(source: str, data: JsonObject) -> JsonObject:
    """Returns what a formula reads, by dotted path. Of a list's items, it keeps the fields that are read."""
    found = {}
    for path, parts in parts_read(source).items():
        with suppress(NoAnswer):
            if _read(data, path) is not ABSENT:
                found[field_paths.dotted(path)] = cut_to(field_paths.value_at(data, path), parts)
    return found


def evaluate(source: str, data: JsonObject, budget: Budget | None = None, *, is_strict: bool = False) -> Any:
    """Returns a formula's value. A field that is not there counts as null, unless it `is_strict`."""
    budget, path = budget or Budget(), as_path(source)
    if path and is_strict and _read(data, path) is ABSENT:
        raise WrongShape(f"{field_paths.dotted(path)} is missing")
    # A lone field or JSON value passes unchanged, with its keys in their order.
    value = field_paths.value_at(data, path) if path else as_literal(source)
    if value is ABSENT:
        return Evaluation(partial(_read, data), budget, is_strict=is_strict).result(tree.parse(source))
    budget.allocate(size := len(jsontext.dumps(value)))
    budget.scan(size)
    return value


def holds(
    source: str,
    data: JsonObject,
    budget: Budget | None = None,
    *,
    may_be_missing: Callable[[Path, Any], bool] = lambda path, other: True,
    is_lenient: bool = False,
    is_strict: bool = False,
) -> bool:
    """Returns whether a condition is true. `Evaluation` explains the options."""
    evaluation = Evaluation(partial(_read, data), budget or Budget(), may_be_missing, is_lenient, is_strict)
    return evaluation.verdict(tree.parse(source))


def _read(data: JsonObject, path: Path) -> Any:
    if path[0] not in data:
        raise NoAnswer(f"undeclared reference to '{path[0]}'")
    if isinstance(root := data[path[0]], str) and path == ("now",):
        return datetime.fromisoformat(root)
    facts = root.values() if path == ("session",) and isinstance(root, dict) else ()
    for each in (root, field_paths.value_at(data, path[:2]), *facts):
        if isinstance(each, Unknown):
            raise NoAnswer(each.reason)
    return field_paths.value_at(data, path, ABSENT)
