"""Values out of other people's files, where any field may hold any type."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from skills_app.spec import jsontext
from skills_app.spec.jsontext import JsonObject

_MOST_LISTED = 20
_FENCE = re.compile(r"\s*+```\w*\n")


def mapping(value: Any) -> JsonObject:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    return "" if value is None else jsontext.as_text(value).strip()


def is_yes(value: Any) -> bool:
    return value is True or (isinstance(value, str) and keyword(value) in ("true", "yes", "on"))


def folded(label: str) -> str:
    """Returns a heading or key, without the case, spacing and punctuation in which its spellings differ."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", label).casefold())


def keyword(value: Any) -> str:
    """Returns a word such as a type's name, though it was typed in capitals, full width or with a period."""
    return unicodedata.normalize("NFKC", text(value)).lower().rstrip(".。")


def paragraphs(*texts: str) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def without_fence(text: str) -> str:
    """Strips the code fence from text that was copied from a chat or a page. The lines keep their numbers."""
    opening = _FENCE.match(text)
    if not (opening and text.rstrip().endswith("\n```")):
        return text
    return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip().removesuffix("```")


def listed(items: Iterable[str]) -> str:
    """Joins items for a message, which stays short however many there are."""
    unique = list(dict.fromkeys(items))
    shown = ", ".join(item[:120] for item in unique[:_MOST_LISTED])
    return shown if len(unique) <= _MOST_LISTED else f"{shown}, … (+{len(unique) - _MOST_LISTED})"
