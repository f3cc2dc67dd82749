"""Whether a reply is a result or an error, and whether the request may be sent again."""

from contextlib import suppress
from typing import Any

from skills_app.runtime.errors import ToolError, handoff
from skills_app.spec import expressions, field_paths
from skills_app.spec.handling import ErrorRule
from skills_app.spec.jsontext import ABSENT, JsonObject, as_text
from skills_app.spec.skill import Tool

from .client import Failure, Reply

_REASON_CHARACTERS = 500


def is_repeatable(tool: Tool) -> bool:
    return tool.risk == "read" or tool.idempotent or tool.binding.kind == "table"


def result_of(reply: Reply, tool: Tool) -> Any:
    status, repeatable = reply.status, is_repeatable(tool)
    # A proxy may answer 503 after the service has acted. With Retry-After, it is the service's own refusal.
    was_turned_away = status in (408, 429) or (status == 503 and reply.retry_after is not None)
    may_have_acted = not (repeatable or was_turned_away or 400 <= status < 500)
    data = {"status": status, "reply": reply.body}
    budget, doubt = expressions.Budget(), ""
    for number, rule in enumerate(tool.errors, 1):
        hides_a_doubt = rule.code == "unavailable" and may_have_acted and status >= 300
        try:
            if not hides_a_doubt and _holds(rule, data, budget):
                raise _error_by(rule, data, reply, repeatable=repeatable)
        except expressions.EvaluationError as cause:
            doubt = doubt or f"Error rule {number} could not judge the service's reply: {cause}"
    if 200 <= status < 300:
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


def _holds(rule: ErrorRule, data: JsonObject, budget: expressions.Budget) -> bool:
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
    detail = "" if reply.body is None else as_text(reply.body)[:_REASON_CHARACTERS]
    status = f" (HTTP {reply.status})" if reply.status >= 300 else ""
    return f"The service refused{status}. {detail}".strip()
