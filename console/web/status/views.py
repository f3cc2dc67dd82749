"""The status page, for admins."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console.ops.status import current
from console.web.shortcuts import admin


@require_safe
def status(request: HttpRequest) -> HttpResponse:
    admin(request)
    return render(request, "status/status.html", {"status": current()})
