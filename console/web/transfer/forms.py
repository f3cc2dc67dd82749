"""The export form, and a form for each place that skills can come from."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from console.web.skills.forms import TeamForm, encoding_field
from skills_app.actions import policy
from skills_app.actions.transfer import imports as import_actions
from skills_app.actions.transfer.import_plan import Picks
from skills_app.formats import curl, exports, imports
from skills_app.formats.sheets import write
from skills_app.models import Connection, Environment, Role, Skill, User
from skills_app.spec import limits

from . import reports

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
# More would make a preview that is slow, and that nobody reads.
MOST_UNPICKED = 100


class Selection(forms.Form):
    """The skills that a link to the export page asks for."""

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


def _live_in(environment: Environment) -> str:
    return _("What is live in %(environment)s") % {"environment": environment}


class TemplateChoice(forms.Form):
    kind = forms.ChoiceField(choices=[(each, each) for each in write.TEMPLATE_KINDS])
    format = forms.ChoiceField(choices=[(each, each) for each in exports.SHEET_FORMATS])


class _Texts(forms.Field):
    """A field that takes whichever values were posted. The preview draws their controls."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        return list(value or [])


class ImportForm(TeamForm):
    fields_template: str

    connection = forms.CharField(required=False, max_length=64)
    name_prefix = forms.CharField(label=_("Prefix"), required=False, max_length=30)
    overwrite = forms.BooleanField(required=False)
    operation = _Texts(required=False)
    # Each ticked skill, as its name and the revision that the preview showed.
    take = _Texts(required=False)

    def __init__(self, data: Any = None, *args: Any, **options: Any) -> None:
        # The button that takes the suggested prefix fills in its field.
        if data and data.get("use_prefix"):
            data = data.copy()
            data["name_prefix"] = data["use_prefix"]
        super().__init__(data, *args, **options)

    def clean_take(self) -> Picks:
        pairs = (each.partition(" ") for each in self.cleaned_data["take"])
        field = forms.IntegerField(min_value=0)
        return {name: field.clean(revision) for name, _space, revision in pairs}

    @abstractmethod
    def source(self) -> import_actions.Source: ...

    def options(self) -> imports.Options:
        return imports.Options(
            connection=self.cleaned_data["connection"],
            operations=set(self.cleaned_data["operation"]) or None,
            prefix=self.cleaned_data["name_prefix"],
            most_unpicked=MOST_UNPICKED,
        )


class FileForm(ImportForm):
    fields_template = "transfer/from_file.html"

    file = forms.FileField(
        label=_("File"),
        help_text=_("At most 20 MB. Pack a folder, or several files, as a zip."),
        widget=forms.FileInput(
            {"data-most-bytes": limits.IMPORT_BYTES, "data-too-large": _("A file can hold at most 20 MB.")}
        ),
    )
    encoding = encoding_field()

    def source(self) -> import_actions.Source:
        file = self.cleaned_data["file"]
        return import_actions.Upload(file.read(limits.IMPORT_BYTES + 1), file.name)

    def options(self) -> imports.Options:
        return replace(super().options(), encoding=self.cleaned_data["encoding"])


class SheetForm(FileForm):
    fields_template = "transfer/from_sheet.html"

    CONTENTS = {
        "skills": (_("Skills"), _("A row for each skill, such as questions with fixed answers.")),
        "messages": (_("Examples or test cases"), _("They are added to skills that you already have.")),
        "rows": (_("A look-up table"), _("Its rows replace those of one skill's table.")),
    }

    TEMPLATES = {
        "skills": _("Skills"),
        "examples": _("Example phrases"),
        "cases": _("Test cases"),
        "rows": _("Look-up table"),
    }

    holds = forms.ChoiceField(choices=[(key, key) for key in CONTENTS], initial="skills")
    skill = forms.ModelChoiceField(
        Skill.objects.none(), label=_("Skill"), required=False, empty_label=_("Choose…")
    )

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, user=user, **options)
        skills = policy.skills(user, Role.EDITOR).filter(removed_at=None)
        self.fields["skill"].queryset = skills.defer("search_text")  # type: ignore[attr-defined]
        self.fields["file"].help_text = _("An Excel workbook (.xlsx) or a CSV file, of at most 20 MB.")

    def clean(self) -> None:
        values = self.cleaned_data
        if values.get("holds") == "skills":
            values["skill"] = None
        if skill := values.get("skill"):
            values["team"] = skill.team
        elif values.get("holds") == "rows" and "skill" not in self.errors:
            self.add_error("skill", _("Choose the skill whose table this is."))

    def options(self) -> imports.Options:
        name = skill.name if (skill := self.cleaned_data["skill"]) else ""
        if self.cleaned_data["holds"] == "rows":
            return replace(super().options(), rows_for=name)
        return replace(super().options(), messages_for=name)


class TextForm(ImportForm):
    fields_template = "transfer/from_text.html"

    # Not stripped, so that the lines keep their numbers.
    text = forms.CharField(
        label=_("Text"),
        strip=False,
        help_text=_("The format is told from the text. Passwords and keys in requests are not stored."),
        widget=forms.Textarea({"rows": 14, "class": "code", "spellcheck": "false", "autocomplete": "off"}),
    )

    def source(self) -> import_actions.Source:
        return import_actions.Upload(self.cleaned_data["text"].encode())


class CurlForm(ImportForm):
    fields_template = "transfer/from_curl.html"

    command = forms.CharField(
        label=_("curl command"),
        help_text=_("Only names and types are kept. Passwords and keys in the command are not stored."),
        widget=forms.Textarea(
            {
                "rows": 8,
                "class": "code",
                "spellcheck": "false",
                "autocomplete": "off",
                "placeholder": "curl https://api.example.com/orders/1001",
            }
        ),
    )

    def clean_command(self) -> str:
        command: str = self.cleaned_data["command"]
        if not curl.is_command(command):
            raise forms.ValidationError(_("Paste the whole command, starting with the word curl."))
        return command

    def source(self) -> import_actions.Source:
        return import_actions.Upload(self.cleaned_data["command"].encode())


class McpForm(ImportForm):
    fields_template = "transfer/from_mcp.html"

    path = forms.CharField(
        label=_("Path"),
        required=False,
        max_length=500,
        help_text=_("Often /mcp. Leave it empty if the connection's address already ends with it."),
        widget=forms.TextInput({"class": "code", "placeholder": "/mcp"}),
    )

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, user=user, **options)
        granted = Connection.objects.filter(teams__in=policy.teams(user, Role.EDITOR)).distinct()
        lack = _(
            "Your team has no connection yet. An admin adds one with the service's address and credentials."
        )
        self.fields["connection"] = forms.ChoiceField(
            label=_("Connection"),
            choices=[("", _("Choose…")), *((each.name, reports.connection_label(each)) for each in granted)],
            help_text="" if granted else lack,
        )

    def source(self) -> import_actions.Source:
        return import_actions.mcp_server_source(self.cleaned_data["team"], self.cleaned_data["path"])
