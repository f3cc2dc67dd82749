"""Whether a reply is a result or an error, and whether the request may be sent again."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeGuard

from skills_app.runtime.errors import ToolError, handoff
from skills_app.runtime.files import File
from skills_app.spec import expressions, field_paths, schemas
from skills_app.spec.handling import ErrorRule
from skills_app.spec.jsontext import ABSENT, JsonObject, as_text
from skills_app.spec.skill import Binding, HttpBinding, Tool

from . import graphql_replies, xml_data
from .client import Failure, Reply

_REASON_CHARACTERS = 500


def is_repeatable(tool: Tool) -> bool:
    return tool.risk == "read" or tool.idempotent or tool.is_built_in


def for_tool(reply: Reply, tool: Tool, keep_file: Callable[[File], JsonObject], *, wants_text: bool) -> Reply:
    """Returns the reply with the body that the tool takes: a stored file, or data laid out as it declares."""
    if _is_graphql(tool.binding):
        return graphql_replies.unwrapped(reply)
    if not 200 <= reply.status < 300 or reply.is_fault:
        return reply
    if reply.file:
        return replace(reply, body=keep_file(reply.file))
    if reply.text is not None and (
        schemas.types(tool.output) == ["string"] or (wants_text and not tool.output)
    ):
        return replace(reply, body=reply.text)
    return replace(reply, body=xml_data.as_declared(reply.body, tool.output)) if reply.is_xml else reply


def remarks(reply: Reply) -> JsonObject:
    """Returns what a trace must hold of a reply besides its body."""
    names = ("unreadable", "is_xml", "is_stream", "is_fault", "is_unfinished")
    return {name: value for name in names if (value := getattr(reply, name))}


def result_of(reply: Reply, tool: Tool) -> Any:
    status, repeatable = reply.status, is_repeatable(tool)
    # A proxy may answer 503 after the service has acted. With Retry-After, it is the service's own refusal.
    was_turned_away = status in (408, 429) or (status == 503 and reply.retry_after is not None)
    may_have_acted = not (repeatable or was_turned_away or 400 <= status < 500)
    is_success = 200 <= status < 300 and not reply.is_fault
    if is_success and reply.unreadable:
        _require_done(reply, tool)
        return None
    data = {"status": status, "reply": reply.body}
    budget, doubt = expressions.Budget(), ""
    for number, rule in enumerate(tool.errors, 1):
        hides_a_doubt = rule.code == "unavailable" and may_have_acted and status >= 300
        try:
            if not hides_a_doubt and _holds(rule, data, reply.text, budget):
                raise _error_by(rule, data, reply, repeatable=repeatable)
        except expressions.EvaluationError as cause:
            doubt = doubt or f"Error rule {number} could not judge the service's reply: {cause}"
    if is_success:
        if reply.is_unfinished and tool.risk != "read":
            doubt = "The service took the request, but its stream had not ended within the limits."
        if doubt:
            raise ToolError("unavailable" if tool.risk == "read" else "outcome_unknown", doubt)
        return reply.body
    if status == 401 and reply.is_personal:
        hint = "Ask the user to sign in again."
        raise ToolError("forbidden", "The service refused the user's own token.", hint=hint)
    if status == 401:
        raise ToolError("unavailable", "The service refused this connection's credentials.")
    if status == 403:
        raise ToolError("forbidden", _reason(reply), fault="service")
    if was_turned_away:
        raise ToolError("unavailable", f"The service is busy (HTTP {status}).", retryable=True)
    if reply.is_fault and _is_graphql(tool.binding):
        raise graphql_replies.error_of(reply, tool.binding, repeatable=repeatable)
    if reply.is_fault:
        raise _fault_error(reply, repeatable=repeatable)
    if status == 409:
        # The service understood the request, and its data does not allow it.
        raise ToolError("rejected", _reason(reply))
    if 400 <= status < 500:
        raise ToolError("rejected", _reason(reply), fault="service")
    if may_have_acted:
        raise ToolError("outcome_unknown", f"The service answered HTTP {status} after the request was sent.")
    raise ToolError("unavailable", f"The service failed (HTTP {status}).", retryable=status >= 500)


def error_of(failure: Failure, tool: Tool) -> ToolError:
    if failure.kind == "unfetched" and tool.risk != "read":
        return ToolError("outcome_unknown", str(failure))
    if failure.maybe_sent and not is_repeatable(tool):
        return ToolError("outcome_unknown", "The request was sent, but no usable reply came back.")
    if failure.kind == "network":
        return ToolError("unavailable", "The service could not be reached.", retryable=True)
    if failure.kind == "timeout":
        return ToolError("timeout", str(failure), retryable=True)
    return ToolError("unavailable", "The tool failed." if failure.kind == "crash" else str(failure))


def _is_graphql(binding: Binding) -> TypeGuard[HttpBinding]:
    return isinstance(binding, HttpBinding) and binding.body_format == "graphql"


def _require_done(reply: Reply, tool: Tool) -> None:
    """Raises for a reply that could not be read, unless its status alone shows that a write was done."""
    if tool.risk == "read":
        raise ToolError("unavailable", reply.unreadable)
    paths = (each.path for rule in tool.errors for each in expressions.references(rule.when))
    if any(path[0] == "reply" for path in paths):
        raise ToolError("outcome_unknown", f"The service answered HTTP {reply.status}. {reply.unreadable}")


def _fault_error(reply: Reply, *, repeatable: bool) -> ToolError:
    def first(*paths: str) -> str:
        found = (field_paths.value_at(reply.body, field_paths.parse(f"Fault.{path}")) for path in paths)
        return next((each for each in found if isinstance(each, str)), "")

    # As SOAP 1.1 and 1.2 name them.
    code = first("faultcode", "Code.Value").rpartition(":")[2]
    reason = first(
        "faultstring", "faultstring.#text", "Reason.Text", "Reason.Text.#text", "Reason.Text.0.#text"
    )
    message = f"The service answered with a SOAP Fault. {code}: {reason}"[:_REASON_CHARACTERS]
    if code.partition(".")[0] in ("Server", "Receiver"):
        return ToolError("unavailable" if repeatable else "outcome_unknown", message)
    return ToolError("rejected", message, fault="service")


def _holds(rule: ErrorRule, data: JsonObject, text: str | None, budget: expressions.Budget) -> bool:
    # A rule such as `reply.contains("<code>1")` searches the text that the data was read from.
    if text is not None and any(each.path == ("reply",) for each in expressions.references(rule.when)):
        with suppress(expressions.EvaluationError):
            return expressions.holds(rule.when, data | {"reply": text}, budget, is_lenient=True)
    # `reply.code != 0` is meant for the service's own replies, and not for a proxy's error page.
    read = (field_paths.value_at(data, each.path, ABSENT) for each in expressions.references(rule.when))
    if data["status"] >= 300 and ABSENT in read:
        return False
    # A rule is about failures, whose fields a success need not have.
    with suppress(expressions.WrongShape):
        # One service sends its codes as 0, "0000" and "OK".
        return expressions.holds(rule.when, data, budget, is_lenient=True)
    return False


def _error_by(rule: ErrorRule, data: JsonObject, reply: Reply, *, repeatable: bool) -> ToolError:
    message = field_paths.fill(rule.message, data)[:_REASON_CHARACTERS].strip() or _reason(reply)
    if rule.code == "handoff":
        return handoff(rule.queue, message)
    return ToolError(rule.code, message, retryable=rule.code == "unavailable" and repeatable)


def _reason(reply: Reply) -> str:
    detail = reply.unreadable if reply.body is None else as_text(reply.body)[:_REASON_CHARACTERS]
    status = f" (HTTP {reply.status})" if reply.status >= 300 else ""
    return f"The service refused{status}. {detail}".strip()
