"""Keeps a reload from making a second token, key, secret or link.

Their pages answer the POST itself, since a redirect would have to store the secret to show it.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from skills_app.actions.access import throttle

View = Callable[..., HttpResponse]


def once_only(page: str = "") -> Callable[[View], View]:
    """Makes a view act once on a form that holds `{% form_id %}`. A repeat goes to `page`, or to itself."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, **path: Any) -> HttpResponse:
            if "form_id" not in request.POST:
                return view(request, **path)
            # The CSRF token changes with each sign-in.
            posted = [each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken"]
            limits, is_done = throttle.for_form(repr([request.path, posted])), False
            try:
                throttle.spend(limits)
            except throttle.Throttled:
                return _repeated(request, reverse(page, kwargs=path) if page else request.path)
            try:
                response = view(request, **path)
                is_done = response.status_code == 200
                return response
            finally:
                if not is_done:
                    throttle.refund(limits)

        return checked

    return decorate


def _repeated(request: HttpRequest, url: str) -> HttpResponse:
    text = _(
        "This was already done, so nothing new was made. A secret or link is shown only once. "
        "If you did not copy it, make a new one."
    )
    messages.warning(request, text)
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)
