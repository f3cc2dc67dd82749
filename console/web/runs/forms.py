"""The filter and paging forms of the search for runs."""

from django import forms
from django.utils.translation import gettext_lazy as _

from skills_app.models import Cause, Environment, SkillUse

_ANY = [("", _("All"))]


class RunFilter(forms.Form):
    session = forms.CharField(label=_("Session"), max_length=200, required=False)
    skill = forms.CharField(
        label=_("Skill"), max_length=200, required=False, widget=forms.TextInput({"list": "names"})
    )
    outcome = forms.ChoiceField(label=_("Outcome"), choices=_ANY + SkillUse.Outcome.choices, required=False)
    cause = forms.ChoiceField(label=_("Cause"), choices=_ANY + Cause.choices, required=False)
    environment = forms.ModelChoiceField(
        Environment.objects.all(),
        to_field_name="slug",
        label=_("Environment"),
        empty_label=_("All"),
        required=False,
    )
    release = forms.IntegerField(label=_("Release"), min_value=0, max_value=2**31 - 1, required=False)


class Paging(forms.Form):
    before = forms.IntegerField(min_value=1, max_value=2**63 - 1, required=False)
