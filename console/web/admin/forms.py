"""The forms of the admins' pages."""

from functools import partial
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from console.web.forms import EditForm, SecretField
from skills_app.models import (
    Agent,
    ChatSetup,
    Connection,
    ConnectionValue,
    Environment,
    LanguageModel,
    Membership,
    Role,
    Team,
    User,
)
from skills_app.models.fields import zones
from skills_app.queries import audit
from skills_app.spec import jsontext, lists
from skills_app.spec.problems import InputError

ROLE_CHOICES = [("", _("Not a member")), *Role.choices]


class PersonForm(EditForm):
    password = SecretField(
        label=_("Password"), strip=False, help_text=_("At least 8 characters. Left empty, it is not changed.")
    )

    class Meta(EditForm.Meta):
        model = User
        fields = ["username", "name", "email", "password", "is_admin", "is_active"]

    def __init__(self, *args: Any, teams: list[Team], **options: Any) -> None:
        super().__init__(*args, **options)
        for each in Membership.objects.filter(user=self.instance.pk):
            self.initial[f"role_{each.team_id}"] = each.hand_role
        for team in teams:
            label = _("Role in %(team)s") % {"team": team}
            self.fields[f"role_{team.pk}"] = forms.ChoiceField(
                label=label, choices=ROLE_CHOICES, required=False
            )

    def clean(self) -> None:
        # The box is, or was when it was drawn, one that cannot be changed.
        if self.fields["is_admin"].disabled or self.base.get("is_admin_by_group"):
            del self.cleaned_data["is_admin"]


class TeamForm(EditForm):
    class Meta(EditForm.Meta):
        model = Team
        fields = ["name", "slug"]
        widgets = {"name": forms.TextInput({"data-proposes": "id_slug"})}


class PersonField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, person: User) -> str:
        return f"{person.name} ({person.username})" if person.name else person.username


class NewMemberForm(forms.Form):
    person = PersonField(User.objects.all(), label=_("Person"))
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices, initial=Role.EDITOR)


class SupervisorForm(forms.Form):
    supervisor = PersonField(User.objects.all(), label=_("New supervisor"))


class RoleForm(EditForm):
    person = forms.ModelChoiceField(User.objects.all(), widget=forms.HiddenInput)
    role = forms.ChoiceField(label=_("Role"), choices=ROLE_CHOICES, required=False)

    class Meta(EditForm.Meta):
        model = Membership
        fields = ["role"]


class EnvironmentForm(EditForm):
    class Meta(EditForm.Meta):
        model = Environment
        fields = ["name", "slug", "required_approvals"]


class ConnectionForm(EditForm):
    class Meta(EditForm.Meta):
        model = Connection
        fields = ["name", "description", "teams", "try_in_production", "most_calls", "encoding", "zone"]


class ClearValueForm(EditForm):
    class Meta(EditForm.Meta):
        model = ConnectionValue
        fields = ["revision"]


class WordsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return lists.split_words(super().clean(value))


class PairsField(forms.CharField):
    widget = forms.Textarea({"rows": 2, "class": "code"})

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return "\n".join(f"{key} = {jsontext.as_text(each)}" for key, each in value.items())

    def clean(self, value: Any) -> dict[str, str]:
        pairs = {}
        for line in lists.split_lines(super().clean(value)):
            key, sign, text = line.replace("＝", "=").partition("=")
            if not (sign and key.strip()):
                raise forms.ValidationError(_("Write “%(line)s” as name = value.") % {"line": line})
            pairs[key.strip()] = text.strip()
        return pairs


class AgentForm(EditForm):
    class Meta(EditForm.Meta):
        model = Agent
        fields = "__all__"
        field_classes = {"tags": WordsField, "promised_context": WordsField, "pinned_context": PairsField}

    def clean(self) -> None:
        # A word that the API set may hold a separator, and a value may be a number.
        base, cleaned = self.base, self.cleaned_data
        for name in ("tags", "promised_context"):
            if self.data.get(name) == ", ".join(base[name]):
                cleaned[name] = base[name]
        for key, value in base["pinned_context"].items():
            if cleaned.get("pinned_context", {}).get(key) == jsontext.as_text(value).strip():
                cleaned["pinned_context"][key] = value


class LanguageModelForm(EditForm):
    key = SecretField(label=_("API key"))

    class Meta(EditForm.Meta):
        model = LanguageModel
        fields = [
            "name",
            "base_url",
            "model",
            "key",
            "reasoning_effort",
            "streams",
            "replays_reasoning",
            "extra",
        ]
        widgets = {"extra": forms.Textarea({"rows": 2})}

    def clean_extra(self) -> object:
        try:
            return jsontext.loads(self.cleaned_data["extra"] or "{}")
        except InputError as error:
            raise forms.ValidationError(error.problems[0].text(gettext)) from None


class SetupForm(EditForm):
    field_order = ["language_model", "instructions", "zone"]

    class Meta(EditForm.Meta):
        model = ChatSetup
        exclude = ["agent"]
        field_classes = {"language_model": partial(forms.ModelChoiceField, empty_label=_("The first one"))}
        widgets = {"instructions": forms.Textarea({"rows": 4})}


class AuditFilter(forms.Form):
    skill = forms.CharField(label=_("Skill"), max_length=300, required=False)
    q = forms.CharField(label=_("Subject"), max_length=300, required=False)
    person = forms.CharField(label=_("Person"), max_length=300, required=False)
    action = forms.ChoiceField(
        label=_("Action"),
        choices=[
            ("", _("All")),
            *sorted(audit.KINDS.items(), key=lambda each: each[0].partition(".")[0]),
        ],
        required=False,
    )
    since = forms.DateField(label=_("First day"), required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label=_("Last day"), required=False, widget=forms.DateInput({"type": "date"}))
    zone = forms.CharField(required=False, widget=forms.HiddenInput({"data-zone": True}))

    def clean_zone(self) -> str:
        return self.cleaned_data["zone"] if self.cleaned_data["zone"] in zones() else "UTC"
