"""A GraphQL reply: its `data` is the result, and its `errors` make it a failure whatever the status."""

from dataclasses import replace

from skills_app.runtime.errors import ToolError
from skills_app.spec import field_paths, graphql_text
from skills_app.spec.jsontext import as_text
from skills_app.spec.skill import HttpBinding

from .client import Reply


def unwrapped(reply: Reply) -> Reply:
    body = reply.body if isinstance(reply.body, dict) else {}
    if not 200 <= reply.status < 300:
        # From a gateway, the status says more than the errors do.
        return replace(reply, is_fault=bool(body.get("errors")) and reply.status < 500)
    if body.get("errors") or not isinstance(body.get("data"), dict):
        return replace(reply, is_fault=True)
    return replace(reply, body=body["data"])


def error_of(reply: Reply, binding: HttpBinding, *, repeatable: bool) -> ToolError:
    body = reply.body if isinstance(reply.body, dict) else {}
    listed = body.get("errors") or []
    errors = [
        each if isinstance(each, dict) else {"message": each}
        for each in (listed if isinstance(listed, list) else [listed])
    ]
    reasons = "; ".join(as_text(each.get("message", each)) for each in errors)[:500]
    message = f"The service answered with errors. {reasons}" if errors else "The reply is not GraphQL's."
    codes = [field_paths.value_at(each, ("extensions", "code")) for each in errors]
    if not errors or "INTERNAL_SERVER_ERROR" in codes:
        return ToolError("unavailable" if repeatable else "outcome_unknown", message)
    operation, data = graphql_text.operation(binding.graphql), body.get("data")
    if not data and not any(each.get("path") for each in errors):
        # `data` shows that the operation began, unless an error points into the text or has a code.
        is_explained = any(codes) or any(each.get("locations") for each in errors)
        if "data" in body and reply.status < 300 and not (is_explained or operation.is_query):
            return ToolError("outcome_unknown", message)
        # The request itself was refused, such as for a field that the service does not have.
        return ToolError("rejected", message, fault="service")
    # An error below the top, or beside a field that ran, comes after a change that was made.
    has_run = (
        len(operation.fields) > 1
        or "..." in operation.fields
        or (isinstance(data, dict) and any(each is not None for each in data.values()))
        or any(isinstance(path := each.get("path"), list) and len(path) > 1 for each in errors)
    )
    return ToolError("outcome_unknown" if has_run and not operation.is_query else "rejected", message)
