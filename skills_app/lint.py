"""Parameters that a model would fill badly, or that a provider would refuse."""

import re
from collections.abc import Iterator

from skills_app.spec import schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Tool

# Each is matched against a name's words, joined by _.
_DATE_NAME = re.compile(r"(^|_)(date|datetime|timestamp|birthday|deadline|ri_qi)$|^date_|ed_(at|on)$")
_SYSTEM_NAME = re.compile(
    r"(^|_)((tenant|org|organi[sz]ation|workspace|session|trace|request|corp|app|open|union)_?id"
    r"|tenant|(api|secret|access)_?key|(access|auth|session)_?token)$|^(current_)?(user|customer|member)_?id$|^(uid|token)$"
)
_DATE_MEANING = re.compile(r"^(the |a )?(\w+ )?date\b|日期$", re.IGNORECASE)
_SPELLED_OUT = re.compile(r"yyyy|iso[ -]?8601|rfc ?3339|\d{4}[-/]\d\d", re.IGNORECASE)
_NAME_RULES = {
    "Anthropic": re.compile(r"[A-Za-z0-9_.-]{1,64}"),
    "Gemini": re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}"),
}


def warnings(tool: Tool) -> Iterator[Problem]:
    if keyword := next((each for each in schemas.COMBINATORS if each in tool.parameters), None):
        template = _(
            "Providers refuse %(keyword)s around all the parameters, so models get it only as a sentence. "
            "Make a tool for each alternative."
        )
        yield problem(template, keyword=keyword)
    for path, part in schemas.walk(tool.parameters):
        # The branches of a condition only narrow what is declared elsewhere.
        if set(path[::2]) & {*schemas.COMBINATORS, "if", "then", "else", "not"}:
            continue
        for name, declared in part.get("properties", {}).items():
            if isinstance(declared, dict) and (path or name not in tool.context):
                found = _of_parameter(name, declared, is_top_level=not path)
                yield from (each.under(*path, "properties", name) for each in found)


def _of_parameter(name: str, schema: JsonObject, *, is_top_level: bool) -> Iterator[Problem]:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()
    meaning = str(schema.get("description", "")).strip()
    if not meaning and "$ref" not in schema:
        yield problem(
            _("Say what %(name)s means, with an example. Otherwise the model guesses."),
            "description",
            name=name,
        )
    is_free_text = "string" in schemas.types(schema) and not schema.keys() & {"format", "pattern", "enum"}
    if (
        is_free_text
        and (_DATE_NAME.search(words) or _DATE_MEANING.search(meaning))
        and not _SPELLED_OUT.search(meaning)
    ):
        template = _(
            "%(name)s looks like a date. Choose a format for it, or the model may send “next Friday”."
        )
        yield problem(template, name=name)
    if is_top_level and _SYSTEM_NAME.search(words):
        template = _(
            "A user would never say %(name)s, so the model would make it up. Tick “Filled by the system”."
        )
        yield problem(template, name=name)
    if refusing := [provider for provider, rule in _NAME_RULES.items() if not rule.fullmatch(name)]:
        template = _("The name %(name)s is refused by %(providers)s. Use only Latin letters, digits and _.")
        yield problem(template, "name", name=name, providers=", ".join(refusing))
