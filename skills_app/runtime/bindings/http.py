"""The `http` binding: arguments become a request."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from skills_app.runtime.errors import ToolError
from skills_app.runtime.http.client import Request
from skills_app.spec import jsontext
from skills_app.spec.bindings import PLACEHOLDER, placeholders
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import HttpBinding, Placement, Tool

_FORM = "application/x-www-form-urlencoded"
_SEPARATORS = {"comma": ",", "space": " ", "tab": "\t", "pipe": "|"}

# Each value and its style, by the name that it is sent under.
_Fields = dict[str, tuple[Any, str]]


def build_request(tool: Tool, binding: HttpBinding, arguments: JsonObject) -> Request:
    path, _mark, fixed_query = binding.path.partition("?")
    placed: dict[str, _Fields] = {"query": {}, "header": {}, "body": {}}
    in_path = placeholders(binding.path)
    default = Placement(location=binding.default_location)
    # Later values win a name, so that no extra argument can stand in for a declared one or for context.
    for name in sorted(arguments, key=lambda each: (each in tool.properties, each in tool.context)):
        if name in binding.placements or name not in in_path:
            placement = binding.placements.get(name, default)
            placed[placement.location][placement.name or name] = arguments[name], placement.style

    query = [
        (key, _fill(value, arguments, str, str))
        for key, value in parse_qsl(fixed_query, keep_blank_values=True)
        if all(arguments.get(name) is not None for name in placeholders(value))
    ]
    fixed_keys = {key for key, _value in query}
    query += [pair for pair in _pairs(placed["query"], _names(tool, binding)) if pair[0] not in fixed_keys]
    headers = {
        name: _header(_joined(value, _SEPARATORS[style]) if style in _SEPARATORS else jsontext.as_text(value))
        for name, (value, style) in placed["header"].items()
        if value is not None
    }
    body = None
    if placed["body"] or (binding.default_location == "body" and binding.send_empty_body):
        body, headers["Content-Type"] = _body(binding, placed["body"], _names(tool, binding))
    segments = [_segment(segment, arguments) for segment in path.split("/")]
    return Request(binding.method, "/".join(segments), query, headers, body)


def _segment(template: str, arguments: JsonObject) -> str:
    names = placeholders(template)
    for name in names:
        if arguments.get(name) is None:
            raise ToolError("missing_argument", f"{name!r} is a required property")
    segment = _fill(
        template,
        arguments,
        lambda text: quote(text, safe="%:@!$&'()*+,;="),
        lambda text: quote(text, safe=""),
    )
    # No encoding keeps these from naming another resource.
    if names and unquote(segment) in ("", ".", ".."):
        raise ToolError("invalid_argument", f"{names[0]}: this cannot be empty, '.' or '..'")
    return segment


def _fill(
    template: str, arguments: JsonObject, literal: Callable[[str], str], value: Callable[[str], str]
) -> str:
    pieces = PLACEHOLDER.split(template)
    return "".join(
        _joined(arguments[piece], ",", value) if index % 2 else literal(piece)
        for index, piece in enumerate(pieces)
    )


def _names(tool: Tool, binding: HttpBinding) -> set[str]:
    """Returns the names under which declared parameters are sent on their own."""
    placements = {name: binding.placements.get(name) for name in tool.properties}
    return {
        (placement and placement.name) or name
        for name, placement in placements.items()
        if placement is None or placement.style not in ("spread", "whole")
    }


def _body(binding: HttpBinding, fields: _Fields, declared: set[str]) -> tuple[str, str]:
    """Returns the text and its Content-Type."""
    media_type = binding.media_type or ("application/json" if binding.body_format == "json" else _FORM)
    if media_type.startswith("multipart/"):
        return _multipart(media_type, fields, declared)
    if media_type.startswith(_FORM):
        return urlencode(list(_pairs(fields, declared))), media_type
    content: Any = {name: value for name, (value, style) in fields.items() if style != "whole"}
    for value, style in fields.values():
        if style == "whole":
            content = value | content if isinstance(value, dict) else value
    return jsontext.dumps(content) if "json" in media_type else jsontext.as_text(content), media_type


def _multipart(media_type: str, fields: _Fields, declared: set[str]) -> tuple[str, str]:
    pairs = list(_pairs(fields, declared))
    # No part can hold its own hash, and a request that is sent again stays the same.
    boundary = hashlib.sha256(jsontext.dumps(pairs).encode()).hexdigest()[:40]
    sections = []
    for name, value in pairs:
        label = name.translate({ord('"'): "%22", ord("\r"): "%0D", ord("\n"): "%0A"})
        filename = f'; filename="{label}"' if name in fields and fields[name][1] == "file" else ""
        heading = f'Content-Disposition: form-data; name="{label}"{filename}'
        sections.append(f"--{boundary}\r\n{heading}\r\n\r\n{value}\r\n")
    return f"{''.join(sections)}--{boundary}--\r\n", f"{media_type}; boundary={boundary}"


def _pairs(fields: _Fields, declared: set[str]) -> Iterator[tuple[str, str]]:
    for name, (value, style) in fields.items():
        if value is None:
            continue
        if style in _SEPARATORS:
            yield name, _joined(value, _SEPARATORS[style])
        elif style == "json":
            yield name, jsontext.dumps(value)
        elif style == "brackets":
            yield from _bracketed(name, value)
        elif style in ("spread", "whole") and isinstance(value, dict):
            # A key that the model chose must not stand in for a declared parameter either.
            yield from _pairs({key: (value[key], "plain") for key in value if key not in declared}, declared)
        else:
            items = value if isinstance(value, list) else [value]
            yield from ((name, jsontext.as_text(item)) for item in items if item is not None)


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", item)
    elif value is not None:
        yield name, jsontext.as_text(value)


def _joined(value: Any, separator: str, encode: Callable[[str], str] = str) -> str:
    if isinstance(value, dict):
        value = [each for pair in value.items() for each in pair]
    return separator.join(
        encode(jsontext.as_text(item)) for item in (value if isinstance(value, list) else [value])
    )


def _header(text: str) -> str:
    # What already looks encoded is encoded too, so that decoding always gives the argument back.
    fits = text.isascii() and text.isprintable() and text == text.strip() == unquote(text)
    return text if fits else quote(text, safe="")
