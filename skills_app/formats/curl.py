"""curl commands, as documentation shows them and browsers copy them. Nothing is run, and no file is read."""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from skills_app.spec import jsontext, limits, names, schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, TooLarge, _, problem

from . import http_tools, naming, values
from .batch import Batch, Entry, Place
from .http_tools import FORM, MULTIPART, HttpTool

_START = re.compile(r"^[ \t]*(?:[$>][ \t]*)?(?=curl(?:\.exe)?\s)", re.MULTILINE | re.IGNORECASE)
_OPENING = re.compile(r"(?:\s*(?:#|```).*\n)*+\s*(?:[$>][ \t]*)?curl(?:\.exe)?\s", re.IGNORECASE)
_CONTINUATION = re.compile(r"[\\^`][ \t]*\n")
_ANSI_QUOTED = re.compile(r"(?<=\s)\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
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

_BROWSER_HEADERS = re.compile(
    r"accept(-encoding)?|user-agent|referer|origin|sec-.*|cache-control|pragma|priority|dnt|connection|host"
    r"|content-(type|length)|upgrade-insecure-requests|te"
)
# These choose what the service does, so a request needs their values as they are.
_SETTINGS = re.compile(r".*(version|format|language|locale)|action|method")
_SETTING_VALUE = re.compile(r"[\w.,;=/ -]{1,40}")
_VARIABLE = re.compile(r"\{\{?([\w.-]+)\}?\}|<([\w.-]+)>|:(\w+)|\$\{?(\w+)\}?")
# A number, or anything long with digits in it: an id, or a token.
_IDENTIFIER = re.compile(r"\d+|(?=.*\d).{16,}|[^-_.]{24,}")


@dataclass
class Command:
    url: str = ""
    method: str = ""
    media_type: str = ""
    headers: list[tuple[str, str]] = field(default_factory=list)
    query: list[tuple[str, str]] = field(default_factory=list)
    data: list[str] = field(default_factory=list)
    form: list[tuple[str, str]] = field(default_factory=list)
    # Both hold the names of options, never their values.
    credentials: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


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


def parse(source: str) -> Command:
    command, implied, uses_query = Command(), "", False
    for option, value in _options(_words(source)):
        name, _equals, content = value.partition("=")
        if option == "url":
            command.url = (
                value if not command.url or ("://" in value and "://" not in command.url) else command.url
            )
        elif option == "request":
            command.method = value.upper()
        elif option == "header":
            _add_header(command, value)
        elif option in _DATA:
            command.data.append(f"{name}=" if option == "data-urlencode" and "&" in content else value)
            command.media_type = command.media_type or ("application/json" if option == "json" else "")
        elif option in ("form", "form-string"):
            command.form.append((name, content))
        elif option == "url-query":
            command.query.append((name, content))
        elif option == "upload-file":
            command.data.append("@")
            command.media_type, implied = command.media_type or "text/plain", "PUT"
        elif option in ("get", "head"):
            implied, uses_query = option.upper(), True
        elif option not in _WITHOUT_EFFECT:
            spelled = f"-{option}" if len(option) == 1 else f"--{option}"
            (command.credentials if option in _SECRET else command.ignored).append(spelled)
    if uses_query:
        command.query += parse_qsl("&".join(command.data), keep_blank_values=True)
        command.data = []
    command.method = command.method or implied or ("POST" if command.data or command.form else "GET")
    return command


def _add_header(command: Command, line: str) -> None:
    name, colon, value = (part.strip() for part in line.partition(":"))
    if not colon:
        command.ignored.append("--header")
    elif name.lower() == "content-type":
        command.media_type = value.partition(";")[0].strip().lower()
    else:
        command.headers.append((name, value))


def _words(source: str) -> list[str]:
    text = _CONTINUATION.sub(" ", source).replace("\u00a0", " ")
    if '^"' in text:
        # As browsers copy it for the Windows prompt.
        text = re.sub(r"\^(.)", r"\1", text)
    text = _ANSI_QUOTED.sub(lambda match: shlex.quote(re.sub(r"\\(['\\])", r"\1", match[1])), text)
    lexer = shlex.shlex(text, posix=True, punctuation_chars="|")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)[1:]
    except ValueError:
        raise InputError(problem(_("The curl command has a quotation mark without its pair."))) from None
    return words[: words.index("|")] if "|" in words else words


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


