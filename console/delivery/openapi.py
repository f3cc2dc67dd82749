"""The agents' routes, for the OpenAPI description. They are no Django views, so nothing finds them alone."""

from typing import get_args

from skills_app.actions.traces.reporting import Report, ReportedCall
from skills_app.formats import catalog
from skills_app.models import Run
from skills_app.routing.decisions import Cause
from skills_app.runtime.chat.stop_rules import StopReason
from skills_app.runtime.errors import Code, Fault
from skills_app.spec.jsontext import JsonObject

from . import chat
from .calling import ToolCall
from .calls import DEFAULT_WAIT, Confirmation, Input
from .mcp import CONTEXT_HEADER, SESSION_HEADER
from .replies import LONGEST_WAIT
from .routing import RouteRequest

_TEXT: JsonObject = {"type": "string"}
_OBJECTS = {"type": "array", "items": {"type": "object"}}


def _object(required: JsonObject, **optional: JsonObject) -> JsonObject:
    return {"type": "object", "properties": {**required, **optional}, "required": list(required)}


def _described(description: str, schema: JsonObject = _TEXT) -> JsonObject:
    return {**schema, "description": description}


def _json(description: str, schema: JsonObject) -> JsonObject:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _parameter(name: str, where: str, description: str = "", schema: JsonObject = _TEXT) -> JsonObject:
    return {
        "name": name,
        "in": where,
        "required": where == "path",
        "description": description,
        "schema": schema,
    }


def _wait(default: int, description: str) -> JsonObject:
    schema = {"type": "number", "minimum": 0, "default": default}
    return _parameter("wait", "query", f"{description} At most {LONGEST_WAIT} seconds count.", schema)


def _operation(name: str, summary: str, parameters: list[JsonObject], responses: JsonObject) -> JsonObject:
    return {
        "operationId": name,
        "summary": summary,
        "tags": ["for agents"],
        "security": [{"agentKey": []}],
        "parameters": parameters,
        "responses": responses,
    }


