"""The types that a form offers for a schema, and typed text read as one of them."""

import re
import unicodedata
from contextlib import suppress
from typing import Any, TypeGuard

from skills_app.spec import dataflow, expressions, jsontext, schemas
from skills_app.spec.problems import InputError, _, problem

from . import labels

CUSTOM = "custom"
_SEPARATORS = ",，、;；\t\r\n"
_LIST_ITEM = re.compile(
    rf"""\s*(?:(?P<json>"(?:[^"\\]|\\.)*")|“(?P<curly>[^”]*)”|'(?P<single>[^']*)'|(?P<plain>[^{_SEPARATORS}]*?))"""
    rf" *(?:[{_SEPARATORS}]|\Z)"
)


def type_of(schema: Any) -> str:
    """One of the plain types (even if null is allowed too), `CUSTOM`, or "" if the schema says nothing."""
    if not isinstance(schema, dict):
        return CUSTOM
    declared = [each for each in schemas.types(schema) if each != "null"]
    if len(declared) == 1 and declared[0] in labels.TYPES:
        return str(declared[0])
    return CUSTOM if schema.keys() - {"description"} else ""


def choices(schema: jsontext.JsonObject) -> list[Any]:
    """Returns the values that the schema allows, if it lists them."""
    listed = [True, False] if dataflow.type_of(schema) == "boolean" else schema.get("enum", [])
    return [each for each in listed if each is not None]


def needs_no_quotes(value: Any, type_name: str) -> TypeGuard[str]:
    """Returns whether a box shows this as a bare text. Where the type is unknown, quotes tell "1" from 1."""
    return isinstance(value, str) and (
        type_name == "string" or expressions.as_literal(value) is jsontext.ABSENT
    )


def read(text: str, type_name: str) -> Any:
    if type_name == "string":
        return text
    # A Chinese keyboard types full-width digits.
    plain = unicodedata.normalize("NFKC", text).strip().lower()
    try:
        value = jsontext.loads(plain if type_name in ("integer", "number", "boolean") else text)
    except InputError:
        if type_name in ("array", "object"):
            raise
        value = text
    if type_name == "integer" and type(value) is not int:
        raise InputError(problem(_("This must be a whole number.")))
    if type_name == "number" and type(value) not in (int, float):
        raise InputError(problem(_("This must be a number, such as 12.5.")))
    if type_name == "boolean" and type(value) is not bool:
        raise InputError(problem(_("This must be true or false.")))
    return value


def read_list(text: str, type_name: str) -> list[Any]:
    """Reads items that are typed with commas between them. Quotes keep an item whole, and make it a text."""
    with suppress(InputError):
        if isinstance(pasted := jsontext.loads(text), list):
            return pasted
    # "1,200, 300" has two kinds of commas, and "100,200" only one.
    if type_name != "string" and re.search(r"\d,\d{3}\b", text) and re.search(r",\s|[，、;；]|,0\d\d", text):
        raise InputError(problem(_("Write numbers without commas inside them, as in 1200, 1500.")))
    items = []
    for found in _LIST_ITEM.finditer(text):
        if found["json"]:
            items.append(jsontext.loads(found["json"]))
        elif found["plain"] is None:
            items.append(found["curly"] or found["single"] or "")
        elif found["plain"]:
            items.append(read(found["plain"].strip(), type_name))
    return items


def show_list(items: list[Any], type_name: str) -> str:
    """Returns the text that `read_list` reads as these items, with as few quotes as it needs."""
    plain = ", ".join(map(jsontext.as_text, items))
    for text in (plain, ", ".join(map(jsontext.dumps, items))):
        with suppress(InputError):
            if jsontext.same(read_list(text, type_name), items):
                return text
    return jsontext.dumps(items)
