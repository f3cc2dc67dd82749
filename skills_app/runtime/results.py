"""A result checked against its output schema, then shaped and cut into pages for a model."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from jsonschema import ValidationError

from skills_app.spec import expressions, field_paths, jsontext, limits, model_view, schemas, validation
from skills_app.spec.handling import Shape
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Path
from skills_app.spec.skill import Tool

from . import arguments, files
from .errors import ToolError
from .journal import Outcome

# Fields that speak of a reply, and are no part of what was asked for.
_ENVELOPE = re.compile(
    r"(?i)(err_?)?(code|msg|message)|ok|success|count|total(_?count)?|page(_?size)?|has_?more"
)

# Holds the content blocks of an MCP result that its structured content does not repeat.
BLOCKS = "_content"

# Sizes are in quarters of a token, by the rule of model_view.estimate_tokens, so that they add up.
_QUARTERS = 4
_LEAST_ROOM = 40


class Checked(NamedTuple):
    result: Any
    # The places where it breaks the schema, each with how.
    mismatches: list[str]
    # If it has the declared layout and only single values stray, the fields that hold them.
    stray_fields: list[str]


def checked(result: Any, schema: JsonObject, *, is_xml: bool = False) -> Checked:
    """Checks a result against its schema, and repairs what can mean only one thing.

    Services send null for an optional field that they have no value for, so such a field is left out.
    They also send numbers as texts and texts as numbers, which become what the schema declares.
    """
    if (
        schema
        and isinstance(result, dict)
        and BLOCKS in result
        and BLOCKS not in schema.get("properties", {})
    ):
        rest = {name: value for name, value in result.items() if name != BLOCKS}
        inner = checked(rest.get("_result", rest), schema)
        whole = {"_result": inner.result} if "_result" in rest else inner.result
        return inner._replace(result=whole | {BLOCKS: result[BLOCKS]})
    # OpenAPI describes a file as a text.
    if schemas.types(schema) == ["string"] and files.is_file(result):
        return Checked(result, [], [])
    try:
        if not schema or not validation.errors(result, schema, formats=False):
            return Checked(result, [], [])
        tidied = _tidied(result, schemas.Fields.of(schema))
        errors = validation.errors(tidied, schema, formats=False)
    except validation.TooComplex:
        # It is too large to check, but the repairs take only one walk.
        return Checked(_tidied(result, schemas.Fields.of(schema)), [], [])
    fields = [field_paths.dotted(tuple(each.path)) or "result" for each in errors]
    mismatches = [f"{field}: {each.message[-200:]}" for field, each in zip(fields, errors, strict=True)]
    # Output fields are often taken from a sample, in which an element that can repeat came once.
    repeats = [is_xml and each.validator == "type" and isinstance(each.instance, list) for each in errors]
    if all(is_repeat or _is_stray_value(each) for is_repeat, each in zip(repeats, errors, strict=True)):
        return Checked(tidied, mismatches, list(dict.fromkeys(fields)))
    return Checked(result, mismatches, [])


def _is_stray_value(error: ValidationError) -> bool:
    """Tells one odd value from a reply of another layout, such as an error in place of the data."""
    if error.context:
        branches = groupby(error.context, lambda each: each.relative_schema_path[0])
        return any(all(map(_is_stray_value, errors)) for _branch, errors in branches)
    if not error.absolute_path or isinstance(error.instance, dict | list):
        return False
    wanted = set(schemas.types({"type": error.validator_value})) if error.validator == "type" else set()
    return not (wanted and wanted <= {"object", "array", "null"})


def shaped(result: Any, shape: Shape) -> Any:
    if shape.fields:
        result = _picked(result, [field_paths.parse(field) for field in shape.fields])
    if shape.top is not None:
        result = _counted(result, shape.top)
    return " ".join(field_paths.fill(shape.summary, result).splitlines()) if shape.summary else result


def is_empty_result(result: Any) -> bool:
    """Returns whether a result is empty, as is an envelope such as {"count": 0, "rows": []}."""
    if isinstance(result, dict):
        contents = [
            value
            for name, value in result.items()
            if not _ENVELOPE.fullmatch(name) or isinstance(value, list | dict)
        ]
        return not result or (
            bool(contents)
            and all(isinstance(each, list | dict) and is_empty_result(each) for each in contents)
        )
    return result is None or result == [] or (isinstance(result, str) and not result.strip())


def _tidied(value: Any, fields: schemas.Fields) -> Any:
    kinds = fields.kinds
    if not fields.parts:
        return value
    if isinstance(value, list):
        return [_tidied(item, fields if kinds == {"object"} else fields.items) for item in value]
    if isinstance(value, dict):
        required = {name for part in fields.parts for name in part.get("required", [])}
        return {
            name: _tidied(item, fields.field(name))
            for name, item in value.items()
            if name in required or not _is_left_out(item, fields.field(name).kinds)
        }
    if type(value) is int and kinds & {"integer", "number"}:
        return value
    if type(value) in (int, float) and "string" in kinds and not kinds & {"integer", "number"}:
        return jsontext.dumps(value)
    if isinstance(value, str) and "string" not in kinds and kinds & {"object", "array"}:
        with suppress(InputError):
            if isinstance(inner := jsontext.loads(value), dict | list):
                return _tidied(inner, fields)
    return expressions.as_declared(value, kinds)


def _is_left_out(value: Any, kinds: set[str]) -> bool:
    """Tells whether the value only says that there is none, in a way that the field does not allow."""
    return bool(kinds) and ("null" not in kinds if value is None else value == "" and "string" not in kinds)


def _picked(value: Any, paths: list[Path]) -> Any:
    if () in paths:
        return value
    if isinstance(value, list):
        return [_picked(item, paths) for item in value]
    if not isinstance(value, dict):
        return value
    names = dict.fromkeys(str(path[0]) for path in paths if str(path[0]) in value)
    return {
        name: _picked(value[name], [path[1:] for path in paths if str(path[0]) == name]) for name in names
    }


def _counted(value: Any, top: int) -> Any:
    if isinstance(value, list):
        return {"count": len(value), "top": value[:top]}
    return {name: _counted(item, top) for name, item in value.items()} if isinstance(value, dict) else value


class _NoRoom(Exception):
    pass


def split_into_pages(value: Any, tokens: int) -> list[Any]:
    try:
        return list(_pieces(value, tokens * _QUARTERS))
    except _NoRoom:
        # Keys or nesting take up the whole budget, so the JSON is paged as text.
        return list(_pieces(jsontext.dumps(value), tokens * _QUARTERS))


def _size(value: Any) -> int:
    text = jsontext.dumps(value)
    ascii_characters = len(text.encode("ascii", "ignore"))
    return ascii_characters + _QUARTERS * (len(text) - ascii_characters)


def _pieces(value: Any, room: int) -> Iterator[Any]:
    if _size(value) <= room:
        yield value
    elif room < _LEAST_ROOM or not isinstance(value, str | list | dict):
        raise _NoRoom
    elif isinstance(value, str):
        yield from _text_pieces(value, room)
    elif isinstance(value, list):
        entries = ((index, 1, item) for index, item in enumerate(value))
        yield from (list(group.values()) for group in _groups(entries, room - 2))
    else:
        yield from _object_pieces(value, room)


def _object_pieces(value: dict[str, Any], room: int) -> Iterator[Any]:
    # Small fields, such as a title or a total, stand on every page.
    sizes = {name: _size(name) + 2 + _size(item) for name, item in value.items()}
    small = {name for name, size in sizes.items() if size <= room // 8}
    if sum(sizes[name] for name in small) > room // 4:
        small = set()
    entries = ((name, _size(name) + 2, item) for name, item in value.items() if name not in small)
    frame = {name: value[name] for name in value if name in small}
    for group in _groups(entries, room - 2 - sum(sizes[name] for name in small)):
        yield frame | group


def _groups(entries: Iterator[tuple[Any, int, Any]], room: int) -> Iterator[dict[Any, Any]]:
    """Packs entries into groups that fit the room.

    Each entry is a key, the room that it takes beside its value, and the value.
    """
    group: dict[Any, Any] = {}
    used = 0
    for key, overhead, item in entries:
        for piece in _pieces(item, room - overhead):
            size = overhead + _size(piece)
            if group and (used + size > room or key in group):
                yield group
                group, used = {}, 0
            group[key] = piece
            used += size
    yield group


def _text_pieces(text: str, room: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        piece = text[start : start + room]
        while (size := _size(piece)) > room:
            piece = piece[: min(len(piece) - 1, len(piece) * room // size)]
        if start + len(piece) < len(text):
            piece = piece[: _last_break(piece)]
        yield piece
        start += len(piece)


def _last_break(piece: str) -> int:
    for mark in ("\n", "。", " "):
        if (position := piece.rfind(mark)) > len(piece) // 2:
            return position + 1
    return len(piece)


@dataclass(frozen=True)
class Answer:
    """All of a result. Any page can be taken from it without running the tool again."""

    pages: list[Any]
    notes: list[str]
    is_stale: bool
    is_empty: bool
    # Whether the model can ask for the next page itself.
    takes_page: bool

    def page(self, number: int) -> JsonObject:
        count, notes = len(self.pages), list(self.notes)
        if not 0 < number <= count:
            raise bad_page(f"the result has {count} page(s)")
        if count > 1:
            notes.append(f"The result was cut to fit: this is page {number} of {count}.")
        if number < count and self.takes_page:
            notes.append(f'For more, repeat the call with "{model_view.PAGE}": {number + 1}.')
        extras = {
            "next_page": number < count and number + 1,
            "stale": self.is_stale,
            "empty": self.is_empty,
            "note": " ".join(notes),
        }
        return {
            "result": self.pages[number - 1],
            "truncated": count > 1,
            **{name: value for name, value in extras.items() if value},
        }


def answer(tool: Tool, outcome: Outcome, *, most_tokens: int = sys.maxsize) -> Answer:
    result, notes = outcome.result, list(dict.fromkeys(outcome.notes))
    # A reply that could not be read is not known to be empty.
    if is_empty := is_empty_result(result) and "unreadable" not in outcome.trace:
        notes.append("Nothing was found." if tool.risk == "read" else "It was done, and returned nothing.")
    if outcome.source and not _passes_unshaped(outcome, outcome.source.shape):
        shape = outcome.source.shape
        # A summary of nothing would be a line of gaps.
        result = shaped(result, shape.model_copy(update={"summary": ""}) if is_empty else shape)
        if result == {} and not is_empty:
            notes.append("The reply had none of the fields that this tool is set to keep.")
    cut = split_into_pages(result, min(tool.shape.budget or limits.RESULT_TOKENS, most_tokens))
    return Answer(cut, notes, outcome.is_stale, is_empty, model_view.takes_page(tool))


def _passes_unshaped(outcome: Outcome, shape: Shape) -> bool:
    """Tells whether the result is one that the shape was not written for, and would leave nothing of."""
    paths = [*map(field_paths.parse, shape.fields), *field_paths.in_text(shape.summary)]
    return "unreadable" in outcome.trace or (
        files.is_file(outcome.result) and all(path[0] != "file" for path in paths)
    )


def page_asked(tool: Tool, given: JsonObject, by_host: int) -> tuple[int, JsonObject]:
    """Returns the page that the model asked for, or else the host's, and the rest of the arguments."""
    if by_host > 1 and tool.risk != "read":
        raise bad_page(
            "a call that changes data cannot be repeated for another page; fetch that from its run"
        )
    if not model_view.takes_page(tool) or model_view.PAGE not in given:
        return by_host, given
    rest = dict(given)
    asked = str(rest.pop(model_view.PAGE) or by_host)
    if not (asked.isascii() and asked.isdecimal() and len(asked) < 7):
        raise bad_page("this must be a whole number from 1")
    return int(asked), rest


def bad_page(message: str) -> ToolError:
    return arguments.refusal([{"field": model_view.PAGE, "code": "invalid_argument", "message": message}])
