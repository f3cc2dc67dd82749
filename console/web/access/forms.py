"""The forms for signing in, passwords, tokens, invitations and sign-on groups."""

from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.contrib.auth.forms import UsernameField
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from console.web.admin.forms import PersonForm
from console.web.forms import EditForm
from skills_app.actions import policy
from skills_app.models import PersonalToken, Role, Team, User
from skills_app.models.access import GroupRole


def _new_password_field(**options: object) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(**{"label": _("Password"), "strip": False, "widget": widget, **options})  # type: ignore[arg-type]


class NewAccountForm(forms.Form):
    username = forms.CharField(label=_("Username"))
    name = forms.CharField(label=_("Name"), required=False)
    password = _new_password_field(help_text=_("At least 8 characters."))


class PasswordForm(forms.Form):
    old_password = forms.CharField(label=_("Current password"), strip=False, widget=forms.PasswordInput)
    password = _new_password_field(label=_("New password"), help_text=_("At least 8 characters."))


class TokenForm(forms.Form):
    name = forms.CharField(label=_("What the token is for"))
    access = forms.TypedChoiceField(
        label=_("What it may do"),
        choices=PersonalToken.Access,
        initial=PersonalToken.Access.ALL,
        required=False,
        empty_value=PersonalToken.Access.ALL.value,
        help_text=_("Only the last choice can approve, publish or act as an admin."),
    )
    teams = forms.ModelMultipleChoiceField(
        Team.objects.none(),
        label=_("Teams"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("With none ticked, all of your teams."),
    )
    expires_at = forms.TypedChoiceField(
        label=_("Expires"),
        choices=[("", _("Never")), (30, _("In 30 days")), (90, _("In 90 days")), (365, _("In a year"))],
        required=False,
        coerce=lambda days: timezone.now() + timedelta(days=int(days)),
        empty_value=None,
    )

    def __init__(self, *args: Any, person: User, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["teams"].queryset = policy.teams(person)  # type: ignore[attr-defined]


class SignInForm(forms.Form):
    username = UsernameField(label=_("Username"), max_length=150, widget=forms.TextInput({"autofocus": True}))
    password = forms.CharField(
        label=_("Password"), strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )


class AskResetForm(forms.Form):
    name = forms.CharField(label=_("Username or email"), max_length=254)


class NewPasswordForm(forms.Form):
    password = PasswordForm.base_fields["password"]


class InvitationForm(forms.Form):
    email = forms.EmailField(label=_("Email"), required=False)
    name = forms.CharField(label=_("Name"), required=False)
    team = forms.ModelChoiceField(Team.objects.all(), label=_("Team"), required=False, empty_label="—")
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices, initial=Role.EDITOR)
    is_admin = PersonForm.base_fields["is_admin"]


class GroupForm(EditForm):
    class Meta(EditForm.Meta):
        model = GroupRole
        fields = ["group", "role", "team"]
        field_classes = {"team": partial(forms.ModelChoiceField, empty_label="—")}
        widgets = {"group": forms.TextInput({"list": "seen-groups", "autocomplete": "off"})}
