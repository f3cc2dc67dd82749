"""What the executor needs from the installation around it."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from skills_app.spec.skill import Tool

from .circuit_breaker import CircuitBreaker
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


class RunContext(Protocol):
    """A run's tools, services and handlers. A method raises ToolError for one that the run lacks."""

    def tool(self, name: str) -> Tool: ...

    def permit(self, tool: Tool) -> None:
        """Raises Stopped if the whole run must end. It is called before anything new is done."""

    def service(self, tool: Tool) -> Service:
        """Returns the tool's connection, as the team that owns the tool may use it."""

    def handler(self, tool: Tool, name: str) -> InstalledHandler: ...

    def keep(self, tool: Tool, key: str, result: Any) -> None: ...

    def kept(self, tool: Tool, key: str) -> KeptResult | None: ...
