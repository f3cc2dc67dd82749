"""The export page. It says what a format leaves out before anything is downloaded."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from console.downloads import download
from console.web.pages import actor, errors_into, form_for, show
from skills_app.actions import policy
from skills_app.actions.transfer.exporting import export_skills
from skills_app.formats.exporting import Export
from skills_app.models import Environment, Skill, User

from . import wording

_FOR_PEOPLE = {
    "xlsx": (_("Excel workbook"), _("To read or edit the wording together, and import it again.")),
    "csv": (_("CSV file"), _("The same, without the test cases.")),
    "yaml": (_("Complete copy (YAML)"), _("Everything, a file for each skill. For backups and git.")),
    "native": (_("Complete copy (JSON)"), _("Everything, in one file.")),
}
_FOR_AGENTS = {
    "skill-md": ("SKILL.md", _("A folder for each skill.")),
    "openai": ("OpenAI", "Chat Completions"),
    "openai-responses": ("OpenAI", "Responses"),
    "anthropic": ("Anthropic", "Claude"),
    "gemini": ("Google", "Gemini"),
    "mcp": ("MCP", _("A list of tools.")),
}


class Selection(forms.Form):
    """What the link to this page asks for."""

    skill = forms.ModelMultipleChoiceField(Skill.objects.all(), required=False)


class ExportForm(forms.Form):
    GROUPS = [(_("For people, and as a backup"), _FOR_PEOPLE), (_("For agents and models"), _FOR_AGENTS)]

    which = forms.ChoiceField(choices=[("all", ""), ("chosen", "")])
    skills = forms.ModelMultipleChoiceField(Skill.objects.none(), required=False)
    environment = forms.ModelChoiceField(
        Environment.objects.all(),
        label=_("Which version"),
        required=False,
        to_field_name="slug",
        empty_label=_("The drafts"),
        widget=forms.Select({"class": "short"}),
    )
    format = forms.ChoiceField(choices=[(key, key) for key in _FOR_PEOPLE | _FOR_AGENTS], initial="xlsx")
    strict = forms.BooleanField(
        label=_("Strict mode"),
        required=False,
        help_text=_("The provider holds the model to the parameters. Rules that it lacks are said in words."),
    )

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        self.visible = policy.skills(user).filter(removed_at=None).select_related("team").defer("search_text")
        self.fields["skills"].queryset = self.visible  # type: ignore[attr-defined]
        self.fields["environment"].label_from_instance = _live_in  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.cleaned_data.get("which") == "chosen" and not self.cleaned_data.get("skills"):
            raise forms.ValidationError(_("Choose at least one skill."))


def page(request: HttpRequest) -> HttpResponse:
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
        notes = wording.grouped(export.warnings if export else [])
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
        chinese=wording.is_chinese(),
        preview=is_summary,
    )


def _live_in(environment: Environment) -> str:
    return _("What is live in %(environment)s") % {"environment": environment}