_RELEASE = {"type": "integer", "description": "The deployment's number. 0 means that nothing is published."}
_CONTEXT = {"type": "array", "items": _TEXT, "description": "The context keys that the host must send."}
_STATE = {"enum": Run.State.values}
_FLAG: JsonObject = {"type": "boolean"}
_CODE = {"enum": list(get_args(Code))}
_ERROR = _object(
    {"code": _CODE, "message": _TEXT, "hint": _TEXT, "retryable": _FLAG},
    fields=_described(
        "The arguments that are missing or wrong, by their dotted paths.",
        {"type": "array", "items": _object({"field": _TEXT, "code": _CODE, "message": _TEXT})},
    ),
    tool=_described("With `needs_confirmation`: the tool that would run."),
    arguments=_described("With `needs_confirmation`: what it would run with.", {"type": "object"}),
    confirmation=_described("With `needs_confirmation`: names this stop of the run."),
    queue=_described("With `handoff`: who takes over."),
    reason=_described("With `handoff`: why."),
    fault=_described(
        "With `rejected`, `forbidden` or `handoff`: whose failure it is. A refusal that was meant has none.",
        {"enum": list(get_args(Fault))},
    ),
    done=_described("The tools that changed data before the failure.", {"type": "array", "items": _TEXT}),
    retry_after=_described("The seconds that the service asked to be left alone.", {"type": "number"}),
)
_TRUNCATED = _described("The result is one page of several.", _FLAG)
_REMARKS = {
    "next_page": {"type": "integer"},
    "stale": _described("The service failed, so this is an earlier result.", _FLAG),
    "empty": _described("The call worked, and found nothing.", _FLAG),
    "note": _described("What the model must know about the result."),
}
_SUCCESS = _object(
    {"ok": {"const": True}, "run": _TEXT, "release": _RELEASE, "result": {}, "truncated": _TRUNCATED},
    **_REMARKS,
)
_FAILURE = _object({"ok": {"const": False}, "run": {"type": ["string", "null"]}, "error": _ERROR})
_ANSWER = _object(
    {"ok": {"const": True}, "run": _TEXT, "session": _TEXT, "answer": _TEXT},
    release=_RELEASE,
    stop_reason={"enum": list(get_args(StopReason))},
    skills={"type": "array", "items": _TEXT},
    handoff=_object({"queue": _TEXT, "reason": _TEXT}),
    confirmation=_described(
        "What the session's waiting `run` would do once it is confirmed.", {"type": "object"}
    ),
    tokens={"type": "object"},
)
_CALL_RESPONSES = {
    "200": _json("The result, or an error written for the model.", {"oneOf": [_SUCCESS, _FAILURE, _ANSWER]}),
    "202": _json("Not ended yet. Fetch the run for its result.", _object({"run": _TEXT, "state": _STATE})),
}
_NUMBER = {"type": "number"}
_PICKS = {
    "type": "array",
    "items": _object(
        {"name": _TEXT, "score": _NUMBER, "reason": _TEXT, "cause": {"enum": list(get_args(Cause))}}
    ),
}
_ROUTED = _object(
    {"release": _RELEASE, "skills": _PICKS, "tools": _OBJECTS, "instructions": _TEXT, "context": _CONTEXT},
    reason=_TEXT,
    best_score=_NUMBER,
    cut_off=_NUMBER,
    vetoed=_PICKS,
    warning={**_TEXT, "description": "Only when the model was unavailable, and keywords alone were matched."},
)
_SESSION = _parameter("session", "query", "Names the conversation.")
_RUN_ID = _parameter("id", "path")
_WAIT_FOR_RESULT = _wait(DEFAULT_WAIT, "How long to wait for the result.")
_FIGURES = {"200": {"description": "Prometheus's text format.", "content": {"text/plain": {"schema": _TEXT}}}}
_HEALTHY = {"200": _json("All is well.", _object({"status": _TEXT}))}
_MCP_PARAMETERS = [
    _parameter(
        "mode", "query", "`search` offers just two tools.", {"enum": ["list", "search"], "default": "list"}
    ),
    _parameter(CONTEXT_HEADER, "header", "The context, as a JSON object."),
    _SESSION | {"name": SESSION_HEADER, "in": "header"},
]
_EVENTS = {"text/event-stream": {"schema": _TEXT}}
_IDEMPOTENCY_KEY = _parameter("Idempotency-Key", "header", "Within a day, the same key returns the same run.")
_REPORT = {name: part for name, part in Report.model_json_schema().items() if name != "$defs"}
_REPORT["properties"]["calls"]["items"] = ReportedCall.model_json_schema()

