"""One OpenAPI description for all routes, and the skill document's JSON Schema."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from console import responses
from console.delivery import openapi as delivery
from skills_app.spec import documents
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill

SKILL_DOCUMENT = {"$ref": "#/components/schemas/SkillDocument"}

_TEXT = {"type": "string"}
_FIELD_ERROR = {"type": "object", "properties": {"subject": _TEXT, "field": _TEXT, "message": _TEXT}}
_PROBLEM = {
    "type": "object",
    "properties": {
        "type": _TEXT,
        "title": _TEXT,
        "status": {"type": "integer"},
        "detail": _TEXT,
        "errors": {"type": "array", "items": _FIELD_ERROR},
    },
    "required": ["type", "title", "status", "detail"],
}
_REFUSAL = {
    "description": "An RFC 9457 problem document: 401 for a bad key, 403 for the wrong person, "
    "409 for the wrong state, 400 or 422 for a bad request, 413 for one that is too large, "
    "429 with `Retry-After` for a key over its rate limit.",
    "content": {responses.PROBLEM_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def complete(result: JsonObject, **context: Any) -> JsonObject:
    # Only here, since workers and commands load the URLs too, and need no MCP server.
    from console.delivery.app import ROUTES

    result["paths"] = {**delivery.paths(ROUTES), **result["paths"]}
    for operations in result["paths"].values():
        for operation in operations.values():
            operation["responses"]["4XX"] = _REFUSAL
    skill = Skill.model_json_schema(ref_template="#/components/schemas/Document{model}")
    parts = {f"Document{name}": schema for name, schema in skill.pop("$defs").items()}
    result["components"]["schemas"] |= {**parts, "SkillDocument": skill, "Problem": _PROBLEM}
    result["components"]["securitySchemes"] |= delivery.SECURITY_SCHEMES
    return result


@login_not_required
@require_safe
def skill_schema(request: HttpRequest) -> JsonResponse:
    return JsonResponse(documents.json_schema(), content_type="application/schema+json")
