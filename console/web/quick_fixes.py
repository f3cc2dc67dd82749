"""Starting and discarding a quick fix. It is edited in the same form as the main draft."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from skills_app.actions.skills import quick_fix
from skills_app.models import Role

from .filters import draft_query
from .history import revision_in
from .pages import actor, skill_for


@require_POST
def start(request: HttpRequest, id: UUID) -> HttpResponse:
    fix = quick_fix.start(actor(request), skill_for(request, id, Role.EDITOR))
    return redirect(reverse("skill", args=[id]) + draft_query(fix.kind))


@require_POST
def drop(request: HttpRequest, id: UUID) -> HttpResponse:
    seen = revision_in(request.POST["revision"]) if "revision" in request.POST else None
    quick_fix.drop(actor(request), skill_for(request, id, Role.EDITOR), seen)
    return redirect("skill", id)
