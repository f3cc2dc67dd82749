"""What the executor needs from the installation around it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from skills_app.routing.passages import Passage
from skills_app.spec.guards import Guard
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill, Tool

from .circuit_breaker import CircuitBreaker
from .errors import ToolError
from .files import File
from .handlers import Handler
from .http.endpoints import Endpoint


@dataclass(frozen=True)
class Service:
    endpoint: Endpoint
    breaker: CircuitBreaker


@dataclass(frozen=True)
class InstalledHandler:
    handler: Handler
    folder: Path
    breaker: CircuitBreaker


@dataclass(frozen=True)
class KeptResult:
    result: Any
    kept_at: datetime


@dataclass(frozen=True)
class OwnedGuard:
    skill: Skill
    guard: Guard
    # The tools of the guard's own release, which may not be the run's.
    lookups: "LookupContext"
    # Tells it from the call's other guards, among which may be another release's with the same title.
    name: str


class SessionStore(Protocol):
    """Holds the ticket to one session with an upstream server, or an empty text."""

    def load(self) -> str: ...

    def replace(self, old: str, new: str) -> str:
        """Stores the new ticket unless another call has replaced the old one, and returns what is stored."""


class RunContext(Protocol):
    """A run's tools, services and handlers. A method raises ToolError for one that the run lacks."""

    def tool(self, name: str) -> Tool: ...

    def permit(self, tool: Tool) -> None:
        """Raises Stopped if the whole run must end. It is called before anything new is done."""

    def service(self, tool: Tool) -> Service:
        """Returns the tool's connection, as the team that owns the tool may use it."""

    def session_store(self, endpoint: Endpoint, path: str) -> SessionStore | None:
        """Returns where the run's session with an MCP server is kept, or None if no other call can follow."""

    def handler(self, tool: Tool, name: str) -> InstalledHandler: ...

    def passages(self, tool: Tool, question: str) -> list[Passage]:
        """Searches the references of the tool's skill."""

    def caller_zone(self) -> str:
        """Returns the time zone of the run's user or agent, or "" if neither names one."""

    def keep(self, tool: Tool, key: str, result: Any) -> None: ...

    def kept(self, tool: Tool, key: str) -> KeptResult | None: ...

    def keep_file(self, file: File) -> JsonObject:
        """Stores the file for as long as the run is kept, and returns the result that stands for it."""

    def guards_on(self, tool: Tool) -> list[OwnedGuard]:
        """Returns the guards of the run's own release, and those that are live for its session now."""

    def lookups_of(self, tool: Tool) -> "LookupContext":
        """Returns what the look-ups of the tool's confirmation may use."""

    def remembered_by(self, tool: Tool) -> dict[str, str]:
        """Returns the formulas of the facts that the tool sets, in the run's release or in the live one."""

    def fact_schemas(self) -> JsonObject:
        """Returns the schema of each fact that any tool sets, by its name."""


class LookupContext(RunContext, Protocol):
    def lookup_tool(self, name: str) -> Tool:
        """Returns a tool that only reads, and is open to the team that looks up."""


def zone_for(run_context: RunContext, tool: Tool, *, is_from_caller: bool) -> str:
    """Returns the zone of an argument's time that has no offset, or "" if nothing settles it.

    A caller means its own clock. What a step or a look-up passes on has come from a service.
    """
    zones = set()
    for each in [tool] if tool.connection else map(run_context.tool, tool.uses):
        with suppress(ToolError):
            zones.add(run_context.service(each).endpoint.zone if each.connection else "")
    zones.discard("")
    of_service, of_caller = zones.pop() if len(zones) == 1 else "", run_context.caller_zone()
    return (of_caller or of_service) if is_from_caller else (of_service or of_caller)


def meets_a_guard(run_context: RunContext, tool: Tool) -> bool:
    """Returns whether a guard is enforced on the tool, or on one that it can call."""
    is_guarded = any(each.guard.mode == "enforce" for each in run_context.guards_on(tool))
    return is_guarded or any(meets_a_guard(run_context, run_context.tool(name)) for name in tool.uses)
