"""The `http` binding: arguments become a request."""

import hashlib
import mimetypes
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from skills_app.runtime.arguments import invalid
from skills_app.runtime.errors import ToolError
from skills_app.runtime.files import ANY_TYPE
from skills_app.runtime.http.client import Request
from skills_app.spec import jsontext, uploads
from skills_app.spec.bindings import CHARSET_PARAMETER, FORM, MULTIPART, PLACEHOLDER, charset_of, placeholders
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import HttpBinding, Placement, Tool

from . import xml_body

_SEPARATORS = {"comma": ",", "space": " ", "tab": "\t", "pipe": "|"}
# A system option such as $filter, an alias such as @name, or a comparison with a text.
_ODATA_QUERY = re.compile(r"^[$@]|\b(eq|ne) '")
_ODATA_COMPARISON = re.compile(r"\b(eq|ne|gt|ge|lt|le) +\Z")
_ODATA_VALUE = re.compile(r"[\w.:+-]+|[\w.]*'([^']|'')*'")

# Each value and its style, by the name that it is sent under.
_Fields = dict[str, tuple[Any, str]]


def build_request(tool: Tool, binding: HttpBinding, arguments: JsonObject) -> tuple[Request, JsonObject]:
    """Returns the request, and what a trace shows of it."""
    path, _mark, fixed_query = binding.path.partition("?")
    placed: dict[str, _Fields] = {"query": {}, "header": {}, "body": {}, "cookie": {}}
    # Later values win a name, so that no extra argument can stand in for a declared one or for context.
    names = sorted(arguments, key=lambda each: (each in tool.properties, each in tool.context))
    for name, placement in binding.placed(names).items():
        placed[placement.location][placement.name] = arguments[name], placement.style

    query = [
        (key, _fill(value, arguments, str, str, is_odata=bool(_ODATA_QUERY.search(f"{key}={value}"))))
        for key, value in parse_qsl(fixed_query, keep_blank_values=True)
        if all(arguments.get(name) is not None for name in placeholders(value))
    ]
    fixed_keys = {key for key, _value in query}
    query += [pair for pair in _pairs(placed["query"], _names(tool, binding)) if pair[0] not in fixed_keys]
    headers = _headers(placed["header"])
    if cookies := _headers(placed["cookie"], unsafe=' ",;\\'):
        headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
    if binding.body_format == "soap11":
        headers["SOAPAction"] = f'"{binding.soap_action}"'
    content = shown = None
    sends_empty = binding.default_location == "body" and binding.send_empty_body
    if placed["body"] or sends_empty or binding.is_xml or binding.body_format == "graphql":
        content, shown, headers["Content-Type"] = _Body(tool, binding, arguments, placed["body"]).written()
    templates = path.split("/")
    segments = [
        _segment(each, "/".join(templates[:index]), arguments) for index, each in enumerate(templates)
    ]
    request = Request(binding.method, "/".join(segments), query, headers, content)
    return request, {**vars(request), "body": uploads.abridged(shown)}


def _segment(template: str, before: str, arguments: JsonObject) -> str:
    names = placeholders(template)
    for name in names:
        if arguments.get(name) is None:
            raise ToolError("missing_argument", f"{name!r} is a required property")
    segment = _fill(
        template,
        arguments,
        lambda text: quote(text, safe="%:@!$&'()*+,;="),
        lambda text: quote(text, safe=""),
        is_odata="(" in before + template,
        # A text may span segments, as in SharePoint's GetFolder('/sites/{name}').
        quotes=unquote(before).count("'"),
    )
    # No encoding keeps these from naming another resource.
    if names and unquote(segment) in ("", ".", ".."):
        raise ToolError("invalid_argument", f"{names[0]}: this cannot be empty, '.' or '..'")
    return segment


