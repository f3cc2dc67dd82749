"""A skill's documents: adding, editing and removing one, and asking them a question."""

from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from console.web import clashes
from console.web.shortcuts import actor, draft_kind, errors_into, form_for, show, skill_for, skill_header
from console.web.template_tags import draft_query
from skills_app.actions import document_search
from skills_app.actions.errors import Conflict, StaleDraft
from skills_app.actions.runs import start
from skills_app.actions.skills.documents import expect_passage, set_reference
from skills_app.actions.skills.save import create_skill
from skills_app.formats.documents.read import Document
from skills_app.models import Draft, Role, Run, Team
from skills_app.routing.passages import Passage
from skills_app.spec import documents, limits, names
from skills_app.spec.problems import InputError

from . import starters
from .forms import DocumentForm, proposed_name

# After this, the page polls for the result.
_WAIT_SECONDS = 2


def create_from(
    request: HttpRequest, document: Document, team: Team, title: str = "", name: str = ""
) -> Draft:
    """Makes a skill that answers from the document, which gives the title and name unless they were typed."""
    title = title or starters.title_of(document)
    name = name or proposed_name(title if names.skill_name(title) else "documents")
    contents = {"team": team.slug, "name": name, "title": title, **starters.answering(document, name, title)}
    draft = create_skill(actor(request), documents.parse(contents))
    document_search.request_vectors(draft.document)
    _report(request, document)
    return draft


def edit_document(request: HttpRequest, id: UUID) -> HttpResponse:
    """Adds a document, or shows one to read, edit, replace or remove."""
    skill = skill_for(request, id, Role.EDITOR if request.method == "POST" else Role.VIEWER)
    draft, opened = skill.draft(kind := draft_kind(request)), request.GET.get("file", "")
    stored = draft.document.references.get(opened)
    if opened and stored is None and request.method != "POST":
        raise Http404
    initial = {"text": stored, "revision": draft.revision}
    form, found = form_for(request, DocumentForm, initial=initial), []
    if form.is_valid():
        with errors_into(form):
            document = None if opened and "remove" in request.POST else form.document(opened, draft.document)
            name, text = (document.name, document.text) if document else (opened, None)
            revision, choices = form.cleaned_data["revision"], clashes.chosen(request.POST)
            try:
                set_reference(actor(request), skill, name, text, revision, kind, choices)
            except StaleDraft as refusal:
                # A browser forgets the picked file, so its text goes into the form.
                kept = {
                    "text": text or "",
                    "read_from": name,
                    "revision": revision if refusal.clashes else draft.revision,
                }
                form.data, found = {**request.POST.dict(), **kept}, clashes.of_skill(refusal.clashes)
                raise Conflict(str(refusal)) from None
            if document:
                _report(request, document)
            return redirect(reverse("skill", args=[id]) + draft_query(kind))
    header = skill_header(request, skill, "edit")
    return show(request, "skills/document.html", form, opened=opened, clashes=found, **header)


def _report(request: HttpRequest, document: Document) -> None:
    messages.success(
        request, _("%(file)s is in the draft. Ask it a question below.") % {"file": document.name}
    )
    for each in document.warnings[:5]:
        messages.warning(request, each.line(_))


@require_POST
def ask(request: HttpRequest, id: UUID) -> HttpResponse:
    """Runs the draft's documents tool, as "Try it" does."""
    skill, kind = skill_for(request, id, Role.EDITOR), draft_kind(request)
    if not (tool := skill.draft(kind).document.documents_tool):
        raise Conflict(_("This skill has no tool that answers from documents."))
    query = request.POST.get("question", "").strip()[: limits.MESSAGE_CHARACTERS]
    try:
        run = start.try_out(actor(request), skill, tool.name, {"query": query}, {}, kind=kind)
    except InputError as error:
        return render(request, "editor/passages.html", {"problems": error.problems})
    start.wait_for(run, _WAIT_SECONDS)
    return _passages(request, run)


@require_safe
def answer(request: HttpRequest, id: UUID, run: UUID) -> HttpResponse:
    runs = skill_for(request, id, Role.EDITOR).runs
    return _passages(request, get_object_or_404(runs, pk=run, user=actor(request), kind=Run.Kind.TRY))


def _passages(request: HttpRequest, run: Run) -> HttpResponse:
    context = {
        "kind": draft_kind(request),
        "run": run,
        "is_busy": run.state in Run.BUSY,
        "job": document_search.job_of(documents.from_text(run.draft_text)),
        "page": run.page_of_answer(run.page) if run.answer else None,
    }
    return render(request, "editor/passages.html", context)


@require_POST
def keep_passage(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR)
    question, *parts = (request.POST.get(each, "").strip() for each in ("question", *Passage._fields))
    if not (0 < len(question) <= limits.MESSAGE_CHARACTERS and parts[2]):
        raise Http404
    expect_passage(actor(request), skill, question, Passage(*parts), draft_kind(request))
    return render(request, "editor/passages.html", {"is_kept": True})
