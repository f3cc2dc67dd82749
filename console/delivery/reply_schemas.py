"""The JSON that agents are answered with, as types for the OpenAPI description."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from skills_app.models import Run
from skills_app.routing.decisions import Cause
from skills_app.runtime.chat.stop_rules import StopReason
from skills_app.runtime.errors import Code, Fault
from skills_app.spec.jsontext import JsonObject

_T = TypeVar("_T")
# A field that may be left out, but is never null.
Omittable = Annotated[_T | SkipJsonSchema[None], Field(default_factory=lambda: None)]
Release = Annotated[int, Field(description="The deployment's number. 0 means that nothing is published.")]
ContextKeys = Annotated[list[str], Field(description="The context keys that the host must send.")]
Truncated = Annotated[bool, Field(description="The result is one page of several.")]


class Health(BaseModel):
    status: str


class Catalog(BaseModel):
    release: Release
    context: ContextKeys
    skills: Omittable[list[JsonObject]]
    tools: Omittable[list[JsonObject]]
    instructions: Omittable[str]


class CatalogSkill(BaseModel):
    release: Release
    name: str
    tools: list[JsonObject]


class Pick(BaseModel):
    name: str
    score: float
    reason: str
    cause: Cause


class Routed(BaseModel):
    release: Release
    skills: list[Pick]
    tools: list[JsonObject]
    instructions: str
    context: ContextKeys
    reason: Omittable[str]
    best_score: Omittable[float]
    cut_off: Omittable[float]
    vetoed: Omittable[list[Pick]]
    warning: Omittable[str] = Field(
        description="Only when the model was unavailable, and keywords alone were matched."
    )


class ArgumentError(BaseModel):
    field: str
    code: Code
    message: str


class Error(BaseModel):
    code: Code
    message: str
    hint: str
    retryable: bool
    fields: Omittable[list[ArgumentError]] = Field(
        description="The arguments that are missing or wrong, by their dotted paths."
    )
    tool: Omittable[str] = Field(
        description="With `needs_confirmation` or `escalated`: the tool that would run."
    )
    arguments: Omittable[JsonObject] = Field(description="With `needs_confirmation`: what it would run with.")
    confirmation: Omittable[str] = Field(description="With `needs_confirmation`: names this stop of the run.")
    question: Omittable[str] = Field(
        description="With `needs_confirmation`: the editor's words for the user."
    )
    guard: Omittable[str] = Field(description="The title of the guard that stopped or holds the call.")
    run: Omittable[str] = Field(description="With `escalated`: the run that waits. Fetch it for the outcome.")
    expires_at: Omittable[str] = Field(description="With `escalated`: when the wait ends without an answer.")
    note: Omittable[str] = Field(description="With `rejected`: what the supervisor who denied it wrote.")
    queue: Omittable[str] = Field(description="With `handoff`: who takes over.")
    reason: Omittable[str] = Field(description="With `handoff`: why.")
    fault: Omittable[Fault] = Field(
        description="With `rejected`, `forbidden` or `handoff`: whose failure it is. "
        "A refusal that was meant has none."
    )
    done: Omittable[list[str]] = Field(description="The tools that changed data before the failure.")
    retry_after: Omittable[float] = Field(description="The seconds that the service asked to be left alone.")


class Remarks(BaseModel):
    next_page: Omittable[int]
    stale: Omittable[bool] = Field(description="The service failed, so this is an earlier result.")
    empty: Omittable[bool] = Field(description="The call worked, and found nothing.")
    note: Omittable[str] = Field(description="What the model must know about the result.")


class Success(Remarks):
    ok: Literal[True]
    run: str
    release: Release
    result: Any
    truncated: Truncated


class Failure(BaseModel):
    ok: Literal[False]
    run: str | None
    error: Error
    answer: Omittable[str] = Field(description="For a chat's user, if its escalated call was not allowed.")


class Handoff(BaseModel):
    queue: str
    reason: str


class HeldCall(BaseModel):
    run: str
    tool: str
    guard: str
    expires_at: str


class Answer(BaseModel):
    ok: Literal[True]
    run: str
    session: str
    answer: str
    release: Omittable[Release]
    stop_reason: Omittable[StopReason]
    skills: Omittable[list[str]]
    handoff: Omittable[Handoff]
    confirmation: Omittable[JsonObject] = Field(
        description="What the session's waiting `run` would do once it is confirmed."
    )
    escalations: Omittable[list[HeldCall]] = Field(
        description="The session's calls that wait for a supervisor. Fetch each `run` for its answer."
    )
    tokens: Omittable[JsonObject]


class Recorded(BaseModel):
    run: str


class Pending(Recorded):
    state: Run.State


class RunDetail(Pending, Remarks):
    release: Release
    ok: Omittable[bool]
    result: Omittable[Any]
    truncated: Omittable[Truncated]
    error: Omittable[Error]
