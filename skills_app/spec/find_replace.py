"""Find and replace in a skill's words. Names, patterns and conditions are never touched."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, get_args

from . import documents, limits
from .choices import ALIASES
from .jsontext import JsonObject
from .problems import TooLarge, _, problem
from .skill import Skill, case_key
from .tool_references import steps_in

Place = Literal["descriptions", "phrases", "answers", "choices", "addresses"]
PLACES: tuple[Place, ...] = get_args(Place)
PROSE: tuple[Place, ...] = ("descriptions", "phrases", "answers")
MOST_CHARACTERS = 500

_PATH_IN_BRACES = re.compile(r"(\{[^{}]*\})")
# A web address may go on in another script, where a step or a value begins in it.
_TOKEN = re.compile(r"`[^`\n]+`|(?:[A-Za-z0-9_.:/@?=&%#+~-]|(?<=[A-Za-z0-9][/=])\w+)+")
_TECHNICAL = re.compile(r"^`|://|^/\w|[A-Za-z0-9][_@][A-Za-z0-9]|[A-Za-z0-9]\.[a-z]{2}")
# Schema keywords that hold sample values, in which a key named "description" is no meaning.
_VALUES = ("default", "const", "enum", "examples")

Rewrite = Callable[[str], str]


@dataclass(frozen=True)
class Replacement:
    find: str
    replace: str = ""
    match_case: bool = False
    places: Collection[str] = PROSE

    def pattern(self, text: str) -> re.Pattern[str]:
        return re.compile(re.escape(text), 0 if self.match_case else re.IGNORECASE)


def apply(skill: Skill, replacement: Replacement) -> tuple[Skill, int]:
    """Returns the new document, and how often the text was found."""
    pattern, count = replacement.pattern(replacement.find), 0

    tools = {tool.name for tool in skill.tools} | skill.named_tools
    # A name that is a plain word cannot be told from prose.
    tools = {name for name in tools if not (name.isalpha() and name[1:].islower())}

    def rewrite(text: str, *, is_prose: bool = True) -> str:
        spares_addresses = is_prose and "addresses" not in replacement.places and pattern.search(text)
        inside = _inside_technical_words(text, tools) if spares_addresses else set()

        def replaced(match: re.Match[str]) -> str:
            nonlocal count
            if match.start() in inside or match.end() in inside:
                return match[0]
            count += 1
            if count * len(replacement.replace) > limits.SKILL_BYTES:
                raise TooLarge(problem(_("The skill would grow past 1 MB.")))
            return replacement.replace

        return pattern.sub(replaced, text)

    document = skill.model_dump()
    for place, rewriter in (
        ("descriptions", rewrite_descriptions),
        ("phrases", _phrases),
        ("answers", _answers),
    ):
        if place in replacement.places:
            rewriter(document, rewrite)
    if "choices" in replacement.places:
        _choices(document, lambda text: rewrite(text, is_prose=False))
    return documents.parse(document) if count else skill, count


def _inside_technical_words(text: str, tools: Collection[str]) -> set[int]:
    """Returns the offsets that cut a web or email address, a tool's name or a piece of code in two."""
    inside: set[int] = set()
    for token in _TOKEN.finditer(text):
        if (word := token[0].rstrip(".:?")) in tools or _TECHNICAL.search(word):
            inside.update(range(token.start() + 1, token.start() + len(word)))
    return inside


def rewrite_descriptions(document: JsonObject, rewrite: Rewrite) -> None:
    for field in ("title", "description", "not_for", "returns", "rules"):
        document[field] = rewrite(document[field])
    document["references"] = _texts(document["references"], rewrite)
    for tool in document["tools"]:
        tool["description"] = rewrite(tool["description"])
        for field in ("parameters", "output"):
            _meanings(tool[field], rewrite)


