"""The agents' routes answer and refuse as their OpenAPI description says."""

import pytest
from jsonschema import validate

from tests.support.server import ok


def test_replies_fit_their_description(server):
    paths = ok(server.anonymous.get("openapi.json"))["paths"]
    called = server.call("query_stock", {"product_id": "P10023"})
    message = {"message": "Is P10023 in stock?"}
    for path, reply in [
        ("catalog", server.agent.get("catalog")),
        ("catalog", server.agent.get("catalog", params={"format": "openai"})),
        ("catalog/{skill}", server.agent.get("catalog/handle_complaint")),
        ("route", server.agent.post("route", json=message)),
        ("reports", server.agent.post("reports", json=message)),
        ("tools/{tool}/call", called),
        ("tools/{tool}/call", server.call("query_stock", {})),
        ("tools/{tool}/call", server.call("no_such_tool")),
        ("runs/{id}", server.agent.get(f"runs/{ok(called)['run']}")),
    ]:
        response = paths[f"/api/v1/{path}"][reply.request.method.lower()]["responses"][str(reply.status_code)]
        validate(reply.json(), response["content"]["application/json"]["schema"])


@pytest.mark.parametrize(
    ("name", "value"),
    [("wait", "nan"), ("wait", "-1"), ("wait", ""), ("format", "xml"), ("page", "1\n"), ("page", "１")],
)
def test_a_parameter_that_does_not_fit_its_type_is_named(server, name, value):
    run = ok(server.call("query_stock", {"product_id": "P10023"}))["run"]
    reply = server.agent.get(f"runs/{run}" if name == "page" else "catalog", params={name: value})
    assert (reply.status_code, reply.json()["detail"].split()[0]) == (400, f"`{name}`")
