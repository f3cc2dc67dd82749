"""The playground, where a person talks to the built-in agent and sees the trace beside it."""

import secrets
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from console.web.forms import SecretField
from console.web.runs import traces
from console.web.shortcuts import actor, form_for, show
from console.web.skills import try_out
from skills_app.actions import policy
from skills_app.actions.chat import cases, start
from skills_app.actions.errors import Conflict
from skills_app.actions.escalations import answer
from skills_app.models import ConnectionValue, LanguageModel, Role, Run, User
from skills_app.models.fields import zones
from skills_app.queries import runs as run_queries
from skills_app.spec import jsontext
from skills_app.spec.bindings import DocumentsBinding
from skills_app.spec.dataflow import late_inputs
from skills_app.spec.problems import InputError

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
        start.in_playground(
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
        "turns": [
            (run, traces.STOP_REASONS.get((run.turn or {}).get("stop_reason", "")), _passages(run))
            for run in runs
        ],
        "is_busy": any(run.state in Run.BUSY for run in runs),
        "has_model": LanguageModel.objects.exists(),
    }
    if chosen:
        context |= traces.context(user, run_queries.trace(user, chosen.pk))
        context["to_fill_in"] = _turn_to_fill_in(chosen)
    return show(request, "chat/page.html", form, **context)


def call_by_hand(request: HttpRequest, id: UUID) -> HttpResponse:
    """The form in which a person does the model's part: picks a routed tool, and fills in its arguments."""
    turn = _own_turn(request, id)
    if not (offered := start.tools_to_call(turn)):
        return render(request, "chat/call.html")
    tool = next((each for _skill, each in offered if each.name == request.GET.get("tool")), offered[0][1])
    form = try_out.input_for(tool.parameters, request.POST)
    known = _last_context(actor(request), turn)
    for each in form.children:
        if request.method == "GET" and each.label in tool.context:
            each.text = jsontext.as_text(known.get(each.label, ""))
        elif request.method == "GET" and each.label == "query" and isinstance(tool.binding, DocumentsBinding):
            each.text = turn.arguments.get("message", "")
    # A user's token is not kept, so it is asked for again.
    tokens = forms.Form(request.POST or None, prefix="token")
    for name in sorted(ConnectionValue.all_token_names()) if turn.end_user else ():
        tokens.fields[name] = SecretField(label=name, required=False)
    context: dict[str, Any] = {"offered": offered, "tool": tool, "form": form, "tokens": tokens}
    context |= {"form_url": request.get_full_path(), "most_file_bytes": try_out.MOST_FILE_BYTES}
    if request.method == "POST" and "more" not in request.POST:
        # The session's facts may fill in the context.
        form.mark_missing((), later={*late_inputs(tool), *tool.context})
        if form.is_valid and not tokens.errors:
            arguments, filled = try_out.arguments_and_context(tool, form)
            filled |= {name: it for name, it in getattr(tokens, "cleaned_data", {}).items() if it}
            try:
                start.call_by_hand(actor(request), turn, tool.name, arguments, filled)
                return HttpResponseClientRedirect(reverse("playground-session", args=[turn.session]))
            except InputError as error:
                context["problems"] = error.problems
    return render(request, "chat/call.html", context)


def _passages(run: Run) -> list[dict[str, Any]] | None:
    """Returns what a call found in documents, or None if its result is of another kind."""
    found = run.result.get("passages") if isinstance(run.result, dict) else None
    if isinstance(found, list) and all(
        isinstance(it, dict) and {"file", "text"} <= it.keys() for it in found
    ):
        return found
    return None


def _last_context(user: User, turn: Run) -> dict[str, Any]:
    return dict(_own_turns(user).filter(session=turn.session).values_list("context", flat=True)[0])


@require_POST
def confirm_call(request: HttpRequest, id: UUID) -> HttpResponse:
    run = _own_turn(request, id)
    if {"allow", "deny"} & request.POST.keys():
        shown = run.escalations.filter(token=request.POST.get("allow") or request.POST.get("deny")).last()
        action = answer.allow if "allow" in request.POST else answer.deny
        action(actor(request), run, escalation=shown.pk if shown else 0)
    else:
        start.answer_confirmation(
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


def _turn_to_fill_in(run: Run) -> str | None:
    """Returns the id of the turn whose call the person may fill in, since no model has done so."""
    if "call" in run.arguments:
        return None if run.state in Run.BUSY else str(run.arguments["call"]["turn"])
    return str(run.pk) if run.turn and run.turn["stop_reason"] == "no_model" and run.turn["skills"] else None
