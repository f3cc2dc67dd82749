"""The ways in which a tool can run, and the paths of HTTP bindings, such as `/orders/{order_id}`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import Field

from .jsontext import JsonObject
from .part import Part
from .problems import Problem, _, problem
from .workflow import WorkflowBinding

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Location = Literal["query", "header", "body"]


def placeholders(path: str) -> list[str]:
    return PLACEHOLDER.findall(path)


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


class HttpBinding(Part):
    """Calls a service. A parameter named in `path` as `{name}` goes there."""

    kind: Literal["http"]
    connection: str = ""
    method: Method = "GET"
    path: str = ""
    placements: dict[str, Placement] = Field(
        {}, description="Parameters left out go in the query for GET and DELETE, and else in the body."
    )
    body_format: Literal["json", "form"] = "json"
    media_type: str = Field(
        "",
        pattern=r"^([A-Za-z0-9.+_-]+/[A-Za-z0-9.+_-]+(;[ -~]*)?)?$",
        description="The body's Content-Type. If given, it overrides `body_format`.",
    )
    send_empty_body: bool = Field(True, description="Whether POST, PUT and PATCH send a body without fields.")

    @property
    def default_location(self) -> Location:
        return "query" if self.method in ("GET", "DELETE") else "body"


class TableBinding(Part):
    """Answers with the rows whose columns equal the arguments, or else with the fixed reply."""

    kind: Literal["table"]
    rows: list[JsonObject] = []
    reply: Any = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))


class ClientBinding(Part):
    """A definition only: the agent runs the tool itself."""

    kind: Literal["client"]


class PythonBinding(Part):
    """Runs a handler that an engineer has installed."""

    kind: Literal["python"]
    handler: str = ""
    connection: str = Field("", description="Handed to the handler, if it needs one.")


class McpBinding(Part):
    """Calls a tool of an upstream MCP server, over streamable HTTP."""

    kind: Literal["mcp"]
    connection: str = ""
    path: str = Field("", description="Of the server's endpoint, under the connection's address.")
    tool: str = Field("", description="Its name on that server. Left out, the same as here.")


Binding = Annotated[
    HttpBinding | TableBinding | ClientBinding | PythonBinding | McpBinding | WorkflowBinding,
    Field(discriminator="kind"),
]
