"""The helpers that page views share: the person, objects from the URL, forms and paging."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

from django import forms
from django.core.paginator import Page, Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext

from skills_app.actions import policy
from skills_app.actions.errors import Conflict, EditConflict
from skills_app.models import Change, Draft, Environment, Role, Skill, Team, User
from skills_app.models.fields import zones
from skills_app.queries import skills
from skills_app.spec.problems import InputError

from . import clashes

Form = TypeVar("Form", bound=forms.Form)
Row = TypeVar("Row", bound=Model)


def actor(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def admin(request: HttpRequest) -> User:
    policy.require_admin(actor(request))
    return actor(request)


def skill_for(request: HttpRequest, skill_id: UUID, role: Role = Role.VIEWER) -> Skill:
    skill = get_object_or_404(Skill.objects.select_related("team"), pk=skill_id)
    policy.require_role(actor(request), role, skill.team)
    return skill


def change_for(request: HttpRequest, change_id: int, role: Role = Role.VIEWER) -> Change:
    change = get_object_or_404(Change.objects.select_related("environment", "submitter"), pk=change_id)
    policy.require_role_in_change(actor(request), role, change)
    return change


def environment_named(slug: str) -> Environment:
    return get_object_or_404(Environment, slug=slug)


def existing_or_new(model: type[Row], row_id: int | None) -> Row:
    return model() if row_id is None else get_object_or_404(model, pk=row_id)


def draft_kind(request: HttpRequest) -> str:
    return Draft.Kind.QUICK_FIX if request.GET.get("draft") == Draft.Kind.QUICK_FIX else Draft.Kind.MAIN


def skill_header(request: HttpRequest, skill: Skill, tab: str = "") -> dict[str, Any]:
    skill = skills.with_states(Skill.objects.filter(pk=skill.pk)).get()
    return {
        "kind": draft_kind(request),
        "has_quick_fix": skill.drafts.filter(kind=Draft.Kind.QUICK_FIX).exists(),
        "skill": skill,
        "tab": tab,
        "standings": skills.standings(skill, list(Environment.objects.all())),
        "may_edit": policy.has_role(actor(request), Role.EDITOR, skill.team),
    }


def paged(request: HttpRequest, rows: QuerySet[Any] | list[Any], size: int = 25) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def form_for(request: HttpRequest, form_class: Callable[..., Form], **options: Any) -> Form:
    if request.method == "POST":
        return form_class(request.POST, request.FILES, **options)
    return form_class(**options)


@contextmanager
def errors_into(form: forms.BaseForm) -> Iterator[None]:
    """Turns an action's refusal into an error on the form, so that the view goes on to show it again."""
    try:
        yield
    except InputError as error:
        for each in error.problems:
            field = (
                str(each.path[0]) if each.path and each.path[0] in form.fields and not each.subject else None
            )
            form.add_error(field, ": ".join(filter(None, [each.subject, each.text(gettext)])))
    except Conflict as refusal:
        form.add_error(None, str(refusal))
    except EditConflict as refusal:
        form.add_error(None, str(refusal))
        # For parts/form_errors.html.
        vars(form)["clashes"] = clashes.of_form(refusal.clashes, form)


def editable_teams(viewer: User) -> set[str]:
    return {team.slug for team in policy.teams(viewer, Role.EDITOR)}


def team_context(viewer: User) -> dict[str, Any]:
    """Returns what a list needs to name any team, and to link to those that the viewer can open."""
    return {
        "team_names": dict(Team.objects.values_list("slug", "name")),
        "visible_teams": {team.slug for team in policy.teams(viewer)},
    }


def show(request: HttpRequest, template: str, form: forms.BaseForm, **context: Any) -> HttpResponse:
    return render(request, template, {"form": form, **context}, status=422 if form.errors else 200)


def zone_of(request: HttpRequest) -> ZoneInfo:
    """Returns the viewer's time zone, which the pages' script leaves in a cookie."""
    zone = request.COOKIES.get("zone", "")
    return ZoneInfo(zone if zone in zones() else "UTC")
