"""The search mode: two tools, however many skills there are."""

from typing import TypeVar

from pydantic import Field, ValidationError

from console import responses
from console.delivery import routing
from skills_app.formats import tool_definitions
from skills_app.routing import companions
from skills_app.runtime.errors import ToolError
from skills_app.spec import documents, limits, model_view
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Part, Skill

from .requests import McpRequest

Arguments = TypeVar("Arguments", bound=Part)

FIND, CALL = "find_skills", "call_tool"
INSTRUCTIONS = f"Use {FIND} to learn what you can do for the user, then {CALL} to do it."
TOOLS: list[JsonObject] = [
    {
        "name": FIND,
        "title": "Find skills",
        "description": "Finds the skills for what the user wants, with their rules and tools. Use it first.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "The request, in the user's words."},
                "last_reply": {
                    "type": "string",
                    "description": "What you last said, if the user answers it.",
                },
            },
            "required": ["query"],
        },
        "annotations": {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True},
    },
    {
        "name": CALL,
        "title": "Call a tool",
        "description": f"Calls a tool that {FIND} gave you.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "name": {"type": "string"},
                "arguments": {
                    "type": "object",
                    "additionalProperties": True,
                    "description": "As the tool's inputSchema describes.",
                },
            },
            "required": ["name"],
        },
        "annotations": {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False},
    },
]


class Query(Part):
    query: str = Field(min_length=1, max_length=limits.MESSAGE_CHARACTERS)
    last_reply: str | None = Field(None, max_length=limits.LAST_REPLY_CHARACTERS)


class Call(Part):
    name: str
    arguments: JsonObject = {}


def parse(arguments: JsonObject, shape: type[Arguments]) -> Arguments:
    try:
        return shape.model_validate(arguments)
    except ValidationError as error:
        detail = responses.problem_document(422, problems=documents.problems_of(error))["detail"]
        raise ToolError("invalid_argument", detail) from None


async def find(mcp_request: McpRequest, arguments: JsonObject) -> JsonObject:
    asked, caller = parse(arguments, Query), mcp_request.caller
    visible = mcp_request.served.visible(caller.scope)
    offerable = {name for name, skill in visible.items() if skill.offer != "never"}
    if (name := asked.query.strip()) in offerable:
        named = [name, *companions.needed_by([name], visible, offerable)]
        return {"skills": [in_full(visible[each]) for each in named]}
    decision, warning = await routing.pick(
        caller, mcp_request.served, asked.query, mcp_request.conversation.session, asked.last_reply or ""
    )
    found: JsonObject = {"skills": [in_full(visible[pick.name]) for pick in decision.offered]}
    if not decision.served:
        # A model can judge a near miss for itself.
        found["nearest"] = [in_short(visible[pick.name]) for pick in decision.ranked]
        found["note"] = "No skill fits well. If one of the nearest does, search for its name alone."
    return found | ({"warning": warning} if warning else {})


def in_short(skill: Skill) -> JsonObject:
    return {"name": skill.name, "description": skill.description}


def in_full(skill: Skill) -> JsonObject:
    tools = [
        {key: tool[key] for key in ("name", "description", "inputSchema")} | {"risk": own.risk}
        for tool, own in zip(tool_definitions.definitions([skill], "mcp"), skill.tools, strict=True)
    ]
    words = {"tools": tools} if tools else {"description": model_view.description(skill)}
    return {"name": skill.name, **words, **({"rules": skill.rules} if skill.rules.strip() else {})}
