"""Single sign-on. allauth speaks OpenID Connect, but the accounts stay in our own tables."""

import logging
from contextlib import suppress
from datetime import timedelta
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.base import AuthError
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from console.web.shortcuts import actor
from skills_app.actions.access import invitations, sign_on
from skills_app.actions.errors import Forbidden, Refusal
from skills_app.models.access import Invitation

from . import views

# Leaving a group, or the company, shows only at the next sign-on.
SESSION_AGE = timedelta(hours=12)
# What allauth lets through when a provider is away, or answers in the wrong shape.
_PROVIDER_FAILURES = (OSError, ValueError, LookupError, TypeError, AttributeError)

logger = logging.getLogger(__name__)


@login_not_required
@require_POST
def start(request: HttpRequest) -> HttpResponse:
    purpose = {}
    if token := request.POST.get("invitation"):
        purpose["invitation"] = invitations.find(token).pk
    elif "connect" in request.POST and request.user.is_authenticated:
        purpose["connect"] = request.user.pk
    try:
        response: HttpResponse = _Provider(request).redirect(
            request, "login", views.next_url(request), purpose
        )
    except _PROVIDER_FAILURES as error:
        return _failed(request, error)
    return response


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    try:
        response: HttpResponse = OAuth2CallbackView.adapter_view(_Protocol(request, "oidc"))(request)
    except _PROVIDER_FAILURES as error:
        return _failed(request, error)
    return response


class _Protocol(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_provider(self) -> "_Provider":
        return _Provider(self.request)

    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        # On loopback, it must be the host name that holds the session's cookie.
        path = reverse("sign-on-callback")
        return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


class _Provider(OpenIDConnectProvider):  # type: ignore[misc]
    oauth2_adapter_class = _Protocol

    def __init__(self, request: HttpRequest) -> None:
        app = SocialApp(
            provider=self.id,
            provider_id="oidc",
            client_id=settings.OIDC_CLIENT_ID,
            secret=settings.OIDC_CLIENT_SECRET,
            settings={
                "server_url": settings.OIDC_ISSUER,
                "scope": settings.OIDC_SCOPES,
                "oauth_pkce_enabled": True,
            },
        )
        super().__init__(request, app)

    # allauth gets no name or address, so that it matches no account by them.
    def extract_common_fields(self, data: Any) -> dict[str, Any]:
        return {}

    def extract_email_addresses(self, data: Any) -> list[Any]:
        return []


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """The adapter for allauth. Both hooks end its flow, before it reaches its own tables and pages."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> NoReturn:
        data, state = sociallogin.account.extra_data, sociallogin.state
        vouched = read_claims(data.get("id_token", {}), data.get("userinfo", {}))
        try:
            response = _finish(request, vouched, state.get("data") or {}, state.get("next", ""))
        except Refusal as refusal:
            response = _back(request, str(refusal))
        raise ImmediateHttpResponse(response)

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, **more: Any
    ) -> NoReturn:
        if error == AuthError.CANCELLED:
            raise ImmediateHttpResponse(_back(request, _("The sign-on was cancelled or denied.")))
        if exception or "error" in request.GET:
            cause = exception or request.GET.get("error_description") or request.GET["error"]
            raise ImmediateHttpResponse(_failed(request, cause))
        raise ImmediateHttpResponse(_back(request, _expired()))


def _finish(
    request: HttpRequest, vouched: sign_on.Claims, purpose: dict[str, int], next_url: str
) -> HttpResponse:
    if "connect" in purpose:
        if request.user.pk != purpose["connect"]:
            raise Forbidden(_expired())
        sign_on.connect(actor(request), vouched)
        if vouched.groups is not None:
            messages.success(request, _("Single sign-on is connected, and your roles are up to date."))
        response: HttpResponse = redirect("account")
    else:
        invitation = Invitation.objects.get(pk=purpose["invitation"]) if "invitation" in purpose else None
        response = views.admit(request, sign_on.sign_on(vouched, invitation), next_url)
        request.session.set_expiry(SESSION_AGE)
    if vouched.groups is None:
        logger.warning("The provider left out the groups of %s, whose roles stay as they were.", request.user)
        text = _(
            "You are in more groups than the sign-on provider sends, so it sent none. "
            "Your roles stay as they were. Please tell an admin."
        )
        messages.warning(request, text)
    return response


def _expired() -> str:
    return _("This sign-on took too long, or began in another browser. Try again.")


def _failed(request: HttpRequest, cause: object) -> HttpResponse:
    logger.warning("Sign-on failed: %.500r", cause)
    return _back(request, _("The sign-on provider gave no usable answer. The server's log has the details."))


def _back(request: HttpRequest, message: str) -> HttpResponse:
    messages.error(request, message)
    return redirect("account" if request.user.is_authenticated else "sign-in")


def read_claims(id_token: dict[str, Any], userinfo: dict[str, Any]) -> sign_on.Claims:
    subject = _text(id_token.get("sub"), 255)
    if not subject or userinfo.get("sub", subject) != subject:
        raise ValueError("The ID token names no subject, or another than the user info does.")
    # Some providers put a claim in only one of the two.
    claims = {**id_token, **userinfo}
    with_email = userinfo if userinfo.get("email", id_token.get("email")) != id_token.get("email") else claims
    # Entra ID has a claim of its own: "email domain owner verified".
    is_verified = with_email.get("email_verified", with_email.get("xms_edov"))
    return sign_on.Claims(
        issuer=settings.OIDC_ISSUER,
        subject=subject,
        username=_text(claims.get("preferred_username"), 150),
        name=_text(claims.get("name"), 150),
        email=_email(with_email.get("email")),
        email_is_verified=str(is_verified).lower() in ("true", "1"),
        groups=_groups(claims),
    )


def _groups(claims: dict[str, Any]) -> list[str] | None:
    found: Any = claims
    # A claim's own name may hold dots, as a URL does.
    name = settings.OIDC_GROUPS_CLAIM
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    # Past 200 groups, Entra ID only says that there are some, or where else to ask for them.
    is_left_out = name in (claims.get("_claim_names") or ()) or (name == "groups" and claims.get("hasgroups"))
    if is_left_out and not found:
        return None
    return sorted({_text(each, 255) for each in (found if isinstance(found, list) else [found])} - {""})


def _email(value: Any) -> str:
    email = _text(value, 254)
    with suppress(ValidationError):
        validate_email(email)
        # Case-blind comparison would take some other letters for ASCII ones, and so one address for another.
        return email if email.isascii() else ""
    return ""


def _text(value: Any, most: int) -> str:
    """Returns the claim as text, or "" if it cannot be stored whole.

    Cut short, two names could become one.
    """
    if not isinstance(value, str) or len(value) > most:
        return ""
    return "" if any(each < " " or "\ud800" <= each <= "\udfff" for each in value) else value
