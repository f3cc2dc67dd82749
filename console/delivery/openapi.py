"""Generates the OpenAPI paths of the agents' routes from the types that each endpoint declares.

They are no Django views, so drf-spectacular does not find them.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import TypeAdapter
from starlette.routing import Route

from skills_app.spec.jsontext import JsonObject

from .replies import Body, Parameter

_Endpoint = TypeVar("_Endpoint")

SECURITY_SCHEMES = {
    "metricsToken": {"type": "http", "scheme": "bearer", "description": "SKILL_CONSOLE_METRICS_TOKEN."},
    "agentKey": {"type": "http", "scheme": "bearer", "description": "An agent's key."},
}
EVENT_STREAM = "text/event-stream"


@dataclass(frozen=True)
class Content:
    """A described response or body: JSON of a type, text of a media type, either or neither."""

    description: str
    json: Any = None
    text: str = ""


@dataclass(frozen=True)
class Operation:
    """Describes the endpoint, a function or a class, that it decorates."""

    name: str
    summary: str
    responses: Mapping[int, Content]
    parameters: Sequence[Parameter[Any]] = ()
    body: Body[Any] | Content | None = None
    security: str | None = "agentKey"
    # Needed only if the route has several.
    method: str = ""

    def __call__(self, endpoint: _Endpoint) -> _Endpoint:
        _operations[endpoint].insert(0, self)
        return endpoint


_operations: dict[object, list[Operation]] = defaultdict(list)


def paths(routes: Iterable[Route]) -> dict[str, JsonObject]:
    return {route.path: _path_item(route) for route in routes}


def _path_item(route: Route) -> JsonObject:
    in_path = [Parameter(name, "path", str, "") for name in route.param_convertors]
    usual_method = min((route.methods or set()) - {"HEAD"})
    return {
        (each.method or usual_method).lower(): _operation(each, in_path)
        for each in _operations.get(route.endpoint) or _operations[type(route.endpoint)]
    }


def _operation(operation: Operation, in_path: Sequence[Parameter[str]]) -> JsonObject:
    described: JsonObject = {
        "operationId": operation.name,
        "summary": operation.summary,
        "tags": ["for agents"],
        "security": [{operation.security: []}] if operation.security else [],
        "parameters": [_parameter(each) for each in (*in_path, *operation.parameters)],
        "responses": {str(status): _content(each) for status, each in operation.responses.items()},
    }
    if isinstance(body := operation.body, Body):
        content = _content(Content(body.description, body.shape))
        described["requestBody"] = {**content, "required": body.is_required}
    elif body:
        described["requestBody"] = {**_content(body), "required": True}
    return described


def _parameter(parameter: Parameter[Any]) -> JsonObject:
    default = {} if parameter.default in (None, "") else {"default": parameter.default}
    return {
        "name": parameter.name,
        "in": parameter.place,
        "required": parameter.place == "path",
        "description": parameter.description,
        "schema": _schema(parameter.shape) | default,
    }


def _content(content: Content) -> JsonObject:
    shapes = {"application/json": content.json} if content.json else {}
    shapes |= {content.text: str} if content.text else {}
    media = {name: {"schema": _schema(shape)} for name, shape in shapes.items()}
    return {"description": content.description} | ({"content": media} if media else {})


def _schema(shape: Any) -> JsonObject:
    """Returns the type's JSON Schema, with the types that it refers to written out in place."""
    schema = TypeAdapter(shape).json_schema()
    definitions = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(each) for each in node]
        if not isinstance(node, dict):
            return node
        target = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {key: inlined(value) for key, value in (target | node).items() if key != "$ref"}

    return dict(inlined(schema))
