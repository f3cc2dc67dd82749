"""The ways in which a tool can run, and the paths of HTTP bindings, such as `/orders/{order_id}`."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal, get_args
from urllib.parse import unquote

from pydantic import Field

from . import limits, xml_templates
from .jsontext import JsonObject
from .part import Part
from .problems import InputError, Problem, _, problem
from .workflow import WorkflowBinding

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Location = Literal["query", "header", "body", "cookie"]
BodyFormat = Literal["json", "form", "multipart", "file", "xml", "soap11", "soap12", "graphql"]
# Each writes ASCII as ASCII, so the marks that keep values apart mean the same in all.
Charset = Literal[
    "", "gbk", "gb2312", "gb18030", "big5", "shift_jis", "euc-jp", "euc-kr", "iso-8859-1", "windows-1252"
]

CHARSETS: tuple[Charset, ...] = get_args(Charset)[1:]
CHARSET_PARAMETER = re.compile(r';\s*charset="?([\w-]+)"?', re.IGNORECASE)
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
MEDIA_TYPE = r"^([A-Za-z0-9.+_-]+/[A-Za-z0-9.+_-]+(;[ -~]*)?)?$"


def placeholders(path: str) -> list[str]:
    return PLACEHOLDER.findall(path)


def charset_of(media_type: str) -> Charset:
    """Returns the charset that a media type declares, or "" for UTF-8 and for any that is not offered."""
    with suppress(LookupError):
        if declared := CHARSET_PARAMETER.search(media_type):
            codec = codecs.lookup(declared[1]).name
            return next((each for each in CHARSETS if codecs.lookup(each).name == codec), "")
    return ""


def climbs(path: str) -> bool:
    """Returns whether a server could read a segment of `path` as `.` or `..`."""
    segments = re.split(r"[/\\]", unquote(path.partition("?")[0]))
    return any(segment.partition(";")[0] in (".", "..") for segment in segments)


def path_problems(path: str) -> Iterator[Problem]:
    if not path.startswith("/") or path.startswith("//"):
        yield problem(_("Start the path with one /. The address of the service comes from the connection."))
    elif climbs(path):
        yield problem(_("The path cannot hold . or .. as a step."))
    elif re.search(r"[{}#\\\x00-\x1f\x7f]", PLACEHOLDER.sub("", path)):
        yield problem(_("The path cannot hold #, a backslash, or a brace without its pair."))


class Placement(Part):
    """Where a parameter goes in an HTTP request, and its name there if that differs."""

    location: Location
    name: str = ""
    style: Literal[
        "plain", "comma", "space", "tab", "pipe", "brackets", "spread", "json", "file", "whole"
    ] = Field("plain", description="How the value is written. With `whole`, it is the entire body.")
    file_name: str = Field("", description="Of an uploaded file. `{name}` stands for a parameter's value.")
    media_type: str = Field("", pattern=MEDIA_TYPE, description="Of this part of a multipart body.")


class HttpBinding(Part):
    """Calls a service. A parameter named in `path` as `{name}` goes there."""

    kind: Literal["http"]
    connection: str = ""
    method: Method = "GET"
    path: str = ""
    placements: dict[str, Placement] = Field(
        {}, description="Parameters left out go in the query for GET and DELETE, and else in the body."
    )
    body_format: BodyFormat = "json"
    media_type: str = Field(
        "",
        pattern=MEDIA_TYPE,
        description="The body's Content-Type. It overrides `json` and `form`. SOAP and GraphQL ignore it.",
    )
    send_empty_body: bool = Field(True, description="Whether POST, PUT and PATCH send a body without fields.")
    charset: Charset = Field("", description="Of the body. Left out, that of `media_type`, or else UTF-8.")
    xml: str = Field(
        "",
        max_length=limits.REQUEST_TEXT_CHARACTERS,
        description="For XML and SOAP: the request, with `{name}` where a parameter's value goes.",
    )
    soap_action: str = Field("", pattern=r"^[ !#-\[\]-~]*$")
    graphql: str = Field(
        "",
        max_length=limits.REQUEST_TEXT_CHARACTERS,
        description="For GraphQL: one query or mutation. The body's parameters are its variables.",
    )

    @property
    def default_location(self) -> Location:
        return "query" if self.method in ("GET", "DELETE") else "body"

    @property
    def sent_format(self) -> BodyFormat:
        """The format of the body, once `media_type` has had its say."""
        if self.body_format not in ("json", "form") or not self.media_type:
            return self.body_format
        if self.media_type.startswith("multipart/"):
            return "multipart"
        return "form" if self.media_type.startswith(FORM) else "json"

    @property
    def is_soap(self) -> bool:
        return self.body_format in xml_templates.ENVELOPES

    @property
    def is_xml(self) -> bool:
        return self.is_soap or self.body_format == "xml"

    @property
    def named(self) -> list[str]:
        """The parameters that the path, the XML or a file name takes. Only a placement sends them again."""
        found = placeholders(self.path)
        if self.is_xml:
            with suppress(InputError):
                found += xml_templates.placeholders(xml_templates.parse(self.xml))
        elif self.sent_format == "multipart":
            found += [name for each in self.placements.values() for name in placeholders(each.file_name)]
        return found

    def placed(self, names: Iterable[str]) -> dict[str, Placement]:
        """Returns where each of these parameters goes on its own, with its name there filled in."""
        named, default = self.named, Placement(location=self.default_location)
        found = {
            name: self.placements.get(name, default)
            for name in names
            if name in self.placements or name not in named
        }
        return {name: each.model_copy(update={"name": each.name or name}) for name, each in found.items()}


class TableBinding(Part):
    """Answers with the rows whose columns equal the arguments, or else with the fixed reply."""

    kind: Literal["table"]
    rows: list[JsonObject] = []
    reply: Any = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))


class DocumentsBinding(Part):
    """Answers the parameter `query` with the passages of the skill's `references` that fit it best."""

    kind: Literal["documents"]


class ClientBinding(Part):
    """A definition only: the agent runs the tool itself."""

    kind: Literal["client"]


class PythonBinding(Part):
    """Runs a handler that an engineer has installed."""

    kind: Literal["python"]
    handler: str = ""
    connection: str = Field("", description="Handed to the handler, if it needs one.")


class McpBinding(Part):
    """Calls a tool of an upstream MCP server, over streamable HTTP or the older SSE transport."""

    kind: Literal["mcp"]
    connection: str = ""
    path: str = Field("", description="Of the server's endpoint, under the connection's address.")
    tool: str = Field("", description="Its name on that server. Left out, the same as here.")


Binding = Annotated[
    HttpBinding
    | TableBinding
    | ClientBinding
    | PythonBinding
    | McpBinding
    | WorkflowBinding
    | DocumentsBinding,
    Field(discriminator="kind"),
]
