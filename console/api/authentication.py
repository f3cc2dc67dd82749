"""Authentication by personal token, and the person behind a request."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from skills_app.actions import policy
from skills_app.models import PersonalToken, User
from skills_app.models.credentials import token_hash


class PersonalTokenAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, PersonalToken]:
        tokens = PersonalToken.objects.filter(revoked_at=None, user__is_active=True).select_related("user")
        if token := tokens.filter(digest=token_hash(key)).first():
            return token.user, token
        raise AuthenticationFailed(_("This is not a valid personal token."))


class PersonalTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = PersonalTokenAuthentication
    name = "personalToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "A person's token."}


def actor(request: Request) -> User:
    assert isinstance(request.user, User)
    return request.user


def admin(request: Request) -> User:
    """Returns the caller, who must be an admin.

    Anyone else is refused before their body is read, or anything is looked up for them.
    """
    policy.require_admin(actor(request))
    return actor(request)