def _fill(
    template: str,
    arguments: JsonObject,
    literal: Callable[[str], str],
    encode: Callable[[str], str],
    *,
    is_odata: bool = False,
    quotes: int = 0,
) -> str:
    """Fills in a template, before which stand so many quotes."""

    def in_quotes(text: str) -> str:
        return encode(text.replace("'", "''"))

    written, pieces = [], PLACEHOLDER.split(template)
    for index, piece in enumerate(pieces):
        if not index % 2:
            written.append(literal(piece))
            quotes += unquote(piece).count("'")
        elif is_odata and quotes % 2:
            # In `Name eq '{name}'`, a quote in the value would end OData's text and begin a condition.
            written.append(_joined(arguments[piece], ",", in_quotes))
        else:
            # In `Id eq {id}`, a space would.
            is_compared = is_odata and _ODATA_COMPARISON.search(unquote(pieces[index - 1]))
            if is_compared and not _ODATA_VALUE.fullmatch(_joined(arguments[piece], ",")):
                raise invalid(piece, "this must be one value, such as a number or a date")
            written.append(_joined(arguments[piece], ",", encode))
    return "".join(written)


def _names(tool: Tool, binding: HttpBinding) -> set[str]:
    """Returns the names under which declared parameters are sent on their own."""
    placements = {name: binding.placements.get(name) for name in tool.properties}
    return {
        (placement and placement.name) or name
        for name, placement in placements.items()
        if placement is None or placement.style not in ("spread", "whole")
    }


