"""The form for a connection's address and credentials in one environment."""

from typing import Any

from django import forms
from django.forms import BoundField
from django.utils.translation import gettext_lazy as _

from console.web.forms import EditForm, SecretField
from skills_app.models import ConnectionValue
from skills_app.models.connections import MORE, PLACES
from skills_app.spec import limits

from .forms import PairsField

# Each with the kinds of credentials for which it is shown, if not for all.
_MAIN = {
    "base_url": "",
    "auth": "",
    "auth_name": "header query oauth2",
    "username": "basic",
    "secret": "",
    "clear_secret": "basic",
    **dict.fromkeys(["token_url", "scope", "token_parameters", "token_auth"], "oauth2"),
}
_SECTIONS = [
    (_("Use each end user's own token"), ["secret_from"]),
    (_("More credentials"), ["more_credentials"]),
    (_("Proxy"), ["proxy_url", "proxy_username", "proxy_password"]),
    (_("Certificates"), ["ca_certificates", "client_certificate", "client_key", "key_password"]),
]
_PEM_BOX = forms.Textarea({"rows": 3, "class": "code pem", "spellcheck": "false", "autocomplete": "off"})
_PARTS = ("place", "name", "secret", "source")


class ValueForm(EditForm):
    username = SecretField(label=_("Username"))
    secret = SecretField(label=_("Secret"))
    clear_secret = forms.BooleanField(label=_("Remove the stored password, and send none"), required=False)
    # It only gives the rows a label, and a place for their errors.
    more_credentials = forms.Field(
        label=_("More credentials"),
        required=False,
        help_text=_("These go with every request too. To remove one, clear its name."),
    )
    proxy_password = SecretField(label=_("The proxy's password"))
    client_key = SecretField(label=_("Its private key"), widget=_PEM_BOX)
    key_password = SecretField(label=_("The key's password"), help_text=_("If it has one."), strip=False)

    class Meta(EditForm.Meta):
        model = ConnectionValue
        fields = [*_MAIN, *(name for _title, names in _SECTIONS for name in names)]
        field_classes = {"token_parameters": PairsField}
        widgets = {"ca_certificates": _PEM_BOX, "client_certificate": _PEM_BOX}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["token_auth"].required = False
        if not self.instance.ciphertext:
            self.fields["clear_secret"].widget = forms.HiddenInput()
        stored = list(self.instance.more_credentials.items())
        for row in range(limits.MORE_CREDENTIALS):
            key, source = stored[row] if row < len(stored) else ("header ", "")
            place, _space, name = key.partition(" ")
            # The style sheet hides the rows after the first whose placeholder shows.
            name_box = forms.TextInput({"placeholder": "X-App-Id"})
            self.fields |= {
                f"place_{row}": forms.ChoiceField(
                    label=_("Sent in"), choices=PLACES, initial=place, required=False
                ),
                f"name_{row}": forms.CharField(
                    label=_("Name"), initial=name, required=False, widget=name_box
                ),
                f"secret_{row}": SecretField(
                    label=_("Secret"), help_text=_("Stored.") if name and not source else ""
                ),
                f"source_{row}": forms.CharField(
                    label=_("Or from this context value"), initial=source, required=False
                ),
            }

    def clean(self) -> None:
        cleaned, listed = self.cleaned_data, {}
        for row in range(limits.MORE_CREDENTIALS):
            place, name, secret, source = (cleaned.pop(f"{part}_{row}", "") for part in _PARTS)
            if (key := f"{place} {name}") in listed:
                self.add_error(f"name_{row}", _("Two credentials are sent as %(name)s.") % {"name": name})
            elif name:
                listed[key], cleaned[MORE + key] = source, secret
            elif secret:
                self.add_error(f"name_{row}", _("This is required."))
        cleaned |= {"more_credentials": listed, "token_auth": cleaned.get("token_auth") or "auto"}
        # As in the API, `auth_name` may carry the username.
        if cleaned.get("auth") == "basic" and (name := cleaned.get("auth_name")) != self.base["auth_name"]:
            cleaned |= {"username": cleaned.get("username") or name, "auth_name": ""}
        elif cleaned.get("auth") == "basic":
            cleaned["auth_name"] = ""

    def main_fields(self) -> list[tuple[BoundField, str]]:
        return [(self[name], kinds) for name, kinds in _MAIN.items() if not self[name].is_hidden]

    def credential_rows(self) -> list[list[BoundField]]:
        return [[self[f"{part}_{row}"] for part in _PARTS] for row in range(limits.MORE_CREDENTIALS)]

    def sections(self) -> list[tuple[Any, list[BoundField], bool]]:
        """Returns each section's title and fields, and whether it holds anything and so starts open."""
        found = []
        for title, names in _SECTIONS:
            shown = held = [self[name] for name in names]
            if "more_credentials" in names:
                held = [each for row in self.credential_rows() for each in row[1:]]
            found.append((title, shown, any(each.value() or each.errors for each in held)))
        return found
