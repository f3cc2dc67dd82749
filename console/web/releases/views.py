"""The pages that show what is live, and that switch off a skill, undo a change or return to a release."""

from collections.abc import Callable
from uuid import UUID

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.shortcuts import (
    actor,
    admin,
    change_for,
    environment_named,
    errors_into,
    form_for,
    paged,
    show,
    skill_for,
    skill_header,
    team_context,
)
from skills_app.actions import policy
from skills_app.actions.errors import Conflict
from skills_app.actions.publishing import companion_checks, conflicts, lifecycle, undo
from skills_app.actions.publishing import switch_off as switch_off_actions
from skills_app.actions.publishing.deploy import Moves, moves_between
from skills_app.actions.publishing.guard_check import Comparison
from skills_app.models import Change, Environment, Role, Skill, User, Version
from skills_app.queries import guard_review, tool_guards

from .forms import RollBackForm, SwitchOffForm

_IS_PLANNED = Q(state__in=[Change.State.APPROVED, Change.State.TRIAL], publish_at__isnull=False) | Q(
    state=Change.State.PUBLISHED, ends_at__isnull=False
)


@require_safe
def releases(request: HttpRequest, environment: str) -> HttpResponse:
    user, shown = actor(request), environment_named(environment)
    deployments = policy.deployments(user).filter(environment=shown).select_related("change", "actor")
    page = paged(request, deployments)
    context = {
        "environment": shown,
        "environments": Environment.objects.all(),
        "page": page,
        "trial": shown.trials.filter(ending="", change__in=policy.changes(user)).first(),
        "planned": lifecycle.with_status(policy.changes(user).filter(_IS_PLANNED, environment=shown))[:10],
        "revertible": set(
            conflicts.undoable(policy.changes(user, Role.APPROVER))
            .filter(pk__in=[each.change_id for each in page])
            .values_list("pk", flat=True)
        ),
        "switch_offs": shown.switch_offs.filter(skill__in=policy.skills(user)).select_related(
            "skill", "actor"
        ),
    }
    return render(request, "releases/releases.html", context)


@require_safe
def skill_status(request: HttpRequest, id: UUID) -> HttpResponse:
    user, skill = actor(request), skill_for(request, id)
    header = skill_header(request, skill, "live")
    cards = [
        {
            "standing": each,
            "guards": tool_guards.on_live_tools(each.environment, skill.pk),
            "switch_off": skill.switch_offs.filter(environment=each.environment).first(),
            "may_switch_off": policy.answers_for_live(user, Role.EDITOR, skill, each.environment),
            "may_switch_on": policy.answers_for_live(user, Role.APPROVER, skill, each.environment),
        }
        for each in header["standings"]
    ]
    changes = policy.changes(user).filter(items__skill=skill).select_related("environment", "submitter")
    page = paged(request, lifecycle.with_status(changes).prefetch_related("teams"), 10)
    return render(
        request,
        "skills/live.html",
        {"cards": cards, "page": page, **header, **team_context(user)},
    )


def switch_off(request: HttpRequest, id: UUID, environment: str) -> HttpResponse:
    skill, where = get_object_or_404(Skill, pk=id), environment_named(environment)
    switch_off_actions.require_may_switch_off(actor(request), skill, where)
    if (form := form_for(request, SwitchOffForm)).is_valid():
        with errors_into(form):
            switch_off_actions.switch_off(actor(request), skill, where, **form.cleaned_data)
            return redirect("skill-live", id)
    return show(request, "releases/switch_off.html", form, skill=skill, environment=where)


@require_POST
def switch_on(request: HttpRequest, id: UUID, environment: str) -> HttpResponse:
    switch_off_actions.switch_on(
        actor(request), get_object_or_404(Skill, pk=id), environment_named(environment)
    )
    return redirect("skill-live", id)


def revert(request: HttpRequest, id: int) -> HttpResponse:
    change = change_for(request, id, Role.APPROVER)
    if request.method == "POST":
        undo.revert(actor(request), change)
        messages.success(request, _("The change is undone. Agents have the earlier versions now."))
        return redirect("change", id)
    lifecycle.require(actor(request), change, Change.Step.UNDO)
    versions = conflicts.versions_without(change)
    context = {
        "change": change,
        "moves": _described(moves_between(change.environment.live_versions(), versions)),
        "lost_companions": companion_checks.lost_by_undo(change.environment, versions),
        "guards": guard_review.headlines(Comparison.with_live(change.environment, versions)),
    }
    return render(request, "releases/revert.html", context)


def confirmed_step(
    request: HttpRequest, id: int, step: Change.Step, action: Callable[[User, Change], None], template: str
) -> HttpResponse:
    """Says what a step that cannot be taken back will do, and takes it once the person agrees."""
    change = change_for(request, id)
    try:
        if request.method != "POST":
            lifecycle.require(actor(request), change, step)
            return render(request, template, {"change": change})
        action(actor(request), change)
    except Conflict as refusal:
        messages.error(request, str(refusal))
    return redirect("change", id)


def roll_back(request: HttpRequest, environment: str, number: int) -> HttpResponse:
    user, where = admin(request), environment_named(environment)
    target = get_object_or_404(where.deployments, number=number)
    if (form := form_for(request, RollBackForm)).is_valid():
        with errors_into(form):
            undo.roll_back(user, target, form.cleaned_data["live"])
            messages.success(request, _("Agents have release %(number)s again.") % {"number": number})
            return redirect("releases", environment)
    plan = undo.plan_rollback(target, where)
    context = {"target": target, "environment": where, "changes": plan.undone_changes}
    context["guards"] = guard_review.headlines(Comparison.with_live(where, target.release.versions))
    return show(request, "releases/roll_back.html", form, moves=_described(plan.moves), **context)


def _described(moves: Moves) -> list[tuple[Skill, Version | None, Version | None]]:
    ids = [each for pair in moves.values() for each in pair if each]
    versions: dict[int | None, Version] = {
        each.pk: each for each in Version.objects.filter(pk__in=ids).defer("text")
    }
    return [
        (skill, versions.get(before), versions.get(after))
        for skill in Skill.objects.filter(pk__in=moves)
        for before, after in [moves[str(skill.pk)]]
    ]
