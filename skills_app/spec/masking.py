"""Hiding what could identify a person: in real messages, and in fields marked `x-sensitive`."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from . import field_paths, jsontext, schemas
from .bindings import CHARSETS
from .jsontext import JsonObject
from .xml_templates import escape

_LETTER = "A-Za-zＡ-Ｚａ-ｚ"
_EMAIL = re.compile(
    rf"[{_LETTER}\d._%+'．-]{{1,64}}[@＠][{_LETTER}\d-]{{1,63}}(?:[.．。][{_LETTER}\d-]{{1,63}})+"
)
_TOKEN = re.compile(rf"[{_LETTER}\d_-]{{8,}}")
_DIGIT_GROUPS = re.compile(r"\d(?:[ \u3000\u00a0.()（）－–-]{0,2}\d){6,}")
_DATE = re.compile(r"(19|20)\d\d[-.][01]?\d[-.][0-3]?\d( [0-2]?\d)?")
_PREFIX = re.compile(rf"[{_LETTER}]{{1,4}}(?![{_LETTER}])[_-]?|")

SENSITIVE = "x-sensitive"
MASK = "•••"
# In bytes. A shorter value is hidden only in its own field, or every "1" in a trace would go.
_SHORTEST_SOUGHT = 3


def mask(text: str) -> str:
    text = _EMAIL.sub("someone@example.com", text)
    return _DIGIT_GROUPS.sub(_masked_number, _TOKEN.sub(_masked_id, text))


def _masked_id(match: re.Match[str]) -> str:
    token = match[0]
    has_letters = re.search(f"[{_LETTER}]", token)
    if not has_letters or sum(map(str.isdecimal, token)) < (2 if len(token) >= 20 else 5):
        return token
    # The first letters say what kind of id it is.
    prefix = next(_PREFIX.finditer(token))[0]
    return prefix + "".join(map(_blank, token[len(prefix) :]))


def _masked_number(match: re.Match[str]) -> str:
    return match[0] if _DATE.fullmatch(match[0]) else "".join(map(_blank, match[0]))


def _blank(character: str) -> str:
    if character.isdecimal():
        return "0"
    return ("X" if character.isupper() else "x") if character.isalpha() else character


def masked(value: Any, schema: JsonObject, found: set[str]) -> Any:
    """Returns the value with its sensitive fields masked. What they held is added to `found`."""

    def visit(inner: Any, declared: list[Any]) -> Any:
        parts = [level for each in declared for level in _levels(each, schema)]
        if inner is not None and any(part.get(SENSITIVE) for part in parts):
            found.update(_leaves(inner))
            return MASK
        if parts and isinstance(inner, dict):
            # A reply may hold one where the schema has a list, or a list where it has one.
            parts += [level for part in parts for level in _levels(part.get("items"), schema)]
            return {
                name: visit(item, [part.get("properties", {}).get(name) for part in parts])
                for name, item in inner.items()
            }
        if parts and isinstance(inner, list):
            return [visit(item, [part.get("items", part) for part in parts]) for item in inner]
        return inner

    return visit(value, [schema]) if SENSITIVE in json.dumps(schema) else value


def hidden(value: Any, texts: Iterable[str]) -> Any:
    """Returns the value with each of the texts masked, also as a request would spell it."""
    sought = [text for text in texts if len(text.encode()) >= _SHORTEST_SOUGHT]
    spellings = {
        spelling
        for text in sought
        for spelling in (
            text,
            quote(text, safe=""),
            quote_plus(text),
            json.dumps(text)[1:-1],
            jsontext.dumps(text)[1:-1],
            text.replace("'", "''"),
            quote(text.replace("'", "''"), safe=""),
            escape(text),
            escape(text, is_attribute=True),
            escape(escape(text, is_attribute=True)),
            *(quote_plus(text, encoding=each, errors="replace") for each in CHARSETS if not text.isascii()),
        )
        # Of a text that a charset lacks, only question marks are left.
        if spelling.replace("%3F", "")
    }
    pattern = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))), re.IGNORECASE)

    def visit(inner: Any) -> Any:
        if isinstance(inner, dict):
            return {name: visit(item) for name, item in inner.items()}
        if isinstance(inner, list):
            return [visit(item) for item in inner]
        return (
            pattern.sub(MASK, inner) if isinstance(inner, str) else MASK if str(inner) in spellings else inner
        )

    return visit(value) if spellings else value


def _levels(part: Any, root: JsonObject) -> Iterator[JsonObject]:
    for level in schemas.same_level(part) if isinstance(part, dict) else ():
        yield level
        target = field_paths.value_at(root, tuple(level.get("$ref", "#/#").split("/")[1:]))
        yield from schemas.same_level(target) if isinstance(target, dict) else ()


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None and not isinstance(value, bool):
        yield jsontext.as_text(value)
