"""Signing in with a password, and what every way in shares."""

import ipaddress
import secrets
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib.auth import authenticate, login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UsernameField
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _

from console.web import security
from console.web.pages import form_for, show
from skills_app.actions.access import throttle
from skills_app.models import User

_BROWSER_AGE = timedelta(days=365)


class SignInForm(forms.Form):
    username = UsernameField(label=_("Username"), max_length=150, widget=forms.TextInput({"autofocus": True}))
    password = forms.CharField(
        label=_("Password"), strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    form, context = form_for(request, SignInForm), {"next": next_url(request)}
    if form.is_valid():
        username = form.cleaned_data["username"]
        limits = throttle.for_sign_in(username, address(request), _known_browser(request, username))
        try:
            throttle.spend(limits)
        except throttle.Throttled as refusal:
            form.add_error(None, str(refusal))
            return too_many(with_sign_on(request, "account/sign_in.html", form, **context), refusal)
        if person := authenticate(request, **form.cleaned_data):
            throttle.refund(limits)
            return admit(request, person, context["next"])
        form.add_error(None, _("The username or the password is wrong."))
    return with_sign_on(request, "account/sign_in.html", form, **context)


def admit(request: HttpRequest, person: User, destination: str = "") -> HttpResponse:
    login(request, person)
    return remember_browser(HttpResponseRedirect(destination or reverse("home")), person)


def remember_browser(response: HttpResponse, person: User) -> HttpResponse:
    response.set_signed_cookie(
        f"browser_{person.pk}",
        secrets.token_urlsafe(12),
        # A new password, or a deactivation, makes every browser a stranger again.
        salt=person.get_session_auth_hash(),
        max_age=_BROWSER_AGE,
        path=reverse("sign-in"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def next_url(request: HttpRequest) -> str:
    url = request.POST.get("next") or request.GET.get("next", "")
    is_ours = len(url) < 1500 and url.startswith("/") and url_has_allowed_host_and_scheme(url, None)
    return url if is_ours else ""


def address(request: HttpRequest) -> str:
    """Uvicorn has already taken it from X-Forwarded-For, if the request came from a trusted proxy."""
    try:
        found = ipaddress.ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return "unknown"
    if isinstance(found, ipaddress.IPv6Address):
        # One subscriber has a whole /64.
        return str(found.ipv4_mapped or ipaddress.IPv6Network((int(found), 64), strict=False))
    return str(found)


def too_many(response: HttpResponse, refusal: throttle.Throttled) -> HttpResponse:
    response.status_code, response["Retry-After"] = 429, str(refusal.seconds)
    return response


def with_sign_on(request: HttpRequest, template: str, form: forms.Form, **context: Any) -> HttpResponse:
    """Shows a page that has a sign-on button, if sign-on is set up."""
    if not settings.OIDC_ISSUER:
        return show(request, template, form, **context)
    label = settings.OIDC_LABEL or _("Sign in with your company account")
    response = show(request, template, form, sign_on_label=label, **context)
    # Browsers hold a form's redirects to the policy too, and a provider may pass people on to another.
    issuer = urlsplit(settings.OIDC_ISSUER)
    response[security.POLICY_HEADER] = security.policy("https:", f"{issuer.scheme}://{issuer.netloc}")
    return response


def _known_browser(request: HttpRequest, username: str) -> str:
    if (person := User.objects.filter(username__iexact=username).first()) is None:
        return ""
    salt = person.get_session_auth_hash()
    return request.get_signed_cookie(f"browser_{person.pk}", "", salt, _BROWSER_AGE) or ""
