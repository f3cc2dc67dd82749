"""The import pages. The file stays in the browser between preview and import, so nothing is kept here."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from console.downloads import download
from console.web import clashes
from console.web.pages import actor, form_for, show
from skills_app.actions.transfer import importing
from skills_app.formats import exporting
from skills_app.formats.sheets import templates
from skills_app.spec.problems import InputError

from . import reports, wording
from .import_forms import ImportForm

_TABS = {
    "import": _("File"),
    "import-sheet": _("Spreadsheet"),
    "import-curl": _("curl command"),
    "import-mcp": _("MCP server"),
}


class TemplateChoice(forms.Form):
    kind = forms.ChoiceField(choices=[(each, each) for each in templates.KINDS])
    format = forms.ChoiceField(choices=[(each, each) for each in exporting.SHEET_FORMATS])


def page(request: HttpRequest, form_class: type[ImportForm]) -> HttpResponse:
    context: dict[str, Any] = {"tabs": _TABS}
    if (form := form_for(request, form_class, user=actor(request))).is_valid():
        try:
            context |= _report(request, form)
        except InputError as error:
            for each in error.problems[:20]:
                form.add_error(None, wording.note(each).line)
    template = "transfer/report.html" if "HX-Request" in request.headers else "transfer/import.html"
    return show(request, template, form, **context)


def _report(request: HttpRequest, form: ImportForm) -> dict[str, Any]:
    team, step, picks = form.cleaned_data["team"], request.POST.get("step"), form.cleaned_data["take"]
    is_import = step == "import" and bool(picks)
    report = importing.import_from(
        actor(request),
        team,
        form.source(),
        replace(form.options(), operations=()) if step == "pick" else form.options(),
        # The preview shows each change, and whoever does not want one takes its tick away.
        update=True,
        preview=not is_import,
        only=picks if is_import else None,
        overwrite=form.cleaned_data["overwrite"],
        choices=clashes.chosen(request.POST) if is_import else {},
    )
    if is_import:
        return reports.result(report, team)
    if report.operations and not any(each.is_picked for each in report.operations):
        ticked = set(form.cleaned_data["operation"])
        return {"report": report, "operations": [(each, each.name in ticked) for each in report.operations]}
    # Once someone has ticked, the preview keeps to their choice.
    context = reports.preview(report, team, picks if step in ("import", "refresh") else None)
    return context | {"hint": gettext("Choose at least one skill.") if step == "import" else ""}


@require_safe
def sheet_template(request: HttpRequest) -> HttpResponse:
    if not (form := TemplateChoice(request.GET)).is_valid():
        raise Http404
    kind, format_name = form.cleaned_data["kind"], form.cleaned_data["format"]
    content = templates.template(kind, format_name, chinese=wording.is_chinese())
    return download(templates.filename(kind, format_name), content)
