"""A form for each place that skills can come from."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from console.web.skills import TeamForm
from skills_app.actions import policy
from skills_app.actions.transfer import import_upstream
from skills_app.actions.transfer.import_plan import Picks
from skills_app.actions.transfer.importing import Source
from skills_app.formats import curl_syntax, reading
from skills_app.formats.reading import Options
from skills_app.models import Connection, Role, Skill, User
from skills_app.spec import limits

from . import wording

# More would make a preview that is slow, and that nobody reads.
MOST_UNPICKED = 100


class _Texts(forms.Field):
    """Whichever values were posted. The preview draws their controls."""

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

    def clean_take(self) -> Picks:
        pairs = (each.partition(" ") for each in self.cleaned_data["take"])
        field = forms.IntegerField(min_value=0)
        return {name: field.clean(revision) for name, _space, revision in pairs}

    @abstractmethod
    def source(self) -> Source: ...

    def options(self) -> Options:
        return Options(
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
    encoding = forms.ChoiceField(
        label=_("Text encoding"),
        required=False,
        choices=[
            ("", _("Unicode (UTF-8)")),
            ("gb18030", _("Simplified Chinese (GBK)")),
            ("cp950", _("Traditional Chinese (Big5)")),
            ("cp1252", _("Western European")),
        ],
        help_text=_("Excel on a Chinese Windows saves CSV files as GBK. An .xlsx file needs no setting."),
        widget=forms.Select({"class": "short"}),
    )

    def source(self) -> Source:
        file = self.cleaned_data["file"]
        return partial(reading.read, file.read(limits.IMPORT_BYTES + 1), file.name)

    def options(self) -> Options:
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

    def options(self) -> Options:
        name = skill.name if (skill := self.cleaned_data["skill"]) else ""
        if self.cleaned_data["holds"] == "rows":
            return replace(super().options(), rows_for=name)
        return replace(super().options(), messages_for=name)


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
        if not curl_syntax.is_command(command):
            raise forms.ValidationError(_("Paste the whole command, starting with the word curl."))
        return command

    def source(self) -> Source:
        return partial(reading.read, self.cleaned_data["command"].encode(), "")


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
            choices=[("", _("Choose…")), *((each.name, wording.connection(each)) for each in granted)],
            help_text="" if granted else lack,
        )

    def source(self) -> Source:
        return import_upstream.source(self.cleaned_data["team"], self.cleaned_data["path"])
