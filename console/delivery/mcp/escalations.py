"""The tool with which a model that speaks only MCP learns what became of an escalated call."""

from uuid import UUID

from pydantic import Field

from console.delivery import database, runs
from console.delivery.replies import Refused
from console.delivery.snapshot import Served
from skills_app.models import Run
from skills_app.runtime.errors import ToolError
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Part, Skill

from . import search
from .requests import McpRequest

CHECK = "check_escalation"
# MCP clients commonly give up on a call after a minute.
_LONGEST_WAIT = 50
TOOL: JsonObject = {
    "name": CHECK,
    "title": "Check an escalation",
    "description": "Gives the outcome of a call that answered `escalated`, or says that it still waits.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "run": {"type": "string", "description": "From the `escalated` error."},
            "wait": {
                "type": "integer",
                "minimum": 0,
                "maximum": _LONGEST_WAIT,
                "description": "Seconds to wait for the supervisor.",
            },
        },
        "required": ["run"],
    },
    "annotations": {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True},
}


class Check(Part):
    run: str
    wait: int = Field(0, ge=0, le=_LONGEST_WAIT)


def is_listed(served: Served, visible: list[Skill]) -> bool:
    """Tells whether a call of a visible tool can be escalated, and no skill has a tool by this name."""
    release = served.release
    held = {
        name
        for skill in (each.document for each in release.skills.values())
        for guard in skill.guards
        if guard.otherwise == "escalate" and guard.mode == "enforce"
        for name in skill.tools_guarded_by(guard)
    }
    if not held or CHECK in release.by_tool:
        return False
    tools = (release.toolbox.tools[tool.name] for skill in visible for tool in skill.tools)
    return any(held & {tool.name, *release.toolbox.reached_from(tool)} for tool in tools)


def with_hint(error: JsonObject, mcp_request: McpRequest) -> JsonObject:
    """Adds to an `escalated` error how the model can ask for the outcome."""
    if error["code"] != "escalated":
        return error
    way = (
        f"use {search.CALL} with the name {CHECK} and the argument"
        if mcp_request.is_search
        else f"call {CHECK} with"
    )
    return error | {"hint": f"{error['hint']} For the outcome, later {way} `run`."}


async def check(mcp_request: McpRequest, arguments: JsonObject) -> UUID:
    """Returns the run that the model asks about, after the wait that it asks for."""
    asked = search.parse(arguments, Check)
    unknown = ToolError("invalid_argument", "`run` names no escalated call of this conversation.")
    try:
        run = await runs.find(mcp_request.caller, UUID(asked.run))
    except (ValueError, Refused):
        raise unknown from None
    # A model names the run, so it must not reach another conversation's results.
    is_own = run.kind == Run.Kind.CALL and run.session == (mcp_request.conversation.session or "")
    if not (is_own and await database.read(run.escalations.exists)):
        raise unknown
    return (await runs.answered(mcp_request.caller, run, asked.wait)).pk
