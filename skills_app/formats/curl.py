"""curl commands, as documentation shows them and browsers copy them. Nothing is run, and no file is read."""

import re
import shlex
from collections.abc import Iterator

from skills_app.spec import limits
from skills_app.spec.problems import InputError, TooLarge, _, problem

from . import http_tools, sample_requests
from .batch import Batch, Entry, Place
from .sample_requests import Field, Request

_START = re.compile(r"^[ \t]*(?:[$>][ \t]*)?(?=curl(?:\.exe)?\s)", re.MULTILINE | re.IGNORECASE)
_OPENING = re.compile(r"(?:\s*(?:#|```).*\n)*+\s*(?:[$>][ \t]*)?curl(?:\.exe)?\s", re.IGNORECASE)
_CONTINUATION = re.compile(r"[\\^`][ \t]*\n")
_ANSI_QUOTED = re.compile(r"(?<=\s)\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
# Browsers write `!` as \u0021 or \041, and other characters by their codes too.
_ESCAPE = re.compile(r"""\\(?:(['"\\nrt])|(?:u00|x)([2-9a-fA-F][0-9a-fA-F])|([0-7]{3}))""")
_QUOTED = re.compile(r"""\\.|'[^']*+'|("(?:[^"\\]|\\.)*+")""", re.DOTALL)
_SHORT = {"X": "request", "H": "header", "d": "data", "F": "form", "u": "user", "b": "cookie", "G": "get"}
_SHORT |= {"I": "head", "T": "upload-file", "U": "proxy-user", "E": "cert"}
_SHORT_WITH_VALUE = set("XHdFubTUEAeoxmwcrKDCzYy")
_DATA = {"data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "json"}
_SECRET = {
    "user",
    "cookie",
    "oauth2-bearer",
    "proxy-user",
    "cert",
    "key",
    "pass",
    "aws-sigv4",
    "proxy-header",
}
_WITH_VALUE = {
    *("request", "header", "form", "form-string", "url", "url-query", "upload-file", "user-agent", "referer"),
    *(
        "output",
        "proxy",
        "max-time",
        "connect-timeout",
        "retry",
        "write-out",
        "cookie-jar",
        "cacert",
        "capath",
    ),
    *("resolve", "connect-to", "range", "config", "dump-header", "max-redirs", "limit-rate", "retry-delay"),
    *_DATA,
    *_SECRET,
}
# These change only how curl itself behaves.
_WITHOUT_EFFECT = {
    *"sSLivfgoNw#",
    *("silent", "show-error", "location", "include", "verbose", "fail", "compressed", "globoff", "output"),
}


def is_command(text: str) -> bool:
    return bool(_OPENING.match(text))


def commands(text: str) -> Iterator[tuple[int, str]]:
    """Yields each command's line and text."""
    if len(text) > limits.SKILL_BYTES:
        raise TooLarge(problem(_("A skill can hold at most 1 MB.")))
    before, *sources = _START.split(re.sub(r"(?m)^[ \t]*(```|#).*", "", text))
    line = before.count("\n") + 1
    for source in sources:
        yield line, source
        line += source.count("\n")


def parse(source: str) -> Request:
    request, implied, uses_query = Request(), "", False
    data, sends_bytes = list[str](), False
    for option, value in _options(_words(source)):
        name, equals, content = value.partition("=")
        if option == "url":
            is_better = not request.url or ("://" in value and "://" not in request.url)
            request.url = value if is_better else request.url
        elif option == "request":
            request.method = value.upper()
        elif option == "header" and ":" in value:
            request.add_header(*(part.strip() for part in value.split(":", 1)))
        elif option == "cookie" and equals:
            request.add_header("Cookie", value)
        elif option in _DATA:
            data.append(f"{name}=" if option == "data-urlencode" and "&" in content else value)
            request.content_type = request.content_type or ("application/json" if option == "json" else "")
            sends_bytes |= option == "data-binary" and value.startswith("@")
        elif option in ("form", "form-string"):
            request.form.append(_part(name, content) if option == "form" else Field(name, content))
        elif option == "url-query":
            request.query.append(Field(name, content))
        elif option == "upload-file":
            request.sends_file, implied = True, "PUT"
        elif option in ("get", "head"):
            implied, uses_query = option.upper(), True
        elif option not in _WITHOUT_EFFECT:
            spelled = f"-{option}" if len(option) == 1 else f"--{option}"
            (request.credentials if option in _SECRET else request.ignored).append(spelled)
    if uses_query:
        request.query += sample_requests.fields_of("&".join(data))
    else:
        request.body = "&".join(data)
    request.sends_file |= sends_bytes and not re.search("json|xml|text/|form", request.content_type.lower())
    if request.form:
        request.content_type = http_tools.MULTIPART
    request.method = request.method or implied or ("POST" if data or request.form else "GET")
    return request


def _part(name: str, content: str) -> Field:
    """Reads a part of a form, such as `@"scan.pdf";type=application/pdf`."""
    value, *settings = re.split(r"; ?(?=type=|filename=)", content)
    stated = dict(each.split("=", 1) for each in settings)
    is_file = value.startswith("@")
    return Field(name, stated.get("filename", value.lstrip("@")).strip('"'), is_file, stated.get("type", ""))


def _words(source: str) -> list[str]:
    text = _CONTINUATION.sub(" ", source).replace("\u00a0", " ")
    if '^"' in text:
        # As browsers copy it for the Windows prompt.
        text = re.sub(r"\^(.)", r"\1", text)
    text = _ANSI_QUOTED.sub(lambda match: shlex.quote(_ESCAPE.sub(_unescaped, match[1])), text)
    # Between double quotation marks, a shell reads \$ as $ and \` as `, and shlex does not.
    text = _QUOTED.sub(
        lambda each: re.sub(r"(\\\\)|\\([$`])", r"\1\2", each[0]) if each[1] else each[0], text
    )
    lexer = shlex.shlex(text, posix=True, punctuation_chars="|")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)[1:]
    except ValueError:
        raise InputError(problem(_("The curl command has a quotation mark without its pair."))) from None
    return words[: words.index("|")] if "|" in words else words


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1]:
        return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1])
    return chr(int(escape[2], 16) if escape[2] else int(escape[3], 8))


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Yields each option by its long name, and its value."""
    remaining = iter(words)
    for word in remaining:
        if word.startswith("--"):
            option, equals, value = word[2:].partition("=")
            yield option, value if equals or option not in _WITH_VALUE else next(remaining, "")
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:], start=2):
                if letter in _SHORT_WITH_VALUE:
                    yield _SHORT.get(letter, letter), word[end:] or next(remaining, "")
                    break
                yield _SHORT.get(letter, letter), ""
        else:
            yield "url", word


def read(batch: Batch, file: str, text: str) -> None:
    for line, source in commands(text):
        with batch.leaving_out(place := Place(file or "curl", line)):
            batch.add(_entry(batch, parse(source), place))


def _entry(batch: Batch, request: Request, place: Place) -> Entry:
    if not request.url:
        raise InputError(problem(_("The curl command has no http or https address.")))
    tool, origin, has_base_path = sample_requests.tool_for(request, batch.options.connection_urls)
    batch.base_urls += [origin] if origin else []
    tool.warnings += http_tools.connection_advice(batch.options, "" if has_base_path else origin)
    tool.warnings.append(
        problem(_("The command gave only names and types. Say what the tool and its parameters mean."))
    )
    name, label = sample_requests.name_for(tool), f"{tool.method} {tool.path}"
    document = {
        "name": name,
        "title": label[:200],
        "description": label,
        "tools": [tool.document(name, batch.options.connection)],
    }
    return Entry(document, place, "definition", tool.warnings)
