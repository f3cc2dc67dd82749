"""Matching a value to a parameter's choices. Two keywords of our own, beside `enum`, steer it."""

import difflib
import unicodedata
from typing import Any

from .jsontext import JsonObject, as_text

# Other words by choice, and whether to guess the nearest one.
ALIASES, NEAREST = "x-aliases", "x-nearest"
_LEAST_LIKENESS = 0.6
_LONGEST_GUESSED = 200


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def matching(value: Any, schema: JsonObject, *, may_guess: bool) -> list[Any]:
    """Returns the choices that fit best. More than one means that the value is ambiguous."""
    wanted, aliases = folded(as_text(value)), schema.get(ALIASES, {})
    spellings = [
        (choice, {folded(word) for word in (as_text(choice), *aliases.get(as_text(choice), []))})
        for choice in schema["enum"]
        if choice is not None
    ]
    if exact := [choice for choice, words in spellings if wanted in words]:
        return exact
    if not (may_guess and schema.get(NEAREST) and isinstance(value, str) and len(wanted) <= _LONGEST_GUESSED):
        return []
    scored = [
        (max(difflib.SequenceMatcher(None, wanted, word).ratio() for word in words), choice)
        for choice, words in spellings
    ]
    best = max((score for score, _choice in scored), default=0)
    return [choice for score, choice in scored if score == best >= _LEAST_LIKENESS]
