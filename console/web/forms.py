"""The form for editing a stored setting, which loses neither this person's edit nor another's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.db import models
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from skills_app.actions import revisions
from skills_app.actions.admin.impact import LiveUse, WouldBreak
from skills_app.models import encryption
from skills_app.models.fields import number_limits
from skills_app.spec.jsontext import JsonObject

from . import clashes
from .shortcuts import errors_into

Result = TypeVar("Result")

_SEALED, _TYPED = "sealed:", "typed:"
_LAST_SAVE = "last_saved_form"


class SecretField(forms.CharField):
    """A secret that no page shows. When its form is refused, it goes back encrypted, and so is not lost."""

    widget = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)

    def __init__(self, **options: Any) -> None:
        kept = _("Stored encrypted, and never shown again. Left empty, it is not changed.")
        super().__init__(**{"required": False, "help_text": kept, **options})

    def prepare_value(self, value: Any) -> Any:
        if not value or value.startswith(_SEALED):
            return value
        return _SEALED + ":".join(encryption.encrypt(_TYPED + value))

    def to_python(self, value: Any) -> str | None:
        if value and _SEALED in value:
            key_name, _colon, ciphertext = value.removeprefix(_SEALED).rpartition(":")
            try:
                # Fernet would overlook what was typed after the padding.
                is_whole = ciphertext.isascii() and "=" not in ciphertext.rstrip("=")
                value = encryption.decrypt(key_name, ciphertext) if is_whole else ""
            except encryption.KeyUnavailable:
                value = ""
            # Without the mark, a ciphertext from the database would open too.
            if not value.startswith(_TYPED):
                raise forms.ValidationError(_("Clear this field and enter it again."))
            value = value.removeprefix(_TYPED)
        return super().to_python(value)


def _form_field(field: "models.Field[Any, Any]", **options: Any) -> forms.Field | None:
    if field.choices:
        options["choices"] = field.choices
    elif field.many_to_many:
        options |= {"to_field_name": "slug", "widget": forms.CheckboxSelectMultiple}
    elif isinstance(field, models.IntegerField):
        options |= number_limits(field)
    elif type(field) is models.CharField:
        # A browser would cut pasted text short without a word. The action refuses it instead.
        options["max_length"] = None
    return field.formfield(show_hidden_initial=False, **options)


class EditForm(forms.ModelForm):  # type: ignore[type-arg]
    """A model form that saves through an action. `parts/fields.html` draws all of it."""

    revision = forms.CharField(required=False, widget=forms.HiddenInput)

    class Meta:
        formfield_callback = _form_field

    def __init__(self, request: HttpRequest, instance: models.Model, **options: Any) -> None:
        # First, or a value saved between the two reads would count as this person's edit.
        revision = revisions.revision_of(instance)
        secrets = {name: "" for name, field in self.base_fields.items() if isinstance(field, SecretField)}
        options["initial"] = {**options.get("initial", {}), **secrets, "revision": revision}
        data = request.POST.copy() if request.method == "POST" else None
        # A form that is sent again, as after Back, starts from what it saved. A new row's starts afresh.
        form_id, saved = request.session.get(_LAST_SAVE, ("", ""))
        if data and form_id and data.get("form_id") == form_id and instance.pk:
            data["revision"] = saved
        super().__init__(data, instance=instance, **options)
        self.request = request
        self.would_break: list[LiveUse] = []

    def _post_clean(self) -> None:
        """Leaves the instance as it is stored, for the merge. The action validates what it saves."""

    @property
    def base(self) -> JsonObject:
        """The values that the posted form was drawn from."""
        base = revisions.base_of(self.instance, self.data.get("revision", ""))
        return base[0] if base else dict(self.initial)

    @property
    def may_break(self) -> list[str]:
        """The live skills that the person was shown, and agreed to break."""
        return str(self.data.get("may_break", "")).split()

    def submit(self, action: Callable[..., Result], *args: Any, **options: Any) -> Result | None:
        """Saves a valid form through the action, and says so. Returns None if the form is to be shown."""
        if self.is_valid():
            with errors_into(self):
                saved = self.save_with(action, *args, **options)
                messages.success(self.request, _("Saved."))
                return saved
        return None

    def save_with(self, action: Callable[..., Result], *args: Any, **options: Any) -> Result:
        """Calls the action with these arguments and the merged values. It belongs inside `errors_into`."""
        values = {
            # Browsers post a text's line breaks as CRLF.
            name: value.replace("\r\n", "\n") if isinstance(value, str) else value
            for name, value in self.cleaned_data.items()
        }
        revision, choices = values.pop("revision"), clashes.chosen(self.data)
        if revision and choices:
            # If the action refuses, the choices must be on the page again.
            found = revisions.clashes(self.instance, values, revision)
            self.clashes = clashes.of_form(
                [replace(each, choice=choices.get(each.key, "")) for each in found], self
            )
        try:
            result = revisions.save(
                self.instance, values, revision, partial(action, *args, **options), choices
            )
        except WouldBreak as refusal:
            self.would_break = refusal.skills
            raise
        if revision:
            saved = revisions.revision_after(self.instance, revision, values)
            self.request.session[_LAST_SAVE] = self.data.get("form_id", ""), saved
        return result
