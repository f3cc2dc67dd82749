"""JSON, JSON Lines and YAML files as values that know their lines."""

import re

from skills_app.spec import jsontext
from skills_app.spec.problems import InputError

from . import values, yamltext
from .batch import Batch, Place
from .yamltext import Parsed

_JSON_LINES = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\{")


def documents(batch: Batch, path: str) -> list[Parsed]:
    text, name = values.without_fence(batch.text(path)), path.lower()
    if (name.endswith((".jsonl", ".ndjson")) and not text.startswith("[\n")) or _JSON_LINES.match(text):
        return _lines(batch, path, text)
    is_json = name.endswith(".json") or (looks_like_json(text) and not name.endswith((".yaml", ".yml")))
    found = [_json(text)] if is_json else yamltext.parse(text)
    batch.warn(Place(path), *(each for document in found for each in document.warnings))
    return found


def looks_like_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def _json(text: str) -> Parsed:
    try:
        parsed = Parsed(jsontext.loads(text))
    except InputError as error:
        # Published descriptions do repeat keys. Any other fault is raised again here.
        parsed = Parsed(jsontext.loads(text, unique_keys=False), warnings=error.problems)
    parsed.lines = yamltext.json_lines(text) if "\n" in text.strip() else {(): text.rstrip().count("\n") + 1}
    return parsed


def _lines(batch: Batch, path: str, text: str) -> list[Parsed]:
    found = []
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            with batch.leaving_out(Place(path, number)):
                found.append(Parsed(_line_value(line, number), {(): number}))
    return found


def _line_value(line: str, number: int) -> object:
    try:
        return jsontext.loads(line)
    except InputError as error:
        for each in error.problems:
            if "line" in each.values:
                each.values["line"] = number
        raise
