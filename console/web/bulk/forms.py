"""The forms for bulk actions, and for find and replace."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from console.web.fields import environment_field, skills_field
from console.web.skills.forms import revision_in
from skills_app.actions import policy
from skills_app.models import Connection, Role, Skill, Team, User
from skills_app.spec import find_replace, lists

_PLACES = {
    "descriptions": _("Titles, descriptions and rules"),
    "phrases": _("Example phrases, keywords and test cases"),
    "answers": _("Fixed answers, tables and workflow messages"),
    "choices": _("Choices of parameters, with the table rows that they find"),
    "addresses": _("Also inside web addresses, email addresses and technical names in those texts"),
}


class SkillsForm(forms.Form):
    skills = skills_field()

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        teams = policy.teams(user, Role.EDITOR)
        offered = {"team": teams, "connection": Connection.objects.filter(teams__in=teams).distinct()}
        for name in offered.keys() & self.fields.keys():
            self.fields[name].queryset = offered[name]  # type: ignore[attr-defined]


def revisions_seen(form: forms.Form) -> dict[Skill, int | None]:
    """Returns the revision that the page showed of each chosen skill's draft, or None where it names none."""
    seen = {skill: form.data.get(f"revision.{skill.pk}") for skill in form.cleaned_data["skills"]}
    return {skill: None if text is None else revision_in(text) for skill, text in seen.items()}


class DiscardForm(SkillsForm):
    def clean(self) -> dict[str, Any]:
        revisions = revisions_seen(self) if "skills" in self.cleaned_data else {}
        return {**self.cleaned_data, "revisions": revisions, "remove_new": True}


class TagsForm(SkillsForm):
    tags = forms.CharField(label=_("Tags"), max_length=1000, help_text=_("Separate them with commas."))

    def clean_tags(self) -> list[str]:
        tags = lists.split_words(self.cleaned_data["tags"])
        if not tags or max(map(len, tags)) > 64:
            raise forms.ValidationError(_("A tag has 1 to 64 characters."))
        return tags


class MoveForm(SkillsForm):
    team = forms.ModelChoiceField(Team.objects.none(), label=_("Team"), empty_label=None)


class ConnectForm(SkillsForm):
    connection = forms.ModelChoiceField(
        Connection.objects.none(),
        to_field_name="name",
        label=_("Connection"),
        empty_label=None,
        help_text=_(
            "Tools that already have one keep it. An admin adds connections and grants them to teams."
        ),
    )


class SwitchOffForm(SkillsForm):
    environment = environment_field()
    reason = forms.CharField(label=_("Reason"), max_length=500, required=False)


class SearchForm(forms.Form):
    find = forms.CharField(
        label=_("Find"),
        max_length=find_replace.MOST_CHARACTERS,
        strip=False,
        widget=forms.TextInput({"autofocus": True}),
    )
    replace = forms.CharField(
        label=_("Replace with"), max_length=find_replace.MOST_CHARACTERS, strip=False, required=False
    )
    places = forms.MultipleChoiceField(
        label=_("Look in"),
        choices=list(_PLACES.items()),
        initial=list(find_replace.PROSE),
        widget=forms.CheckboxSelectMultiple,
    )
    team = forms.ModelChoiceField(
        Team.objects.none(), label=_("Team"), required=False, empty_label=_("All teams")
    )
    match_case = forms.BooleanField(label=_("Tell capital and small letters apart"), required=False)

    def __init__(self, *args: Any, user: User) -> None:
        super().__init__(*args)
        self.fields["team"].queryset = policy.teams(user, Role.EDITOR)  # type: ignore[attr-defined]

    def replacement(self) -> find_replace.Replacement:
        return find_replace.Replacement(
            **{key: value for key, value in self.cleaned_data.items() if key != "team"}
        )


class ChangeForm(forms.Form):
    skills = skills_field()
    environment = environment_field()
    title = forms.CharField(label=_("What changed"), max_length=200, required=False)
