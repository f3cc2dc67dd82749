"""Authentication by personal token, what a limited token may ask for, and the person behind a request."""

import re
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request

from skills_app.actions import policy
from skills_app.models import PersonalToken, User
from skills_app.models.credentials import token_hash

Access = PersonalToken.Access

# The least access for each route that is not a GET. One that is not listed is closed to a limited token.
_WRITES = {
    Access.READ: {"skills/*/guard-tests"},
    Access.EDIT: {
        *("imports", "bulk/edit", "bulk/find", "skills/*", "skills/*/draft", "skills/*/quick-fix"),
        *("skills/*/discard", "skills/*/versions/*/restore", "skills/*/rename", "skills/*/duplicate"),
        *("skills/*/bring-back", "skills/*/try", "skills/*/guards", "skills/*/route", "skills/*/cases"),
        *("skills/*/cases/paste", "skills/*/cases/reword", "skills/*/examples", "skills/*/companions"),
        *("skills/*/teach", "messages/*/keep", "traces/*/guard-test", "changes/*/merge/*"),
        "tables/read",
    },
    Access.SUBMIT: {
        *("changes", "changes/*/comments", "changes/*/withdraw", "changes/*/recheck", "changes/*/promote"),
        "bulk/replace",
    },
}


class PersonalTokenAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, PersonalToken]:
        tokens = PersonalToken.objects.filter(revoked_at=None, user__is_active=True).select_related("user")
        if not (token := tokens.filter(digest=token_hash(key)).first()):
            raise AuthenticationFailed(_("This is not a valid personal token."))
        if token.has_expired:
            raise AuthenticationFailed(_("This token has expired. Create a new one on your account page."))
        return token.holder(), token


class WithinTokenAccess(IsAuthenticated):
    """Refuses the routes that a limited token may not use. Its teams and roles are the policy's to check."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not super().has_permission(request, view):
            return False
        assert request.resolver_match
        route = re.sub("<.*?>", "*", request.resolver_match.route).removeprefix("api/v1/")
        is_read = request.method in SAFE_METHODS and route != "tokens"
        listed = (access for access, routes in _WRITES.items() if route in routes)
        policy.require_access(actor(request), Access.READ if is_read else next(listed, Access.ALL))
        return True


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
