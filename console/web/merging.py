"""The page that merges what went live meanwhile into a draft."""

from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from skills_app.actions.errors import EditConflict
from skills_app.actions.skills import merge as merging
from skills_app.models import Change, Role
from skills_app.spec import documents
from skills_app.spec.problems import InputError

from . import clashes, diffs
from .filters import draft_query
from .history import RevisionForm
from .pages import actor, change_for, draft_kind, errors_into, form_for, show, skill_for


def merge(request: HttpRequest, id: int, skill: UUID) -> HttpResponse:
    item = get_object_or_404(change_for(request, id).items, skill=skill_for(request, skill, Role.EDITOR))
    # A quick fix that was published is gone, and then only the main draft can need a merge.
    draft = item.skill.drafts.filter(kind=draft_kind(request)).first() or item.skill.main_draft()
    if (form := form_for(request, RevisionForm)).is_valid():
        with errors_into(form):
            revision, choices = form.cleaned_data["revision"], clashes.chosen(request.POST)
            try:
                merging.merge_live(actor(request), item, None, revision, draft.kind, choices)
            except EditConflict as refusal:
                # The page draws the clashes itself, as they are now.
                form.add_error(None, str(refusal))
            else:
                messages.success(request, _("Merged. Look the draft over, then submit it again."))
                return redirect(reverse("skill", args=[skill]) + draft_query(draft.kind))
    found = merging.preview(item, draft).clashes
    # What ended by itself does not come back unless someone chooses it.
    has_ended = (unmerged := draft.unmerged()) is not None and unmerged.change.last_step == Change.Step.END
    context = {"choices": [replace(each, suggests_theirs=has_ended) for each in clashes.of_skill(found)]}
    with suppress(InputError):
        settled = merging.preview(item, draft, {each.key: "mine" for each in found})
        context["rows"] = diffs.rows(draft.document, documents.parse(settled.value))  # type: ignore[assignment]
    return show(request, "changes/merge.html", form, item=item, draft=draft, **context)
