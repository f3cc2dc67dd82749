from collections.abc import Callable
from pathlib import PurePosixPath

from django.core.exceptions import ObjectDoesNotExist
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import is_valid_path
from django.utils.translation import gettext as _

from skills_app.actions.errors import Forbidden, Refusal
from skills_app.spec.problems import InputError

from . import errors


class PageMiddleware:
    """Refuses text that PostgreSQL cannot take, and turns an action's refusal into a page."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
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
    """Where a browser is sent when it opens the address of a button, as left in its bar by a refusal."""
    above = (f"{each}/" for each in PurePosixPath(path).parents[:-1])
    return next(filter(is_valid_path, above), "/")
