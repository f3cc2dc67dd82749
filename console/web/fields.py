"""Form fields that several features share, and typed text read as a schema's type."""

import unicodedata
from datetime import datetime
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy

from skills_app.models import Environment, Skill
from skills_app.models.chat import zones
from skills_app.spec import jsontext, schemas
from skills_app.spec.problems import InputError, _, problem

from . import labels


def skills_field() -> "forms.ModelMultipleChoiceField[Skill]":
    return forms.ModelMultipleChoiceField(
        Skill.objects.all(), error_messages={"required": gettext_lazy("Choose at least one skill.")}
    )


def environment_field() -> "forms.ModelChoiceField[Environment]":
    return forms.ModelChoiceField(
        Environment.objects.all(),
        to_field_name="slug",
        initial=Environment.PRODUCTION,
        label=gettext_lazy("Environment"),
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


CUSTOM = "custom"


def type_of(schema: Any) -> str:
    """One of the plain types (even if null is allowed too), `CUSTOM`, or "" if the schema says nothing."""
    if not isinstance(schema, dict):
        return CUSTOM
    declared = [each for each in schemas.types(schema) if each != "null"]
    if len(declared) == 1 and declared[0] in labels.TYPES:
        return str(declared[0])
    return CUSTOM if schema.keys() - {"description"} else ""


def read(text: str, type_name: str) -> Any:
    if type_name == "string":
        return text
    # A Chinese keyboard types full-width digits.
    plain = unicodedata.normalize("NFKC", text).strip().lower()
    try:
        value = jsontext.loads(plain if type_name in ("integer", "number", "boolean") else text)
    except InputError:
        if type_name in ("array", "object"):
            raise
        value = text
    if type_name == "integer" and type(value) is not int:
        raise InputError(problem(_("This must be a whole number.")))
    if type_name == "number" and type(value) not in (int, float):
        raise InputError(problem(_("This must be a number, such as 12.5.")))
    if type_name == "boolean" and type(value) is not bool:
        raise InputError(problem(_("This must be true or false.")))
    return value
