"""The forms for a person's notice settings, and for a webhook."""

from functools import partial
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from console.web.forms import EditForm, SecretField
from skills_app.models.notices import Event, NoticeSettings, Webhook


class SettingsForm(EditForm):
    class Meta(EditForm.Meta):
        model = NoticeSettings
        fields = ["wants_email", "language"]


class _AddressInput(forms.TextInput):
    """Shows the address while it is typed, and dots for the encrypted one of a refused form."""

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        context["widget"]["type"] = "password" if value else "text"
        return context


class WebhookForm(EditForm):
    url = SecretField(label=_("Webhook address"), widget=_AddressInput({"autocomplete": "off"}))
    secret = SecretField(
        label=_("Signing secret"),
        help_text=_(
            "For Feishu and DingTalk, the bot's own, if it checks signatures. For signed JSON, one is made "
            "if you give none. Left empty, a stored one is kept."
        ),
    )
    field_order = ["name", "format", "url", "secret"]

    class Meta(EditForm.Meta):
        model = Webhook
        fields = ["name", "format", "language", "events", "teams", "environments", "is_active"]
        field_classes = {"events": partial(forms.MultipleChoiceField, choices=Event.choices)}
        widgets = {"events": forms.CheckboxSelectMultiple}
