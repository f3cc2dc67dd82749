"""Paths into a JSON value, and texts that hold them in braces: "{rows.0.name} is in stock"."""

import re
from collections.abc import Callable
from typing import Any

from . import jsontext, limits
from .problems import Path

_PLACEHOLDER = re.compile(r"\{([^{}\n]+)\}")


def parse(dotted: str) -> Path:
    steps = dotted.strip().split(".")
    return tuple(int(step) if re.fullmatch(r"[0-9]{1,6}", step) else step for step in steps)


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def value_at(value: Any, path: Path, default: Any = None) -> Any:
    for step in path:
        if isinstance(value, dict) and str(step) in value:
            value = value[str(step)]
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return default
    return value


def in_text(text: str) -> list[Path]:
    return [_quoted(found) for found in _PLACEHOLDER.findall(text)]


def _quoted(placeholder: str) -> Path:
    # A guard's message stands beside formulas, which write `items[0]`. A parameter's name may hold brackets.
    is_looked_up = placeholder.lstrip().startswith("lookups.")
    return parse(re.sub(r"\[([0-9]+)\]", r".\1", placeholder) if is_looked_up else placeholder)


def with_paths(text: str, change: Callable[[Path], Path]) -> str:
    def respelled(match: re.Match[str]) -> str:
        path = _quoted(match[1])
        return match[0] if change(path) == path else f"{{{dotted(change(path))}}}"

    return _PLACEHOLDER.sub(respelled, text)


def fill(text: str, value: Any) -> str:
    """Fills in the paths in one pass, so that braces in a value stay text. What is missing leaves a gap.

    A short text can quote a large value many times, so values past the limit become "…".
    """
    room = limits.FORMULA_CHARACTERS

    def spelled(match: re.Match[str]) -> str:
        nonlocal room
        if room < 0:
            return "…"
        found = value_at(value, _quoted(match[1]))
        room -= len(filled := "" if found is None else jsontext.as_text(found))
        return filled if room >= 0 else "…"

    return _PLACEHOLDER.sub(spelled, text)