SECURITY_SCHEMES = {
    "metricsToken": {"type": "http", "scheme": "bearer", "description": "SKILL_CONSOLE_METRICS_TOKEN."},
    "agentKey": {"type": "http", "scheme": "bearer", "description": "An agent's key."},
}
PATHS: dict[str, JsonObject] = {
    "/api/v1/catalog": {
        "get": _operation(
            "catalog",
            "The published skills that the key may see",
            [
                _parameter("format", "query", schema={"enum": list(catalog.FORMATS), "default": "native"}),
                _SESSION,
                _wait(0, "With If-None-Match, how long to wait for a change."),
                _parameter("If-None-Match", "header", "The ETag of the catalog that the agent has."),
            ],
            {
                "200": _json(
                    "`skills` for native and summary; `tools` and `instructions` for the other formats.",
                    _object(
                        {"release": _RELEASE, "context": _CONTEXT},
                        skills=_OBJECTS,
                        tools=_OBJECTS,
                        instructions=_TEXT,
                    ),
                ),
                "304": {"description": "No change."},
            },
        )
    },
    "/api/v1/catalog/{skill}": {
        "get": _operation(
            "catalog_skill",
            "One skill in full",
            [_parameter("skill", "path"), _SESSION],
            {"200": _json("The skill.", _object({"release": _RELEASE, "name": _TEXT, "tools": _OBJECTS}))},
        )
    },
    "/api/v1/route": {
        "post": {
            **_operation(
                "route",
                "The skills for one message, and why",
                [],
                {"200": _json("The picked skills, maybe none, with their tools and rules.", _ROUTED)},
            ),
            "requestBody": {**_json("The message.", RouteRequest.model_json_schema()), "required": True},
        }
    },
    "/api/v1/tools/{tool}/call": {
        "post": {
            **_operation(
                "tool_call",
                "Run a tool on the worker",
                [
                    _parameter("tool", "path"),
                    _WAIT_FOR_RESULT,
                    _IDEMPOTENCY_KEY,
                ],
                _CALL_RESPONSES,
            ),
            "requestBody": {**_json("The call.", ToolCall.model_json_schema()), "required": True},
        }
    },
    "/api/v1/chat": {
        "post": {
            **_operation(
                "chat",
                "The built-in agent's answer to a message",
                [_wait(chat.DEFAULT_WAIT, "How long to wait for the answer."), _IDEMPOTENCY_KEY],
                {
                    **_CALL_RESPONSES,
                    "200": {
                        "description": "The answer, or a stream of events that ends with it.",
                        "content": {
                            "application/json": {"schema": {"oneOf": [_ANSWER, _FAILURE]}},
                            **_EVENTS,
                        },
                    },
                },
            ),
            "requestBody": {**_json("The message.", chat.Chat.model_json_schema()), "required": True},
        }
    },
    "/api/v1/reports": {
        "post": {
            **_operation(
                "report",
                "What an agent with its own loop did with a message",
                [],
                {"201": _json("It is now a trace.", _object({"run": _TEXT}))},
            ),
            "requestBody": {**_json("The turn.", _REPORT), "required": True},
        }
    },
    "/api/v1/runs/{id}": {
        "get": _operation(
            "run",
            "A run's state, and its result once it has one",
            [
                _RUN_ID,
                _wait(0, "How long to wait while it runs."),
                _parameter("page", "query", "Of a result that was cut.", {"type": "integer", "minimum": 1}),
            ],
            {
                "200": _json(
                    "The run.",
                    _object(
                        {"run": _TEXT, "state": _STATE, "release": _RELEASE},
                        ok=_FLAG,
                        result={},
                        truncated=_TRUNCATED,
                        **_REMARKS,
                        error=_ERROR,
                    ),
                )
            },
        )
    },
    "/api/v1/runs/{id}/confirm": {
        "post": {
            **_operation(
                "run_confirm",
                "The end user's yes to a destructive call. Never offer this to a model",
                [_RUN_ID, _WAIT_FOR_RESULT],
                _CALL_RESPONSES,
            ),
            "requestBody": _json("Which stop it answers.", Confirmation.model_json_schema()),
        }
    },
    "/api/v1/runs/{id}/decline": {
        "post": _operation(
            "run_decline", "The end user's no, which ends a waiting run", [_RUN_ID], _CALL_RESPONSES
        )
    },
    "/api/v1/runs/{id}/input": {
        "post": {
            **_operation(
                "run_input",
                "The arguments that a waiting workflow lacks. Never offer this to a model",
                [_RUN_ID, _WAIT_FOR_RESULT],
                _CALL_RESPONSES,
            ),
            "requestBody": {**_json("The arguments.", Input.model_json_schema()), "required": True},
        }
    },
    "/mcp": {
        "post": {
            **_operation(
                "mcp",
                "The same catalog and calls over the Model Context Protocol",
                _MCP_PARAMETERS,
                {
                    "200": {
                        "description": "A JSON-RPC response, or a stream of messages.",
                        "content": {"application/json": {"schema": {"type": "object"}}, **_EVENTS},
                    },
                    "202": {"description": "A notification or an answer was taken."},
                },
            ),
            "requestBody": {**_json("A JSON-RPC message.", {"type": "object"}), "required": True},
        },
        "get": _operation(
            "mcp_notices",
            "Notice of new releases, for MCP revisions before 2026-07-28",
            _MCP_PARAMETERS,
            {"200": {"description": "A stream of notifications.", "content": _EVENTS}},
        ),
    },
    "/metrics": {
        "get": {
            **_operation("metrics", "Figures for Prometheus", [], _FIGURES),
            "security": [{"metricsToken": []}],
        }
    },
    "/healthz": {"get": {**_operation("health", "The process is up", [], _HEALTHY), "security": []}},
    "/readyz": {"get": {**_operation("readiness", "The process can serve", [], _HEALTHY), "security": []}},
}
