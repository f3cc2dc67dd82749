"""Where a change stands, and which buttons a person gets for it."""

from typing import Any

from skills_app.actions import policy
from skills_app.actions.changes import approvals, conflicts, gate, lifecycle, schedule
from skills_app.actions.changes.lifecycle import Step
from skills_app.actions.errors import Conflict
from skills_app.models import Change, Check, Environment, Role, User


def status_panel(user: User, change: Change) -> dict[str, Any]:
    check, steps = change.latest_check(), lifecycle.allowed_steps(user, change)
    status, is_under_way = lifecycle.status_of(change), change.state in Change.UNDER_WAY
    may_conflict = change.state in (*Change.IN_REVIEW, Change.State.CONFLICT)
    needed = approvals.outstanding(change) if is_under_way else None
    may_approve = Step.APPROVE in steps and bool(needed)
    is_last_approval = (
        may_approve and change.state == Change.State.OPEN and approvals.would_complete(change, user)
    )
    return {
        "change": change,
        "status": status,
        "check": check,
        "may": dict.fromkeys(steps, True),
        "needed": needed,
        "moved": conflicts.moved_skills(change) if may_conflict else [],
        "is_overdue": is_under_way and change.is_due and status != lifecycle.Status.BLOCKED,
        "is_under_way": is_under_way,
        "is_busy": change.state == Change.State.PUBLISHING
        or (is_under_way and check.status == Check.Status.PENDING),
        "is_barred": not approvals.eligible(change).filter(pk=user.pk).exists(),
        "may_edit": policy.has_role_in_change(user, Role.EDITOR, change),
        "may_approve": may_approve,
        "would_complete": is_last_approval and not change.publish_at and policy.is_party(user, change),
        "blocking_cases": len(gate.blocking_cases(change, check)),
        "taken_messages": _taken_messages(change),
        "promotions": _promotions(change) if Step.PROMOTE in steps else [],
        "why_not_undo": _why_not_undo(user, change) if Step.UNDO not in steps else "",
        "outlasted": schedule.outlasted_by(change),
    }


def _taken_messages(change: Change) -> list[tuple[Any, int]]:
    lost = approvals.teams_losing_messages(change) if (teams := list(change.affected_teams.all())) else {}
    return [(team, lost.get(team, 0)) for team in teams]


def _promotions(change: Change) -> list[tuple[Environment, list[Any]]]:
    """Each environment that the change may go on to, with the skills in which it would overwrite work."""
    if change.environment.slug == Environment.PRODUCTION:
        return []
    promoted = change.promotions.filter(state__in=[*Change.UNDER_WAY, Change.State.PUBLISHED])
    others = Environment.objects.exclude(slug__in=[change.environment.slug, Environment.STAGING])
    return [
        (environment, conflicts.unseen_by_promotion(change, environment))
        for environment in others.exclude(pk__in=promoted.values("environment"))
    ]


def _why_not_undo(user: User, change: Change) -> str:
    if change.state == Change.State.PUBLISHED and policy.has_role_in_change(user, Role.APPROVER, change):
        try:
            lifecycle.require(user, change, Step.UNDO)
        except Conflict as refusal:
            return str(refusal)
    return ""
