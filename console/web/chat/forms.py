"""The playground's message form."""

from typing import Any, cast

from django import forms
from django.utils.translation import gettext_lazy as _

from skills_app.actions import policy
from skills_app.models import Agent, Role, User
from skills_app.spec import limits, lists
from skills_app.spec.jsontext import JsonObject


class MessageForm(forms.Form):
    message = forms.CharField(max_length=limits.MESSAGE_CHARACTERS)
    against = forms.ChoiceField(
        label=_("Skills"), choices=[("drafts", _("With my team's drafts")), ("live", _("As they are live"))]
    )
    agent = forms.ModelChoiceField(
        Agent.objects.none(), label=_("Settings of"), empty_label=_("The defaults"), required=False
    )
    context = forms.CharField(
        label=_("Filled by the system"),
        max_length=10_000,
        required=False,
        help_text=_("One a line, such as user_id: u1001"),
        widget=forms.Textarea({"rows": 2}),
    )
    zone = forms.CharField(required=False, widget=forms.HiddenInput({"data-zone": True}))

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        cast("forms.ModelChoiceField[Agent]", self.fields["agent"]).queryset = policy.agents(
            user, Role.EDITOR
        )

    def clean_context(self) -> JsonObject:
        pairs = [
            line.replace("：", ":").replace("=", ":", ":" not in line).partition(":")
            for line in lists.split_lines(self.cleaned_data["context"])
        ]
        if not all(name.strip() and colon for name, colon, _value in pairs):
            raise forms.ValidationError(_("Write each line as: name, a colon, then its value."))
        return {name.strip(): value.strip() for name, _colon, value in pairs if value.strip()}