def _entry(batch: Batch, command: Command, place: Place) -> Entry:
    warnings: list[Problem] = []
    try:
        url = urlsplit(command.url if "://" in command.url else f"https://{command.url}")
    except ValueError:
        url = None
    if url is None or url.scheme not in ("http", "https") or not url.netloc:
        raise InputError(problem(_("The curl command has no http or https address.")))
    tool = HttpTool(command.method, "", warnings)
    for name in [*command.credentials, *(["user:password@"] if "@" in url.netloc else [])]:
        tool.leave_credential(name)
    base_path = _base_path(url.path, batch.options.connection_urls)
    _add_path(tool, url.path.removeprefix(base_path))
    _add_pairs(tool, "query", [*parse_qsl(url.query, keep_blank_values=True), *command.query])
    _add_pairs(
        tool, "header", [each for each in command.headers if not _BROWSER_HEADERS.fullmatch(each[0].lower())]
    )
    _add_body(tool, command)

    base_url = http_tools.public_url(f"{url.scheme}://{url.netloc}")
    batch.base_urls.append(base_url)
    warnings += http_tools.connection_advice(batch.options, "" if base_path else base_url)
    warnings.append(
        problem(_("The command gave only names and types. Say what the tool and its parameters mean."))
    )
    if command.ignored:
        warnings.append(problem(_("Not imported: %(fields)s."), fields=values.listed(command.ignored)))
    words = [each for each in tool.path.split("/") if each and not re.fullmatch(r"\{.*|api|v\d+", each)]
    words = [*words[-3:], *(["by id"] if tool.path.endswith("}") else [])]
    name, label = naming.skill_name(" ".join([tool.method, *words])), f"{tool.method} {tool.path}"
    document = {
        "name": name,
        "title": label[:200],
        "description": label,
        "tools": [tool.document(name, batch.options.connection)],
    }
    return Entry(document, place, "definition", warnings)


def _base_path(path: str, connection_urls: Iterable[str]) -> str:
    """Returns the start of the path that the connection's address already holds."""
    own = (urlsplit(each).path.rstrip("/") for each in connection_urls)
    return max((each for each in own if f"{path}/".startswith(f"{each}/")), key=len, default="")


def _add_path(tool: HttpTool, path: str) -> None:
    segments: list[str] = []
    for segment in path.lstrip("/").split("/"):
        if variable := _VARIABLE.fullmatch(segment):
            wanted = next(filter(None, variable.groups()))
        elif _IDENTIFIER.fullmatch(segment) or re.search(r"[{}$:@]", segment):
            owner = segments[-1] if segments and segments[-1].isalpha() else ""
            wanted = f"{owner.removesuffix('s')}_id".lstrip("_")
            template = _(
                "A part of the path became %(name)s. If it is a secret, end the connection's URL with it."
            )
            tool.warnings.append(problem(template, name=wanted))
        else:
            segments.append(segment)
            continue
        name = tool.add(names.unused(wanted, tool.properties), "path", {"type": "string"}, required=True)
        segments.append(f"{{{name}}}")
    tool.path = "/" + "/".join(segments)


def _add_pairs(tool: HttpTool, location: str, pairs: list[tuple[str, str]]) -> None:
    grouped: dict[str, list[str]] = {}
    for name, value in pairs:
        grouped.setdefault(name, []).append(value)
    for name, samples in grouped.items():
        schema: JsonObject = {"type": "string"}
        if len(samples) > 1 and location != "header":
            schema = {"type": "array", "items": schema}
        elif _SETTINGS.fullmatch(values.folded(name)) and _SETTING_VALUE.fullmatch(samples[0]):
            schema["default"] = samples[0]
        is_file = tool.media_type == MULTIPART and samples[0].startswith("@")
        if not samples[0] and _IDENTIFIER.fullmatch(name):
            # A token may stand alone, where a name would.
            tool.leave_credential("…")
        else:
            _add(tool, name, location, schema, "file" if is_file else "plain")


def _add(tool: HttpTool, name: str, location: str, schema: JsonObject, style: str = "plain") -> None:
    if http_tools.may_be_credential(name, location):
        tool.leave_credential(name)
    else:
        tool.add(name, location, schema, required=False, style=style)


def _add_body(tool: HttpTool, command: Command) -> None:
    if command.form:
        tool.media_type = MULTIPART
        _add_pairs(tool, "body", command.form)
        return
    if not command.data:
        return
    text, sample = "&".join(command.data), None
    with suppress(InputError):
        sample = jsontext.loads(text, unique_keys=False)
    is_json = isinstance(sample, dict | list) or text.lstrip().startswith(("{", "["))
    tool.media_type = command.media_type or ("application/json" if is_json else FORM)
    if isinstance(sample, dict) and sample and "json" in tool.media_type:
        for name, value in sample.items():
            _add(tool, name, "body", _schema_of(value))
    elif tool.media_type == FORM and "=" in text and not is_json:
        _add_pairs(tool, "body", parse_qsl(text, keep_blank_values=True))
    else:
        if sample is None:
            tool.warnings.append(problem(_("The body's fields could not be read, so it is one parameter.")))
        takes_fields = "json" in tool.media_type or tool.media_type == FORM
        schema = _schema_of(sample) or {"type": "object" if takes_fields else "string"}
        tool.add("body", "body", schema, required=True, style="whole")


def _schema_of(sample: Any) -> JsonObject:
    return schemas.with_fields_of(sample, {})
