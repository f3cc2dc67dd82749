"""The first admin, and a person's own password and tokens."""

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from skills_app.actions import tokens
from skills_app.actions.admin import people, setup
from skills_app.models import PersonalToken

from .access import sign_in
from .pages import actor, errors_into, form_for, show
from .resubmission import once_only


def new_password_field(**options: object) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(**{"label": _("Password"), "strip": False, "widget": widget, **options})  # type: ignore[arg-type]


class NewAccountForm(forms.Form):
    username = forms.CharField(label=_("Username"))
    name = forms.CharField(label=_("Name"), required=False)
    password = new_password_field(help_text=_("At least 8 characters."))


class PasswordForm(forms.Form):
    old_password = forms.CharField(label=_("Current password"), strip=False, widget=forms.PasswordInput)
    password = new_password_field(label=_("New password"), help_text=_("At least 8 characters."))


class TokenForm(forms.Form):
    name = forms.CharField(label=_("What the token is for"))


@login_not_required
def first_admin(request: HttpRequest, token: str) -> HttpResponse:
    setup.require_valid(token)
    if (form := form_for(request, NewAccountForm)).is_valid():
        with errors_into(form):
            person = setup.create_first_admin(token, **form.cleaned_data)
            messages.success(request, _("Welcome. Begin with a team, since every skill belongs to one."))
            return sign_in.admit(request, person, reverse("team-new"))
    return show(request, "account/first_admin.html", form)


@once_only()
def overview(request: HttpRequest) -> HttpResponse:
    token = None
    if (form := form_for(request, TokenForm)).is_valid():
        with errors_into(form):
            _row, token = tokens.issue_token(actor(request), **form.cleaned_data)
            form = TokenForm()
    return sign_in.with_sign_on(request, "account/overview.html", form, new_secret=token)


def password(request: HttpRequest) -> HttpResponse:
    if (form := form_for(request, PasswordForm)).is_valid():
        with errors_into(form):
            people.change_password(actor(request), **form.cleaned_data)
            update_session_auth_hash(request, actor(request))
            messages.success(request, _("Your password is changed."))
            return sign_in.remember_browser(redirect("account"), actor(request))
    return show(request, "form_page.html", form, title=_("Change password"))


@require_POST
def revoke_token(request: HttpRequest, id: int) -> HttpResponse:
    token = get_object_or_404(PersonalToken, pk=id)
    tokens.revoke_token(actor(request), token)
    messages.success(request, _("The token is revoked."))
    return redirect("account") if token.user == request.user else redirect("person", token.user_id)
