"""The home page: what needs this person next, and how the latest releases fare."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from console.web.runs import remedies
from console.web.shortcuts import actor, environment_named, zone_of
from console.web.skills import starters
from skills_app.actions import policy
from skills_app.actions.publishing import lifecycle
from skills_app.actions.runs.usage import Counts
from skills_app.models import (
    Agent,
    AgentKey,
    Change,
    ChangeItem,
    Connection,
    Contribution,
    DailyUsage,
    Deployment,
    Environment,
    Role,
    Skill,
    Team,
    User,
)
from skills_app.queries import changes, dashboard, escalations, skills
from skills_app.queries.agents import skills_seen_by
from skills_app.queries.to_mend import to_mend

_MOST_RELEASES, _WEEK = 5, timedelta(days=7)
# A person judges here, so it takes less to raise a flag than to stop a trial.
_FEWEST_FAILURES, _SMALLEST_RISE = 3, 10
_MOST_ROWS = 6


@dataclass(frozen=True)
class ReleaseHealth:
    deployment: Deployment
    since: Counts
    before: Counts
    may_undo: bool

    @property
    def is_worse(self) -> bool:
        rise = (self.since.failure_percent or 0) - (self.before.failure_percent or 0)
        return self.since.failures >= _FEWEST_FAILURES and rise >= _SMALLEST_RISE


class SetupTask(NamedTuple):
    title: str
    why: str
    url: str
    is_done: bool
    is_optional: bool = False


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user, production = actor(request), environment_named(Environment.PRODUCTION)
    may_edit, releases = policy.teams(user, Role.EDITOR).exists(), _latest_releases(user, production)
    to_review = _first(changes.awaiting_review(user))
    is_new = may_edit and not (user.is_admin or to_review or policy.own_changes(user).exists())
    context = {
        "production": production,
        "has_team": policy.teams(user).exists(),
        "may_edit": may_edit,
        "may_approve": policy.teams(user, Role.APPROVER).exists(),
        "tasks": _setup_tasks() if user.is_admin else [],
        "starters": starters.READY_MADE if is_new else [],
        "releases": releases,
        "alarms": [each for each in releases if each.is_worse],
        "to_review": to_review,
        "is_supervisor": policy.supervised_teams(user).exists(),
        "escalations": escalations.waiting(user).count(),
        "changes": _first(_unfinished(user)) if may_edit else [],
        "drafts": _unsubmitted(user)[:_MOST_ROWS] if may_edit else [],
        "week": dashboard.total(user, production, 7, zone_of(request)),
        "to_mend": _to_mend(user, production),
    }
    return render(request, "home/page.html", context)


def _to_mend(viewer: User, environment: Environment) -> list[dict[str, Any]]:
    editable = set(policy.teams(viewer, Role.EDITOR))
    return [
        {
            "team": team,
            "may_edit": team in editable,
            "troubles": [
                (it, remedies.REMEDIES[it.kind], remedies.link_for(it, environment)) for it in troubles
            ],
        }
        for team, troubles in to_mend(viewer, environment)
    ]


def _latest_releases(viewer: User, environment: Environment) -> list[ReleaseHealth]:
    """Returns the health of the latest releases that can still be undone one by one.

    Those are the ones none of whose skills has moved again.
    """
    published = policy.deployments(viewer).filter(
        environment=environment,
        kind=Deployment.Kind.PUBLISH,
        change__state=Change.State.PUBLISHED,
        created_at__gte=timezone.now() - 2 * _WEEK,
    )
    moved_again = published.filter(
        change__items__skill__live_in__environment=environment,
        change__items__skill__live_in__moved_in__gt=F("number"),
    )
    latest = published.exclude(pk__in=moved_again.values("pk")).select_related("change", "actor")
    deployments = list(latest.defer("moves")[:_MOST_RELEASES])
    undoable = policy.changes(viewer, Role.APPROVER).filter(pk__in=[each.change_id for each in deployments])
    return [ReleaseHealth(each, *_counts(viewer, each), each.change in undoable) for each in deployments]


def _counts(viewer: User, deployment: Deployment) -> tuple[Counts, Counts]:
    daily_usage = DailyUsage.objects.filter(
        environment=deployment.environment_id,
        day__gte=(deployment.created_at - _WEEK).date(),
        skill__in=policy.skills(viewer).filter(change_items__change=deployment.change_id),
    )
    # A trial's uses belong to neither side.
    trials = Deployment.objects.filter(environment=deployment.environment_id, kind=Deployment.Kind.TRIAL)
    daily_usage = daily_usage.exclude(release__in=trials.values("number"))
    since, before = (
        daily_usage.filter(release__gte=deployment.number),
        daily_usage.filter(release__lt=deployment.number),
    )
    return Counts.sum_of(since), Counts.sum_of(before)


def _setup_tasks() -> list[SetupTask]:
    """Returns the steps that set up an installation, or none once all that is needed is done."""
    keyed = Agent.objects.filter(pk__in=AgentKey.objects.values("agent")).select_related("environment__live")
    blind = None if any(skills_seen_by(each).seen for each in keyed) else next(iter(keyed), None)
    found = [
        SetupTask(
            _("Create a team"),
            _("Every skill belongs to a team, whose members edit and approve it."),
            reverse("team-new"),
            Team.objects.exists(),
        ),
        SetupTask(
            _("Bring in colleagues"),
            _("Nobody approves their own change, so production needs a second person. Staging does not."),
            reverse("people"),
            User.objects.filter(is_active=True)[1:2].exists(),
        ),
        SetupTask(
            _("Add skills"),
            _("Import an API description or a spreadsheet, or start from a template under Skills."),
            reverse("import"),
            Skill.objects.exists(),
        ),
        SetupTask(
            _("Connect a service"),
            _("Only for skills that call your systems. It holds the address and the password."),
            reverse("connections"),
            Connection.objects.filter(values__isnull=False).exists(),
            is_optional=True,
        ),
        SetupTask(
            _("Publish"),
            _("Submit the drafts for review. Agents get only what is published."),
            reverse("change-new"),
            Deployment.objects.exists(),
        ),
        SetupTask(
            _("Give an agent a key"),
            _("An agent has a key, but sees no skill. Its page says why.")
            if blind
            else _("Its page then shows how to connect, over MCP or in a few lines of code."),
            reverse("agent", args=[blind.pk]) if blind else reverse("agents"),
            bool(keyed) and not blind,
        ),
    ]
    return [] if all(each.is_done or each.is_optional for each in found) else found


def _first(changes: QuerySet[Change]) -> list[Any]:
    return list(lifecycle.with_status(changes).select_related("environment", "submitter")[:_MOST_ROWS])


def _unfinished(user: User) -> QuerySet[Change]:
    """Returns the changes that this person still has to see through.

    They are the person's own that are under way, or sent back and not yet followed by another, and any that
    the person can publish.
    """
    later = ChangeItem.objects.filter(skill__change_items__change=OuterRef("pk"), change__gt=OuterRef("pk"))
    is_sent_back = Q(state__in=[Change.State.CHANGES_REQUESTED, Change.State.CONFLICT]) & ~Q(Exists(later))
    own = policy.own_changes(user).filter(Q(state__in=Change.UNDER_WAY) | is_sent_back)
    approved = policy.changes(user, Role.APPROVER).filter(
        state__in=[Change.State.APPROVED, Change.State.TRIAL]
    )
    return Change.objects.filter(Q(pk__in=own.values("pk")) | Q(pk__in=approved.values("pk")))


def _unsubmitted(user: User) -> QuerySet[Skill]:
    written = Contribution.objects.filter(user=user).values("draft__skill")
    edited = skills.skills(user, state=skills.SkillState.EDITED)
    return edited.filter(pk__in=written, change_under_way__isnull=True)  # type: ignore[misc]
