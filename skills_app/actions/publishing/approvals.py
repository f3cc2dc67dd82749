"""Whether a change has the approvals that it needs, worked out from its reviews and its authors."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import QuerySet

from skills_app.actions import policy
from skills_app.models import Change, Review, Role, Team, User, Version
from skills_app.routing.decisions import Decision


@dataclass(frozen=True)
class Outstanding:
    by_team: dict[Team, int]
    admin: bool

    def __bool__(self) -> bool:
        return bool(self.by_team) or self.admin


def _barred(change: Change) -> list[int]:
    """Its authors and its submitter. Whoever only promotes it is neither."""
    submitter = [] if change.promoted_from_id else [change.submitter_id]
    return [*change.authors.values_list("pk", flat=True), *submitter]


def counted(change: Change) -> QuerySet[Review]:
    return change.reviews.filter(decision=Review.Decision.APPROVE).exclude(user__in=_barred(change))


def eligible(change: Change) -> QuerySet[User]:
    """Those whose approval would count, if they have the role."""
    return User.objects.filter(is_active=True).exclude(pk__in=_barred(change))


def outstanding(change: Change) -> Outstanding:
    approvals, number = counted(change), change.environment.required_approvals
    given = Counter(approvals.values_list("teams", flat=True))
    needed = dict.fromkeys(change.affected_teams.all(), min(number, 1))
    needed |= dict.fromkeys(change.teams.all(), number)
    return Outstanding(
        {team: count - given[team.pk] for team, count in needed.items() if given[team.pk] < count},
        bool(change.lowered_tools) and not approvals.filter(as_admin=True).exists(),
    )


def unspoken_teams(change: Change, reviewer: User) -> set[Team]:
    """The change's teams that this person approves for, and has not approved for yet."""
    spoken = change.reviews.filter(user=reviewer, decision=Review.Decision.APPROVE).values_list(
        "teams", flat=True
    )
    concerned = {*change.teams.all(), *change.affected_teams.all()}
    return {team for team in concerned & set(policy.teams(reviewer, Role.APPROVER)) if team.pk not in spoken}


def would_complete(change: Change, reviewer: User) -> bool:
    """Whether this person's approval is all that the change still needs."""
    needed, speaks_for = outstanding(change), unspoken_teams(change, reviewer)
    enough = all(count == 1 and team in speaks_for for team, count in needed.by_team.items())
    return enough and (reviewer.is_admin or not needed.admin)


def teams_losing_messages(change: Change) -> Counter[Team]:
    """How many real messages the change's skills took from each other team, in its latest check."""
    replay = change.checks.order_by("-base_number").values_list("replay", flat=True).first()
    if not (replay and replay["moved"]):
        return Counter()
    takers = set(change.items.exclude(version=None).values_list("version__name", flat=True))
    losers = Counter(
        Decision.from_json(each["before"]).first
        for each in replay["moved"]
        if Decision.from_json(each["after"]).first in takers
    )
    live = Version.objects.filter(live_in__environment=change.environment_id, name__in=losers)
    lost = Counter[Team]()
    for version in live.exclude(team__in=change.teams.all()).select_related("team").defer("text"):
        lost[version.team] += losers[version.name]
    return lost
