"""Signing in, passwords, invitations, sign-on groups and a person's own account."""

import ipaddress
import secrets
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import authenticate, login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_POST

from console.ops import links
from console.web import middleware
from console.web.resubmission import once_only
from console.web.shortcuts import actor, admin, errors_into, form_for, show
from skills_app.actions import revisions
from skills_app.actions.access import invitations, passwords, people, roles, sign_on, throttle, tokens
from skills_app.actions.access.first_admin import create_first_admin, require_valid_setup_token
from skills_app.actions.errors import EditConflict
from skills_app.models import PersonalToken, User
from skills_app.models.access import GroupRole, Identity, Invitation

from .forms import (
    AskResetForm,
    GroupForm,
    InvitationForm,
    NewAccountForm,
    NewPasswordForm,
    PasswordForm,
    SignInForm,
    TokenForm,
)

_BROWSER_AGE = timedelta(days=365)


@login_not_required
def first_admin(request: HttpRequest, token: str) -> HttpResponse:
    require_valid_setup_token(token)
    if (form := form_for(request, NewAccountForm)).is_valid():
        with errors_into(form):
            person = create_first_admin(token, **form.cleaned_data)
            messages.success(request, _("Welcome. Begin with a team, since every skill belongs to one."))
            return admit(request, person, reverse("team-new"))
    return show(request, "access/first_admin.html", form)


@once_only()
def account(request: HttpRequest) -> HttpResponse:
    token = None
    if (form := form_for(request, TokenForm, person=actor(request))).is_valid():
        with errors_into(form):
            _row, token = tokens.issue_token(actor(request), **form.cleaned_data)
            form = TokenForm(person=actor(request))
    return _with_sign_on(request, "access/overview.html", form, new_secret=token)


def change_password(request: HttpRequest) -> HttpResponse:
    if (form := form_for(request, PasswordForm)).is_valid():
        with errors_into(form):
            people.change_password(actor(request), **form.cleaned_data)
            update_session_auth_hash(request, actor(request))
            messages.success(request, _("Your password is changed."))
            return _remember_browser(redirect("account"), actor(request))
    return show(request, "form_page.html", form, title=_("Change password"))


@require_POST
def revoke_token(request: HttpRequest, id: int) -> HttpResponse:
    token = get_object_or_404(PersonalToken, pk=id)
    tokens.revoke_token(actor(request), token)
    messages.success(request, _("The token is revoked."))
    return redirect("account") if token.user == request.user else redirect("person", token.user_id)


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    form, context = form_for(request, SignInForm), {"next": next_url(request)}
    if form.is_valid():
        username = form.cleaned_data["username"]
        limits = throttle.for_sign_in(username, _client_address(request), _known_browser(request, username))
        try:
            throttle.spend(limits)
        except throttle.Throttled as refusal:
            form.add_error(None, str(refusal))
            return _too_many(_with_sign_on(request, "access/sign_in.html", form, **context), refusal)
        if person := authenticate(request, **form.cleaned_data):
            throttle.refund(limits)
            return admit(request, person, context["next"])
        form.add_error(None, _("The username or the password is wrong."))
    return _with_sign_on(request, "access/sign_in.html", form, **context)


@require_GET
def signed_in_again(request: HttpRequest) -> HttpResponse:
    return render(request, "access/signed_in_again.html")


def admit(request: HttpRequest, person: User, destination: str = "") -> HttpResponse:
    login(request, person)
    return _remember_browser(HttpResponseRedirect(destination or reverse("home")), person)


def next_url(request: HttpRequest) -> str:
    url = request.POST.get("next") or request.GET.get("next", "")
    is_ours = len(url) < 1500 and url.startswith("/") and url_has_allowed_host_and_scheme(url, None)
    return url if is_ours else ""


def _client_address(request: HttpRequest) -> str:
    """Returns the address that attempts are counted under.

    Uvicorn has already taken it from X-Forwarded-For, if the request came from a trusted proxy.
    """
    try:
        found = ipaddress.ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return "unknown"
    if isinstance(found, ipaddress.IPv6Address):
        # One subscriber has a whole /64.
        return str(found.ipv4_mapped or ipaddress.IPv6Network((int(found), 64), strict=False))
    return str(found)


def _too_many(response: HttpResponse, refusal: throttle.Throttled) -> HttpResponse:
    response.status_code, response["Retry-After"] = 429, str(refusal.seconds)
    return response


def _with_sign_on(request: HttpRequest, template: str, form: forms.Form, **context: Any) -> HttpResponse:
    """Shows a page that has a sign-on button, if sign-on is set up."""
    if not settings.OIDC_ISSUER:
        return show(request, template, form, **context)
    label = settings.OIDC_LABEL or _("Sign in with your company account")
    response = show(request, template, form, sign_on_label=label, **context)
    # Browsers hold a form's redirects to the policy too, and a provider may pass people on to another.
    issuer = urlsplit(settings.OIDC_ISSUER)
    response[middleware.POLICY_HEADER] = middleware.policy("https:", f"{issuer.scheme}://{issuer.netloc}")
    return response


