"""Escalations as a supervisor sees them: listed, and one with the conversation that led to it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import policy
from skills_app.actions.errors import Forbidden
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.actions.runs.masking import sensitive_in_session
from skills_app.models import Escalation, RoutedMessage, Run, Step, User
from skills_app.runtime.errors import ToolError
from skills_app.runtime.journal import Stopped
from skills_app.runtime.workflows import rechecks
from skills_app.spec import masking
from skills_app.spec.jsontext import JsonObject

_MOST_LINES = 40
_WIDE = ("answer", "context", "trace", "turn", "arguments", "used_texts", "draft_text")


@dataclass(frozen=True)
class Line:
    """Something that was said in a session, or a call that was made in it."""

    at: datetime
    role: Literal["user", "agent", "call"]
    text: str
    # Of a call that did not work.
    code: str = ""


def waiting(viewer: User) -> QuerySet[Escalation]:
    """Returns what the viewer may answer now, the longest waiting first."""
    return _with_related(policy.escalations(viewer).waiting())


def closed(viewer: User) -> QuerySet[Escalation]:
    """Returns the viewer's escalations that wait no longer, the latest first."""
    rows = policy.escalations(viewer)
    return _with_related(rows.exclude(pk__in=rows.waiting().values("pk"))).order_by("-id")


def of_run(viewer: User, run_id: UUID) -> list[Escalation]:
    """Returns the run's escalations that are the viewer's to answer, in order. There is at least one."""
    run = get_object_or_404(Run, pk=run_id, agent__isnull=False)
    if rows := list(policy.escalations(viewer).filter(run=run).select_related("run", "team", "answered_by")):
        return rows
    raise Forbidden(_("Only a supervisor of the guard's team can answer this."))


def same_calls(viewer: User, escalation: Escalation) -> QuerySet[Escalation]:
    """Returns other runs' escalations with the same agent, tool and arguments, the latest first."""
    rows = policy.escalations(viewer).filter(call_hash=escalation.call_hash).exclude(run=escalation.run_id)
    return _with_related(rows).order_by("-id")[:5]


def can_be_sent(escalation: Escalation) -> bool:
    """Tells whether the run still has its rights, which a revoked key, a switch-off or an undo takes away."""
    run_context = InstalledRunContext(escalation.run)
    try:
        run_context.through(escalation.entry).permit(run_context.tool(escalation.tool))
    except (Stopped, ToolError):
        return False
    return True


def failure_after_allow(escalation: Escalation) -> JsonObject | None:
    """Returns the error that kept an allowed call from going through, once its run has ended."""
    run, top = escalation.run, escalation.step.partition("/")[0]
    errors: dict[str, JsonObject | None] = dict(
        run.steps.filter(key__in=[escalation.step, top], finished_at__isnull=False).values_list(
            "key", "error"
        )
    )
    if escalation.step in errors:
        return errors[escalation.step]
    return errors.get(top) or run.error or {"code": "unavailable"}


def writes_before(escalation: Escalation) -> list[str]:
    """Returns the tools with which the held call's workflow has already changed data."""
    tools, top = InstalledRunContext(escalation.run).toolbox.tools, escalation.step.partition("/")[0]
    steps = escalation.run.steps.filter(key__startswith=f"{top}/", state=Step.State.SUCCEEDED)
    names = dict.fromkeys(steps.values_list("tool", flat=True))
    return [name for name in names if name in tools and rechecks.is_write(tools[name])]


def is_in_doubt(escalation: Escalation) -> bool:
    """Tells whether the call may have been sent: its worker died, or a backup was restored over its wait."""
    error = failure_after_allow(escalation) if escalation.answer else escalation.run.error
    return bool(error and error["code"] == "outcome_unknown")


def conversation(escalation: Escalation) -> list[Line]:
    """Returns the last lines of the run's session, up to the end of the wait. Sensitive values are masked."""
    run = escalation.run
    if not run.session:
        return []
    until = escalation.answered_at or run.finished_at or timezone.now()
    in_session = {"agent": run.agent_id, "session": run.session, "created_at__lte": until}
    # Two of a chat's users may have the same session name, and each has a conversation of their own.
    found = Run.objects.filter(**in_session, conversation=run.conversation_id).defer("answer", "trace")
    runs = list(found.select_related("deployment").order_by("-created_at")[:_MOST_LINES])
    lines = [line for each in runs for line in _lines_of(each)]
    if run.kind != Run.Kind.CHAT:
        for message in RoutedMessage.objects.filter(**in_session)[:_MOST_LINES]:
            lines.append(Line(message.created_at, "agent", message.last_reply))
            lines.append(Line(message.created_at, "user", message.text))
    hidden = {*escalation.sensitive, *sensitive_in_session(runs)}
    said = _without_repeats(sorted(lines, key=lambda line: line.at))[-_MOST_LINES:]
    return [replace(line, text=masking.hidden(line.text, hidden)) for line in said]


def _lines_of(run: Run) -> list[Line]:
    if run.kind == Run.Kind.CALL:
        return [Line(run.created_at, "call", run.tool, run.error["code"] if run.error else "")]
    turn = run.turn or {}
    return [
        Line(run.created_at, "user", run.arguments["message"]),
        *(Line(run.created_at, "call", call["tool"], call["code"]) for call in turn.get("calls", [])),
        Line(run.created_at, "agent", turn.get("answer", "")),
    ]


def _without_repeats(lines: list[Line]) -> list[Line]:
    """Drops empty lines, and the second copy of what both a route and a report recorded."""
    kept: list[Line] = []
    last_said = None
    for line in lines:
        said = (line.role, line.text.strip())
        if line.role == "call":
            kept.append(line)
        elif line.text.strip() and said != last_said:
            kept.append(line)
            last_said = said
    return kept


def _with_related(rows: QuerySet[Escalation]) -> QuerySet[Escalation]:
    related = rows.select_related("team", "answered_by", "run__agent", "run__environment")
    return related.defer(*(f"run__{name}" for name in _WIDE))
