"""Python handlers: how an engineer writes one, and how they are found.

    @handler(risk="read", context=["user_id"])
    def loyalty_points(call: Call) -> dict:
        return {"points": points_of(call.context["user_id"])}

A test calls it as it is: `loyalty_points(Call(context={"user_id": "u1"}))`.
"""

import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote

from skills_app.spec import jsontext, limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Risk

from .errors import ToolError as ToolError
from .http import client, oauth
from .http.endpoints import Endpoint

ENTRY_POINTS = "skill_console.handlers"


class HandlerError(Exception):
    pass


@dataclass(frozen=True)
class Connection:
    """A service, with its credentials. Requests cannot leave its address."""

    endpoint: Endpoint

    def request(
        self, method: str, path: str, *, query: Mapping[str, str] | None = None, json: Any = None
    ) -> client.Reply:
        body = None if json is None else jsontext.dumps(json)
        headers = {"Content-Type": "application/json"} if body else {}
        request = client.Request(method, quote(path), list((query or {}).items()), headers, body)
        reply = oauth.send(self.endpoint, request, limits.TIMEOUT_SECONDS)
        # A handler parses what is no JSON in its own way.
        return reply if reply.text is None else replace(reply, body=reply.text)


@dataclass(frozen=True)
class Call:
    arguments: JsonObject = field(default_factory=dict)
    # The parameters that the system fills. A model cannot set these.
    context: JsonObject = field(default_factory=dict)
    connection: Connection | None = None
    # For files to keep. Each environment has its own, on each machine.
    folder: Path = Path()
    # The same whenever one step of one run is tried.
    idempotency_key: str = ""


@dataclass(frozen=True)
class Handler:
    function: Callable[[Call], Any]
    name: str
    # A tool can claim no less risk, and must have the system fill this context.
    risk: Risk
    context: Sequence[str]
    # A tool that picks the handler starts with these.
    parameters: JsonObject
    needs_connection: bool

    def __call__(self, call: Call) -> Any:
        return self.function(call)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def location(self) -> str:
        return f"{self.function.__module__}:{self.function.__name__}"


def handler(
    *,
    name: str = "",
    risk: Risk = "write",
    context: Sequence[str] = (),
    parameters: JsonObject | None = None,
    needs_connection: bool = False,
) -> Callable[[Callable[[Call], Any]], Handler]:
    """Makes a handler of a top-level function, which returns a JSON value or raises ToolError."""

    def decorate(function: Callable[[Call], Any]) -> Handler:
        schema = parameters or {"type": "object", "properties": {}}
        return Handler(function, name or function.__name__, risk, context, schema, needs_connection)

    return decorate


def discover(modules: Iterable[str]) -> dict[str, Handler]:
    """Finds the handlers of the named modules, and of the modules or handlers that entry points name."""
    try:
        sources = [
            *map(importlib.import_module, modules),
            *(e.load() for e in entry_points(group=ENTRY_POINTS)),
        ]
    except Exception as error:
        raise HandlerError(f"Handlers cannot be loaded: {error!r}") from error
    found: dict[str, Handler] = {}
    for source in sources:
        for each in vars(source).values() if isinstance(source, ModuleType) else [source]:
            if isinstance(each, Handler) and (first := found.setdefault(each.name, each)) is not each:
                raise HandlerError(
                    f"Two handlers are named {each.name}: {first.location} and {each.location}."
                )
    return dict(sorted(found.items()))
