"""A skill's regression cases, and how each fares with the draft."""

import hashlib
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from console.web import clashes, labels
from console.web.shortcuts import (
    actor,
    draft_kind,
    environment_named,
    errors_into,
    form_for,
    show,
    skill_for,
    skill_header,
)
from console.web.template_tags import draft_query
from skills_app.actions.errors import Conflict, invalid
from skills_app.actions.routing import previews
from skills_app.actions.skills import cases as case_actions
from skills_app.formats.pasted_cases import PastedCases, read_cases
from skills_app.models import Environment, Role, Skill
from skills_app.queries import skills
from skills_app.routing.regression import meets
from skills_app.spec import jsontext, transcripts
from skills_app.spec.skill import Case

from .forms import AddCasesForm, ChangeCaseForm, RewordCaseForm, previewed_lines

_PAGE_SIZE = 50


def cases(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR if request.method == "POST" else Role.VIEWER)
    kind, preview = draft_kind(request), {}
    is_preview = request.method == "POST" and "HX-Request" in request.headers
    if (form := form_for(request, AddCasesForm)).is_valid():
        with errors_into(form):
            document = skill.draft(kind).document
            pasted = read_cases(form.cleaned_data["text"], document, form.stated(), whole_lines=form.is_whole)
            picked = form.picked(pasted)
            preview = _preview(pasted, picked, document.cases)
            # What had to be guessed is added only once it has been shown.
            if not is_preview and (pasted.is_plain or picked is not None):
                if not (added := pasted.cases(picked)):
                    raise invalid("text", str(_("Type at least one message.")))
                count = len(case_actions.edit_cases(actor(request), skill, added, kind=kind).document.cases)
                messages.success(request, _("The draft's test cases: %(count)s.") % {"count": count})
                return redirect(reverse("skill-cases", args=[id]) + draft_query(kind))
            pasted.cases(picked)
    if is_preview:
        return render(request, "routing/pasted_cases.html", {"form": form, "is_live": True, **preview})

    header = skill_header(request, skill, "cases")
    page = Paginator(skill.draft(kind).document.cases[::-1], _PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [{"case": case, "key": jsontext.dumps(case.key), "digest": _digest(case)} for case in page]
    outcome = _with_results(request, skill, rows) if rows and header["may_edit"] else {}
    context = {
        "page": page,
        "rows": rows,
        "expectations": labels.EXPECTATIONS,
        **header,
        **outcome,
        **preview,
    }
    return show(request, "routing/cases.html", form, **context)


@require_POST
def change_case(request: HttpRequest, id: UUID) -> HttpResponse:
    user, skill, kind = actor(request), skill_for(request, id, Role.EDITOR), draft_kind(request)
    if not (form := ChangeCaseForm(request.POST)).is_valid() or not isinstance(form.cleaned_data["key"], str):
        raise Http404
    key, shown = form.cleaned_data["key"], form.shown()
    chosen = {name: form.cleaned_data[name] for name in ("expect", "must_pass")}
    with errors_into(form):
        if "remove" in request.POST:
            case_actions.edit_cases(user, skill, remove=[key], kind=kind)
        else:
            chosen |= {"calls": None} if "any_calls" in request.POST else {}
            chosen |= {"passage": None} if "any_passage" in request.POST else {}
            case_actions.change_case(user, skill, key, shown, chosen, clashes.chosen(request.POST), kind)
        return redirect(reverse("skill-cases", args=[id], query=request.GET))
    message = next((each.message for each in skill.draft(kind).document.cases if each.key == key), key)
    return show(request, "routing/case.html", form, message=message, **skill_header(request, skill, "cases"))


def reword_case(request: HttpRequest, id: UUID) -> HttpResponse:
    skill, kind = skill_for(request, id, Role.EDITOR), draft_kind(request)
    back, initial = reverse("skill-cases", args=[id]) + draft_query(kind), {}
    if request.method != "POST":
        known = skill.draft(kind).document.cases
        if (case := next((each for each in known if _digest(each) == request.GET.get("case")), None)) is None:
            messages.error(
                request, _("Someone has removed or reworded this test case since you opened the page.")
            )
            return redirect(back)
        earlier = transcripts.write(case.earlier, get_language() == "zh-hans")
        initial = {"key": case.key, "message": case.message, "earlier": earlier}
    if (form := form_for(request, RewordCaseForm, initial=initial)).is_valid():
        values = form.cleaned_data
        chosen = {"message": values["message"], "earlier": list(map(dict, values["earlier"]))}
        with errors_into(form):
            case_actions.change_case(actor(request), skill, values["key"], {}, chosen, kind=kind)
            return redirect(back)
    header = skill_header(request, skill, "cases")
    return show(request, "routing/case.html", form, message=_("Edit the test case"), may_save=True, **header)


def _digest(case: Case) -> str:
    """Returns a name for the case that is short enough for an address."""
    return hashlib.sha256(case.key.encode()).hexdigest()[:16]


def _preview(pasted: PastedCases, picked: set[int] | None, known: list[Case]) -> dict[str, Any]:
    by_key, taken = {case.key: case for case in known}, {each.number for each in pasted.taken(picked)}
    lines = [(each, *each.outcome(by_key), each.number in taken) for each in previewed_lines(pasted)]
    return {
        "pasted": pasted,
        "lines": [(line, case, labels.EXPECTATIONS[case.expect], *rest) for line, case, *rest in lines],
        "unlisted": len(pasted.lines) - len(lines),
    }


def _with_results(request: HttpRequest, skill: Skill, rows: list[dict[str, Any]]) -> dict[str, Any]:
    production = environment_named(Environment.PRODUCTION)
    try:
        typed = [row["case"] for row in rows]
        preview = previews.preview(actor(request), skill, production, typed, draft_kind(request))
    except Conflict as refusal:
        return {"unavailable": str(refusal)}
    for row, (_live, decision) in zip(rows, preview.decisions or [], strict=False):
        row |= {"decision": decision, "passes": meets(decision, skill.name, row["case"].expect)}
    return {"preview": preview, "titles": skills.skill_titles()}
