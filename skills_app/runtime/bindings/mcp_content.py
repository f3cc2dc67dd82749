"""The content of an MCP tool's result, as the JSON value that callers get."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from skills_app.runtime.files import ANY_TYPE, File
from skills_app.runtime.http.client import Failure, too_large
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.runtime.results import BLOCKS
from skills_app.spec import jsontext, limits, uploads
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError

# On the wire: a file in base64, and text beside it.
MOST_BYTES = limits.FILE_BYTES * 4 // 3 + limits.REPLY_BYTES


def text_of(blocks: list[JsonObject]) -> str:
    return "\n".join(each.get("resource", each).get("text", f"[{each['type']}]") for each in blocks)


def value_of(result: JsonObject, endpoint: Endpoint, keep_file: Callable[[File], JsonObject]) -> Any:
    """Returns the structured content, the text or the one file, and any other blocks under `BLOCKS`."""
    blocks, structured = result["content"], result["structuredContent"]
    # Taken out first, since masking would damage base64 that happens to spell a secret.
    encoded = [each.get("resource", {}).pop("blob", each.pop("data", None)) for each in blocks]
    is_text = all(each["type"] == "text" for each in blocks)
    if not is_text and _lists_the_blocks(structured, blocks):
        structured = None
    for each in [structured, text_of(blocks)]:
        _limit(len(jsontext.as_text(each).encode()), limits.REPLY_BYTES)
    if structured is None and is_text:
        return endpoint.scrub(_parsed(text_of(blocks)))
    others = [
        block if data is None else _stored(block, data, endpoint, keep_file)
        for each, data in zip(blocks, encoded, strict=True)
        if not (each["type"] == "text" and _repeats(each["text"], structured))
        for block in [endpoint.scrub(each)]
    ]
    if structured is None:
        return others[0] if len(others) == 1 and "file" in others[0] else {BLOCKS: others}
    structured = endpoint.scrub(structured)
    if not others:
        return structured
    return (structured if isinstance(structured, dict) else {"_result": structured}) | {BLOCKS: others}


def _stored(
    block: JsonObject, data: str, endpoint: Endpoint, keep_file: Callable[[File], JsonObject]
) -> JsonObject:
    described = block.get("resource", block)
    try:
        content = uploads.decode(data).content
    except ValueError:
        raise Failure("refused", "The reply holds a file that is not valid base64.") from None
    _limit(len(content), limits.FILE_BYTES)
    if endpoint.is_echoed_in(content):
        raise Failure(
            "refused", "The reply has a file that holds the connection's secret, so it is withheld."
        )
    uri = described.get("uri", "")
    kept = keep_file(File(content, described.get("mimeType", ANY_TYPE), unquote(uri.partition("?")[0])))
    return kept | ({"uri": uri} if uri else {})


def _limit(size: int, most: int) -> None:
    if size > most:
        raise Failure("refused", too_large(most))


def _parsed(text: str) -> Any:
    with suppress(InputError):
        if text.lstrip()[:1] in ("{", "["):
            return jsontext.loads(text, unique_keys=False)
    return text


def _repeats(text: str, structured: Any) -> bool:
    """Tells whether a text only spells out the structured content, as the protocol advises for old clients.

    The Python SDK wraps what is no object as `result`, and gives each item of a list a text of its own.
    """
    if structured is None:
        return False
    if not text.strip() or _parsed(text) == structured:
        return True
    is_wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
    inner = structured["result"] if is_wrapped else structured
    candidates = [inner, *inner] if isinstance(inner, list) else [inner]
    with suppress(InputError):
        if jsontext.loads(text, unique_keys=False) in candidates:
            return True
    return text in candidates


def _lists_the_blocks(structured: Any, blocks: list[JsonObject]) -> bool:
    """Tells whether the Python SDK has copied the blocks, base64 and all, into the structured content."""
    if not isinstance(structured, dict):
        return False
    inner = structured["result"] if structured.keys() == {"result"} else structured
    kinds = [
        each.get("type") for each in (inner if isinstance(inner, list) else [inner]) if type(each) is dict
    ]
    return kinds == [each["type"] for each in blocks]
