"""The values of a sample request: which are variables, which are secret, and which few may be kept."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from skills_app.spec import jsontext, schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError

from . import data_files, http_tools, values

# As Postman and shells write them.
VARIABLE = re.compile(r"\{\{([\w$. -]{1,80})\}\}|\$\{(\w{1,80})\}|\$([A-Z][A-Z0-9_]{1,80})\b")
# Anything long with digits in it, or very long: an id, or a token.
OPAQUE = re.compile(r"(?=.*\d).{16,}|[^-_.]{24,}")

# These choose what the service does, so a request needs their values as they are.
_SETTINGS = re.compile(r".*(version|format|language|locale)|action|method|lang|jsonrpc")
_SETTING_VALUE = re.compile(r"[\w.,;=/ -]{1,40}")
_PLAIN_WORD = re.compile(r"[^\W\d]{1,15}")
_TOKEN_LIKE = re.compile(r"[A-Za-z0-9+/_-]{20}|[A-Za-z]\d|\d{4}|<")
_IN_JSON = re.compile(rf'"(?:[^"\\]|\\.)*+"?|(?<!:)//[^\n]*|(?P<unquoted>{VARIABLE.pattern})', re.DOTALL)
_UNQUOTED = "\ue000"


def name_of(variable: re.Match[str]) -> str:
    return next(filter(None, variable.groups())).strip()


def is_setting(name: str) -> bool:
    return bool(_SETTINGS.fullmatch(values.folded(name)))


def is_pattern(value: str) -> bool:
    """Returns whether this is variables among words that can be no secret, as `ORD-{{id}}` is."""
    rest = VARIABLE.sub(" ", value)
    return rest != value and len(value) <= 200 and not _TOKEN_LIKE.search(rest)


def parse_json(text: str) -> Any:
    """Reads a JSON body, in which variables may stand without quotes. Returns None if it is none."""
    if not data_files.looks_like_json(text):
        return None
    quoted = _IN_JSON.sub(lambda each: f'"{_UNQUOTED}{each[0]}"' if each["unquoted"] else each[0], text)
    with suppress(InputError):
        return data_files.json_document(quoted).value
    return None


@dataclass
class Variables:
    known: dict[str, str] = field(default_factory=dict)
    # The names of those that their file marks as secret, or uses to sign in.
    secret: set[str] = field(default_factory=set)

    def is_secret(self, name: str) -> bool:
        return name in self.secret or http_tools.may_be_credential(name, "variable")

    def is_credential(self, name: str, location: str, value: Any) -> bool:
        whole = VARIABLE.fullmatch(value.split()[-1]) if isinstance(value, str) and value.strip() else None
        return http_tools.may_be_credential(name, location) or bool(whole and self.is_secret(name_of(whole)))

    def filled(self, text: str) -> str:
        """Fills in what is known and not secret. A value may name other variables, or itself."""
        for _round in range(5):
            text = VARIABLE.sub(self._value, text[:2000])
        return text

    def _value(self, variable: re.Match[str]) -> str:
        name = name_of(variable)
        return variable[0] if self.is_secret(name) else self.known.get(name, "")[:2000] or variable[0]

    def schema(self, name: str, sample: Any, *, beside_variables: bool = False) -> JsonObject:
        """Returns a field's schema. Beside fields that are variables, a plain word is meant as it stands."""
        schema = schemas.with_fields_of(self._typed(sample), {})
        if isinstance(sample, bool) and beside_variables:
            return {**schema, "default": sample}
        if not isinstance(sample, str) or sample.startswith(_UNQUOTED):
            return schema
        if is_setting(name) and _SETTING_VALUE.fullmatch(value := self.filled(sample)):
            return {**schema, "default": value}
        if beside_variables and _PLAIN_WORD.fullmatch(sample) and not self.is_credential(name, "header", ""):
            return {**schema, "default": sample}
        if is_pattern(sample) and not VARIABLE.fullmatch(sample):
            return {**schema, "description": f"Written as: {sample}"}
        return schema

    def _typed(self, sample: Any) -> Any:
        """Puts a variable's value, or else null, in the place of each that stood without quotes."""
        if isinstance(sample, dict):
            return {key: self._typed(each) for key, each in sample.items()}
        if isinstance(sample, list):
            return list(map(self._typed, sample))
        if isinstance(sample, str) and sample.startswith(_UNQUOTED):
            with suppress(InputError):
                return jsontext.loads(self.filled(sample[1:]))
            return None
        return sample


def has_variable(sample: Any) -> bool:
    return any(map(VARIABLE.search, jsontext.strings(sample)))
