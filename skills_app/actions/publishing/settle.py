"""Brings a change's state in line with its rows, and tells whoever that concerns."""

from skills_app.models import Change, User
from skills_app.models.notices import Event

from . import approvals, conflicts, lifecycle
from .lifecycle import State, Step
from .notify import announce, announce_taken_messages


def settle(change: Change, actor: User | None = None) -> None:
    """Updates a locked change's state after anything that bears on it.

    A trial's own rules are in `trials`.
    """
    if change.state not in Change.UNDER_WAY:
        return
    _involve_affected_teams(change)
    if change.state == State.TRIAL:
        return
    if moved := conflicts.moved_skills(change):
        lifecycle.move(change, Step.CONFLICT)
        announce(Event.CONFLICT, change, actor, ", ".join(skill.name for skill in moved[:20]))
        if change.publish_at:
            announce(Event.SCHEDULE_FAILED, change, None)
    elif change.is_past_its_end:
        lifecycle.move(change, Step.EXPIRE)
        announce(Event.EXPIRED, change, None)
    elif bool(approvals.outstanding(change)) != (change.state == State.OPEN):
        lifecycle.move(change, Step.GAIN_APPROVAL if change.state == State.OPEN else Step.LOSE_APPROVAL)


def _involve_affected_teams(change: Change) -> None:
    """Adds the teams whose messages the change takes, and those whose tools it guards.

    A team stays involved, so that waiting for its messages to expire is no way around it.
    """
    if approvals.involve_guarded_teams(change):
        announce(Event.REVIEW_REQUESTED, change, None)
    for team, count in approvals.teams_losing_messages(change).items():
        if not change.affected_teams.filter(pk=team.pk).exists():
            change.affected_teams.add(team)
            announce_taken_messages(change, team, count)
