"""The inbox, and the page on which a change is reviewed and published."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh, reswap, retarget

from console import listings, routing_effects
from skills_app.actions import policy
from skills_app.actions.changes import checking, comment, lifecycle, review
from skills_app.actions.changes import override as overriding
from skills_app.actions.changes import promote as promotion
from skills_app.actions.changes import publish as publishing
from skills_app.actions.changes import withdraw as withdrawal
from skills_app.actions.errors import Conflict
from skills_app.models import Change, ChangeItem, Check, User
from skills_app.spec.problems import InputError

from . import diffs
from .highlights import highlights
from .pages import actor, change_for, environment_named, paged
from .releases import confirmed_step
from .rollout import canary_card
from .status_panel import status_panel

# After this, the page says that the change is publishing, and follows it.
_PUBLISH_WAIT_SECONDS = 5


@require_safe
def inbox(request: HttpRequest) -> HttpResponse:
    user = actor(request)
    tabs = {
        "inbox": (_("Waiting for me"), listings.awaiting_review(user)),
        "ready": (_("Ready to publish"), listings.ready_to_publish(user)),
        "mine": (_("Mine"), policy.own_changes(user)),
        "all": (_("All"), policy.changes(user)),
    }
    counts = {key: rows.count() for key, (_label, rows) in tabs.items()}
    tab = request.GET.get("tab", "")
    tab = tab if tab in tabs else "inbox" if counts["inbox"] else "all"
    rows = lifecycle.with_status(tabs[tab][1]).select_related("environment", "submitter")
    rows = rows.prefetch_related("teams")
    links = [(key, label, counts[key]) for key, (label, _rows) in tabs.items()]
    return render(request, "changes/inbox.html", {"page": paged(request, rows), "tab": tab, "tabs": links})


@require_safe
def change_page(request: HttpRequest, id: int) -> HttpResponse:
    return _page(request, change_for(request, id))


@require_safe
def status(request: HttpRequest, id: int) -> HttpResponse:
    """Polled while checks run. It replaces only their panels, so that a half-typed comment stays."""
    change = change_for(request, id)
    if change.state != request.GET.get("state", change.state):
        return HttpResponseClientRefresh()
    context = status_panel(actor(request), change)
    if context["is_busy"]:
        return render(request, "changes/progress.html", context)
    response = render(request, "changes/checked.html", context | _effects(request, context["check"]))
    return reswap(retarget(response, "#status"), "innerHTML")


def _acts_on_change(action: Callable[..., Change | None]) -> Callable[..., HttpResponse]:
    """A refusal shows the page again with its reason, and with what the person typed."""

    @require_POST
    @wraps(action)
    def view(request: HttpRequest, id: int, **more: str) -> HttpResponse:
        change = change_for(request, id)
        try:
            return redirect("change", (action(request, change, **more) or change).pk)
        except Conflict as refusal:
            messages.error(request, str(refusal))
            return _page(request, change_for(request, id), 409)
        except InputError as error:
            return _page(request, change, 422, " ".join(each.text(_) for each in error.problems))

    return view


def _keeps_the_comment(action: Callable[..., Change | None]) -> Callable[..., Change | None]:
    """All the buttons share the comment box, and this one has no use of its own for the text."""

    @wraps(action)
    def act(request: HttpRequest, change: Change, **more: str) -> Change | None:
        shown = action(request, change, **more)
        if (text := request.POST.get("text", "")).strip():
            comment.add_comment(actor(request), shown or change, text)
        return shown

    return act


@_acts_on_change
def add_comment(request: HttpRequest, change: Change) -> None:
    comment.add_comment(actor(request), change, request.POST.get("text", ""))


@_acts_on_change
def approve(request: HttpRequest, change: Change) -> None:
    review.approve(actor(request), change, request.POST.get("text", ""))
    change.refresh_from_db()
    if "publish" in request.POST and change.state == Change.State.APPROVED:
        try:
            publishing.publish(actor(request), change, _PUBLISH_WAIT_SECONDS)
        except Conflict as refusal:
            # The approval and its text are stored.
            messages.error(request, str(refusal))


@_acts_on_change
def request_changes(request: HttpRequest, change: Change) -> None:
    review.request_changes(actor(request), change, request.POST.get("text", ""))


def withdraw(request: HttpRequest, id: int) -> HttpResponse:
    return confirmed_step(request, id, Change.Step.WITHDRAW, withdrawal.withdraw, "changes/withdraw.html")


@_acts_on_change
@_keeps_the_comment
def recheck(request: HttpRequest, change: Change) -> None:
    checking.recheck(actor(request), change)


@_acts_on_change
def override(request: HttpRequest, change: Change) -> None:
    overriding.override(actor(request), change, request.POST.get("reason", ""))


@_acts_on_change
@_keeps_the_comment
def publish(request: HttpRequest, change: Change) -> None:
    publishing.publish(actor(request), change, _PUBLISH_WAIT_SECONDS)


@_acts_on_change
@_keeps_the_comment
def promote(request: HttpRequest, change: Change, environment: str) -> Change:
    return promotion.promote(actor(request), change, environment_named(environment))


def _page(request: HttpRequest, change: Change, status_code: int = 200, text_error: str = "") -> HttpResponse:
    page = paged(request, change.items.select_related("skill", "version", "replaces"), 20)
    earlier = _replaced(change)
    said = [
        entry
        for each in (change, *earlier)
        for entries in (each.reviews, each.comments, each.overrides)
        for entry in entries.select_related("user")
    ]
    context = {
        "page": page,
        "items": [(item, diffs.rows(*item.documents) if item.version else []) for item in page],
        "highlights": highlights(change),
        "conversation": sorted(said, key=lambda each: each.created_at),
        "corrections": _corrections(change, page),
        "rivals": _rivals(actor(request), change),
        "readable_teams": set(policy.teams(actor(request)).values_list("pk", flat=True)),
        "text_error": text_error,
        **canary_card(change),
    }
    panel = status_panel(actor(request), change)
    context |= panel | _effects(request, panel["check"])
    return render(request, "changes/change.html", context, status=status_code)


def _replaced(change: Change) -> list[Change]:
    """The changes that this one replaced, and those that they did."""
    found, newer = [], [change]
    while newer := list(Change.objects.filter(superseded_by__in=newer)):
        found += newer
    return found


def _corrections(change: Change, items: Iterable[ChangeItem]) -> list[tuple[Change, list[Any]]]:
    """For each change that this one replaced, how these skills differ from what it held."""
    now = {item.skill_id: item.documents[1] for item in items}
    return [
        (
            earlier,
            [
                (item.skill, diffs.rows(item.documents[1], now[item.skill_id]))
                for item in earlier.items.filter(skill__in=now).select_related("skill", "version", "replaces")
            ],
        )
        for earlier in change.supersedes.all()
    ]


def _rivals(user: User, change: Change) -> list[Change]:
    """The other changes under way that hold one of its skills."""
    if change.state not in Change.UNDER_WAY:
        return []
    others = policy.changes(user).filter(environment=change.environment_id, state__in=Change.UNDER_WAY)
    return list(
        others.filter(items__skill__in=change.items.values("skill")).exclude(pk=change.pk).distinct()[:5]
    )


def _effects(request: HttpRequest, check: Check) -> dict[str, Any]:
    titles = listings.skill_titles() if check.gate else {}
    return {
        "titles": titles,
        "failed_chains": routing_effects.failed_chains(check),
        "case_flows": routing_effects.flows(routing_effects.moved_cases(check), titles),
        "message_flows": routing_effects.flows(routing_effects.moved_messages(actor(request), check), titles),
    }
