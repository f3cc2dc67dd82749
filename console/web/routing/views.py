"""The pages that try a message on a draft, list real messages, and correct those that were misrouted."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web import labels
from console.web.shortcuts import (
    actor,
    draft_kind,
    environment_named,
    errors_into,
    form_for,
    paged,
    show,
    skill_for,
)
from console.web.skills import starters
from console.web.skills.forms import proposed_name
from skills_app.actions import policy
from skills_app.actions.errors import invalid
from skills_app.actions.routing import messages as message_actions
from skills_app.actions.routing import previews, sessions
from skills_app.actions.skills.cases import add_examples, edit_cases, keep_case, teach, usual_expectation
from skills_app.actions.skills.save import create_skill
from skills_app.models import Cause, Draft, Environment, Role, RoutedMessage, Run, Skill, User
from skills_app.queries import routing, runs, skills
from skills_app.routing.regression import turns_of
from skills_app.spec import documents, jsontext, transcripts
from skills_app.spec.masking import mask
from skills_app.spec.skill import Case

from .forms import KeepConversationForm, MisroutedForm, ProbeForm, UseForm

_MOST_CHOSEN = 500
_MOST_LISTED = 5
_ADDED = _("Added to the draft. It reaches agents once it is approved and published.")


@require_POST
def try_message(request: HttpRequest, id: UUID) -> HttpResponse:
    user, skill, kind = actor(request), skill_for(request, id, Role.EDITOR), draft_kind(request)
    if (step := request.POST.get("step")) == "clear":
        return HttpResponse()
    context: dict[str, Any] = {"skill": skill, "kind": kind, "form": (form := ProbeForm(request.POST))}
    if form.is_valid():
        case, expect = form.cleaned_data["case"], form.cleaned_data["expect"]
        preview = previews.preview(user, skill, environment_named(Environment.PRODUCTION), [case], kind)
        said = jsontext.dumps([*map(dict, case.earlier), {"role": "user", "text": case.message}])
        context |= {
            "preview": preview,
            "said": said,
            "again": jsontext.dumps({"said": said, "step": step or "", "expect": expect}),
            "expect": usual_expectation(skill.draft(kind).document, case),
            "expectations": labels.EXPECTATIONS,
            "titles": skills.skill_titles(),
        }
        if preview.turns:
            context["turns"] = [(t, *pair) for t, pair in zip(turns_of(case), preview.turns[0], strict=True)]
            if step == "keep":
                context["is_kept"] = keep_case(user, skill, case, expect or None, kind)
    return render(request, "routing/probe.html", context)


def keep_conversation(request: HttpRequest, id: int) -> HttpResponse:
    user, message = actor(request), get_object_or_404(RoutedMessage, pk=id)
    real = sessions.as_case(user, message, Role.EDITOR)
    initial = {
        "earlier": transcripts.write(real.earlier, get_language() == "zh-hans"),
        "message": real.message,
        "skill": Skill.objects.filter(name=message.skill_name).first(),
        "expect": "served" if real.earlier else "first",
    }
    if (form := form_for(request, KeepConversationForm, user=user, initial=initial)).is_valid():
        with errors_into(form):
            skill, case = (
                form.cleaned_data["skill"],
                Case(message=form.cleaned_data["message"], **form.stated()),
            )
            edit_cases(user, skill, [case])
            messages.success(request, _ADDED)
            return redirect("skill-cases", skill.pk)
    title = _("Keep the conversation as a test case")
    return show(request, "form_page.html", form, title=title, button=_("Add to the draft"))


@require_safe
def message_list(request: HttpRequest, environment: str) -> HttpResponse:
    user, where = actor(request), environment_named(environment)
    context: dict[str, Any] = {
        "environment": where,
        "environments": Environment.objects.all(),
        "may_edit": policy.teams(user, Role.EDITOR).exists(),
    }
    if "skill" not in request.GET:
        groups = message_actions.unmatched_groups(user, where, ignored="ignored" in request.GET)
        page = paged(request, [(group, sum(each.count for each in group)) for group in groups], 20)
        context |= {"page": page, "just_ignored": request.session.pop("just_ignored", [])}
        return render(request, "routing/unmatched.html", context)
    names = routing.routed_messages(user, where).order_by("skill_name").values_list("skill_name", flat=True)
    page = paged(request, routing.routed_messages(user, where, request.GET["skill"]), 50)
    context |= {"page": page, "skill_names": names.distinct(), "titles": skills.skill_titles()}
    return render(request, "routing/routed.html", context)


def use_messages(request: HttpRequest, environment: str) -> HttpResponse:
    user, where = actor(request), environment_named(environment)
    policy.require_any_team(user, Role.EDITOR)
    chosen = list(policy.messages(user).filter(environment=where, pk__in=_ids(request.GET)))
    went_to = Skill.objects.filter(name=chosen[0].skill_name).first() if chosen else None
    initial = {
        "text": "\n".join(dict.fromkeys(" ".join(mask(each.text).split()) for each in chosen)),
        "use": "case" if went_to else "example",
        "skill": went_to,
    }
    if (form := form_for(request, UseForm, user=user, initial=initial)).is_valid():
        with errors_into(form), transaction.atomic():
            skill = _add_to_draft(user, form)
            message_actions.ignore(user, [each.pk for each in chosen])
            messages.success(request, _ADDED)
            return redirect("skill-cases" if form.cleaned_data["use"] == "case" else "skill", skill.pk)
    answer = chosen[0] if len(chosen) == 1 and (chosen[0].is_follow_up or chosen[0].last_reply) else None
    return show(request, "routing/use.html", form, environment=where, answer=answer)


@require_POST
def ignore_messages(request: HttpRequest, environment: str) -> HttpResponse:
    where, ids = environment_named(environment), _ids(request.POST)
    # Both buttons post the same ticks.
    if "use" in request.POST:
        return redirect(reverse("messages-use", args=[where.slug], query={"message": ids}))
    if message_actions.ignore(actor(request), ids):
        request.session["just_ignored"] = ids
    elif not ids:
        messages.warning(request, _("Tick at least one message."))
    return redirect("messages", where.slug)


@require_POST
def restore_messages(request: HttpRequest, environment: str) -> HttpResponse:
    where, ids = environment_named(environment), _ids(request.POST)
    if message_actions.restore(actor(request), ids):
        messages.success(request, _("The messages are back on the list."))
    elif not ids:
        messages.warning(request, _("Tick at least one message."))
    return redirect("messages", where.slug)


def _add_to_draft(user: User, form: UseForm) -> Skill:
    values = form.cleaned_data
    if values["use"] == "example":
        return add_examples(user, values["skill"], values["text"]).skill
    if values["use"] == "case":
        cases = [Case(message=line, **form.stated()) for line in values["text"]]
        return edit_cases(user, values["skill"], cases).skill
    if not (name := proposed_name(values["title"])):
        raise invalid("title", str(_("Type a name in Latin letters or Chinese.")))
    document = starters.document("answer", name, values["title"], values["team"])
    return create_skill(user, documents.parse({**document, "examples": values["text"]})).skill


def _ids(data: QueryDict) -> list[int]:
    texts = data.getlist("message")[:_MOST_CHOSEN]
    return [int(text) for text in texts if text.isdecimal() and len(text) < 19]


@dataclass(frozen=True)
class Misrouted:
    run: Run
    phrase: str
    went_to: str
    needed: Skill
    is_test_case: bool


def misrouted_runs(
    viewer: User, environment: Environment, since: datetime, skill: str = ""
) -> list[Misrouted]:
    skill_uses = runs.search_skill_uses(viewer, environment, skill, cause=Cause.ROUTING)[0]
    newest: dict[tuple[str, Skill], Run] = {}
    for each in skill_uses:
        if each.skill and each.run.created_at >= since and len(newest) < _MOST_LISTED:
            newest.setdefault((_phrase_of(each.run), each.skill), each.run)
    drafts = Draft.objects.filter(kind=Draft.Kind.MAIN, skill__in=[needed for _phrase, needed in newest])
    cases = {(case.key, draft.skill_id) for draft in drafts for case in draft.document.cases}
    return [
        Misrouted(
            run, phrase, next(iter((run.turn or {})["skills"]), ""), needed, (phrase, needed.pk) in cases
        )
        for (phrase, needed), run in newest.items()
    ]


def _phrase_of(run: Run) -> str:
    return " ".join(runs.message_of(run).split())


def misrouted_form(viewer: User, trace: runs.Trace) -> MisroutedForm | None:
    if not (trace.run.turn and policy.teams(viewer, Role.EDITOR).exists()):
        return None
    needed = [use.skill for use in trace.uses if use.cause == Cause.ROUTING]
    initial = {"message": _phrase_of(trace.run), "skill": Skill.objects.filter(name__in=needed[:1]).first()}
    return MisroutedForm(user=viewer, initial=initial)


def fix_misrouted(request: HttpRequest, id: UUID) -> HttpResponse:
    user = actor(request)
    policy.require_any_team(user, Role.EDITOR)
    initial = {"message": _phrase_of(runs.trace(user, id).run)}
    if (form := form_for(request, MisroutedForm, user=user, initial=initial)).is_valid():
        with errors_into(form):
            draft = teach(user, **form.cleaned_data)
            done = _("The phrase is now an example and a test case. Check below that it passes, then submit.")
            messages.success(request, done)
            return redirect("skill-cases", draft.skill_id)
    return show(request, "form_page.html", form, title=_("Went to the wrong skill?"), button=_("Mend"))
