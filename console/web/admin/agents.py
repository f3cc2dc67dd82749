from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.edit_forms import EditForm
from console.web.pages import admin, existing_or_new, show
from console.web.resubmission import once_only
from skills_app.actions.admin import agents as actions
from skills_app.models import Agent, AgentKey
from skills_app.spec import jsontext, lists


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


@require_safe
def agents(request: HttpRequest) -> HttpResponse:
    admin(request)
    rows = Agent.objects.select_related("environment").prefetch_related("teams")
    return render(request, "admin/agents.html", {"agents": rows})


def agent(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Agent, id)
    form = AgentForm(request, row)
    if saved := form.submit(actions.save_agent, user, row, may_break=form.may_break):
        return redirect("agent", saved.pk)
    return show(request, "admin/agent.html", form, title=row if id else _("New agent"), agent=row)


@require_POST
@once_only("agent")
def issue_key(request: HttpRequest, id: int) -> HttpResponse:
    user, row = admin(request), get_object_or_404(Agent, pk=id)
    _key, token = actions.issue_key(user, row)
    return render(request, "admin/keys.html", {"agent": row, "new_secret": token})


@require_POST
def revoke_key(request: HttpRequest, id: int, key: int) -> HttpResponse:
    actions.revoke_key(admin(request), get_object_or_404(AgentKey, agent__pk=id, pk=key))
    messages.success(request, _("The key is revoked."))
    return redirect("agent", id)