@dataclass
class _Body:
    tool: Tool
    binding: HttpBinding
    arguments: JsonObject
    fields: _Fields

    def written(self) -> tuple[bytes, str, str]:
        """Returns the body, its text for a trace, and its Content-Type."""
        binding = self.binding
        if binding.sent_format == "multipart":
            return self._multipart()
        if binding.body_format == "file":
            return self._file()
        if binding.body_format == "graphql":
            text = jsontext.dumps({"query": binding.graphql, "variables": self._content()})
            return text.encode(), text, "application/json"
        if binding.is_xml:
            return self._xml()
        if binding.sent_format == "form":
            pairs = _pairs(self.fields, _names(self.tool, binding))
            text = urlencode([(self._encoded(name), self._encoded(value)) for name, value in pairs])
            return text.encode(), text, self._declaring(binding.media_type or FORM)
        media_type = binding.media_type or "application/json"
        text = (jsontext.dumps if "json" in media_type else jsontext.as_text)(self._content())
        return self._encoded(text), text, self._declaring(media_type)

    @property
    def _charset(self) -> str:
        return self.binding.charset or charset_of(self.binding.media_type) or "utf-8"

    def _declaring(self, media_type: str) -> str:
        charset = self.binding.charset
        return f"{CHARSET_PARAMETER.sub('', media_type)}; charset={charset}" if charset else media_type

    def _encoded(self, text: str) -> bytes:
        if lacking := _lacking(text, self._charset):
            # The character may come from context, which the model must not learn.
            shown = (each for name, each in self.arguments.items() if name not in self.tool.context)
            what = repr(lacking[0]) if lacking[0] in jsontext.dumps(list(shown)) else "a character"
            raise ToolError(
                "invalid_argument", f"The service takes {self._charset} text, which lacks {what}."
            )
        return text.encode(self._charset)

    def _content(self) -> Any:
        content: Any = {name: value for name, (value, style) in self.fields.items() if style != "whole"}
        for value, style in self.fields.values():
            if style == "whole":
                content = value | content if isinstance(value, dict) else value
        return content

    def _xml(self) -> tuple[bytes, str, str]:
        binding, charset = self.binding, self._charset
        text = (
            f'<?xml version="1.0" encoding="{charset}"?>{xml_body.write(self.tool, binding, self.arguments)}'
        )
        own = {"soap11": "text/xml", "soap12": "application/soap+xml"}.get(binding.body_format)
        media_type = own or CHARSET_PARAMETER.sub("", binding.media_type) or "application/xml"
        media_type += f"; charset={charset}"
        if binding.body_format == "soap12" and binding.soap_action:
            media_type += f'; action="{binding.soap_action}"'
        references = {ord(each): f"&#{ord(each)};" for each in _lacking(text, charset)}
        return text.translate(references).encode(charset), text, media_type

    def _file(self) -> tuple[bytes, str, str]:
        for name, placement in self.binding.placed(self.tool.properties).items():
            if placement.location == "body" and self.arguments.get(name) is not None:
                file = self._upload(name, placement, self.arguments[name])
                return file.content, _in_brief(file), self.binding.media_type or file.media_type or ANY_TYPE
        return b"", "", self.binding.media_type or ANY_TYPE

    def _multipart(self) -> tuple[bytes, str, str]:
        placed = self.binding.placed(self.tool.properties).items()
        declared = {each.name: (name, each) for name, each in placed if each.location == "body"}
        files, parts = uploads.sent_as_files(self.tool), []
        for sent_as, value in _pairs(self.fields, _names(self.tool, self.binding)):
            name, placement = declared.get(sent_as, ("", Placement(location="body")))
            heading, media_type = (
                f"Content-Disposition: form-data; name={_quoted(sent_as)}",
                placement.media_type,
            )
            if name in files or placement.style == "file":
                file = self._upload(name, placement, value)
                heading += f"; filename={_quoted(file.name)}"
                content, media_type = file.content, file.media_type
                value = _in_brief(file) if name in files else value
            else:
                content = self._encoded(value)
                media_type = (
                    self._declaring(media_type or "text/plain") if self.binding.charset else media_type
                )
            heading += f"\r\nContent-Type: {media_type}\r\n\r\n" if media_type else "\r\n\r\n"
            parts.append((self._encoded(heading) + content, heading + value))
        # No part can hold its own hash, and a request that is sent again stays the same.
        boundary = hashlib.sha256(b"".join(content for content, _text in parts)).hexdigest()[:40]
        start, end = f"--{boundary}\r\n", f"--{boundary}--\r\n"
        own = self.binding.media_type if self.binding.media_type.startswith("multipart/") else MULTIPART
        return (
            b"".join(start.encode() + content + b"\r\n" for content, _text in parts) + end.encode(),
            "".join(f"{start}{text}\r\n" for _content, text in parts) + end,
            f"{own}; boundary={boundary}",
        )

    def _upload(self, name: str, placement: Placement, value: Any) -> uploads.Upload:
        """Returns a file with its name and type: the binding's, or else its own, or else a guess."""
        text, is_decoded = jsontext.as_text(value), name in uploads.sent_as_files(self.tool)
        try:
            file = uploads.decode(text) if is_decoded else uploads.Upload(self._encoded(text))
        except ValueError:
            raise invalid(name, "this must be the file's bytes in base64") from None
        has_values = all(self.arguments.get(each) for each in placeholders(placement.file_name))
        file_name = (has_values and _fill(placement.file_name, self.arguments, str, str)) or file.name
        # A service may store the file under this name.
        file_name = re.sub(r"[/\\\x00-\x1f\x7f]|^\.+$", "_", file_name)
        media_type = placement.media_type
        if is_decoded:
            media_type = media_type or file.media_type or mimetypes.guess_type(f"/{file_name}")[0] or ANY_TYPE
        ending = media_type != ANY_TYPE and mimetypes.guess_extension(media_type.partition(";")[0])
        return uploads.Upload(file.content, media_type, file_name or f"{placement.name}{ending or ''}")


def _in_brief(file: uploads.Upload) -> str:
    return f"[a file of {len(file.content)} bytes]"


def _quoted(name: str) -> str:
    escapes = {ord(each): quote(each) for each in '"\r\n'} | {ord("\\"): "\\\\"}
    return f'"{name.translate(escapes)}"'


def _lacking(text: str, charset: str) -> list[str]:
    """Returns the characters that would not come back as they are, such as ¥, which Shift JIS makes a \\."""
    return [each for each in dict.fromkeys(text) if each.encode(charset, "ignore").decode(charset) != each]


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


def _headers(fields: _Fields, unsafe: str = "") -> dict[str, str]:
    written = {}
    for name, (value, style) in fields.items():
        if value is not None:
            text = _joined(value, _SEPARATORS[style]) if style in _SEPARATORS else jsontext.as_text(value)
            # What already looks encoded is encoded too, so that decoding always gives the argument back.
            fits = text.isascii() and text.isprintable() and text == text.strip() == unquote(text)
            written[name] = text if fits and set(unsafe).isdisjoint(text) else quote(text, safe="")
    return written
