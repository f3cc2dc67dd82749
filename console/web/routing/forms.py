"""The forms for test cases, and for trying, using and correcting messages."""

import hashlib
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from console.web import labels
from skills_app.actions import policy
from skills_app.formats.pasted_cases import Line, PastedCases
from skills_app.models import Role, Skill, Team, User
from skills_app.spec import documents, limits, lists, transcripts
from skills_app.spec.problems import InputError
from skills_app.spec.skill import EarlierMessage

# Of a longer paste, the preview lists these and the lines in doubt.
_LINES_PREVIEWED = 200


class TranscriptField(forms.CharField):
    """The conversation before a test case's message, typed as lines."""

    def __init__(self) -> None:
        super().__init__(
            label=_("Earlier in the conversation"),
            required=False,
            help_text=_("For a follow-up such as “yes”. Start each line with “User:” or “Agent:”."),
            widget=forms.Textarea(
                {"rows": 3, "placeholder": _("User: I want to return this\nAgent: Shall I book a pick-up?")}
            ),
        )

    def clean(self, value: Any) -> list[EarlierMessage]:
        try:
            return transcripts.read(super().clean(value))
        except InputError as error:
            raise forms.ValidationError(error.problems[0].text(gettext)) from None


class ExpectationForm(forms.Form):
    expect = forms.ChoiceField(label=_("This skill"), choices=list(labels.EXPECTATIONS.items()))
    must_pass = forms.BooleanField(
        label=labels.MUST_PASS,
        required=False,
        help_text=_("Any change that makes it fail is blocked, however narrowly it fails."),
    )

    def stated(self) -> dict[str, Any]:
        """Returns the fields to set on added cases. An empty box leaves "must pass" on a case that has it."""
        names = ("expect", "must_pass", "earlier")
        return {name: value for name in names if (value := self.cleaned_data.get(name))}


class AddCasesForm(ExpectationForm):
    field_order = ["text", "earlier"]

    text = forms.CharField(
        label=_("Messages"),
        strip=False,
        help_text=_("One a line. Paste as many as you like, from a spreadsheet too."),
        widget=forms.Textarea({"rows": 4}),
    )
    earlier = TranscriptField()

    # The preview draws the controls that the rest of this form reads.
    @property
    def is_whole(self) -> bool:
        return "whole_lines" in self.data

    @property
    def digest(self) -> str:
        """A hash that ties the ticks of a preview to the text that it showed."""
        text = "\n".join(self.data.get("text", "").splitlines())
        return hashlib.sha256(f"{self.is_whole} {text}".encode()).hexdigest()[:16]

    def picked(self, pasted: PastedCases) -> set[int] | None:
        """Returns the numbers of the lines to add, or None if this text was not previewed."""
        if self.data.get("previewed") != self.digest:
            return None
        listed = {each.number for each in previewed_lines(pasted)}
        unlisted = {each.number for each in pasted.taken()} - listed
        return unlisted | {number for number in listed if f"line.{number}" in self.data}


class ChangeCaseForm(ExpectationForm):
    # As JSON, since a browser rewrites the line breaks of what it posts.
    key = forms.JSONField(widget=forms.HiddenInput)
    shown_expect = forms.CharField(required=False, widget=forms.HiddenInput)
    shown_must_pass = forms.NullBooleanField(required=False, widget=forms.HiddenInput)

    def shown(self) -> dict[str, Any]:
        values = {name: self.cleaned_data[f"shown_{name}"] for name in ("expect", "must_pass")}
        return {name: value for name, value in values.items() if value not in (None, "")}


class ConversationForm(forms.Form):
    earlier = TranscriptField()
    message = forms.CharField(
        label=_("Message"), max_length=limits.MESSAGE_CHARACTERS, widget=forms.Textarea({"rows": 2})
    )

    def clean_message(self) -> str:
        return "\n".join(self.cleaned_data["message"].splitlines())


class RewordCaseForm(ConversationForm):
    key = forms.JSONField(widget=forms.HiddenInput)


class KeepConversationForm(ConversationForm, ExpectationForm):
    field_order = ["earlier", "message", "skill"]

    skill = forms.ModelChoiceField(Skill.objects.none(), label=_("Skill"), empty_label=_("Choose…"))

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        skills = policy.skills(user, Role.EDITOR).filter(removed_at=None).only("name", "title")
        self.fields["skill"].queryset = skills  # type: ignore[attr-defined]
        self.fields["message"].help_text = UseForm.base_fields["text"].help_text


