"""The forms that create, duplicate, restore and remove a skill."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from skills_app.actions import policy
from skills_app.actions.errors import Forbidden
from skills_app.models import Role, Skill, Team, ToolName, User
from skills_app.spec import names

from . import starters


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


class RevisionForm(forms.Form):
    """Carries the revision that the person was looking at."""

    revision = forms.IntegerField(widget=forms.HiddenInput)


def revision_in(text: str) -> int:
    """Reads a posted revision. Anything but a number gives 0, which no draft has."""
    return int(text) if text.isdecimal() and len(text) < 10 else 0
