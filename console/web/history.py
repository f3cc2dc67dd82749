"""A skill's versions: listing, comparing, restoring, and discarding the draft."""

from collections.abc import Callable
from functools import partial
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from skills_app.actions.errors import Conflict, StaleDraft
from skills_app.actions.skills.discard import discard_draft, version_to_return_to
from skills_app.actions.skills.restore import restore_version
from skills_app.models import Draft, Role, Skill, Version
from skills_app.spec import skill as spec
from skills_app.spec.merge import Choices, Clash

from . import clashes, diffs
from .pages import actor, errors_into, form_for, paged, show, skill_for, skill_header
from .skills import remove


class RevisionForm(forms.Form):
    """Carries the revision that the person was looking at."""

    revision = forms.IntegerField(widget=forms.HiddenInput)


def revision_in(text: str) -> int:
    """A posted revision. 0 is one that no draft has."""
    return int(text) if text.isdecimal() and len(text) < 10 else 0


@require_safe
def history(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id)
    numbers = [str(number) for number in skill.versions.values_list("number", flat=True)]
    before, after = (
        request.GET.get("before", numbers[0] if numbers else ""),
        request.GET.get("after", "draft"),
    )
    versions = skill.versions.defer("text").prefetch_related(
        "authors", "live_in__environment", "change_items"
    )
    context = {
        "page": paged(request, versions, 10),
        "numbers": numbers,
        "before": before,
        "after": after,
        "rows": diffs.rows(_side(skill, before, numbers), _side(skill, after, numbers)),
    }
    return render(request, "skills/history.html", {**context, **skill_header(request, skill, "history")})


def restore(request: HttpRequest, id: UUID, number: int) -> HttpResponse:
    version = get_object_or_404(skill_for(request, id, Role.EDITOR).versions, number=number)
    title = _("Restore version %(number)s to the draft") % {"number": number}
    return _confirm(request, version, title, partial(restore_version, actor(request), version))


def discard(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR)
    if not skill.versions.exists():
        return remove(request, id)
    version = version_to_return_to(skill)
    title = _("Discard the draft and go back to version %(number)s") % {"number": version.number}
    return _confirm(request, version, title, partial(discard_draft, actor(request), skill))


def _confirm(
    request: HttpRequest, version: Version, title: str, action: Callable[[int, Choices], Draft]
) -> HttpResponse:
    found: list[Clash] = []
    if (form := form_for(request, RevisionForm)).is_valid():
        with errors_into(form):
            try:
                draft = action(form.cleaned_data["revision"], clashes.chosen(request.POST))
            except StaleDraft as refusal:
                found = refusal.clashes
                raise Conflict(str(refusal)) from None
            message = (
                _("The draft is now version %(number)s.")
                if draft.content_hash == version.content_hash
                else _("The draft is now version %(number)s, with what someone else saved meanwhile.")
            )
            messages.success(request, message % {"number": version.number})
            return redirect("skill", version.skill_id)
    draft = version.skill.main_draft()
    context = {
        "title": title,
        "clashes": clashes.of_skill(found),
        # Choices answer the clashes of the revision that they were found from.
        "revision": form.cleaned_data["revision"] if found else draft.revision,
    }
    rows = diffs.rows(draft.document, version.document)
    header = skill_header(request, version.skill)
    return show(request, "skills/restore.html", form, rows=rows, **context, **header)


def _side(skill: Skill, choice: str, numbers: list[str]) -> spec.Skill | None:
    if choice in numbers:
        return skill.versions.get(number=choice).document
    return skill.main_draft().document if choice == "draft" else None
