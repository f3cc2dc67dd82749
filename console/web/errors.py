"""Error pages. Under /api/ the same errors are problem documents."""

import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from console.api import errors
from console.ops import disk

DATABASE_FAILURES = (OperationalError, InterfaceError)


def respond(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if _wants_json(request):
        return errors.respond(status, message)
    template = "parts/refusal.html" if "HX-Request" in request.headers else "error.html"
    return render(request, template, {"status": status, "message": message}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = _(
        "The request is too large or malformed, or came to an address that SKILL_CONSOLE_URL does not name."
    )
    return respond(request, 400, message)


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return respond(request, 404, _("There is nothing at this address. It may have been removed."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return respond(request, 403, _("This page has expired. Go back, reload it, and try again."))


def server_error(request: HttpRequest) -> HttpResponse:
    # What fails in a middleware comes straight here.
    if isinstance(error := sys.exception(), DATABASE_FAILURES):
        return database_down(request, error)
    return _plain(request, 500, _("Something went wrong on our side. The server's log has the details."))


def database_down(request: HttpRequest, error: BaseException | None = None) -> HttpResponse:
    away = _("The database cannot be reached just now. Try again in a moment.")
    response = _plain(request, 503, str(disk.FULL) if disk.caused(error) else away)
    response["Retry-After"], response["Cache-Control"] = "5", "no-store"
    return response


def _plain(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if _wants_json(request):
        return errors.respond(status, message)
    # Without the request, so that nothing here needs the database.
    return HttpResponse(render_to_string("error.html", {"status": status, "message": message}), status=status)


def _wants_json(request: HttpRequest) -> bool:
    return request.path.startswith("/api/") or "application/json" in request.headers.get("Accept", "")
