"""The forms that create, duplicate, restore and remove a skill."""

import re
from dataclasses import replace
from itertools import count
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from skills_app.actions import policy
from skills_app.actions.errors import Forbidden, invalid
from skills_app.formats.documents import read
from skills_app.models import Role, Skill, Team, ToolName, User
from skills_app.spec import limits, names
from skills_app.spec import skill as spec

from . import starters


class TeamForm(forms.Form):
    """A form that makes drafts in one of the person's teams."""

    team = forms.ModelChoiceField(Team.objects.none(), label=_("Team"), empty_label=None)

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        teams = policy.teams(user, Role.EDITOR)
        if not teams and user.is_admin:
            raise Forbidden(_("Every skill belongs to a team. Create one under Teams first."))
        if not teams:
            raise Forbidden(_("You need the editor role in a team to add skills. An admin can give it."))
        self.fields["team"].queryset = teams  # type: ignore[attr-defined]


class NamingForm(TeamForm):
    field_order = ["title", "name", "team"]

    title = forms.CharField(
        label=_("Title"),
        max_length=200,
        help_text=_("What your colleagues call it, in any language."),
        widget=forms.TextInput({"data-proposes": "id_name", "autofocus": True}),
    )
    name = forms.CharField(
        label=_("Technical name"),
        required=False,
        help_text=_("What models call it. It is proposed from the title."),
        widget=forms.TextInput({"class": "code"}),
    )

    def clean_name(self) -> str:
        typed, title = self.cleaned_data["name"], self.cleaned_data.get("title")
        name = names.skill_name(typed) if typed else proposed_name(title or "")
        if title and not name:
            raise forms.ValidationError(_("Type a name in Latin letters or Chinese."))
        return name


def encoding_field() -> forms.ChoiceField:
    return forms.ChoiceField(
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


class DocumentFields(forms.Form):
    """A document, as a file or as pasted text."""

    file = forms.FileField(
        label=_("Document"),
        required=False,
        allow_empty_file=True,
        help_text=_("Word, PDF, HTML, Markdown, text, or a sheet of questions and answers. At most 20 MB."),
        widget=forms.FileInput({"accept": ",".join([*read.SUFFIXES, ".doc"])}),
    )
    text = forms.CharField(label=_("Text"), required=False, widget=forms.Textarea({"rows": 14}))
    encoding = encoding_field()
    # The name of a file whose text had to be put into the form.
    read_from = forms.CharField(required=False, widget=forms.HiddenInput)

    def document(self, name: str = "", beside: spec.Skill | None = None) -> read.Document:
        """Reads the document. Pasted text without a name is named for its title, and replaces nothing."""
        values = self.cleaned_data
        if upload := values["file"]:
            found = read.read(upload.read(limits.IMPORT_BYTES + 1), upload.name, values["encoding"])
            return replace(found, name=name or found.name)
        if not values["text"]:
            raise invalid("file", str(_("Choose a file, or paste its text.")))
        if name := name or values["read_from"]:
            return read.checked(read.Document(name, values["text"]))
        found = read.read_pasted(values["text"], "")
        stem = re.sub(r'[\\/:*?"<>|]', "", starters.title_of(found))[:50].strip(" .") or "text"
        taken = {each.casefold() for each in (beside.references if beside else ())}
        numbered = (f"{stem}{f' {number}' if number > 1 else ''}.md" for number in count(1))
        return replace(found, name=next(each for each in numbered if each.casefold() not in taken))


class DocumentForm(DocumentFields):
    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=1, max_value=10**9)


class NewSkillForm(NamingForm, DocumentFields):
    starter = forms.ChoiceField(choices=[(key, key) for key in starters.ALL], initial="answer")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # The focus would scroll the page past the templates, which come first.
        del self.fields["title"].widget.attrs["autofocus"]
        self.is_for_documents = self["starter"].value() == starters.DOCUMENTS.key
        if self.is_for_documents:
            self.fields["title"].required = False


class RemovalForm(forms.Form):
    revision = forms.IntegerField(required=False)


def proposed_name(title: str) -> str:
    if not (name := names.skill_name(title)):
        return ""
    alike = {"name__startswith": name[:56]}
    taken = {
        each
        for model in (Skill, ToolName)
        for each in model.objects.filter(**alike).values_list("name", flat=True)
    }
    return names.unused(name, taken)


class RevisionForm(forms.Form):
    """Carries the revision that the person was looking at."""

    revision = forms.IntegerField(widget=forms.HiddenInput)


def revision_in(text: str) -> int:
    """Reads a posted revision. Anything but a number gives 0, which no draft has."""
    return int(text) if text.isdecimal() and len(text) < 10 else 0
