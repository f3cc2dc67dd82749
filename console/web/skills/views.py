"""The catalog, and the pages that create, duplicate and remove a skill, with its history and quick fix."""

from collections.abc import Callable
from functools import partial
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from console.web import clashes, diffs
from console.web.shortcuts import actor, errors_into, form_for, paged, show, skill_for, skill_header
from console.web.template_tags import draft_query
from skills_app.actions import policy
from skills_app.actions.errors import Conflict, StaleDraft
from skills_app.actions.skills import quick_fix, remove, toolbox
from skills_app.actions.skills.restore import discard_draft, restore_version, version_to_return_to
from skills_app.actions.skills.save import create_skill, duplicate_skill
from skills_app.models import Draft, Environment, Role, Skill, Version
from skills_app.queries import skills
from skills_app.spec import documents
from skills_app.spec import skill as spec
from skills_app.spec.merge import Choices, Clash

from . import starters
from .documents import create_from
from .forms import NamingForm, NewSkillForm, RemovalForm, RevisionForm, proposed_name, revision_in


@require_safe
def catalog(request: HttpRequest) -> HttpResponse:
    user = actor(request)
    filters = filters_of(request)
    page = paged(request, skills.skills(user, **filters))
    environments = list(Environment.objects.all())
    context = {
        "page": page,
        "rows": [(skill, skills.standings(skill, environments)) for skill in page],
        "environments": environments,
        "filters": filters,
        "is_filtered": any(filters.values()),
        "teams": list(policy.teams(user)),
        "editable_teams": set(policy.teams(user, Role.EDITOR)),
        "tags": skills.tags(user),
        "states": skills.SkillState.choices,
    }
    return render(request, "skills/catalog.html", context)


def filters_of(request: HttpRequest) -> dict[str, str]:
    return {name: request.GET.get(name, "") for name in ("q", "team", "tag", "state")}


def new_skill(request: HttpRequest) -> HttpResponse:
    initial = {}
    if asked := starters.ALL.get(request.GET.get("starter", "")):
        initial = {"starter": asked.key, "title": asked.skill_title, "name": proposed_name(asked.skill_title)}
    if (form := form_for(request, NewSkillForm, user=actor(request), initial=initial)).is_valid():
        with errors_into(form):
            values = form.cleaned_data
            if form.is_for_documents:
                draft = create_from(request, form.document(), values["team"], values["title"], values["name"])
                return redirect("skill", draft.skill_id)
            document = starters.document(values["starter"], values["name"], values["title"], values["team"])
            draft = create_skill(actor(request), documents.parse(document))
            if starters.ALL[values["starter"]].contents:
                advice = _(
                    "The template's facts are samples. Put in your own, try it, then submit it for review."
                )
                messages.info(request, advice)
            return redirect("skill", draft.skill_id)
    groups = {
        _("Start from a template"): starters.READY_MADE,
        _("Or from an empty form"): starters.EMPTY,
    }
    return show(request, "skills/new.html", form, groups=groups, only_documents=form.is_for_documents)


@require_safe
def propose_name(request: HttpRequest) -> HttpResponse:
    return HttpResponse(proposed_name(request.GET.get("title", "")), content_type="text/plain")


def duplicate(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id)
    initial = {
        "title": _("Copy of %(title)s") % {"title": skill},
        "name": proposed_name(skill.name),
        "team": skill.team,
    }
    if (form := form_for(request, NamingForm, user=actor(request), initial=initial)).is_valid():
        with errors_into(form):
            return redirect("skill", duplicate_skill(actor(request), skill, **form.cleaned_data).skill_id)
    title = _("Duplicate %(skill)s") % {"skill": skill}
    return show(request, "form_page.html", form, title=title, button=_("Duplicate"))


