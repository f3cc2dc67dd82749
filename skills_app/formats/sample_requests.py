"""A sample request, from a curl command or a Postman collection, as a tool.

Names and types are kept. Values are not, since any of them may be a secret or a customer's.
"""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from skills_app.spec import bindings, names, schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem

from . import http_tools, naming, sample_bodies, sample_values, values
from .http_tools import FORM, MULTIPART, HttpTool
from .sample_values import OPAQUE, VARIABLE, Variables

_BROWSER_HEADERS = re.compile(
    r"accept(-encoding)?|user-agent|referer|origin|sec-.*|cache-control|pragma|priority|dnt|connection|host"
    r"|content-(type|length)|upgrade-insecure-requests|te|cookie|postman-token"
)
_SESSION_COOKIE = re.compile(r".*(sid|sess|[cx]srf).*", re.IGNORECASE)
_WHOLE_SEGMENT = re.compile(r"<([\w.-]+)>|:([\w-]+)|\$(\w+)")
_IN_A_SEGMENT = re.compile(rf"{VARIABLE.pattern}|\{{([\w.-]+)\}}")
# Long, and still no token: getOrdersByDateV2, orders:cancel.
_WORDS = re.compile(r"[A-Za-z][a-z]{1,15}+(?:[A-Z][a-z]{1,15}+|[-_.]?[vV]\d|[-_.:][A-Za-z][a-z]{0,15}+)*+")
# Short, and still an id: SO20240101, user_007. Not sha256 or v20240101.
_NUMBERED = re.compile(r"(?!V\d)[A-Z]{1,5}[-_]?\d{4}[\d-]*|[a-z][a-z_-]*[-_]\d{3,}")
_PART = re.compile(r'(?im)^content-disposition: *form-data; *name="([^"]*)"(?:; *filename="([^"]*)")?')
_FILE = {"type": "string", "contentEncoding": "base64"}


class Field(NamedTuple):
    name: str
    # Of a file, its name.
    value: str = ""
    is_file: bool = False
    media_type: str = ""


@dataclass
class Request:
    url: str = ""
    method: str = ""
    content_type: str = ""
    headers: list[Field] = field(default_factory=list)
    query: list[Field] = field(default_factory=list)
    form: list[Field] = field(default_factory=list)
    body: str = ""
    sends_file: bool = False
    # What the file says of the fields, by their names.
    descriptions: dict[str, str] = field(default_factory=dict)
    variables: Variables = field(default_factory=Variables)
    # Both hold names, never values.
    credentials: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)

    def add_header(self, name: str, value: str) -> None:
        if name.lower() == "content-type":
            self.content_type = value
        else:
            self.headers.append(Field(name, value))


def tool_for(request: Request, connection_urls: Iterable[str]) -> tuple[HttpTool, str, bool]:
    """Returns the tool, the service's origin, and whether the connection's address holds more than that."""
    try:
        url = urlsplit(request.url if "://" in request.url.partition("?")[0] else f"https://{request.url}")
    except ValueError:
        url = None
    if url is None or url.scheme not in ("http", "https") or not url.netloc:
        raise InputError(problem(_("The request has no http or https address.")))
    tool = HttpTool(request.method, "", [])
    for name in [*request.credentials, *(["user:password@"] if "@" in url.netloc else [])]:
        tool.leave_credential(name)
    base_path = _base_path(url.path, connection_urls)
    _add_path(tool, url.path.removeprefix(base_path), request)
    # People copy a SOAP service's address from that of its description.
    query = [each for each in [*fields_of(url.query), *request.query] if each.name.lower() != "wsdl"]
    _add_fields(tool, "query", query, request)
    # The body comes first for a name that both have, and decides whether SOAPAction is a parameter.
    _add_body(tool, request)
    is_soap = "soap_action" in tool.binding
    headers = [each for each in request.headers if not _BROWSER_HEADERS.fullmatch(each.name.lower())]
    _add_fields(tool, "header", [each for each in headers if not (is_soap and _is_action(each))], request)
    _add_cookies(tool, request)
    if request.ignored:
        tool.warnings.append(problem(_("Not imported: %(fields)s."), fields=values.listed(request.ignored)))
    origin = "" if VARIABLE.search(url.netloc) else http_tools.public_url(f"{url.scheme}://{url.netloc}")
    return tool, origin, bool(base_path)


