"""The skill document. Forms, diffs, the API and every format work from this one definition."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import ConfigDict, Field, model_validator

from . import graphql_text, jsontext, limits, names
from .bindings import Binding as Binding
from .bindings import ClientBinding as ClientBinding
from .bindings import DocumentsBinding as DocumentsBinding
from .bindings import HttpBinding as HttpBinding
from .bindings import Location as Location
from .bindings import McpBinding as McpBinding
from .bindings import Method as Method
from .bindings import Placement as Placement
from .bindings import PythonBinding as PythonBinding
from .bindings import TableBinding as TableBinding
from .guards import Confirm, Guard, Lookup
from .handling import ErrorRule, Fallback, OtherTool, Shape
from .jsontext import JsonObject
from .part import Part as Part
from .workflow import Expression
from .workflow import WorkflowBinding as WorkflowBinding

Risk = Literal["read", "write", "destructive"]
Expectation = Literal["first", "served", "not_served"]

RISKS: tuple[Risk, ...] = get_args(Risk)
METHOD_RISK: dict[str, Risk] = {
    "GET": "read",
    "POST": "write",
    "PUT": "write",
    "PATCH": "write",
    "DELETE": "destructive",
}
_DEFAULT_SECONDS = {"http": 30, "mcp": 30, "workflow": limits.TIMEOUT_SECONDS}


def riskier(risk: Risk, than: Risk) -> bool:
    return RISKS.index(risk) > RISKS.index(than)


def riskiest(risks: Iterable[Risk]) -> Risk:
    return max(risks, key=RISKS.index, default="read")


def _risk_is_optional(schema: JsonObject) -> None:
    schema["required"].remove("risk")


class Tool(Part):
    model_config = ConfigDict(json_schema_extra=_risk_is_optional)

    name: str = Field(pattern=names.TOOL_NAME)
    description: str = Field("", description="Added to what the skill says about itself.")
    risk: Risk = Field(description="Left out, it follows the binding: its method, or its GraphQL text.")
    parameters: JsonObject = Field({"type": "object", "properties": {}}, description="JSON Schema 2020-12.")
    output: JsonObject = Field({}, description="JSON Schema 2020-12.")
    context: list[str] = Field([], description="Parameters that the system fills, unseen by the model.")
    binding: Binding = ClientBinding(kind="client")
    timeout: int | None = Field(None, ge=1, le=limits.TIMEOUT_SECONDS, description="Seconds.")
    idempotent: bool = Field(False, description="Sending the same call twice does no harm.")
    retries: int = Field(2, ge=0, le=limits.RETRIES, description="Within the timeout, where it is safe.")
    fallback: list[Fallback] = Field([], max_length=10, description="Tried in order if the service fails.")
    errors: list[ErrorRule] = Field([], max_length=50, description="The first rule that holds decides.")
    shape: Shape = Shape()
    only_in_workflows: bool = Field(False, description="Agents can neither see nor call it.")
    shared_with: list[str] = Field([], description="Other teams whose workflows and fallbacks may use it.")
    remember: dict[str, Expression] = Field({}, description="Facts to set in the session after a success.")
    confirm: Confirm | None = Field(None, description="With it, a tool of any risk asks the end user first.")

    @model_validator(mode="before")
    @classmethod
    def _risk_from_binding(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "risk" in data:
            return data
        match data.get("binding"):
            case {"kind": "http", "body_format": "graphql", "graphql": str(text)}:
                risk = "read" if graphql_text.is_query(text[: limits.REQUEST_TEXT_CHARACTERS]) else "write"
            case {"kind": "http", "method": str(method)}:
                risk = METHOD_RISK.get(method, "write")
            case {"kind": "http" | "table" | "documents"}:
                risk = "read"
            case _:
                risk = "write"
        return {**data, "risk": risk}

    @model_validator(mode="after")
    def _documents_take_a_query(self) -> Self:
        declared, required = self.parameters.get("properties", {}), self.parameters.get("required", [])
        is_sound = isinstance(declared, dict) and isinstance(required, list)
        if self.binding.kind == "documents" and is_sound and "query" not in declared:
            query = {"type": "string", "description": "The question, in a sentence that stands by itself."}
            added = {
                "properties": {"query": query, **declared},
                "required": [*required, *["query"] * ("query" not in required)],
            }
            # The model is frozen.
            vars(self)["parameters"] = {"type": "object", **self.parameters, **added}
        return self

    @property
    def is_built_in(self) -> bool:
        """Whether it answers from the skill itself, and calls nothing."""
        return self.binding.kind in ("table", "documents")

    @property
    def seconds_allowed(self) -> int:
        return self.timeout or _DEFAULT_SECONDS.get(self.binding.kind, 10)

    @property
    def needed(self) -> list[str]:
        """Returns the arguments that a caller must give."""
        declared = {name: part for name, part in self.properties.items() if isinstance(part, dict)}
        return [
            name
            for name in self.parameters.get("required", [])
            if name not in self.context and declared.get(name, {}).get("default") is None
        ]

    @property
    def connection(self) -> str:
        return getattr(self.binding, "connection", "")

    @property
    def uses(self) -> list[str]:
        """Returns the tools that this one can call: its steps and its fallbacks."""
        calls = self.binding.calls if isinstance(self.binding, WorkflowBinding) else []
        others = [each for each in self.fallback if isinstance(each, OtherTool)]
        return list(dict.fromkeys([*(call.tool for call in calls), *(each.tool for each in others)]))

    @property
    def result_schema(self) -> JsonObject:
        """Returns what a whole result keeps to, or {} if results have no fixed shape."""
        has_other_sources = any(each.kind in ("tool", "reply") for each in self.fallback)
        return {} if self.shape.reshapes or has_other_sources else self.output

    @property
    def properties(self) -> JsonObject:
        declared: JsonObject = self.parameters.get("properties", {})
        return declared


class ExpectedCall(Part):
    tool: str = Field(max_length=64)
    arguments: JsonObject = Field({}, description="Those left out may be anything.")
    result: Any = Field(None, description="What the model is told that the tool returned.")


class ExpectedPassage(Part):
    """A passage that holds each of the texts given here, whatever their case and spacing."""

    file: str = Field("", max_length=255)
    heading: str = Field("", max_length=2_000)
    text: str = Field("", max_length=2_000)

    def __str__(self) -> str:
        return " › ".join(filter(None, [self.file, self.heading, self.text and f"“{self.text}”"])) or "…"


class EarlierMessage(Part):
    role: Literal["user", "agent"]
    text: str = Field(min_length=1, max_length=limits.MESSAGE_CHARACTERS)


def case_key(message: str, earlier: Iterable[JsonObject] = ()) -> str:
    """Returns what tells a test case from a skill's others. Two conversations may both end in "yes"."""
    said = [[each["role"], each["text"]] for each in earlier]
    return jsontext.dumps([*said, message]) if said else message


