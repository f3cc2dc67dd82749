"""The import and export pages. Each shows what it would do before it does it."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from console.responses import download
from console.web import clashes
from console.web.shortcuts import actor, errors_into, form_for, show
from console.web.skills.documents import create_from
from console.web.skills.forms import DocumentFields
from skills_app.actions.transfer import import_jobs, imports
from skills_app.actions.transfer.exports import export_skills
from skills_app.formats.documents import read
from skills_app.formats.exports import Export
from skills_app.formats.sheets import write
from skills_app.models import Team, User
from skills_app.spec import limits
from skills_app.spec.problems import InputError, Problem

from . import reports
from .forms import ExportForm, ImportForm, Selection, TemplateChoice

# No import has these formats.
_ONLY_DOCUMENTS = (".docx", ".doc", ".pdf", ".html", ".htm")
_TABS = {
    "import": _("File"),
    "import-text": _("Paste text"),
    "import-sheet": _("Spreadsheet"),
    "import-curl": _("curl command"),
    "import-mcp": _("MCP server"),
}
_JOBS_LISTED = 5


def export_page(request: HttpRequest) -> HttpResponse:
    (selection := Selection(request.GET)).is_valid()
    asked = [skill.pk for skill in selection.cleaned_data.get("skill", [])]
    initial = {"which": "chosen" if asked else "all", "skills": asked}
    is_summary, export = "HX-Request" in request.headers, None
    if (form := form_for(request, ExportForm, user=actor(request), initial=initial)).is_valid():
        with errors_into(form):
            export = _export(actor(request), form.cleaned_data, is_summary)
    if export and not is_summary:
        return download(export.filename, export.content())
    if is_summary:
        notes = reports.grouped(export.warnings if export else [])
        return show(request, "transfer/export_summary.html", form, export=export, notes=list(notes.items()))
    chosen = set(map(str, form["skills"].value() or []))
    return show(
        request, "transfer/export.html", form, rows=[(each, str(each.pk) in chosen) for each in form.visible]
    )


def _export(user: User, values: dict[str, Any], is_summary: bool) -> Export:
    return export_skills(
        user,
        values["format"],
        names=[skill.name for skill in values["skills"]] if values["which"] == "chosen" else None,
        environment=values["environment"],
        strict=values["strict"],
        chinese=reports.is_chinese(),
        preview=is_summary,
    )


def import_page(request: HttpRequest, form_class: type[ImportForm]) -> HttpResponse:
    context: dict[str, Any] = {"tabs": _TABS}
    context["jobs"] = (
        import_jobs.jobs_of(actor(request)).filter(is_preview=False).defer("report")[:_JOBS_LISTED]
    )
    if (form := form_for(request, form_class, user=actor(request))).is_valid():
        try:
            if request.POST.get("step") == "document":
                return _as_document(request, form.cleaned_data["team"])
            if _suffix(request) not in _ONLY_DOCUMENTS:
                context |= _report(request, form)
        except InputError as error:
            for each in error.problems[:20]:
                form.add_error(None, reports.note(each).line)
        report, is_text = context.get("report"), "text" in form.cleaned_data
        has_skills = report and (report.created or report.updated or report.unchanged or report.operations)
        context["offers_document"] = not (has_skills or request.POST.get("step") == "document") and (
            is_text or _suffix(request) in (*read.SUFFIXES, *_ONLY_DOCUMENTS)
        )
    if job := context.get("job"):
        return _leave_for(request, reverse("import-job", args=[job.pk]))
    template = "transfer/report.html" if "HX-Request" in request.headers else "transfer/import.html"
    return show(request, template, form, **context)


def _suffix(request: HttpRequest) -> str:
    return PurePosixPath(getattr(request.FILES.get("file"), "name", "").lower()).suffix


def _as_document(request: HttpRequest, team: Team) -> HttpResponse:
    if not (fields := DocumentFields(request.POST, request.FILES)).is_valid():
        raise Http404
    return _leave_for(
        request, reverse("skill", args=[create_from(request, fields.document(), team).skill_id])
    )


def _leave_for(request: HttpRequest, address: str) -> HttpResponse:
    return (
        HttpResponse(headers={"HX-Redirect": address})
        if "HX-Request" in request.headers
        else redirect(address)
    )


def _report(request: HttpRequest, form: ImportForm) -> dict[str, Any]:
    team, step, picks = form.cleaned_data["team"], request.POST.get("step"), form.cleaned_data["take"]
    is_import = step == "import" and bool(picks)
    source, options = (
        form.source(),
        replace(form.options(), operations=()) if step == "pick" else form.options(),
    )
    asked: dict[str, Any] = {
        # The preview shows each change, and whoever does not want one takes its tick away.
        "update": True,
        "preview": not is_import,
        "only": picks if is_import else None,
        "overwrite": form.cleaned_data["overwrite"],
        "choices": clashes.chosen(request.POST) if is_import else {},
    }
    if is_import and len(picks) > limits.IMPORT_SKILLS_AT_ONCE and isinstance(source, imports.Upload):
        return {"job": import_jobs.start(actor(request), team, source, options, **asked)}
    report = imports.import_from(actor(request), team, source, options, **asked)
    if is_import:
        return reports.result_context(report, team)
    if report.operations and not any(each.is_picked for each in report.operations):
        ticked = set(form.cleaned_data["operation"])
        return {"report": report, "operations": [(each, each.name in ticked) for each in report.operations]}
    # Once someone has ticked, the preview keeps to their choice.
    context = reports.preview_context(report, team, picks if step in ("import", "refresh") else None)
    return context | {"hint": gettext("Choose at least one skill.") if step == "import" else ""}


@require_safe
def import_job(request: HttpRequest, id: UUID) -> HttpResponse:
    job = get_object_or_404(import_jobs.jobs_of(actor(request)), pk=id, is_preview=False)
    report = job.report or {"errors": job.refusal, "warnings": []}
    context = {key: reports.grouped(map(Problem.from_json, report[key])) for key in ("errors", "warnings")}
    written = {"count": job.written.count(), "names": job.written.values_list("name", flat=True)}
    return render(request, "transfer/job.html", {"job": job, **written, **context})


@require_safe
def sheet_template(request: HttpRequest) -> HttpResponse:
    if not (form := TemplateChoice(request.GET)).is_valid():
        raise Http404
    kind, format_name = form.cleaned_data["kind"], form.cleaned_data["format"]
    content = write.template(kind, format_name, chinese=reports.is_chinese())
    return download(write.template_filename(kind, format_name), content)