def _remember_browser(response: HttpResponse, person: User) -> HttpResponse:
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


def _known_browser(request: HttpRequest, username: str) -> str:
    if (person := User.objects.filter(username__iexact=username).first()) is None:
        return ""
    salt = person.get_session_auth_hash()
    return request.get_signed_cookie(f"browser_{person.pk}", "", salt, _BROWSER_AGE) or ""


@login_not_required
def ask_for_reset(request: HttpRequest) -> HttpResponse:
    form, template = form_for(request, AskResetForm), "access/ask_reset.html"
    if not (settings.SENDS_EMAIL and form.is_valid()):
        return show(request, template, form, sends_email=settings.SENDS_EMAIL)
    name, address = form.cleaned_data["name"], _client_address(request)
    try:
        throttle.spend(throttle.for_reset(name, address))
    except throttle.Throttled as refusal:
        form.add_error(None, str(refusal))
        return _too_many(show(request, template, form, sends_email=True), refusal)
    links.send_own_resets(links.base_url(request), name, address)
    return render(request, template, {"is_asked": True})


@login_not_required
def reset_password(request: HttpRequest, token: str) -> HttpResponse:
    link = passwords.find_reset_link(token)
    if (form := form_for(request, NewPasswordForm)).is_valid():
        with errors_into(form):
            response = admit(request, passwords.set_password(token, **form.cleaned_data))
            messages.success(request, _("Your password is changed."))
            return response
    return show(request, "access/reset.html", form, person=link.user)


@require_POST
@once_only("person")
def make_reset_link(request: HttpRequest, id: int) -> HttpResponse:
    link, token = passwords.create_reset_link(admin(request), get_object_or_404(User, pk=id))
    handover = links.send_reset(links.base_url(request), link, token)
    return render(request, "admin/reset_link.html", {"person": link.user, "handover": handover})


@once_only()
def invite_people(request: HttpRequest) -> HttpResponse:
    user, handover = admin(request), None
    if (form := form_for(request, InvitationForm)).is_valid():
        with errors_into(form):
            handover = links.send_invitation(
                links.base_url(request), *invitations.invite(user, **form.cleaned_data)
            )
            form = InvitationForm(initial={name: form.cleaned_data[name] for name in ("team", "role")})
    return show(
        request,
        "admin/invitations.html",
        form,
        title=_("Invite people"),
        button=_("Send the invitation") if settings.SENDS_EMAIL else _("Make a link"),
        handover=handover,
        pending=Invitation.pending().select_related("team"),
    )


@require_POST
def revoke_invitation(request: HttpRequest, id: int) -> HttpResponse:
    invitations.revoke(admin(request), get_object_or_404(Invitation, pk=id))
    messages.success(request, _("The invitation is revoked."))
    return redirect("invitations")


@login_not_required
def accept_invitation(request: HttpRequest, token: str) -> HttpResponse:
    invitation = invitations.find(token)
    initial = {"username": invitation.email.partition("@")[0], "name": invitation.name}
    if (form := form_for(request, NewAccountForm, initial=initial)).is_valid():
        with errors_into(form):
            return admit(request, invitations.accept(invitation, **form.cleaned_data))
    return _with_sign_on(request, "access/invitation.html", form, invitation=invitation, token=token)


def groups(request: HttpRequest) -> HttpResponse:
    user = admin(request)
    if (form := GroupForm(request, GroupRole())).is_valid():
        with errors_into(form):
            # The form starts from no role, so it asks before it replaces one.
            form.instance = GroupRole.of(form.cleaned_data["group"], form.cleaned_data["team"])
            try:
                form.save_with(roles.map_group, user)
            except EditConflict as refusal:
                raise EditConflict(refusal.clashes, str(_("This group already has another role."))) from None
            messages.success(request, _("Saved."))
            return redirect("groups")
    seen = sorted({group for each in Identity.objects.values_list("groups", flat=True) for group in each})
    rows = GroupRole.objects.select_related("team")
    return show(request, "admin/groups.html", form, title=_("Sign-on groups"), rows=rows, seen=seen)


@require_POST
def remove_group(request: HttpRequest, id: int) -> HttpResponse:
    user, row = admin(request), get_object_or_404(GroupRole, pk=id)
    revisions.delete(row, request.POST.get("revision"), roles.unmap_group, user, row)
    messages.success(request, _("Saved."))
    return redirect("groups")


@require_POST
def disconnect_sign_on(request: HttpRequest, id: int) -> HttpResponse:
    sign_on.disconnect(admin(request), get_object_or_404(User, pk=id))
    messages.success(request, _("Saved."))
    return redirect("person", id)
