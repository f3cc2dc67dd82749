"""Creating, duplicating and removing skills."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from skills_app.actions import policy
from skills_app.actions.errors import Forbidden
from skills_app.actions.skills import remove as removal
from skills_app.actions.skills import toolbox
from skills_app.actions.skills.create import create_skill
from skills_app.actions.skills.duplicate import duplicate_skill
from skills_app.models import Role, Skill, Team, ToolName, User
from skills_app.spec import documents, names

from . import starters
from .pages import actor, errors_into, form_for, show, skill_for, skill_header


class TeamForm(forms.Form):
    """A form that makes drafts in one of the person's teams."""

    team = forms.ModelChoiceField(Team.objects.none(), label=_("Team"), empty_label=None)

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        teams = policy.teams(user, Role.EDITOR)
        if not teams and user.is_admin:
            raise Forbidden(_("Every skill belongs to a team. Create one under Teams first."))
        if not teams:
            raise Forbidden(_("You need the editor role in a team to add skills. An admin can give it."))
        self.fields["team"].queryset = teams  # type: ignore[attr-defined]


class NamingForm(TeamForm):
    field_order = ["title", "name", "team"]

    title = forms.CharField(
        label=_("Title"),
        max_length=200,
        help_text=_("What your colleagues call it, in any language."),
        widget=forms.TextInput({"data-proposes": "id_name", "autofocus": True}),
    )
    name = forms.CharField(
        label=_("Technical name"),
        required=False,
        help_text=_("What models call it. It is proposed from the title."),
        widget=forms.TextInput({"class": "code"}),
    )

    def clean_name(self) -> str:
        typed, title = self.cleaned_data["name"], self.cleaned_data.get("title")
        name = names.skill_name(typed) if typed else proposed_name(title or "")
        if title and not name:
            raise forms.ValidationError(_("Type a name in Latin letters or Chinese."))
        return name


class NewSkillForm(NamingForm):
    starter = forms.ChoiceField(choices=[(key, key) for key in starters.ALL], initial="answer")


class RemovalForm(forms.Form):
    revision = forms.IntegerField(required=False)


def new(request: HttpRequest) -> HttpResponse:
    initial = {}
    if asked := starters.ALL.get(request.GET.get("starter", "")):
        initial = {"starter": asked.key, "title": asked.skill_title, "name": proposed_name(asked.skill_title)}
    if (form := form_for(request, NewSkillForm, user=actor(request), initial=initial)).is_valid():
        with errors_into(form):
            values = form.cleaned_data
            document = starters.document(values["starter"], values["name"], values["title"], values["team"])
            draft = create_skill(actor(request), documents.parse(document))
            if starters.ALL[values["starter"]].contents:
                advice = _(
                    "The template's facts are samples. Put in your own, try it, then submit it for review."
                )
                messages.info(request, advice)
            return redirect("skill", draft.skill_id)
    groups = {_("Start from a template"): starters.READY_MADE, _("Or from an empty form"): starters.EMPTY}
    return show(request, "skills/new.html", form, groups=groups)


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


def remove(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR)
    if (form := form_for(request, RemovalForm)).is_valid():
        with errors_into(form):
            removal.remove_skill(actor(request), skill, form.cleaned_data["revision"])
            messages.success(request, _("%(skill)s is removed.") % {"skill": skill})
            return redirect("catalog")
    header = skill_header(request, skill)
    live = [each for each in header["standings"] if each.version]
    callers = [draft.skill for draft in toolbox.callers(skill)]
    return show(
        request, "skills/remove.html", form, live=live, callers=callers, draft=skill.main_draft(), **header
    )


@require_POST
def bring_back(request: HttpRequest, id: UUID) -> HttpResponse:
    removal.bring_back(actor(request), skill_for(request, id, Role.EDITOR))
    return redirect("skill", id)


def proposed_name(title: str) -> str:
    if not (name := names.skill_name(title)):
        return ""
    alike = {"name__startswith": name[:56]}
    taken = {
        each
        for model in (Skill, ToolName)
        for each in model.objects.filter(**alike).values_list("name", flat=True)
    }
    return names.unused(name, taken)
