"""The types that a form offers for a schema, and typed text read as one of them."""

import unicodedata
from typing import Any

from skills_app.spec import jsontext, schemas
from skills_app.spec.problems import InputError, _, problem

from . import labels

CUSTOM = "custom"


def type_of(schema: Any) -> str:
    """One of the plain types (even if null is allowed too), `CUSTOM`, or "" if the schema says nothing."""
    if not isinstance(schema, dict):
        return CUSTOM
    declared = [each for each in schemas.types(schema) if each != "null"]
    if len(declared) == 1 and declared[0] in labels.TYPES:
        return str(declared[0])
    return CUSTOM if schema.keys() - {"description"} else ""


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
