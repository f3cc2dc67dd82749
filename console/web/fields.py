"""The form fields that several features share."""

from datetime import datetime
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from skills_app.models import Environment, Skill
from skills_app.models.fields import zones


def skills_field() -> "forms.ModelMultipleChoiceField[Skill]":
    return forms.ModelMultipleChoiceField(
        Skill.objects.all(), error_messages={"required": _("Choose at least one skill.")}
    )


def environment_field() -> "forms.ModelChoiceField[Environment]":
    return forms.ModelChoiceField(
        Environment.objects.all(),
        to_field_name="slug",
        initial=Environment.PRODUCTION,
        label=_("Environment"),
        empty_label=None,
    )


class MomentInput(forms.DateTimeInput):
    input_type = "datetime-local"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%dT%H:%M")

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        # A stored time is drawn in UTC, and the page's script moves it to the zone that it reports.
        marks = {"data-utc": True} if isinstance(value, datetime) else {}
        return super().get_context(name, value, {**(attrs or {}), **marks})


class MomentField(forms.DateTimeField):
    widget = MomentInput


class ZonedForm(forms.Form):
    zone = forms.CharField(required=False, widget=forms.HiddenInput({"data-zone": True}))

    def full_clean(self) -> None:
        zone = self.data.get("zone", "")
        with timezone.override(zone if zone in zones() else "UTC"):
            super().full_clean()
        if self.is_bound:
            self.cleaned_data.pop("zone", None)
