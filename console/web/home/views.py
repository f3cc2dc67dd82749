"""The home page: what needs this person next, by their roles."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console import listings
from console.figures import figures
from console.web import starters
from console.web.pages import actor, environment_named
from skills_app.actions import policy
from skills_app.actions.changes import lifecycle
from skills_app.models import Change, ChangeItem, Contribution, Environment, Role, Skill, User

from . import health, setting_up

_MOST_ROWS = 6


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user, production = actor(request), environment_named(Environment.PRODUCTION)
    may_edit, releases = policy.teams(user, Role.EDITOR).exists(), health.of_latest(user, production)
    to_review = _first(listings.awaiting_review(user))
    is_new = may_edit and not (user.is_admin or to_review or policy.own_changes(user).exists())
    context = {
        "production": production,
        "has_team": policy.teams(user).exists(),
        "may_edit": may_edit,
        "may_approve": policy.teams(user, Role.APPROVER).exists(),
        "tasks": setting_up.tasks() if user.is_admin else [],
        "starters": starters.READY_MADE if is_new else [],
        "releases": releases,
        "alarms": [each for each in releases if each.is_worse],
        "to_review": to_review,
        "changes": _first(_unfinished(user)) if may_edit else [],
        "drafts": _unsubmitted(user)[:_MOST_ROWS] if may_edit else [],
        "week": figures(user, production, 7).total,
    }
    return render(request, "home/page.html", context)


def _first(changes: QuerySet[Change]) -> list[Any]:
    return list(lifecycle.with_status(changes).select_related("environment", "submitter")[:_MOST_ROWS])


def _unfinished(user: User) -> QuerySet[Change]:
    """The person's own on their way, those sent back and not yet followed by another, and any to publish."""
    later = ChangeItem.objects.filter(skill__change_items__change=OuterRef("pk"), change__gt=OuterRef("pk"))
    is_sent_back = Q(state__in=[Change.State.CHANGES_REQUESTED, Change.State.CONFLICT]) & ~Q(Exists(later))
    own = policy.own_changes(user).filter(Q(state__in=Change.UNDER_WAY) | is_sent_back)
    approved = policy.changes(user, Role.APPROVER).filter(
        state__in=[Change.State.APPROVED, Change.State.CANARY]
    )
    return Change.objects.filter(Q(pk__in=own.values("pk")) | Q(pk__in=approved.values("pk")))


def _unsubmitted(user: User) -> QuerySet[Skill]:
    written = Contribution.objects.filter(user=user).values("draft__skill")
    edited = listings.skills(user, state=listings.SkillState.EDITED)
    return edited.filter(pk__in=written, change_under_way__isnull=True)  # type: ignore[misc]
