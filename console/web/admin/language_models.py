from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.edit_forms import EditForm, SecretField
from console.web.pages import admin, existing_or_new, show
from skills_app.actions.admin import language_models as actions
from skills_app.actions.admin import revisions
from skills_app.models import Agent, ChatSetup, LanguageModel
from skills_app.spec import jsontext
from skills_app.spec.problems import InputError


class LanguageModelForm(EditForm):
    key = SecretField(label=_("API key"))

    class Meta(EditForm.Meta):
        model = LanguageModel
        fields = ["name", "base_url", "model", "key", "streams", "replays_reasoning", "extra"]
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


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    admin(request)
    agents = [(agent, ChatSetup.of(agent.pk)) for agent in Agent.objects.all()]
    return render(request, "admin/chat.html", {"models": LanguageModel.objects.all(), "agents": agents})


def model(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(LanguageModel, id)
    initial = {"extra": jsontext.dumps(row.extra) if row.extra else ""}
    form = LanguageModelForm(request, row, initial=initial)
    form.fields["name"].disabled = id is not None
    if form.submit(actions.save_model, user, row):
        return redirect("chat")
    return show(request, "form_page.html", form, title=row if id else _("New language model"))


@require_POST
def probe(request: HttpRequest, id: int) -> HttpResponse:
    return render(
        request,
        "admin/probe.html",
        {"probe": actions.probe(admin(request), get_object_or_404(LanguageModel, pk=id))},
    )


@require_POST
def remove(request: HttpRequest, id: int) -> HttpResponse:
    user, row = admin(request), get_object_or_404(LanguageModel, pk=id)
    revisions.delete(row, request.POST.get("revision"), actions.remove_model, user, row)
    return redirect("chat")


def setup(request: HttpRequest, id: int) -> HttpResponse:
    user, agent = admin(request), get_object_or_404(Agent, pk=id)
    form = SetupForm(request, ChatSetup.of(id))
    if form.submit(actions.save_setup, user, agent):
        return redirect("chat")
    return show(request, "form_page.html", form, title=agent)
