"""The pages' middleware: security headers, database outages, expired sign-ins and refusals."""

import logging
from collections.abc import Callable
from pathlib import PurePosixPath

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.core.exceptions import ObjectDoesNotExist
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.http.request import split_domain_port
from django.shortcuts import redirect
from django.urls import is_valid_path
from django.utils.translation import gettext as _

from console.ops import database_watch
from skills_app.actions.errors import Forbidden, Refusal
from skills_app.spec.problems import InputError

from . import errors

View = Callable[[HttpRequest], HttpResponse]

POLICY_HEADER = "Content-Security-Policy"
_SCHEME, _PRESUMED = "HTTP_X_FORWARDED_PROTO", "console.tls_presumed"

logger = logging.getLogger(__name__)


def policy(*form_targets: str) -> str:
    # Firefox judges the icons' sprite by default-src, which therefore cannot be 'none'.
    return (
        "default-src 'self'; script-src 'self'; style-src 'self'; img-src 'self' data:; object-src 'none'; "
        "frame-src 'none'; frame-ancestors 'none'; base-uri 'none'; form-action "
    ) + " ".join(["'self'", *form_targets])


def content_policy(get_response: View) -> View:
    """Adds the Content-Security-Policy header.

    It is the outermost middleware, so that it covers what the others refuse.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault(POLICY_HEADER, policy())
        return response

    return middleware


def presume_tls(get_response: View) -> View:
    """Treats a request without X-Forwarded-Proto as HTTPS.

    Django must redirect only what the proxy says came in plain, since a proxy that says nothing would loop.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if settings.SECURE_SSL_REDIRECT and _SCHEME not in request.META:
            request.META.update({_SCHEME: "https", _PRESUMED: True})
        return get_response(request)

    return middleware


def allow_plain_loopback(get_response: View) -> View:
    """Undoes `presume_tls` for a request that came straight to loopback, once it is past the redirect.

    Its forms would otherwise fail as forged.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if _PRESUMED in request.META and split_domain_port(request.get_host())[0] in settings.LOOPBACK_HOSTS:
            del request.META[_SCHEME]
        return get_response(request)

    return middleware


class DatabaseOutageMiddleware:
    """Answers 503 while the database is away, without waiting for it."""

    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not database_watch.is_up.is_set():
            return errors.database_down(request)
        if error := _connection_error():
            return errors.database_down(request, error)
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, errors.DATABASE_FAILURES):
            return None
        logger.warning("The database failed during a request: %s", exception)
        return errors.database_down(request, exception)


def _connection_error() -> Exception | None:
    """Tests the database, for the moment before `database_watch` notices an outage.

    Opening a cursor tests a kept connection, or makes one.
    """
    try:
        connection.cursor().close()
    except errors.DATABASE_FAILURES as error:
        logger.warning("The database cannot be reached: %s", error)
        return error
    return None


class PageMiddleware:
    """Refuses text that PostgreSQL cannot take, and turns an action's refusal into a page."""

    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # Reading the form would use up a body that the API reads as JSON.
        posted = [] if request.path.startswith("/api/") else list(request.POST.lists())
        texts = (text for _name, values in (*request.GET.lists(), *posted) for text in values)
        if "\x00" in request.path or any("\x00" in text for text in texts):
            return errors.respond(request, 400, _("Text cannot hold a null character."))
        response = self.get_response(request)
        if response.status_code == 405 and _is_navigation(request):
            response = redirect(_page_above(request.path))
        # Pages show drafts and, once, keys. The back button must also not bring back a stale revision.
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, Refusal):
            return errors.respond(request, 403 if isinstance(exception, Forbidden) else 409, str(exception))
        if isinstance(exception, InputError):
            return errors.respond(request, 422, " ".join(each.text(_) for each in exception.problems))
        # Something that was there when the request began has been removed since.
        return errors.not_found(request) if isinstance(exception, ObjectDoesNotExist) else None


def _is_navigation(request: HttpRequest) -> bool:
    is_page = not request.path.startswith("/api/") and "text/html" in request.headers.get("Accept", "")
    return request.method == "GET" and is_page


def _page_above(path: str) -> str:
    """Returns the nearest page above the path.

    A browser is sent there when it opens the address of a button, which a refusal left in its bar.
    """
    above = (f"{each}/" for each in PurePosixPath(path).parents[:-1])
    return next(filter(is_valid_path, above), "/")


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def handle_no_permission(  # type: ignore[override]
        self, request: HttpRequest, view_func: Callable[..., HttpResponseBase]
    ) -> HttpResponse:
        if request.method != "POST" or "text/html" not in request.headers.get("Accept", ""):
            return super().handle_no_permission(request, view_func)
        # On a 204 a browser stays where it is. The page cannot see that reply, but it can see a cookie.
        response = HttpResponse(status=204)
        response.set_cookie(
            "sign_in_expired", "1", max_age=60, secure=settings.SESSION_COOKIE_SECURE, samesite="Lax"
        )
        return response