def remove_skill(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR)
    if (form := form_for(request, RemovalForm)).is_valid():
        with errors_into(form):
            remove.remove_skill(actor(request), skill, form.cleaned_data["revision"])
            messages.success(request, _("%(skill)s is removed.") % {"skill": skill})
            return redirect("catalog")
    header = skill_header(request, skill)
    live = [each for each in header["standings"] if each.version]
    callers = [draft.skill for draft in toolbox.callers(skill)]
    header["needed_by"] = [draft.skill for draft in toolbox.needing(skill.name)]
    return show(
        request, "skills/remove.html", form, live=live, callers=callers, draft=skill.main_draft(), **header
    )


@require_POST
def bring_back(request: HttpRequest, id: UUID) -> HttpResponse:
    remove.bring_back(actor(request), skill_for(request, id, Role.EDITOR))
    return redirect("skill", id)


@require_safe
def history(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id)
    numbers = [str(number) for number in skill.versions.values_list("number", flat=True)]
    before, after = (
        request.GET.get("before", numbers[0] if numbers else ""),
        request.GET.get("after", "draft"),
    )
    versions = skill.versions.defer("text").prefetch_related(
        "authors", "live_in__environment", "change_items"
    )
    context = {
        "page": paged(request, versions, 10),
        "numbers": numbers,
        "before": before,
        "after": after,
        "rows": diffs.rows(_side(skill, before, numbers), _side(skill, after, numbers)),
    }
    return render(request, "skills/history.html", {**context, **skill_header(request, skill, "history")})


def restore(request: HttpRequest, id: UUID, number: int) -> HttpResponse:
    version = get_object_or_404(skill_for(request, id, Role.EDITOR).versions, number=number)
    title = _("Restore version %(number)s to the draft") % {"number": number}
    return _confirm_restore(request, version, title, partial(restore_version, actor(request), version))


def discard(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR)
    if not skill.versions.exists():
        return remove_skill(request, id)
    version = version_to_return_to(skill)
    title = _("Discard the draft and go back to version %(number)s") % {"number": version.number}
    return _confirm_restore(request, version, title, partial(discard_draft, actor(request), skill))


def _confirm_restore(
    request: HttpRequest, version: Version, title: str, action: Callable[[int, Choices], Draft]
) -> HttpResponse:
    found: list[Clash] = []
    if (form := form_for(request, RevisionForm)).is_valid():
        with errors_into(form):
            try:
                draft = action(form.cleaned_data["revision"], clashes.chosen(request.POST))
            except StaleDraft as refusal:
                found = refusal.clashes
                raise Conflict(str(refusal)) from None
            message = (
                _("The draft is now version %(number)s.")
                if draft.content_hash == version.content_hash
                else _("The draft is now version %(number)s, with what someone else saved meanwhile.")
            )
            messages.success(request, message % {"number": version.number})
            return redirect("skill", version.skill_id)
    draft = version.skill.main_draft()
    context = {
        "title": title,
        "clashes": clashes.of_skill(found),
        # Choices answer the clashes of the revision that they were found from.
        "revision": form.cleaned_data["revision"] if found else draft.revision,
    }
    rows = diffs.rows(draft.document, version.document)
    header = skill_header(request, version.skill)
    return show(request, "skills/restore.html", form, rows=rows, **context, **header)


def _side(skill: Skill, choice: str, numbers: list[str]) -> spec.Skill | None:
    if choice in numbers:
        return skill.versions.get(number=choice).document
    return skill.main_draft().document if choice == "draft" else None


@require_POST
def start_quick_fix(request: HttpRequest, id: UUID) -> HttpResponse:
    fix = quick_fix.start(actor(request), skill_for(request, id, Role.EDITOR))
    return redirect(reverse("skill", args=[id]) + draft_query(fix.kind))


@require_POST
def discard_quick_fix(request: HttpRequest, id: UUID) -> HttpResponse:
    seen = revision_in(request.POST["revision"]) if "revision" in request.POST else None
    quick_fix.drop(actor(request), skill_for(request, id, Role.EDITOR), seen)
    return redirect("skill", id)
