"""The pages on which a change is submitted, reviewed, published and merged."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh, reswap, retarget

from console.web import clashes, diffs
from console.web.releases.views import confirmed_step
from console.web.shortcuts import (
    actor,
    change_for,
    draft_kind,
    environment_named,
    errors_into,
    form_for,
    paged,
    show,
    skill_for,
)
from console.web.skills.forms import RevisionForm
from console.web.skills.views import filters_of
from console.web.template_tags import draft_query
from skills_app.actions import policy
from skills_app.actions.errors import Conflict, EditConflict, Forbidden
from skills_app.actions.publishing import checks, lifecycle, publish, review, submit
from skills_app.actions.publishing.drafts import ended_changes_left_in
from skills_app.actions.skills import merge
from skills_app.models import Change, ChangeItem, Check, Draft, Environment, Role, Skill, User
from skills_app.queries import before_and_after, changes, guard_review, routing, skills
from skills_app.spec import completeness, documents
from skills_app.spec.problems import InputError, Problem

from .forms import Selection, SubmitForm, selection_query
from .summary import highlights, status_panel
from .trials import trial_card

# After this, the page says that the change is publishing, and follows it.
_PUBLISH_WAIT_SECONDS = 5


@require_safe
def change_list(request: HttpRequest) -> HttpResponse:
    user = actor(request)
    tabs = {
        "inbox": (_("Waiting for me"), changes.awaiting_review(user)),
        "ready": (_("Ready to publish"), changes.ready_to_publish(user)),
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
    return _render_change(request, change_for(request, id))


@require_safe
def change_status(request: HttpRequest, id: int) -> HttpResponse:
    """Answers the page's polling while checks run.

    It replaces only their panels, so that a half-typed comment stays.
    """
    change = change_for(request, id)
    if change.state != request.GET.get("state", change.state):
        return HttpResponseClientRefresh()
    context = status_panel(actor(request), change)
    if context["is_busy"]:
        return render(request, "changes/progress.html", context)
    response = render(request, "changes/checked.html", context | _routing_effects(request, context["check"]))
    return reswap(retarget(response, "#status"), "innerHTML")


def _acts_on_change(action: Callable[..., Change | None]) -> Callable[..., HttpResponse]:
    """Makes a POST view of a function that acts on a change.

    A refusal shows the page again with its reason, and with what the person typed.
    """

    @require_POST
    @wraps(action)
    def view(request: HttpRequest, id: int, **more: str) -> HttpResponse:
        change = change_for(request, id)
        try:
            return redirect("change", (action(request, change, **more) or change).pk)
        except Conflict as refusal:
            messages.error(request, str(refusal))
            return _render_change(request, change_for(request, id), 409)
        except InputError as error:
            return _render_change(request, change, 422, " ".join(each.text(_) for each in error.problems))

    return view


def _keeps_the_comment(action: Callable[..., Change | None]) -> Callable[..., Change | None]:
    """Also stores the text in the comment box, for a button that has no use of its own for it.

    All the buttons share that box.
    """

    @wraps(action)
    def act(request: HttpRequest, change: Change, **more: str) -> Change | None:
        shown = action(request, change, **more)
        if (text := request.POST.get("text", "")).strip():
            review.add_comment(actor(request), shown or change, text)
        return shown

    return act


@_acts_on_change
def add_comment(request: HttpRequest, change: Change) -> None:
    review.add_comment(actor(request), change, request.POST.get("text", ""))


@_acts_on_change
def approve(request: HttpRequest, change: Change) -> None:
    review.approve(actor(request), change, request.POST.get("text", ""))
    change.refresh_from_db()
    if "publish" in request.POST and change.state == Change.State.APPROVED:
        try:
            publish.publish(actor(request), change, _PUBLISH_WAIT_SECONDS)
        except Conflict as refusal:
            # The approval and its text are stored.
            messages.error(request, str(refusal))


@_acts_on_change
def request_changes(request: HttpRequest, change: Change) -> None:
    review.request_changes(actor(request), change, request.POST.get("text", ""))


def withdraw(request: HttpRequest, id: int) -> HttpResponse:
    return confirmed_step(request, id, Change.Step.WITHDRAW, review.withdraw, "changes/withdraw.html")


@_acts_on_change
@_keeps_the_comment
def recheck(request: HttpRequest, change: Change) -> None:
    checks.recheck(actor(request), change)


@_acts_on_change
def override(request: HttpRequest, change: Change) -> None:
    checks.override(actor(request), change, request.POST.get("reason", ""))


@_acts_on_change
@_keeps_the_comment
def publish_change(request: HttpRequest, change: Change) -> None:
    publish.publish(actor(request), change, _PUBLISH_WAIT_SECONDS)


@_acts_on_change
@_keeps_the_comment
def promote(request: HttpRequest, change: Change, environment: str) -> Change:
    return submit.promote(actor(request), change, environment_named(environment))


def _render_change(
    request: HttpRequest, change: Change, status_code: int = 200, text_error: str = ""
) -> HttpResponse:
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
        "comparison": before_and_after.compare(actor(request), change),
        **trial_card(change),
    }
    panel = status_panel(actor(request), change)
    context |= panel | _routing_effects(request, panel["check"])
    return render(request, "changes/change.html", context, status=status_code)


def _replaced(change: Change) -> list[Change]:
    """Returns the changes that this one replaced, and those that they replaced in turn."""
    found, newer = [], [change]
    while newer := list(Change.objects.filter(superseded_by__in=newer)):
        found += newer
    return found


def _corrections(change: Change, items: Iterable[ChangeItem]) -> list[tuple[Change, list[Any]]]:
    """Compares these skills with what each change that this one replaced held."""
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
    """Returns the other changes under way that hold one of its skills."""
    if change.state not in Change.UNDER_WAY:
        return []
    others = policy.changes(user).filter(environment=change.environment_id, state__in=Change.UNDER_WAY)
    return list(
        others.filter(items__skill__in=change.items.values("skill")).exclude(pk=change.pk).distinct()[:5]
    )


def _routing_effects(request: HttpRequest, check: Check) -> dict[str, Any]:
    titles = skills.skill_titles() if check.gate else {}
    return {
        "titles": titles,
        "guards_replayed": guard_review.replayed(actor(request), check),
        "missed_passages": routing.missed_passages(check),
        "failed_chains": routing.failed_chains(check),
        "case_flows": routing.flows(routing.moved_cases(check), titles),
        "conversation_flows": routing.flows(routing.lost_in_conversations(actor(request), check), titles),
        "message_flows": routing.flows(routing.moved_messages(actor(request), check), titles),
    }


@dataclass
class SubmitRow:
    skill: Skill
    is_removal: bool
    is_chosen: bool
    problems: list[Problem] = field(default_factory=list)
    # A closed change with an end time, whose edits the draft still holds.
    leftover: Change | None = None


def submit_change(request: HttpRequest) -> HttpResponse:
    user = actor(request)
    if not policy.teams(user, Role.EDITOR).exists():
        raise Forbidden(_("You need the editor role in a team to submit changes. An admin can give it."))
    (selection := Selection(request.GET)).is_valid()
    if again := selection.cleaned_data.get("again"):
        policy.require_role_in_change(user, Role.EDITOR, again)
    kind = again.draft_kind if again else draft_kind(request)
    rows = _submit_rows(user, selection.cleaned_data, filters_of(request), kind)
    environments = Environment.objects.all()
    if kind == Draft.Kind.QUICK_FIX:
        environments = environments.filter(slug=Environment.PRODUCTION)
    chosen = [row.skill.pk for row in rows if row.is_chosen]
    earlier = {each.slug: list(submit.replaceable(each, kind, chosen)[:5]) for each in environments}
    target = again.environment.slug if again else request.GET.get("environment", Environment.PRODUCTION)
    initial = _submit_initial(
        again or next(iter(earlier.get(target, [])), None), chosen, keeps_words=bool(again)
    )
    form = form_for(request, SubmitForm, initial={**initial, "environment": target})
    # A sale does not become lasting because its old end was left out.
    form.fields["ends_at"].required = bool(again and again.is_past_its_end)
    if form.is_valid():
        with errors_into(form):
            values, removals = dict(form.cleaned_data), {row.skill for row in rows if row.is_removal}
            picked = set(values.pop("skills"))
            values |= {"skills": list(picked - removals), "removals": list(picked & removals)}
            return redirect("change", submit.submit(user, kind=kind, again=again, **values).pk)
    for row in rows if form.is_bound else []:
        row.is_chosen = str(row.skill.pk) in request.POST.getlist("skills")
    context = {
        "rows": rows,
        "is_removal": all(row.is_removal for row in rows),
        "environments": [(each, earlier[each.slug]) for each in environments],
        "kind": kind,
        "connect_url": _connect_url(rows) if kind == Draft.Kind.MAIN else "",
    }
    return show(request, "changes/submit.html", form, **context)


def _submit_rows(user: User, asked: dict[str, Any], filters: dict[str, str], kind: str) -> list[SubmitRow]:
    updates, removals = asked.get("skill", []), asked.get("remove", [])
    if again := asked.get("again"):
        updates = Skill.objects.filter(pk__in=again.items.exclude(version=None).values("skill"))
        removals = Skill.objects.filter(pk__in=again.items.filter(version=None).values("skill"))
    if is_named := bool(updates or removals):
        offered = Skill.objects.filter(pk__in=[each.pk for each in (*updates, *removals)])
    else:
        offered = skills.skills(user, **filters).filter(has_unpublished_edits=True)  # type: ignore[misc]
    offered = offered.filter(team__in=policy.teams(user, Role.EDITOR))
    leaving = set(removals)
    rows = {
        skill.name: SubmitRow(skill, skill in leaving, is_named or any(filters.values())) for skill in offered
    }
    drafts = Draft.objects.filter(skill__in=offered.values("pk"), kind=kind).exclude(skill__in=leaving)
    for each in submit.draft_blockers(drafts):
        if each.subject in rows:
            rows[each.subject].problems.append(each)
    leftovers = {} if again else ended_changes_left_in(drafts)
    for row in rows.values():
        row.leftover = leftovers.get(row.skill.pk)
    return list(rows.values())


def _submit_initial(earlier: Change | None, skills: list[Any], *, keeps_words: bool) -> dict[str, Any]:
    """Returns the submit form's initial values.

    A correction keeps the times of what it corrects, and a fix to a sale ends with the sale.
    """
    initial: dict[str, Any] = (
        {"title": earlier.title, "note": earlier.note} if earlier and keeps_words else {}
    )
    if sale := publish.ending_in(environment_named(Environment.PRODUCTION), skills).first():
        initial["ends_at"] = sale.ends_at
    for name in ("publish_at", "ends_at"):
        if (moment := getattr(earlier, name, None)) and moment > timezone.now():
            initial[name] = moment
    return initial


def _connect_url(rows: list[SubmitRow]) -> str:
    unconnected = [
        row.skill for row in rows if any(each.template == completeness.NO_CONNECTION for each in row.problems)
    ]
    query = {**selection_query(unconnected, state="edited"), "then": "submit"}
    return reverse("bulk", args=["connect"], query=query) if unconnected else ""


def merge_live(request: HttpRequest, id: int, skill: UUID) -> HttpResponse:
    item = get_object_or_404(change_for(request, id).items, skill=skill_for(request, skill, Role.EDITOR))
    # A quick fix that was published is gone, and then only the main draft can need a merge.
    draft = item.skill.drafts.filter(kind=draft_kind(request)).first() or item.skill.main_draft()
    if (form := form_for(request, RevisionForm)).is_valid():
        with errors_into(form):
            revision, choices = form.cleaned_data["revision"], clashes.chosen(request.POST)
            try:
                merge.merge_live(actor(request), item, None, revision, draft.kind, choices)
            except EditConflict as refusal:
                # The page draws the clashes itself, as they are now.
                form.add_error(None, str(refusal))
            else:
                messages.success(request, _("Merged. Look the draft over, then submit it again."))
                return redirect(reverse("skill", args=[skill]) + draft_query(draft.kind))
    found = merge.preview(item, draft).clashes
    # What ended by itself does not come back unless someone chooses it.
    has_ended = (unmerged := draft.unmerged()) is not None and unmerged.change.last_step == Change.Step.END
    context = {"choices": [replace(each, suggests_theirs=has_ended) for each in clashes.of_skill(found)]}
    with suppress(InputError):
        settled = merge.preview(item, draft, {each.key: "mine" for each in found})
        context["rows"] = diffs.rows(draft.document, documents.parse(settled.value))  # type: ignore[assignment]
    return show(request, "changes/merge.html", form, item=item, draft=draft, **context)
