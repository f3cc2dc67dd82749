"""Files among a call's arguments: base64 text, or a data URL, which can also carry a type and a name."""

import re
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from . import schemas
from .skill import HttpBinding, Tool

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?((?:;[\w-]+=[^;,]*)*);base64,", re.ASCII)
_LINES_OF_BASE64 = re.compile(r"(?:(?:[A-Za-z0-9+/_-]|%2[BF]){60,}+(?:[\r\n]|\\[rn])*+)++={0,2}")
_MOST_SHOWN = 2_000


@dataclass(frozen=True)
class Upload:
    content: bytes
    media_type: str = ""
    name: str = ""


def decode(text: str) -> Upload:
    """Reads base64 in either alphabet, with any padding and line breaks. Raises ValueError."""
    found = _DATA_URL.match(text)
    bare = "".join(text[found.end() if found else 0 :].split()).rstrip("=")
    content = b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True)
    name = found and re.search(";name=([^;]*)", found[2])
    return Upload(content, (found and found[1]) or "", unquote(name[1]) if name else "")


def without_names(value: Any) -> Any:
    """Returns the JSON value with plain base64 in place of each data URL that names its file."""

    def bare(text: str) -> str:
        return text[found.end() :] if (found := _DATA_URL.match(text)) and ";name=" in found[2] else text

    return _with_texts(value, bare)


def is_base64(schema: Any) -> bool:
    """Returns whether the schema is that of a file, or of a list of files."""
    parts = schemas.same_level(schema) if isinstance(schema, dict) else ()
    return any(part.get("contentEncoding") == "base64" or is_base64(part.get("items")) for part in parts)


def sent_as_files(tool: Tool) -> list[str]:
    """Returns the parameters that are decoded. In any other place, base64 is what the service asks for."""
    if not isinstance(binding := tool.binding, HttpBinding):
        return []
    return [
        name
        for name, placement in binding.placed(tool.properties).items()
        if placement.location == "body"
        and is_base64(tool.properties[name])
        and (
            binding.body_format in ("multipart", "file")
            or (binding.sent_format, placement.style) == ("multipart", "file")
        )
    ]


def abridged(value: Any) -> Any:
    """Returns the JSON value with a note in place of each long stretch of base64, for people to read."""
    return _with_texts(
        value, lambda text: _LINES_OF_BASE64.sub(_note, text) if len(text) > _MOST_SHOWN else text
    )


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _note(match: re.Match[str]) -> str:
    text = match[0]
    return text if len(text) <= _MOST_SHOWN or text.islower() else f"[{len(text)} characters of base64]"
