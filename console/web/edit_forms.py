"""The form for editing a stored setting, which loses neither this person's edit nor another's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from django import forms
from django.db.models import Model
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from skills_app.actions.admin import revisions
from skills_app.actions.admin.impact import LiveUse, WouldBreak
from skills_app.models import encryption
from skills_app.spec.jsontext import JsonObject

from . import clashes

Result = TypeVar("Result")

_SEALED, _TYPED = "sealed:", "typed:"
_LAST_SAVE = "last_saved_form"


class SecretField(forms.CharField):
    """A secret that no page shows. When its form is refused, it goes back encrypted, and so is not lost."""

    widget = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)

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


class EditForm(forms.Form):
    """A form whose fields are named after those of `instance`. `parts/fields.html` draws all of it."""

    revision = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, instance: Model, **options: Any) -> None:
        # First, or a value saved between the two reads would count as this person's edit.
        revision = revisions.revision_of(instance)
        stored = {
            each.name: each.value_from_object(instance)
            for each in [*instance._meta.concrete_fields, *instance._meta.many_to_many]
            if each.name in self.base_fields and not isinstance(self.base_fields[each.name], SecretField)
        }
        options["initial"] = {**stored, **options.get("initial", {}), "revision": revision}
        data = request.POST.copy() if request.method == "POST" else None
        # A form that is sent again, as after Back, starts from what it saved. A new row's starts afresh.
        form_id, saved = request.session.get(_LAST_SAVE, ("", ""))
        if data and form_id and data.get("form_id") == form_id and instance.pk:
            data["revision"] = saved
        super().__init__(data, **options)
        self.instance, self.session = instance, request.session
        self.would_break: list[LiveUse] = []

    @property
    def base(self) -> JsonObject:
        """The values that the posted form was drawn from."""
        base = revisions.base_of(self.instance, self.data.get("revision", ""))
        return base[0] if base else dict(self.initial)

    @property
    def may_break(self) -> list[str]:
        """The live skills that the person was shown, and agreed to break."""
        return str(self.data.get("may_break", "")).split()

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
            self.session[_LAST_SAVE] = self.data.get("form_id", ""), saved
        return result
