"""Whether a change has the approvals that it needs, and who cannot give one because they wrote it."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from skills_app.actions import policy
from skills_app.actions.skills.toolbox import HAS_GUARDS
from skills_app.models import (
    Change,
    ChangeItem,
    Contribution,
    Environment,
    Review,
    Role,
    Team,
    User,
    Version,
    release_cache,
)
from skills_app.routing.decisions import Decision
from skills_app.spec import guard_changes


@dataclass(frozen=True)
class Outstanding:
    by_team: dict[Team, int]
    admin: bool

    def __bool__(self) -> bool:
        return bool(self.by_team) or self.admin


def _barred(change: Change) -> list[int]:
    """Returns the ids of the change's authors and submitter. Whoever only promotes it is neither."""
    submitter = [] if change.promoted_from_id else [change.submitter_id]
    return [*change.authors.values_list("pk", flat=True), *submitter]


def counted(change: Change) -> QuerySet[Review]:
    return change.reviews.filter(decision=Review.Decision.APPROVE).exclude(user__in=_barred(change))


def eligible(change: Change) -> QuerySet[User]:
    """Returns the people whose approval would count, if they have the role."""
    return User.objects.filter(is_active=True).exclude(pk__in=_barred(change))


def outstanding(change: Change) -> Outstanding:
    approvals, number = counted(change), change.environment.required_approvals
    given = Counter(approvals.values_list("teams", flat=True))
    needed = dict.fromkeys(change.affected_teams.all(), min(number, 1))
    needed |= dict.fromkeys([*change.teams.all(), *change.guarded_teams.all()], number)
    return Outstanding(
        {team: count - given[team.pk] for team, count in needed.items() if given[team.pk] < count},
        bool(change.lowered_tools) and not approvals.filter(as_admin=True).exists(),
    )


def teams_left_to_approve(change: Change, reviewer: User) -> set[Team]:
    """Returns the change's teams that this person approves for, and has not approved for yet."""
    spoken = change.reviews.filter(user=reviewer, decision=Review.Decision.APPROVE).values_list(
        "teams", flat=True
    )
    concerned = {*change.teams.all(), *change.affected_teams.all()}
    return {team for team in concerned & set(policy.teams(reviewer, Role.APPROVER)) if team.pk not in spoken}


def would_complete(change: Change, reviewer: User) -> bool:
    """Returns whether this person's approval is all that the change still needs."""
    needed, speaks_for = outstanding(change), teams_left_to_approve(change, reviewer)
    enough = all(count == 1 and team in speaks_for for team, count in needed.by_team.items())
    return enough and (reviewer.is_admin or not needed.admin)


def teams_losing_messages(change: Change) -> Counter[Team]:
    """Returns how many real messages the change's skills took from each other team, in its latest check."""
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


def involve_guarded_teams(change: Change) -> list[Team]:
    """Adds the other teams that a locked change concerns through guards, and returns the new ones.

    It edits a guard on their live tools, or its latest check found that it may lead around a guard of theirs.
    """
    has_guards = Q(version__text__contains=HAS_GUARDS) | Q(replaces__text__contains=HAS_GUARDS)
    items = change.items.filter(has_guards).select_related("version", "replaces")
    names = {name for item in items for name in guard_changes.tools_under_edited_guards(*item.documents)}
    found = change.checks.order_by("-base_number").values_list("guards", flat=True).first() or {}
    slugs = set(found.get("bypassed_teams", ()))
    if names and (live := change.environment.live):
        # A tool that the change itself brings or moves is of one of the change's own teams.
        owners = release_cache.load(live.release_id).toolbox.owners
        slugs |= {owners[name].team for name in names & owners.keys()}
    if not slugs:
        return []
    teams = Team.objects.filter(slug__in=slugs)
    new = list(teams.exclude(pk__in=change.teams.all()).exclude(pk__in=change.guarded_teams.all()))
    change.guarded_teams.add(*new)
    change.affected_teams.add(*new)
    return new


def unbar_authors(change: Change) -> None:
    """Lifts the bar on the authors of an approved change, so that they may approve later ones.

    This waits until it is published, since an approval can be taken back until then.
    """
    approved_for = set(counted(change).values_list("teams", flat=True))
    is_approved = all(team.pk in approved_for for team in change.teams.all())
    # An approval is bound to its environment, so one for staging vouches for nothing in production.
    if not (is_approved and change.environment.slug == Environment.PRODUCTION):
        return
    Change.objects.filter(pk=change.pk).update(was_approved=True)
    frozen_at = change.items.filter(skill=OuterRef("draft__skill")).values("draft_revision")
    Contribution.objects.filter(
        draft__skill__in=change.items.values("skill"),
        draft__kind=change.draft_kind,
        revision__lte=Subquery(frozen_at),
    ).delete()


def bar_undone_authors(changes: list[Change]) -> None:
    """Bars the authors of what was undone from approving its return, in a draft or in a later version."""
    undone = ChangeItem.objects.filter(change__in=changes).exclude(version__authors=None)
    written = undone.values_list(
        "version__authors",
        "change__draft_kind",
        "draft_revision",
        "skill__drafts",
        "skill__drafts__kind",
        "skill__drafts__revision",
    )
    # Each draft counts its own revisions.
    Contribution.objects.bulk_create(
        [
            Contribution(
                draft_id=draft, user_id=user, revision=frozen_at if kind == frozen_kind else revision
            )
            for user, frozen_kind, frozen_at, draft, kind, revision in written
        ],
        ignore_conflicts=True,
    )
    later = undone.filter(skill__versions__number__gt=F("version__number"))
    Version.authors.through.objects.bulk_create(
        [
            Version.authors.through(version_id=version, user_id=user)
            for version, user in later.values_list("skill__versions", "version__authors")
        ],
        ignore_conflicts=True,
    )
