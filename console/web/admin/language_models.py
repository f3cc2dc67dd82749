from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.edit_forms import EditForm, SecretField
from console.web.pages import admin, errors_into, existing_or_new, show
from skills_app.actions.admin import language_models as actions
from skills_app.actions.admin import revisions
from skills_app.models import Agent, ChatSetup, LanguageModel
from skills_app.spec import jsontext
from skills_app.spec.problems import InputError


class ModelForm(EditForm):
    name = forms.CharField(label=_("Name"), help_text=_("Used in the API. It cannot be changed later."))
    base_url = forms.CharField(
        label=_("Base URL"), help_text=_("Of an OpenAI-compatible service. It usually ends in /v1.")
    )
    model = forms.CharField(label=_("The model's name there"))
    key = SecretField(
        label=_("API key"),
        required=False,
        help_text=_("Stored encrypted, and never shown again. Left empty, it is not changed."),
    )
    streams = forms.BooleanField(
        label=_("Ask for answers as a stream"),
        required=False,
        help_text=_("Some thinking models answer in no other way."),
    )
    replays_reasoning = forms.BooleanField(
        label=_("Send the model's reasoning back to it"),
        required=False,
        help_text=_("If the service objects, the other way is tried."),
    )
    extra = forms.CharField(
        label=_("More fields for each request"),
        required=False,
        help_text=_('As JSON, such as {"temperature": 0}.'),
        widget=forms.Textarea({"rows": 2}),
    )

    def clean_extra(self) -> object:
        try:
            return jsontext.loads(self.cleaned_data["extra"] or "{}")
        except InputError as error:
            raise forms.ValidationError(error.problems[0].text(gettext)) from None


class SetupForm(EditForm):
    language_model = forms.ModelChoiceField(
        LanguageModel.objects.all(), label=_("Language model"), empty_label=_("The first one"), required=False
    )
    instructions = forms.CharField(
        label=_("Instructions"),
        required=False,
        help_text=_("Who the agent is, and its tone."),
        widget=forms.Textarea({"rows": 4}),
    )
    zone = forms.CharField(label=_("Time zone"), help_text=_("For messages that name none."))
    offer = forms.ChoiceField(label=_("What the model is given"), choices=ChatSetup.Offer.choices)
    most_tools = forms.IntegerField(label=_("Most tools at a time"))
    prompt_tokens = forms.IntegerField(label=_("Tokens of the whole prompt"))
    index_tokens = forms.IntegerField(label=_("Tokens of the short list"))
    most_calls = forms.IntegerField(label=_("Stop after this many tool calls in a turn"))
    most_failures = forms.IntegerField(label=_("Stop after this many failures in a row"))
    most_corrections = forms.IntegerField(label=_("Stop after this many corrections of one tool's arguments"))
    seconds = forms.IntegerField(label=_("Stop after this many seconds"))
    stop_reply = forms.CharField(label=_("When stopped, tell the user"))
    handoff_queue = forms.CharField(label=_("When stopped, hand over to this queue"), required=False)


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    admin(request)
    agents = [(agent, ChatSetup.of(agent.pk)) for agent in Agent.objects.all()]
    return render(request, "admin/chat.html", {"models": LanguageModel.objects.all(), "agents": agents})


def model(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(LanguageModel, id)
    initial = {"extra": jsontext.dumps(row.extra) if row.extra else ""}
    form = ModelForm(request, row, initial=initial)
    form.fields["name"].disabled = id is not None
    if form.is_valid():
        with errors_into(form):
            form.save_with(actions.save_model, user, row)
            messages.success(request, _("Saved."))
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
    if (form := SetupForm(request, ChatSetup.of(id))).is_valid():
        with errors_into(form):
            form.save_with(actions.save_setup, user, agent)
            messages.success(request, _("Saved."))
            return redirect("chat")
    return show(request, "form_page.html", form, title=agent)
