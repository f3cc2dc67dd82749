"""What the client hands back."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Required, TypedDict, TypeVar

JsonObject = dict[str, Any]
Format = Literal["openai", "openai-responses", "anthropic", "gemini", "mcp", "native", "summary"]
Score = Literal["up", "down"] | float
Value = TypeVar("Value", "Catalog", "Pick", "Routing", "CallError", "Reply")


@dataclass(frozen=True)
class Catalog:
    """The tool formats fill `tools` and `instructions`; `native` and `summary` fill `skills`."""

    release: int
    # The keys that the host must send with calls.
    context: list[str]
    # Any, so that they can be passed to a provider's SDK, each of which has its own type for them.
    tools: list[Any] = field(default_factory=list)
    instructions: str = ""
    skills: list[JsonObject] = field(default_factory=list)


@dataclass(frozen=True)
class Pick:
    name: str
    score: float
    reason: str
    # The reason for programs, such as "keyword", "follow_up" or "companion".
    cause: str = ""


@dataclass(frozen=True)
class Routing:
    release: int
    skills: list[Pick]
    tools: list[Any]
    instructions: str
    warning: str = ""


@dataclass(frozen=True)
class CallError:
    code: str
    message: str
    hint: str
    retryable: bool = False
    # The arguments that are missing or wrong, each as {"field", "code", "message"}.
    fields: list[JsonObject] = field(default_factory=list)
    # With `needs_confirmation`: what would run, and the name of this stop of the run.
    tool: str = ""
    arguments: JsonObject = field(default_factory=dict)
    confirmation: str = ""
    # With `handoff`: who takes over, and why.
    queue: str = ""
    reason: str = ""
    # The tools that changed data before the failure.
    done: list[str] = field(default_factory=list)
    retry_after: float | None = None
    # With `needs_confirmation`: the editor's words for the end user, if the tool has any.
    question: str = ""
    # The title of the guard that stopped or holds the call.
    guard: str = ""
    # With `escalated`: the run that waits, and until when.
    run: str = ""
    expires_at: str = ""
    # With `rejected`: what the supervisor who denied the call wrote.
    note: str = ""


@dataclass(frozen=True)
class Reply:
    ok: bool
    run: str | None = None
    release: int | None = None
    result: Any = None
    error: CallError | None = None
    truncated: bool = False
    next_page: int | None = None
    stale: bool = False
    empty: bool = False
    note: str = ""

    @property
    def needs_confirmation(self) -> bool:
        return self.error is not None and self.error.code == "needs_confirmation"

    @property
    def question(self) -> str:
        """What to ask the user with `needs_confirmation`: the editor's words, or else the call itself."""
        if not (self.error and self.needs_confirmation):
            return ""
        # `repr` escapes what a reader could not see, so a model's text cannot pass for the question.
        return self.error.question or f"Run {self.error.tool} with {self.error.arguments!r}?"

    @property
    def is_escalated(self) -> bool:
        """The call waits for a supervisor. `outcome` gives the answer."""
        return self.error is not None and self.error.code == "escalated"

    @property
    def text(self) -> str:
        """The content of the tool message for the model."""
        if self.error:
            said = {key: value for key, value in asdict(self.error).items() if value or key == "retryable"}
            said.pop("confirmation", None)
            return json.dumps({"error": said}, ensure_ascii=False)
        names = ("truncated", "next_page", "stale", "empty", "note")
        remarks = {name: getattr(self, name) for name in names if getattr(self, name)}
        return json.dumps({"result": self.result, **remarks}, ensure_ascii=False)


class ReportedCall(TypedDict, total=False):
    tool: Required[str]
    ok: bool
    error_code: str
    ms: float
    arguments: JsonObject
    result: Any
    # If Skill Console ran the call.
    run: str | None


def read(shape: type[Value], body: JsonObject) -> Value:
    """Fields that a newer server adds are left out. Raises TypeError if one is missing."""
    return shape(**{each.name: body[each.name] for each in fields(shape) if each.name in body})


def read_routing(body: JsonObject) -> Routing:
    return read(Routing, {**body, "skills": [read(Pick, each) for each in body["skills"]]})


def read_reply(body: JsonObject) -> Reply:
    return read(Reply, {**body, "error": read(CallError, body["error"]) if body.get("error") else None})
