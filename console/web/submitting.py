"""The page that turns drafts, or a removal, into a change."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from console import listings
from skills_app.actions import policy
from skills_app.actions.changes import opening, schedule
from skills_app.actions.changes import submit as submitting
from skills_app.actions.errors import Forbidden
from skills_app.actions.skills import undone_text
from skills_app.models import Change, Draft, Environment, Role, Skill, User
from skills_app.spec import completeness
from skills_app.spec.problems import Problem

from .catalog import filters_of
from .fields import skills_field
from .pages import actor, draft_kind, environment_named, errors_into, form_for, show
from .times import MomentField, ZonedForm

# Proxies refuse addresses longer than 8 KB.
_MOST_IN_A_LINK = 150


class Selection(forms.Form):
    """What the link to this page asks for."""

    skill = forms.ModelMultipleChoiceField(Skill.objects.all(), required=False)
    remove = forms.ModelMultipleChoiceField(Skill.objects.all(), required=False)
    again = forms.ModelChoiceField(Change.objects.all(), required=False)


def naming(skills: Collection[Skill], **otherwise: str) -> dict[str, Any]:
    """The query that selects these skills, or `otherwise` if they are too many for an address."""
    return {"skill": [str(each.pk) for each in skills]} if len(skills) <= _MOST_IN_A_LINK else otherwise


class SubmitForm(ZonedForm):
    skills = skills_field()
    environment = forms.ModelChoiceField(Environment.objects.all(), to_field_name="slug")
    title = forms.CharField(label=_("What changed"), max_length=200, required=False)
    note = forms.CharField(
        label=_("Note for the reviewer"), max_length=5000, required=False, widget=forms.Textarea({"rows": 2})
    )
    publish_at = MomentField(label=_("Publish at"), required=False)
    ends_at = MomentField(label=_("End at"), required=False)


@dataclass
class Row:
    skill: Skill
    is_removal: bool
    is_chosen: bool
    problems: list[Problem] = field(default_factory=list)
    # A closed change with an end time, whose edits the draft still holds.
    leftover: Change | None = None


def submit(request: HttpRequest) -> HttpResponse:
    user = actor(request)
    if not policy.teams(user, Role.EDITOR).exists():
        raise Forbidden(_("You need the editor role in a team to submit changes. An admin can give it."))
    (selection := Selection(request.GET)).is_valid()
    if again := selection.cleaned_data.get("again"):
        policy.require_role_in_change(user, Role.EDITOR, again)
    kind = again.draft_kind if again else draft_kind(request)
    rows = _rows(user, selection.cleaned_data, filters_of(request), kind)
    environments = Environment.objects.all()
    if kind == Draft.Kind.QUICK_FIX:
        environments = environments.filter(slug=Environment.PRODUCTION)
    chosen = [row.skill.pk for row in rows if row.is_chosen]
    earlier = {each.slug: list(opening.replaceable(each, kind, chosen)[:5]) for each in environments}
    target = again.environment.slug if again else request.GET.get("environment", Environment.PRODUCTION)
    initial = _initial(again or next(iter(earlier.get(target, [])), None), chosen, keeps_words=bool(again))
    form = form_for(request, SubmitForm, initial={**initial, "environment": target})
    # A sale does not become lasting because its old end was left out.
    form.fields["ends_at"].required = bool(again and again.is_past_its_end)
    if form.is_valid():
        with errors_into(form):
            values, removals = dict(form.cleaned_data), {row.skill for row in rows if row.is_removal}
            picked = set(values.pop("skills"))
            values |= {"skills": list(picked - removals), "removals": list(picked & removals)}
            return redirect("change", submitting.submit(user, kind=kind, again=again, **values).pk)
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


def _rows(user: User, asked: dict[str, Any], filters: dict[str, str], kind: str) -> list[Row]:
    updates, removals = asked.get("skill", []), asked.get("remove", [])
    if again := asked.get("again"):
        updates = Skill.objects.filter(pk__in=again.items.exclude(version=None).values("skill"))
        removals = Skill.objects.filter(pk__in=again.items.filter(version=None).values("skill"))
    if is_named := bool(updates or removals):
        offered = Skill.objects.filter(pk__in=[each.pk for each in (*updates, *removals)])
    else:
        offered = listings.skills(user, **filters).filter(has_unpublished_edits=True)  # type: ignore[misc]
    offered = offered.filter(team__in=policy.teams(user, Role.EDITOR))
    leaving = set(removals)
    rows = {skill.name: Row(skill, skill in leaving, is_named or any(filters.values())) for skill in offered}
    drafts = Draft.objects.filter(skill__in=offered.values("pk"), kind=kind).exclude(skill__in=leaving)
    for each in submitting.blockers(drafts):
        if each.subject in rows:
            rows[each.subject].problems.append(each)
    leftovers = {} if again else undone_text.left_in(drafts)
    for row in rows.values():
        row.leftover = leftovers.get(row.skill.pk)
    return list(rows.values())


def _initial(earlier: Change | None, skills: list[Any], *, keeps_words: bool) -> dict[str, Any]:
    """A correction keeps the times of what it corrects, and a fix to a sale ends with the sale."""
    initial: dict[str, Any] = (
        {"title": earlier.title, "note": earlier.note} if earlier and keeps_words else {}
    )
    if sale := schedule.ending_in(environment_named(Environment.PRODUCTION), skills).first():
        initial["ends_at"] = sale.ends_at
    for name in ("publish_at", "ends_at"):
        if (moment := getattr(earlier, name, None)) and moment > timezone.now():
            initial[name] = moment
    return initial


def _connect_url(rows: list[Row]) -> str:
    unconnected = [
        row.skill for row in rows if any(each.template == completeness.NO_CONNECTION for each in row.problems)
    ]
    query = {**naming(unconnected, state="edited"), "then": "submit"}
    return reverse("bulk", args=["connect"], query=query) if unconnected else ""
