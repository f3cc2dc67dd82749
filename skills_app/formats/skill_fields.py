"""A skill's own fields, under the keys that manifests, lists and frontmatter give them."""

import re
from contextlib import suppress
from typing import Any

from skills_app.spec import jsontext, limits, lists, names
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem

from . import values

_KEYS = {
    "title": ("title", "display_name"),
    "description": ("description", "when_to_use"),
    "not_for": ("not_for", "when_not_to_use"),
    "returns": ("returns",),
    "rules": ("rules", "instructions"),
    "examples": ("examples", "example_phrases"),
    "keywords": ("keywords", "positive_keywords", "triggers", "trigger_keywords"),
    "negative_keywords": ("negative_keywords",),
    "patterns": ("patterns",),
    "priority": ("priority",),
    "tags": ("tags",),
    "needs": ("needs",),
    "offer": ("offer",),
}
FIELDS = frozenset(_KEYS)
_FIELDS = {values.folded(key): field for field, keys in _KEYS.items() for key in keys}
_SPLITTERS = {
    **dict.fromkeys(["keywords", "negative_keywords", "tags", "needs"], lists.split_words),
    **dict.fromkeys(["examples", "patterns"], lists.split_lines),
}


def split(source: JsonObject) -> tuple[JsonObject, JsonObject]:
    """Returns the fields that `source` states, and the rest of it."""
    stated: JsonObject = {}
    rest = {}
    for key, given in source.items():
        field = _FIELDS.get(values.folded(key), "")
        if not field or (value := _as_field(field, given)) is None:
            rest[key] = given
        elif value not in ("", []):
            extend(stated, {field: value})
    return stated, rest


def extend(document: JsonObject, more: JsonObject) -> None:
    for field, value in more.items():
        known: Any = document.setdefault(field, value)
        if isinstance(known, list):
            document[field] = list(dict.fromkeys([*known, *value]))
        elif field in ("description", "not_for", "returns", "rules"):
            document[field] = values.paragraphs(known, value)


def not_imported(rest: JsonObject) -> list[Problem]:
    # Saying that something is switched on says nothing.
    keys = [
        key
        for key, value in rest.items()
        if value not in (None, "", [], {}) and (key, value) != ("enabled", True)
    ]
    return [problem(_("Not imported: %(fields)s."), fields=values.listed(keys))] if keys else []


def _as_field(field: str, value: Any) -> Any:
    """Converts a value for the field, or returns None if it is of a kind that the field cannot hold."""
    if isinstance(value, str) and (field == "priority" or (field in _SPLITTERS and value.startswith("["))):
        # Frontmatter's `metadata` holds only text.
        with suppress(InputError):
            value = jsontext.loads(value)
    if field == "priority":
        return value if type(value) is int else None
    if field == "offer":
        return value if value in ("matched", "always", "never") else None
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        return None
    texts = [text for item in items if (text := values.text(item))]
    if field not in _SPLITTERS:
        return "\n".join(texts)[: 200 if field == "title" else None]
    texts = texts if isinstance(value, list) else _SPLITTERS[field](values.text(value))
    if field == "needs":
        # Other programs' files list packages and tools under this word.
        are_skills = all(re.fullmatch(names.SKILL_NAME, text) for text in texts)
        return texts if are_skills and len(texts) <= limits.COMPANIONS else None
    return [text[: names.MAX_LENGTH] for text in texts] if field == "tags" else texts