class Case(Part):
    """A message, and where routing should rank this skill for it."""

    message: str = Field(min_length=1, max_length=limits.MESSAGE_CHARACTERS)
    expect: Expectation = "first"
    must_pass: bool = False
    calls: list[ExpectedCall] | None = Field(
        None, max_length=20, description="The tools that a model must call for it, in order."
    )
    earlier: list[EarlierMessage] = Field(
        [], max_length=limits.EARLIER_MESSAGES, description="The conversation before the message."
    )
    passage: ExpectedPassage | None = Field(None, description="What the skill's documents must give for it.")

    @property
    def key(self) -> str:
        return case_key(self.message, map(dict, self.earlier))


class Skill(Part):
    format: Literal[1] = 1
    team: str = Field("", description="The slug of the team that owns the skill.")
    name: str = Field(pattern=names.SKILL_NAME)
    title: str = Field("", max_length=200)
    description: str = Field("", description="When to use the skill.")
    not_for: str = ""
    returns: str = ""
    rules: str = Field("", description="Markdown, for the model once the skill is picked.")
    examples: list[str] = []
    keywords: list[str] = []
    negative_keywords: list[str] = []
    patterns: list[str] = Field([], description="RE2 regular expressions.")
    priority: int = Field(0, ge=-1_000_000, le=1_000_000)
    tags: list[Annotated[str, Field(min_length=1, max_length=64)]] = []
    cases: list[Case] = []
    references: dict[str, str] = Field({}, description="Reference files: path and text.")
    tools: list[Tool] = []
    guards: list[Guard] = Field([], max_length=limits.GUARDS_PER_SKILL)
    needs: list[str] = Field(
        [], max_length=limits.COMPANIONS, description="The skills that are offered whenever this one is."
    )
    offer: Literal["matched", "always", "never"] = Field("matched", description="When routing offers it.")
    model_written: list[str] = Field([], description="Those of the examples that a language model wrote.")

    @property
    def label(self) -> str:
        return self.title or self.name

    @property
    def documents_tool(self) -> Tool | None:
        """Returns the first tool that searches its references."""
        return next((tool for tool in self.tools if tool.binding.kind == "documents"), None)

    @property
    def lookups(self) -> list[Lookup]:
        """Returns the look-ups of its guards and of its tools' confirmations."""
        holders: list[Guard | Confirm] = [
            *self.guards,
            *(each.confirm for each in self.tools if each.confirm),
        ]
        return [lookup for holder in holders for lookup in holder.lookups]

    @property
    def named_tools(self) -> set[str]:
        """Returns the tools that its steps, fallbacks, guards and look-ups name."""
        return {
            *(name for tool in self.tools for name in tool.uses),
            *(name for guard in self.guards for name in guard.tools),
            *(lookup.tool for lookup in self.lookups),
        }

    def tools_guarded_by(self, guard: Guard) -> list[str]:
        return guard.tools or [tool.name for tool in self.tools]


def guards_by_tool(skills: Iterable[Skill]) -> dict[str, list[tuple[Skill, Guard]]]:
    found: dict[str, list[tuple[Skill, Guard]]] = {}
    for skill in skills:
        for guard in skill.guards:
            for name in dict.fromkeys(skill.tools_guarded_by(guard)):
                found.setdefault(name, []).append((skill, guard))
    return found
