"""The pages that edit many skills at once: bulk actions, and find and replace."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from console.web import diffs
from console.web.changes.forms import Selection, selection_query
from console.web.shortcuts import actor, errors_into, form_for, show
from console.web.skills.views import filters_of
from skills_app.actions import bulk, find_replace, policy
from skills_app.actions.errors import StaleDraft, invalid
from skills_app.models import Draft, Role, User
from skills_app.queries import skills as skill_queries

from .forms import (
    ChangeForm,
    ConnectForm,
    DiscardForm,
    MoveForm,
    SearchForm,
    SkillsForm,
    SwitchOffForm,
    TagsForm,
    revisions_seen,
)


class Action(NamedTuple):
    title: Any
    explanation: Any
    form: type[SkillsForm]
    run: Callable[..., None]
    is_drastic: bool = False


_DRAFTS_ONLY = _("This changes the drafts. Agents get it once it is approved and published.")
ACTIONS = {
    "add-tags": Action(_("Add tags"), _DRAFTS_ONLY, TagsForm, bulk.add_tags),
    "remove-tags": Action(_("Remove tags"), _DRAFTS_ONLY, TagsForm, bulk.remove_tags),
    "move": Action(_("Move to another team"), _DRAFTS_ONLY, MoveForm, bulk.move),
    "connect": Action(_("Choose a connection"), _DRAFTS_ONLY, ConnectForm, bulk.connect),
    "discard": Action(
        _("Discard drafts"),
        _(
            "Each draft goes back to what is live, or to its last version. Edits never submitted are lost, "
            "and a skill that was never submitted is removed."
        ),
        DiscardForm,
        bulk.discard,
        is_drastic=True,
    ),
    "switch-off": Action(
        _("Switch off"),
        _("Agents lose these skills at once, until an approver switches them on again."),
        SwitchOffForm,
        bulk.switch_off,
        is_drastic=True,
    ),
}


def bulk_action(request: HttpRequest, name: str) -> HttpResponse:
    user = actor(request)
    policy.require_any_team(user, Role.EDITOR)
    if (action := ACTIONS.get(name)) is None:
        raise Http404
    if (form := form_for(request, action.form, user=user)).is_valid():
        with errors_into(form):
            action.run(user, **form.cleaned_data)
            done = _("Done. Skills: %(count)s.") % {"count": len(form.cleaned_data["skills"])}
            messages.success(request, done if action.is_drastic else f"{done} {_DRAFTS_ONLY}")
            if request.GET.get("then") == "submit":
                return redirect(reverse("change-new", query=selection_query(form.cleaned_data["skills"])))
            return redirect(reverse("catalog", query={k: v for k, v in filters_of(request).items() if v}))

    # With nothing ticked, all that the catalog's filters match are offered, on whichever page they were.
    (selection := Selection(request.GET)).is_valid()
    ticked = selection.cleaned_data.get("skill")
    offered = ticked or skill_queries.skills(user, **filters_of(request))
    skills = list(offered.filter(team__in=policy.teams(user, Role.EDITOR))[: find_replace.MOST_SKILLS + 1])
    chosen = request.POST.getlist("skills") if form.is_bound else [str(each.pk) for each in ticked or ()]
    drafts = Draft.objects.filter(skill__in=skills, kind=Draft.Kind.MAIN)
    context = {
        "action": action,
        "revisions": dict(drafts.values_list("skill", "revision")) if action.form is DiscardForm else {},
        "rows": [(skill, str(skill.pk) in chosen) for skill in skills[: find_replace.MOST_SKILLS]],
        "most": len(skills) > find_replace.MOST_SKILLS and find_replace.MOST_SKILLS,
    }
    return show(request, "bulk/action.html", form, **context)


def find_and_replace(request: HttpRequest) -> HttpResponse:
    user = actor(request)
    policy.require_any_team(user, Role.EDITOR)
    search = SearchForm(request.GET if "find" in request.GET else None, user=user)
    form, found = form_for(request, ChangeForm), None
    if search.is_valid():
        if form.is_valid():
            with errors_into(form):
                return redirect("change", _submit(user, search, form))
        with errors_into(search):
            found = find_replace.find_matches(user, search.replacement(), search.cleaned_data["team"])
    rows = [
        {
            "match": match,
            "skill": match.draft.skill,
            "rows": diffs.rows(match.draft.document, match.after),
            "is_chosen": str(match.draft.skill_id) in request.POST.getlist("skills")
            if form.is_bound
            else match.is_as_live,
        }
        for match in found or []
    ]
    context = {"search": search, "form": form, "results": rows, "has_searched": found is not None}
    return render(request, "bulk/replace.html", context, status=422 if form.errors else 200)


def _submit(user: User, search: SearchForm, form: ChangeForm) -> int:
    values = form.cleaned_data
    try:
        change = find_replace.replace_and_submit(
            user, search.replacement(), revisions_seen(form), values["environment"], values["title"]
        )
    except StaleDraft:
        message = _("Someone edited one of these drafts meanwhile. Check the list again, then submit.")
        raise invalid("skills", str(message)) from None
    return change.pk