def previewed_lines(pasted: PastedCases) -> list[Line]:
    doubted = [each for each in pasted.lines[_LINES_PREVIEWED:] if each.doubt]
    return pasted.lines[:_LINES_PREVIEWED] + doubted[-_LINES_PREVIEWED:]


class ProbeForm(forms.Form):
    # The conversation so far, as a test case's `earlier` has it.
    said = forms.JSONField(required=False)
    reply = forms.CharField(max_length=limits.MESSAGE_CHARACTERS, required=False)
    message = forms.CharField(max_length=limits.MESSAGE_CHARACTERS, required=False)
    expect = forms.ChoiceField(choices=list(labels.EXPECTATIONS.items()), required=False)

    def clean(self) -> None:
        """Sets `case` to the conversation. Without a new message, it is the one so far."""
        values = self.cleaned_data
        said = values["said"] if isinstance(values.get("said"), list) else []
        if values.get("message"):
            typed = (("agent", values.get("reply")), ("user", values["message"]))
            said = [*said, *({"role": role, "text": text} for role, text in typed if text)]
        match said:
            case [*earlier, {"text": message}] if len(earlier) <= limits.EARLIER_MESSAGES:
                case = {"message": message, "earlier": earlier}
                try:
                    [values["case"]] = documents.parse({"name": "probe", "cases": [case]}).cases
                except InputError as error:
                    raise forms.ValidationError(error.problems[0].text(gettext)) from None
            case [_first, *_rest]:
                raise forms.ValidationError(_("This conversation is as long as one can be. Start again."))
            case _ if not self.errors:
                self.add_error("message", _("This is required."))


class UseForm(ExpectationForm):
    USES = {
        "example": (_("Example phrases"), _("Teach a skill that such messages are meant for it.")),
        "case": (_("Test cases"), _("Warn of any change that would send them elsewhere.")),
        "skill": (_("New skill"), _("Start a skill with these as its examples.")),
    }

    text = forms.CharField(
        label=_("Messages"),
        help_text=_(
            "Phone numbers, email addresses and long ids are masked. Take out names and addresses yourself: "
            "versions are kept for ever."
        ),
        widget=forms.Textarea({"rows": 4}),
    )
    use = forms.ChoiceField(choices=[(key, key) for key in USES])
    skill = forms.ModelChoiceField(
        Skill.objects.none(), label=_("Skill"), required=False, empty_label=_("Choose…")
    )
    title = forms.CharField(label=_("Title"), max_length=200, required=False)
    team = forms.ModelChoiceField(Team.objects.none(), label=_("Team"), required=False, empty_label=None)

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        skills = policy.skills(user, Role.EDITOR).filter(removed_at=None).only("name", "title")
        self.fields["skill"].queryset = skills  # type: ignore[attr-defined]
        self.fields["team"].queryset = policy.teams(user, Role.EDITOR)  # type: ignore[attr-defined]

    def clean_text(self) -> list[str]:
        lines = list(dict.fromkeys(lists.split_lines(self.cleaned_data["text"])))
        if any(len(line) > limits.MESSAGE_CHARACTERS for line in lines):
            raise forms.ValidationError(_("A message can hold at most 8,000 characters."))
        return lines

    def clean(self) -> None:
        for name in ("title", "team") if self.cleaned_data.get("use") == "skill" else ("skill",):
            if name not in self.errors and not self.cleaned_data.get(name):
                self.add_error(name, _("This is required."))


class MisroutedForm(forms.Form):
    message = forms.CharField(
        label=_("The phrase"),
        max_length=limits.MESSAGE_CHARACTERS,
        help_text=_("Take out names and addresses: versions are kept for ever."),
        widget=forms.Textarea({"rows": 2}),
    )
    skill = forms.ModelChoiceField(Skill.objects.none(), label=_("It should go to"), empty_label=_("Choose…"))

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        skills = policy.skills(user, Role.EDITOR).filter(removed_at=None).only("name", "title")
        self.fields["skill"].queryset = skills  # type: ignore[attr-defined]

    def clean_message(self) -> str:
        return " ".join(self.cleaned_data["message"].split())
