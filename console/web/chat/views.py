"""The playground, where a person talks to the built-in agent and sees the trace beside it."""

import secrets
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from console.web.runs import traces
from console.web.shortcuts import actor, form_for, show
from console.web.skills.try_out import runnable_tools
from skills_app.actions import policy
from skills_app.actions.chat import cases
from skills_app.actions.chat.start import answer_confirmation, in_playground
from skills_app.actions.errors import Conflict
from skills_app.actions.escalations import answer
from skills_app.models import ConnectionValue, LanguageModel, Role, Run, User
from skills_app.models.fields import zones
from skills_app.queries import runs as run_queries

from .forms import MessageForm

_TURNS_SHOWN = 50


@require_safe
def new_session(request: HttpRequest) -> HttpResponse:
    policy.require_any_team(actor(request), Role.EDITOR)
    return redirect("playground-session", secrets.token_hex(6))


def playground(request: HttpRequest, name: str) -> HttpResponse:
    user = actor(request)
    policy.require_any_team(user, Role.EDITOR)
    form = form_for(request, MessageForm, user=user, initial=_last_choices(user))
    if form.is_valid():
        values = form.cleaned_data
        options = {"agent": values["agent"], "zone": values["zone"] if values["zone"] in zones() else ""}
        in_playground(
            user,
            values["message"],
            name[:200],
            values["context"],
            with_drafts=values["against"] == "drafts",
            **options,
        )
        return redirect("playground-session", name)
    runs = list(_own_turns(user).filter(session=name[:200]).defer("used_texts")[:_TURNS_SHOWN])[::-1]
    chosen = next((run for run in runs if str(run.pk) == request.GET.get("run")), runs[-1] if runs else None)
    context: dict[str, Any] = {
        "session": name,
        "turns": [(run, traces.STOP_REASONS.get((run.turn or {}).get("stop_reason", ""))) for run in runs],
        "is_busy": any(run.state in Run.BUSY for run in runs),
        "has_model": LanguageModel.objects.exists(),
    }
    if chosen:
        context |= traces.context(user, run_queries.trace(user, chosen.pk)) | _to_try(user, chosen)
    return show(request, "chat/page.html", form, **context)


@require_POST
def confirm_call(request: HttpRequest, id: UUID) -> HttpResponse:
    run = _own_turn(request, id)
    if {"allow", "deny"} & request.POST.keys():
        shown = run.escalations.filter(token=request.POST.get("allow") or request.POST.get("deny")).last()
        action = answer.allow if "allow" in request.POST else answer.deny
        action(actor(request), run, escalation=shown.pk if shown else 0)
    else:
        answer_confirmation(
            actor(request), run, agrees="yes" in request.POST, confirmation=request.POST.get("yes", "")
        )
    return redirect(reverse("playground-session", args=[run.session], query={"run": str(id)}))


@require_POST
def keep_as_case(request: HttpRequest, id: UUID) -> HttpResponse:
    try:
        context: dict[str, Any] = {"draft": cases.save_turn_as_case(actor(request), _own_turn(request, id))}
    except Conflict as refusal:
        context = {"refusal": refusal}
    return render(request, "chat/kept.html", context)


def _own_turns(user: User) -> QuerySet[Run]:
    return Run.objects.filter(user=user, kind=Run.Kind.CHAT).order_by("-created_at")


def _own_turn(request: HttpRequest, id: UUID) -> Run:
    return get_object_or_404(_own_turns(actor(request)), pk=id)


def _last_choices(user: User) -> dict[str, Any]:
    last = _own_turns(user).only("arguments", "context", "end_user").first()
    if last is None:
        # The names that agents send, for the person to give test values to.
        names = sorted({name for agent in policy.agents(user, Role.EDITOR) for name in agent.known_context})
        # The API takes any name, but one with a line break would make the form refuse its own text.
        return {"context": "".join(f"{name}: \n" for name in names if name.isprintable())}
    # A user's token is not kept, so it is asked for again.
    context = last.context | dict.fromkeys(
        sorted(ConnectionValue.all_token_names()) if last.end_user else (), ""
    )
    return {
        "against": "drafts" if last.arguments["with_drafts"] else "live",
        "agent": last.arguments["settings_of"],
        "context": "".join(f"{name}: {value}\n" for name, value in context.items()),
    }


def _to_try(user: User, run: Run) -> dict[str, Any]:
    """Lists the routed skills to try by hand, since without a model the person fills in the arguments."""
    names = run.turn["skills"] if run.turn and run.turn["stop_reason"] == "no_model" else []
    skills = policy.skills(user, Role.EDITOR).filter(name__in=names)
    runnable = [skill for skill in skills if runnable_tools(skill.main_draft().document)]
    return {"to_try": sorted(runnable, key=lambda skill: names.index(skill.name))}
