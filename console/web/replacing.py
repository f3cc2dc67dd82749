"""Find and replace across skills: a preview, and then one change."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from skills_app.actions import policy
from skills_app.actions.errors import StaleDraft, invalid
from skills_app.actions.skills import replace
from skills_app.models import Role, Team, User
from skills_app.spec import replacing

from . import diffs
from .bulk import revisions_seen
from .fields import environment_field, skills_field
from .pages import actor, errors_into, form_for

_PLACES = {
    "descriptions": _("Titles, descriptions and rules"),
    "phrases": _("Example phrases, keywords and test cases"),
    "answers": _("Fixed answers, tables and workflow messages"),
    "choices": _("Choices of parameters, with the table rows that they find"),
    "addresses": _("Also inside web addresses, email addresses and technical names in those texts"),
}


class SearchForm(forms.Form):
    find = forms.CharField(
        label=_("Find"),
        max_length=replacing.MOST_CHARACTERS,
        strip=False,
        widget=forms.TextInput({"autofocus": True}),
    )
    replace = forms.CharField(
        label=_("Replace with"), max_length=replacing.MOST_CHARACTERS, strip=False, required=False
    )
    places = forms.MultipleChoiceField(
        label=_("Look in"),
        choices=list(_PLACES.items()),
        initial=list(replacing.PROSE),
        widget=forms.CheckboxSelectMultiple,
    )
    team = forms.ModelChoiceField(
        Team.objects.none(), label=_("Team"), required=False, empty_label=_("All teams")
    )
    match_case = forms.BooleanField(label=_("Tell capital and small letters apart"), required=False)

    def __init__(self, *args: Any, user: User) -> None:
        super().__init__(*args)
        self.fields["team"].queryset = policy.teams(user, Role.EDITOR)  # type: ignore[attr-defined]

    def replacement(self) -> replacing.Replacement:
        return replacing.Replacement(
            **{key: value for key, value in self.cleaned_data.items() if key != "team"}
        )


class ChangeForm(forms.Form):
    skills = skills_field()
    environment = environment_field()
    title = forms.CharField(label=_("What changed"), max_length=200, required=False)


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
            found = replace.matches(user, search.replacement(), search.cleaned_data["team"])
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
    return render(request, "skills/replace.html", context, status=422 if form.errors else 200)


def _submit(user: User, search: SearchForm, form: ChangeForm) -> int:
    values = form.cleaned_data
    try:
        change = replace.replace_and_submit(
            user, search.replacement(), revisions_seen(form), values["environment"], values["title"]
        )
    except StaleDraft:
        message = _("Someone edited one of these drafts meanwhile. Check the list again, then submit.")
        raise invalid("skills", str(message)) from None
    return change.pk
