"""Searching runs, and one run's trace."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from console import traces
from console.web.pages import actor
from skills_app.actions import policy
from skills_app.models import Cause, Environment, Mention, Role

from . import misrouted, showing

_ANY = [("", _("All"))]


class RunFilter(forms.Form):
    session = forms.CharField(label=_("Session"), max_length=200, required=False)
    skill = forms.CharField(
        label=_("Skill"), max_length=64, required=False, widget=forms.TextInput({"list": "names"})
    )
    outcome = forms.ChoiceField(label=_("Outcome"), choices=_ANY + Mention.Outcome.choices, required=False)
    cause = forms.ChoiceField(label=_("Cause"), choices=_ANY + Cause.choices, required=False)
    environment = forms.ModelChoiceField(
        Environment.objects.all(),
        to_field_name="slug",
        label=_("Environment"),
        empty_label=_("All"),
        required=False,
    )
    release = forms.IntegerField(label=_("Release"), min_value=0, max_value=2**31 - 1, required=False)


class Paging(forms.Form):
    before = forms.IntegerField(min_value=1, max_value=2**63 - 1, required=False)


@require_safe
def runs(request: HttpRequest) -> HttpResponse:
    form, paging, viewer = RunFilter(request.GET), Paging(request.GET), actor(request)
    is_valid = form.is_valid() and paging.is_valid()
    found, before = (
        traces.search(viewer, **form.cleaned_data, **paging.cleaned_data) if is_valid else ([], None)
    )
    context = {
        "form": form,
        "rows": [(each, traces.message_of(each.run)) for each in found],
        "before": before,
        "names": policy.skills(viewer).filter(removed_at=None).values_list("name", "title")[:500],
    }
    return render(request, "traces/runs.html", context)


@require_safe
def run(request: HttpRequest, id: UUID) -> HttpResponse:
    viewer = actor(request)
    trace = traces.trace(viewer, id)
    context = showing.context(viewer, trace) | {"mend_form": misrouted.form_on(viewer, trace)}
    if trace.decision and trace.run.agent_id:
        same = policy.messages(viewer, Role.EDITOR).filter(
            agent=trace.run.agent_id, session=trace.run.session
        )
        context["real_message"] = same.filter(
            text=trace.run.arguments["message"].replace("\x00", " ").strip()
        ).first()
    return render(request, "traces/run.html", context)
