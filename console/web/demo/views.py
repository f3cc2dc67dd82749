"""The demo's link, its switch between roles, and the label on its sample. The URLs need `serve --demo`."""

from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from console.ops import demo
from console.web.access.views import admit, next_url
from skills_app.actions.errors import Forbidden
from skills_app.demo import install, sample
from skills_app.models import Change, Skill

_SESSION_KEY = "demo_link"
# By role, the pages that it may not see. A switch from one of them leads home.
_OWN = ("/account/", "/skills/import/", "/playground/", "/runs/")
_CLOSED = {"editor": (*_OWN, "/admin/", "/escalations/"), "approver": (*_OWN, "/admin/")}


@login_not_required
@require_GET
def open_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Signs in as the editor. It only redirects, so that no page has the secret in its address."""
    if not constant_time_compare(secret, demo.link_secret()):
        raise Http404
    response = _become(request, "editor", reverse("demo"))
    sample.begin(get_language() or settings.LANGUAGE_CODE)
    demo.sample_wanted.set()
    response["Referrer-Policy"] = "no-referrer"
    return response


@require_POST
def switch_role(request: HttpRequest) -> HttpResponse:
    if not _has_opened_link(request):
        raise Forbidden(_("To switch roles, open the link that the demo printed."))
    role, page = request.POST.get("role", ""), next_url(request)
    return _become(request, role, "" if page.startswith(_CLOSED.get(role, _OWN)) else page)


@require_GET
def welcome(request: HttpRequest) -> HttpResponse:
    changes = Change.objects.order_by("pk")
    context = {
        "steps": sample.STEPS,
        "mend": changes.filter(items__skill__name="repair_status", items__version__number=2).first(),
        "stopped": changes.filter(items__skill__name="goodwill_voucher", items__version__number=2).first(),
        "skills": Skill.objects.in_bulk(["refund_order", "exchange_policy"], field_name="name"),
    }
    return render(request, "demo/welcome.html", context)


def demo_bar(request: HttpRequest) -> dict[str, Any]:
    """The context processor for the bar above every page of a demo."""
    if not (settings.HAS_DEMO and hasattr(request, "user") and request.user.is_authenticated):
        return {}
    (language, done), may_switch = sample.progress(), _has_opened_link(request)
    if not (language or may_switch):
        return {}
    labels = {"editor": _("Editor"), "approver": _("Approver"), "admin": _("Admin")}
    people = install.own_people() if may_switch else {}
    is_unfinished = bool(language) and done < sample.STEPS
    bar = {
        "language": language,
        "done": done,
        "is_unfinished": is_unfinished,
        "is_being_made": is_unfinished and settings.SERVES_DEMO and not demo.sample_failed.is_set(),
        "roles": [(role, labels[role], it == request.user) for role, it in people.items() if it.is_active],
    }
    return {"demo": bar}


def _become(request: HttpRequest, role: str, destination: str) -> HttpResponse:
    person = install.own_people().get(role)
    if not (person and person.is_active):
        raise Forbidden(_("The demo has no such person, or they may no longer sign in."))
    response = admit(request, person, destination)
    request.session[_SESSION_KEY] = _mark()
    return response


def _has_opened_link(request: HttpRequest) -> bool:
    return settings.SERVES_DEMO and constant_time_compare(request.session.get(_SESSION_KEY, ""), _mark())


def _mark() -> str:
    """Returns what a session keeps of the link, so that a new link ends the old one's switching."""
    return salted_hmac(_SESSION_KEY, demo.link_secret(), algorithm="sha256").hexdigest()
