"""Releasing with care: a canary, or a set time."""

from contextlib import nullcontext, suppress
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from skills_app.actions.canaries import audience, comparison, ending
from skills_app.actions.changes import lifecycle
from skills_app.actions.changes import schedule as scheduling
from skills_app.actions.changes.lifecycle import Step
from skills_app.actions.errors import Conflict
from skills_app.models import Agent, Canary, Change

from .pages import actor, change_for, errors_into, form_for, show
from .releases import confirmed_step
from .times import MomentField, ZonedForm

_WAIT_SECONDS = 5
_GROUPS = {comparison.CHANGED: _("The skills in this change"), comparison.ALL: _("All skills")}


class AudienceForm(forms.Form):
    percent = forms.IntegerField(
        label=_("Share of sessions, in percent"),
        min_value=0,
        max_value=100,
        help_text=_("A session stays on its side. Requests that name no session get what is live."),
    )
    agents = forms.ModelMultipleChoiceField(
        Agent.objects.none(),
        label=_("And everything from these agents"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, *data: Any, change: Change) -> None:
        canary = Canary.objects.filter(change=change).first()
        chosen = {"percent": canary.percent, "agents": canary.agents.all()} if canary else {"percent": 10}
        super().__init__(*data)
        self.initial = chosen
        self.fields["agents"].queryset = change.environment.agents.all()  # type: ignore[attr-defined]


class ScheduleForm(ZonedForm):
    publish_at = MomentField(
        label=_("Publish at"),
        required=False,
        help_text=_("In your time zone. The checks run again then. Leave it empty to publish by hand."),
    )


def choose_audience(request: HttpRequest, id: int) -> HttpResponse:
    change = change_for(request, id)
    is_running = change.state == Change.State.CANARY
    _require(request, change, Step.STEER_TRIAL if is_running else Step.START_TRIAL)
    if (form := form_for(request, AudienceForm, change=change)).is_valid():
        with errors_into(form):
            audience.set_audience(actor(request), change, wait_seconds=_WAIT_SECONDS, **form.cleaned_data)
            return redirect("change", id)
    title = _("Change who is in the trial") if is_running else _("Try it on a few first")
    button = _("Save") if is_running else _("Start the trial")
    return show(request, "canaries/audience.html", form, title=title, button=button, change=change)


def abort(request: HttpRequest, id: int) -> HttpResponse:
    return confirmed_step(request, id, Step.STOP_TRIAL, ending.abort, "canaries/stop.html")


@require_safe
def figures(request: HttpRequest, id: int) -> HttpResponse:
    canary = get_object_or_404(Canary, change=change_for(request, id))
    if request.htmx and canary.ending:  # type: ignore[attr-defined]
        return HttpResponseClientRefresh()
    return render(request, "canaries/figures.html", canary_card(canary.change))


def schedule(request: HttpRequest, id: int) -> HttpResponse:
    _require(request, change := change_for(request, id), Step.SCHEDULE)
    if (form := form_for(request, ScheduleForm, initial={"publish_at": change.publish_at})).is_valid():
        with errors_into(form):
            scheduling.schedule(actor(request), change, **form.cleaned_data)
            return redirect("change", id)
    return show(request, "form_page.html", form, title=_("Publish at a set time"))


def canary_card(change: Change) -> dict[str, Any]:
    if (canary := Canary.objects.filter(change=change).first()) is None:
        return {}
    groups = [(_GROUPS[group], sides) for group, sides in comparison.compare(canary).items()]
    return {"canary": canary, "groups": groups, "fewest_uses": comparison.FEWEST_USES}


def _require(request: HttpRequest, change: Change, step: Step) -> None:
    """A form that was sent keeps its input, and shows the action's refusal beside it."""
    with suppress(Conflict) if request.method == "POST" else nullcontext():
        lifecycle.require(actor(request), change, step)
