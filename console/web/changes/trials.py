"""The pages for a change's trial and its set time."""

from contextlib import nullcontext, suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from console.web.releases.views import confirmed_step
from console.web.shortcuts import actor, change_for, errors_into, form_for, show
from skills_app.actions.errors import Conflict
from skills_app.actions.publishing import lifecycle, publish, trial_comparison, trials
from skills_app.actions.publishing.lifecycle import Step
from skills_app.models import Change, Trial

from .forms import AudienceForm, ScheduleForm

_WAIT_SECONDS = 5
_GROUPS = {trial_comparison.CHANGED: _("The skills in this change"), trial_comparison.ALL: _("All skills")}


def choose_audience(request: HttpRequest, id: int) -> HttpResponse:
    change = change_for(request, id)
    is_running = change.state == Change.State.TRIAL
    _require(request, change, Step.STEER_TRIAL if is_running else Step.START_TRIAL)
    if (form := form_for(request, AudienceForm, change=change)).is_valid():
        with errors_into(form):
            trials.set_audience(actor(request), change, wait_seconds=_WAIT_SECONDS, **form.cleaned_data)
            return redirect("change", id)
    title = _("Change who is in the trial") if is_running else _("Try it on a few first")
    button = _("Save") if is_running else _("Start the trial")
    return show(request, "changes/trial_audience.html", form, title=title, button=button, change=change)


def abort(request: HttpRequest, id: int) -> HttpResponse:
    return confirmed_step(request, id, Step.STOP_TRIAL, trials.abort, "changes/trial_stop.html")


@require_safe
def figures(request: HttpRequest, id: int) -> HttpResponse:
    trial = get_object_or_404(Trial, change=change_for(request, id))
    if request.htmx and trial.ending:  # type: ignore[attr-defined]
        return HttpResponseClientRefresh()
    return render(request, "changes/trial_figures.html", trial_card(trial.change))


def schedule(request: HttpRequest, id: int) -> HttpResponse:
    _require(request, change := change_for(request, id), Step.SCHEDULE)
    if (form := form_for(request, ScheduleForm, initial={"publish_at": change.publish_at})).is_valid():
        with errors_into(form):
            publish.schedule(actor(request), change, **form.cleaned_data)
            return redirect("change", id)
    return show(request, "form_page.html", form, title=_("Publish at a set time"))


def trial_card(change: Change) -> dict[str, Any]:
    if (trial := Trial.objects.filter(change=change).first()) is None:
        return {}
    groups = [(_GROUPS[group], sides) for group, sides in trial_comparison.compare(trial).items()]
    return {"trial": trial, "groups": groups, "fewest_uses": trial_comparison.FEWEST_USES}


def _require(request: HttpRequest, change: Change, step: Step) -> None:
    """Refuses a step that is not allowed now, but lets a POST through a conflict.

    The form that was sent then keeps its input, and shows the action's refusal beside it.
    """
    with suppress(Conflict) if request.method == "POST" else nullcontext():
        lifecycle.require(actor(request), change, step)
