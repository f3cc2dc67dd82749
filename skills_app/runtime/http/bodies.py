"""A reply's bytes as text, data or a file, by what its headers declare. Nothing is guessed."""

import codecs
import re
from collections.abc import Mapping
from contextlib import suppress
from email.headerregistry import HeaderRegistry
from email.message import Message
from typing import Any
from urllib.parse import parse_qsl, unquote_to_bytes

from skills_app.spec import bindings, jsontext
from skills_app.spec.problems import InputError

EVENT_STREAM, FORM = "text/event-stream", bindings.FORM
JSON_LINES = re.compile(r"application/(x-)?(nd-?json|jsonl|json-?lines|json-seq|stream\+json)")
_TEXT = re.compile(r"text/.+|application/(.+[+.-])?(json|xml|yaml|javascript|graphql|sql|csv)")
# Java services add a charset to these too, so that proves nothing.
_BINARY = re.compile(r"(image|audio|video|font|model)/.+|application/(pdf|.*zip|msword|vnd\.(ms-|openxml).+)")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a]")
_XML_START = re.compile(r"\s*<(\?xml\s|xml>|([\w-]+:)?Envelope\s)")
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]{1,100}?encoding\s*=\s*["']([\w.-]+)""")
_HTML_CHARSET = re.compile(rb"""(?i)<meta\s[^>]{0,200}?charset\s*=\s*["']?([\w.-]+)""")
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Services name the older encoding and send its superset, which browsers read too.
_SUPERSETS = {
    "ascii": "utf-8",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso8859-1": "cp1252",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
# Names that Java, .NET and PHP services send, and that Python lacks.
_ALIASES = {"windows-31j": "cp932", "gb_2312-80": "gbk", "gb-2312": "gbk", "utf8mb4": "utf-8"}
_NO_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")


def _windows_euro(error: UnicodeError) -> tuple[str, int]:
    """Reads the one byte that Windows adds to GBK, as browsers do."""
    if isinstance(error, UnicodeDecodeError) and (error.encoding, error.object[error.start]) == (
        "gb18030",
        0x80,
    ):
        return "€", error.start + 1
    raise error


codecs.register_error("windows-euro", _windows_euro)


class Unreadable(Exception):
    """A body that cannot be read without damage. The message is a sentence that says why."""


class Body:
    def __init__(self, headers: Mapping[str, str], content: bytes, encoding: str = "") -> None:
        """`encoding` is the connection's."""
        self.content, self._encoding = content, _codec(encoding)
        self._disposition = headers.get("content-disposition", "")[:2000]
        self.media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        found = re.search(r"""(?i);\s*charset\s*=\s*["']?([\w.:-]+)""", headers.get("content-type", ""))
        self._charset = _codec(found[1]) if found else ""

    @property
    def is_stream(self) -> bool:
        return self.media_type == EVENT_STREAM or bool(JSON_LINES.fullmatch(self.media_type))

    @property
    def may_be_file(self) -> bool:
        return self._is_attachment or not (self._is_declared_text or not self.media_type)

    @property
    def _is_declared_text(self) -> bool:
        return self.is_stream or self.media_type == FORM or bool(_TEXT.fullmatch(self.media_type))

    @property
    def _is_attachment(self) -> bool:
        return self._disposition.lower().startswith("attachment")

    def text(self) -> str | None:
        """Returns the text, or None for a file."""
        is_declared = self._is_declared_text
        if not is_declared and _BINARY.fullmatch(self.media_type):
            return None
        try:
            text = self._decoded(self.content)
        except Unreadable:
            if self.may_be_file or b"\0" in self.content:
                return None
            raise
        is_download = self._is_attachment and isinstance(parsed(text), str)
        return None if not is_declared and (is_download or _CONTROLS.search(text)) else text

    def is_xml(self, text: str) -> bool:
        return self.media_type.endswith(("/xml", "+xml")) or bool(_XML_START.match(text))

    def form(self, text: str) -> Any:
        """Returns a form's fields, with a list for one that repeats. What is no form stays text."""
        try:
            # Escapes stand for bytes of the reply's own encoding, so they are decoded with the rest.
            pairs = parse_qsl(self.content.decode("latin-1").strip(), True, True, "latin-1")
        except ValueError:
            return text
        fields: dict[str, list[str]] = {}
        for pair in pairs:
            name, value = (self._decoded(each.encode("latin-1")) for each in pair)
            fields.setdefault(name, []).append(value)
        return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}

    def file_name(self) -> str:
        """Returns the name in Content-Disposition, whose bytes are given as Latin-1, or "" if unreadable."""
        message = Message()
        message["Content-Disposition"] = self._disposition
        with suppress(Unreadable, ValueError, LookupError, TypeError):
            parameters = message.get_params([], "content-disposition")
            names: list[Any] = [value for key, value in parameters if key.lower() == "filename"]
            for charset, _language, name in (each for each in names if isinstance(each, tuple)):
                return str(name.strip('"').encode("latin-1").decode(_codec(charset or "") or "utf-8"))
            if names[0].startswith("=?"):
                return str(HeaderRegistry()("name", names[0]))
            # No standard has them, but most Chinese services send percent escapes or plain bytes.
            raw = unquote_to_bytes(names[0].encode("latin-1"))
            with suppress(UnicodeError):
                return raw.decode()
            return raw.decode(self._encoding or self._charset or "utf-8")
        return ""

    def _decoded(self, content: bytes) -> str:
        marked = next((name for mark, name in _MARKS.items() if content.startswith(mark)), "")
        in_xml = _XML_ENCODING.match(content)
        # A declaration that can be read as ASCII is not in UTF-16, though .NET services often say so.
        stated = _codec(in_xml[1].decode()).replace("utf-16", "utf-8") if in_xml else ""
        declared = self._charset or stated
        in_page = _HTML_CHARSET.search(content[:2000]) if "html" in self.media_type and not declared else None
        encoding = (
            marked or self._encoding or declared or (in_page and _codec(in_page[1].decode())) or "utf-8"
        )
        # Hardly any other text is valid UTF-8. So a reply that says so overrules the connection, and one that
        # says Latin-1, as Java's servers do by default, is not taken at its word. Nor is a page's own tag.
        may_be_utf8 = declared == "utf-8" or ((declared == "cp1252" or in_page) and not self._encoding)
        for each in dict.fromkeys(["utf-8", encoding] if may_be_utf8 and not marked else [encoding]):
            try:
                text = content.decode(each, "windows-euro")
                text.encode()
                return text
            except UnicodeError as error:
                position = getattr(error, "start", 0)
        raise Unreadable(
            f"The reply is not valid {encoding.upper()} at byte {position}, so it was not read. "
            "An admin can name the service's encoding on its connection."
        )


def parsed(text: str) -> Any:
    """Returns JSON as data, and any other text as it is."""
    try:
        return jsontext.loads(text, unique_keys=False)
    except InputError:
        return text or None


def json_lines(text: str) -> list[Any]:
    # Not `splitlines`, which also splits at characters that JSON allows within a text.
    return [parsed(line) for each in text.split("\n") if (line := each.strip("\x1e\r\t "))]


def _codec(label: str) -> str:
    """Returns Python's name for a charset, or "" for one that it does not know."""
    try:
        label = label.lower().removeprefix("x-")
        name = codecs.lookup(_ALIASES.get(label) or re.sub(r"^(windows|ms|cp)-", "cp", label)).name
        # This raises for a codec that gives no text, such as zip.
        "a".encode(name)
    except (LookupError, ValueError):
        return ""
    return "" if name in _NO_CHARSETS else _SUPERSETS.get(name, name)