def name_for(tool: HttpTool) -> str:
    words = [each for each in tool.path.split("/") if each and not re.fullmatch(r"\{.*|api|v\d+", each)]
    words = [*words[-3:], *(["by id"] if tool.path.endswith("}") else [])]
    return naming.skill_name(sample_bodies.operation_name(tool) or " ".join([tool.method, *words]))


def fields_of(query: str) -> list[Field]:
    return [Field(*each) for each in parse_qsl(query, keep_blank_values=True)]


def _base_path(path: str, connection_urls: Iterable[str]) -> str:
    """Returns the start of the path that the connection's address already holds."""
    own = (urlsplit(each).path.rstrip("/") for each in connection_urls)
    return max((each for each in own if f"{path}/".startswith(f"{each}/")), key=len, default="")


def _add_path(tool: HttpTool, path: str, request: Request) -> None:
    def parameter(wanted: str) -> str:
        schema = _described({"type": "string"}, wanted, request)
        return "{" + tool.add(names.unused(wanted, tool.properties), "path", schema, required=True) + "}"

    segments: list[str] = []
    for segment in path.lstrip("/").split("/"):
        rest, before = _IN_A_SEGMENT.sub("", segment), segments[-1] if segments else ""
        is_id = OPAQUE.fullmatch(rest) or re.search(r"[{}$:@]", rest) or rest.isdecimal()
        # Straight after the root, it is more likely the number of an operation.
        is_id = is_id or bool(_NUMBERED.fullmatch(rest) and not re.fullmatch(r"|api|v\d+|services?", before))
        if variable := _WHOLE_SEGMENT.fullmatch(segment):
            segments.append(parameter(sample_values.name_of(variable)))
        # After `api`, a digit is a version.
        elif is_id and not (_WORDS.fullmatch(rest) or (before == "api" and len(segment) == 1)):
            wanted = f"{before.removesuffix('s') if before.isalpha() else ''}_id".lstrip("_")
            tool.warnings.append(_became_parameter(wanted))
            segments.append(parameter(wanted))
        else:
            found = map(sample_values.name_of, _IN_A_SEGMENT.finditer(segment))
            tool.warnings += map(_became_parameter, filter(request.variables.is_secret, found))
            segments.append(_IN_A_SEGMENT.sub(lambda each: parameter(sample_values.name_of(each)), segment))
    tool.path = "/" + "/".join(segments)


def _became_parameter(name: str) -> Problem:
    template = _("A part of the path became %(name)s. If it is a secret, end the connection's URL with it.")
    return problem(template, name=name)


def _add_fields(tool: HttpTool, location: str, fields: list[Field], request: Request) -> None:
    grouped: dict[str, list[Field]] = {}
    for each in fields:
        grouped.setdefault(each.name, []).append(each)
    has_variables = location in ("query", "body") and any(VARIABLE.search(each.value) for each in fields)
    for name, (first, *others) in grouped.items():
        if not first.value and (name.isdecimal() or OPAQUE.fullmatch(name)) and not _WORDS.fullmatch(name):
            # A token may stand alone, where a name would.
            tool.leave_credential("…")
            continue
        schema = request.variables.schema(name, first.value, beside_variables=has_variables)
        schema = dict(_FILE) if first.is_file else schema
        if others and location != "header":
            schema = {"type": "array", "items": dict(_FILE) if first.is_file else {"type": "string"}}
        added = _add(tool, name, location, schema, first.value, request, "file" if first.is_file else "plain")
        if added and (first.is_file or first.media_type):
            placement = tool.placements.setdefault(added, {"location": location})
            # Services tell an upload's kind by the ending of its name.
            ending = posixpath.splitext(first.value)[1] if first.is_file else ""
            placement["file_name"] = f"{added}{ending}" if re.fullmatch(r"\.\w{1,8}", ending) else ""
            placement["media_type"] = (
                first.media_type if re.match(bindings.MEDIA_TYPE, first.media_type) else ""
            )