def _phrases(document: JsonObject, rewrite: Rewrite) -> None:
    for field in ("examples", "model_written", "keywords", "negative_keywords"):
        if (rewritten := [rewrite(each) for each in document[field]]) != document[field]:
            document[field] = list(dict.fromkeys(each.strip() for each in rewritten if each.strip()))
    cases = []
    for case in document["cases"]:
        earlier = [{**each, "text": text} for each in case["earlier"] if (text := rewrite(each["text"]))]
        cases.append({**case, "message": rewrite(case["message"]), "earlier": earlier})
    if cases != document["cases"]:
        by_key = {case_key(case["message"], case["earlier"]): case for case in cases}
        document["cases"] = [case for case in by_key.values() if case["message"].strip()]


def _answers(document: JsonObject, rewrite: Rewrite) -> None:
    def around_paths(text: str) -> str:
        parts = _PATH_IN_BRACES.split(text)
        return "".join(part if index % 2 else rewrite(part) for index, part in enumerate(parts))

    for tool in document["tools"]:
        for holder in (tool["binding"], *tool["fallback"]):
            if "reply" in holder:
                holder["reply"] = _texts(holder["reply"], rewrite)
        chosen = _with_choices(tool)
        for row in tool["binding"].get("rows", ()):
            row |= {column: _texts(cell, rewrite) for column, cell in row.items() if column not in chosen}
        for holder in (*steps_in(tool["binding"]), *tool["fallback"], *tool["errors"], tool["confirm"] or {}):
            fields = [field for field in ("text", "reason", "message") if field in holder]
            holder |= {field: around_paths(holder[field]) for field in fields}
    for guard in document["guards"]:
        guard["message"] = around_paths(guard["message"])


def _choices(document: JsonObject, rewrite: Rewrite) -> None:
    """Rewrites a parameter's choices, together with the rows and the tests that hold them."""
    calls = [call for case in document["cases"] for call in case["calls"] or ()]
    for tool in document["tools"]:
        holders = [
            *tool["binding"].get("rows", ()),
            *(case["arguments"] for case in tool["binding"].get("cases", ())),
            *(call["arguments"] for call in calls if call["tool"] == tool["name"]),
            *(case["arguments"] for case in _guard_cases(document, tool["name"])),
        ]
        for name, schema in _with_choices(tool).items():
            schema |= {keyword: _texts(schema[keyword], rewrite) for keyword in _VALUES if keyword in schema}
            if isinstance(aliases := schema.get(ALIASES), dict):
                schema[ALIASES] = {rewrite(choice): words for choice, words in aliases.items()}
            for holder in holders:
                if name in holder:
                    holder[name] = _texts(holder[name], rewrite)


def _guard_cases(document: JsonObject, tool: str) -> list[JsonObject]:
    return [
        case
        for guard in document["guards"]
        for case in guard["cases"]
        if tool == (case["tool"] or (guard["tools"] or [document["tools"][0]["name"]])[0])
    ]


def _with_choices(tool: JsonObject) -> JsonObject:
    declared = tool["parameters"].get("properties", {})
    return {name: part for name, part in declared.items() if isinstance(part, dict) and "enum" in part}


def _texts(value: Any, rewrite: Rewrite) -> Any:
    if isinstance(value, dict):
        return {key: _texts(each, rewrite) for key, each in value.items()}
    if isinstance(value, list):
        return [_texts(each, rewrite) for each in value]
    return rewrite(value) if isinstance(value, str) else value


def _meanings(schema: Any, rewrite: Rewrite) -> None:
    if isinstance(schema, list):
        for each in schema:
            _meanings(each, rewrite)
    elif isinstance(schema, dict):
        for keyword, value in schema.items():
            if keyword == "description" and isinstance(value, str):
                schema[keyword] = rewrite(value)
            elif keyword in ("properties", "$defs") and isinstance(value, dict):
                _meanings(list(value.values()), rewrite)
            elif keyword not in _VALUES:
                _meanings(value, rewrite)
