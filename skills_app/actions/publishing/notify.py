"""The notices of a change's events. They are written as rows, inside the event's own transaction."""

from django.db.models import Q, QuerySet

from skills_app.actions.notices import create
from skills_app.models import Change, Draft, Role, Team, User
from skills_app.models.notices import Event, Notice, Receipt

from . import approvals

_FOR_AUTHORS_ONLY = (Event.APPROVED, Event.CHANGES_REQUESTED, Event.CONFLICT)
_ENDS_THE_REVIEW = (Event.CHANGES_REQUESTED, Event.CONFLICT, Event.SUPERSEDED, Event.EXPIRED)


def announce(event: Event, change: Change, actor: User | None, detail: str = "") -> None:
    """Creates the notice of an event in a change's life.

    `actor` is None for what happened by itself. `detail` is shown as it is, in every language.
    """
    if event in _ENDS_THE_REVIEW or (event == Event.APPROVED and not approvals.outstanding(change)):
        # Nothing is left for the other reviewers to do.
        Receipt.objects.filter(notice__change=change, notice__event=Event.REVIEW_REQUESTED).update(
            is_read=True
        )
    teams = {team.pk for team in (*change.teams.all(), *change.affected_teams.all())}
    create.notify_people(_notice(event, change, actor, detail), teams, _audience(event, change))


def announce_taken_messages(change: Change, team: Team, count: int) -> None:
    """Tells a team that the change would take its real messages, and the authors that it must agree."""
    notice = _notice(Event.MESSAGES_TAKEN, change, None, f"{team}: {count}")
    told = Q(memberships__team=team, memberships__role__in=[Role.EDITOR, Role.APPROVER])
    told |= _authors(change) | Q(pk__in=_reviewers(change, only=team).values("pk"))
    create.notify_people(
        notice, {team.pk, *change.teams.values_list("pk", flat=True)}, User.objects.filter(told)
    )


def _notice(event: Event, change: Change, actor: User | None, detail: str) -> Notice:
    return Notice.objects.create(
        event=event,
        environment_id=change.environment_id,
        actor=actor,
        change=change,
        subject=create.storable_text(str(change)),
        detail=create.storable_text(detail),
    )


def announce_overtaken_draft(draft: Draft, change: Change) -> None:
    """Tells those with unsubmitted work in the draft that the change has just moved its skill in live."""
    notice = Notice.objects.create(
        event=Event.DRAFT_OVERTAKEN,
        environment_id=change.environment_id,
        actor_id=change.publisher_id,
        change=change,
        skill=draft.skill,
        subject=create.storable_text(str(draft.skill)),
        detail=create.storable_text(str(change)),
    )
    create.notify_people(
        notice, {draft.skill.team_id}, User.objects.filter(pk__in=draft.contributions.values("user"))
    )


def _authors(change: Change) -> Q:
    return Q(pk=change.submitter_id) | Q(pk__in=change.authors.values("pk"))


def _audience(event: Event, change: Change) -> QuerySet[User]:
    approvers = Q(memberships__role=Role.APPROVER, memberships__team__in=change.teams.all())
    if event in _FOR_AUTHORS_ONLY:
        return User.objects.filter(_authors(change))
    if event == Event.REVIEW_REQUESTED:
        return _reviewers(change)
    if event == Event.SUBMITTED:
        return User.objects.filter(approvers)
    involved = _authors(change) | Q(pk=change.publisher_id) | Q(pk__in=change.reviews.values("user"))
    if event == Event.COMMENTED:
        involved |= Q(pk__in=change.comments.values("user"))
        if change.state == Change.State.OPEN:
            involved |= Q(pk__in=_reviewers(change).values("pk"))
    if event == Event.END_FAILED:
        # It is still live, and only an approver can undo it.
        involved |= approvers
    return User.objects.filter(involved)


def _reviewers(change: Change, only: Team | None = None) -> QuerySet[User]:
    """Admins may approve anything, but are asked only when the teams' own approvers are not enough."""
    eligible, needed = approvals.eligible(change), approvals.outstanding(change)
    asked, needs_admin = set[int](), needed.admin and not only
    for team, count in needed.by_team.items():
        if only and team != only:
            continue
        approvers = eligible.filter(memberships__team=team, memberships__role=Role.APPROVER)
        asked.update(own := list(approvers.values_list("pk", flat=True)))
        needs_admin |= len(own) < count
    return eligible.filter(Q(pk__in=asked) | Q(is_admin=True) if needs_admin else Q(pk__in=asked))
