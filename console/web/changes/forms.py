"""The forms that submit a change, choose its trial's audience and set its time."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from console.web.fields import MomentField, ZonedForm, skills_field
from skills_app.models import Agent, Change, Environment, Skill, Trial

# Proxies refuse addresses longer than 8 KB.
_MOST_IN_A_LINK = 150


class Selection(forms.Form):
    """The skills, or the earlier change, that a link to the submit page asks for."""

    skill = forms.ModelMultipleChoiceField(Skill.objects.all(), required=False)
    remove = forms.ModelMultipleChoiceField(Skill.objects.all(), required=False)
    again = forms.ModelChoiceField(Change.objects.all(), required=False)


def selection_query(skills: Collection[Skill], **otherwise: str) -> dict[str, Any]:
    """Returns the query that selects these skills, or `otherwise` if they are too many for an address."""
    return {"skill": [str(each.pk) for each in skills]} if len(skills) <= _MOST_IN_A_LINK else otherwise


class SubmitForm(ZonedForm):
    skills = skills_field()
    environment = forms.ModelChoiceField(Environment.objects.all(), to_field_name="slug")
    title = forms.CharField(label=_("What changed"), max_length=200, required=False)
    note = forms.CharField(
        label=_("Note for the reviewer"), max_length=5000, required=False, widget=forms.Textarea({"rows": 2})
    )
    publish_at = MomentField(label=_("Publish at"), required=False)
    ends_at = MomentField(label=_("End at"), required=False)


class AudienceForm(forms.Form):
    percent = forms.IntegerField(
        label=_("Share of sessions, in percent"),
        min_value=0,
        max_value=100,
        help_text=_("A session stays on its side. Requests that name no session get what is live."),
    )
    agents = forms.ModelMultipleChoiceField(
        Agent.objects.none(),
        label=_("And everything from these agents"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, *data: Any, change: Change) -> None:
        trial = Trial.objects.filter(change=change).first()
        chosen = {"percent": trial.percent, "agents": trial.agents.all()} if trial else {"percent": 10}
        super().__init__(*data)
        self.initial = chosen
        self.fields["agents"].queryset = change.environment.agents.all()  # type: ignore[attr-defined]


class ScheduleForm(ZonedForm):
    publish_at = MomentField(
        label=_("Publish at"),
        required=False,
        help_text=_("In your time zone. The checks run again then. Leave it empty to publish by hand."),
    )