def _add(
    tool: HttpTool, name: str, location: str, schema: JsonObject, sample: Any, request: Request, style: str
) -> str:
    if request.variables.is_credential(name, location, sample):
        tool.leave_credential(name, location)
        return ""
    for _path, part in schemas.walk(schema):
        for inner in [
            each for each in part.get("properties", ()) if http_tools.is_credential(each, "header")
        ]:
            tool.leave_credential(inner, location)
            del part["properties"][inner]
    is_required = sample_values.has_variable(sample) and "default" not in schema and location != "header"
    return tool.add(name, location, _described(schema, name, request), required=is_required, style=style)


def _described(schema: JsonObject, name: str, request: Request) -> JsonObject:
    words = values.paragraphs(request.descriptions.get(name, ""), schema.get("description", ""))
    return {**schema, "description": words} if words else schema


def _add_cookies(tool: HttpTool, request: Request) -> None:
    cookies = []
    for pair in ";".join(each.value for each in request.headers if each.name.lower() == "cookie").split(";"):
        name, equals, value = pair.strip().partition("=")
        if equals and not (_SESSION_COOKIE.fullmatch(name) or OPAQUE.fullmatch(VARIABLE.sub("", value))):
            cookies.append(Field(name, value))
        elif name:
            tool.leave_credential(name if equals else "Cookie")
    _add_fields(tool, "cookie", cookies, request)


def _is_action(header: Field) -> bool:
    return header.name.lower() == "soapaction"


def _add_body(tool: HttpTool, request: Request) -> None:
    (header := Message())["Content-Type"] = request.content_type
    tool.media_type, text = request.content_type.partition(";")[0].strip().lower(), request.body
    if (charset := header.get_content_charset()) in bindings.CHARSETS:
        tool.binding["charset"] = charset
    parts = [Field(each[1], each[2] or "", each[2] is not None) for each in _PART.finditer(text)]
    if form := request.form or (parts if tool.media_type == MULTIPART else []):
        tool.media_type = FORM if tool.media_type == FORM else MULTIPART
        _add_fields(tool, "body", form, request)
    elif request.sends_file:
        tool.media_type = tool.media_type or "application/octet-stream"
        tool.binding["body_format"] = "file"
        tool.add("file", "body", dict(_FILE), required=True)
    elif not text:
        tool.media_type = ""
    elif text.lstrip().startswith("<") and "html" not in tool.media_type:
        tool.media_type = tool.media_type or "application/xml"
        action = next(
            (each.value for each in request.headers if _is_action(each)), header.get_param("action")
        )
        action = request.variables.filled(str(action or "")).strip('"')
        try:
            sample_bodies.add_xml(tool, text, request.variables, action)
        except InputError as error:
            tool.warnings += error.problems
            _add_whole(tool, None, request)
    else:
        _add_text(tool, text, request)


def _add_text(tool: HttpTool, text: str, request: Request) -> None:
    sample = {"query": text} if tool.media_type == "application/graphql" else sample_values.parse_json(text)
    is_json = text.lstrip().startswith(("{", "[")) or sample is not None
    tool.media_type = tool.media_type or ("application/json" if is_json else FORM)
    # Apollo's clients send even one operation as a batch.
    operation = sample[0] if isinstance(sample, list) and len(sample) == 1 else sample
    if sample_bodies.is_graphql(operation) and tool.method == "POST":
        sample_bodies.add_graphql(tool, operation, request.variables)
    elif isinstance(sample, dict) and sample and "json" in tool.media_type:
        has_variables = sample_values.has_variable(sample)
        for name, value in sample.items():
            schema = request.variables.schema(name, value, beside_variables=has_variables)
            _add(tool, name, "body", schema, value, request, "plain")
    elif tool.media_type == FORM and "=" in text and not is_json:
        _add_fields(tool, "body", fields_of(text), request)
    else:
        _add_whole(tool, sample, request)


def _add_whole(tool: HttpTool, sample: Any, request: Request) -> None:
    if sample is None:
        tool.warnings.append(problem(_("The body's fields could not be read, so it is one parameter.")))
    takes_fields = "json" in tool.media_type or tool.media_type == FORM
    schema = request.variables.schema("", sample) or {"type": "object" if takes_fields else "string"}
    tool.add("body", "body", schema, required=True, style="whole")
