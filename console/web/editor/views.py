"""The skill editor's page, its side panel, and the endpoint that it saves through as one types."""

from typing import Any, get_args
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import escape
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from console.web import clashes, labels
from console.web.shortcuts import actor, draft_kind, errors_into, show, skill_for, skill_header, team_context
from console.web.skills.forms import revision_in
from console.web.workflows import diagram
from skills_app.actions import handlers, policy
from skills_app.actions.errors import Conflict, StaleDraft
from skills_app.actions.routing import lint
from skills_app.actions.runs.tried_drafts import tools_to_try
from skills_app.actions.skills.guards import add_guard, add_guard_case
from skills_app.actions.skills.proposals import ask_for_proposals
from skills_app.actions.skills.save import save_draft
from skills_app.formats import catalog, tool_definitions
from skills_app.formats.pasted_rows import read_table
from skills_app.models import Connection, Draft, Environment, LanguageModel, ProposalJob, Role, Skill, Team
from skills_app.queries import guard_tests, guards, skills
from skills_app.spec import bindings, documents, jsontext, model_view
from skills_app.spec import skill as spec
from skills_app.spec.problems import InputError
from skills_app.spec.scope import WIDEST

from . import notes
from .companion_form import CompanionForm
from .form_data import Posted
from .guard_templates import TEMPLATES
from .schema_form import Row
from .skill_form import SkillForm
from .tool_picker import ToolPicker


@require_safe
def edit(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id)
    draft = skill.draft(draft_kind(request))
    document = draft.document
    context = {
        **skill_header(request, skill, "edit"),
        **_form_context(request, skill, SkillForm(document, linked_guard=request.GET.get("guard"))),
        **_preview_context(document, ""),
        "draft": draft,
        "unmerged": draft.unmerged(),
        "can_run": bool(tools_to_try(document)),
        "notes": notes.left_to_do(document),
        "formats": list(tool_definitions.FORMATS),
    }
    return render(request, "editor/page.html", context)


@require_POST
def save(request: HttpRequest, id: UUID) -> HttpResponse:
    skill, posted = skill_for(request, id, Role.EDITOR), Posted(request.POST)
    source = documents.parse(jsontext.loads(posted.value("source")))
    edited = SkillForm(source).edited(posted)
    try:
        if not posted.errors:
            return _save(request, skill, source, documents.parse(edited), posted)
    except InputError as error:
        posted.errors.update(notes.by_control(edited, error.problems))
    return JsonResponse({"errors": posted.errors}, status=422)


@require_safe
def tips(request: HttpRequest, id: UUID) -> HttpResponse:
    """Returns the draft's warnings, by control.

    The page asks for them apart from the save, which must never wait for the encoder.
    """
    skill = skill_for(request, id)
    document = skill.draft(draft_kind(request)).document
    # A blank form has enough to say already.
    found = lint.of_draft(skill, document) if document.description.strip() else []
    found = [*found, *notes.tags_spelled_otherwise(document, skills.tags(actor(request)))]
    return JsonResponse(notes.by_control(document.model_dump(), found))


@require_POST
def proposals(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR)
    try:
        answer = ask_for_proposals(actor(request), skill, draft_kind(request))
        context: dict[str, Any] = {"job" if isinstance(answer, ProposalJob) else "proposals": answer}
    except Conflict as refusal:
        context = {"refusal": refusal}
    return render(request, "editor/proposals.html", context)


def guard_templates(request: HttpRequest, id: UUID) -> HttpResponse:
    """Shows the templates, or the form of one, and adds the guard that its picks make."""
    skill, kind = skill_for(request, id, Role.EDITOR), draft_kind(request)
    document = skill.draft(kind).document
    context: dict[str, Any] = {
        "url": f"{request.path}?draft={kind}",
        "templates": TEMPLATES.values(),
        "count": len(document.guards),
        **team_context(actor(request)),
    }
    if (template := TEMPLATES.get(request.GET.get("template", ""))) is None:
        return render(request, "editor/guard_templates.html", context)
    is_final = request.method == "POST"
    form = template(ToolPicker(document), request.POST if is_final else request.GET, is_final=is_final)
    if form.is_valid():
        with errors_into(form):
            others = add_guard(actor(request), skill, form.guard, form.remember, kind)
            context |= {"is_added": True, "others": others}
    return show(request, "editor/guard_templates.html", form, **context)


@require_POST
def keep_verdict(request: HttpRequest, id: UUID) -> HttpResponse:
    """Makes a guard's verdict in a run one of its tests, and opens that guard."""
    name, title, step = (request.POST.get(each, "") for each in ("skill", "guard", "step"))
    skill, seen = guard_tests.recorded_case(actor(request), id, name, title, step)
    added = add_guard_case(actor(request), skill, title, seen, kind := draft_kind(request))
    messages.success(request, _("The guard's draft has the test “%(title)s”.") % {"title": added.case.title})
    if added.hidden:
        lacking = _("Traces hide these values, so type them into the test: %(names)s")
        messages.warning(request, lacking % {"names": ", ".join(added.hidden)})
    return redirect(
        reverse("skill", args=[skill.pk], query={"draft": kind, "guard": title}, fragment="guards")
    )


def _save(
    request: HttpRequest, skill: Skill, source: spec.Skill, mine: spec.Skill, posted: Posted
) -> HttpResponse:
    kind = draft_kind(request)
    try:
        draft = save_draft(
            actor(request),
            skill,
            mine,
            None,
            while_typing=True,
            kind=kind,
            base=_last_saved(skill.draft(kind), posted) or source,
            choices=clashes.chosen(request.POST) if posted.value("resolve") else None,
        )
    except StaleDraft as refusal:
        context = {"draft": skill.draft(kind), "clashes": clashes.of_skill(refusal.clashes)}
        controls = [notes.control_for_clash(mine.model_dump(), each) for each in refusal.clashes]
        conflict = render_to_string("editor/conflict.html", context)
        return JsonResponse({"conflict": conflict, "controls": controls}, status=409)

    document = draft.document
    panel = _preview_context(document, posted.value("format"))
    reply = {
        "revision": draft.revision,
        "base": documents.to_text(mine),
        "pasted": _paste_previews(source, posted),
        "title": document.label,
        "can_run": bool(tools_to_try(document)),
        "notes": notes.left_to_do(document),
        "corrections": posted.corrections,
        "preview": render_to_string("editor/preview.html", panel),
        "diagrams": render_to_string("editor/diagrams.html", panel),
        "states": render_to_string("skills/states.html", skill_header(request, skill)),
    }
    # The form is drawn again when its shape changes, or when the draft holds someone else's edits.
    if posted.value("op") or documents.content_hash(mine) != draft.content_hash:
        context = _form_context(request, skill, SkillForm(document, posted))
        reply["form"] = render_to_string("editor/fields.html", context)
    else:
        written = render_to_string(
            "editor/model_written.html", {"companions": CompanionForm(skill, document, posted)}
        )
        reply["parts"] = _changing_parts(SkillForm(document, posted)) | {"by-model": written}
    return JsonResponse(reply)


def _changing_parts(form: SkillForm) -> dict[str, str]:
    """Renders the summaries, the open guard's sentence and its tests' verdicts, by their elements' ids."""
    parts: dict[str, str] = {f"gist.{name}": escape(line) for name, line in form.summaries.items()}
    parts |= {f"label.{each.prefix}": escape(each.tool.name) for each in form.tools}
    for guard in (each for each in form.guards if each.is_open):
        parts[f"view.{guard.prefix}"] = render_to_string(
            "editor/guard_head.html", {"each": guard, "labels": labels}
        )
        for test in guard.cases:
            parts[f"verdict.{test.prefix}"] = render_to_string("editor/guard_verdict.html", {"test": test})
    return parts


def _last_saved(draft: Draft, posted: Posted) -> spec.Skill | None:
    """Returns what the form's controls stood for at its last save.

    The page keeps that, however long it stays open.
    """
    if text := posted.value("base"):
        return documents.parse(jsontext.loads(text))
    return draft.document_at(revision_in(posted.value("revision")))


def _paste_previews(source: spec.Skill, posted: Posted) -> dict[str, str]:
    """Renders how the text in each table's paste box is read, by the box's name."""
    previews: dict[str, str] = {}
    for name in (f"tools.{index}.binding.pasted" for index in range(len(source.tools))):
        if (text := posted.value(name)).strip():
            try:
                context: dict[str, Any] = {"table": read_table(text)}
            except InputError as error:
                context = {"problems": error.problems}
            previews[name] = render_to_string("editor/paste_preview.html", context)
    return previews


def _form_context(request: HttpRequest, skill: Skill, form: SkillForm) -> dict[str, Any]:
    teams = {team.slug: team.name for team in policy.teams(actor(request), Role.EDITOR)}
    granted = Connection.objects.filter(teams__slug=form.skill.team)
    return {
        "form": form,
        "companions": CompanionForm(skill, form.skill, form.earlier),
        "skill_id": skill.pk,
        "kind": draft_kind(request),
        "has_model": LanguageModel.objects.exists(),
        "labels": labels,
        "teams": {form.skill.team: form.skill.team} | teams,
        "connections": {each.name: each.description for each in granted},
        "methods": get_args(spec.Method),
        "charsets": {each: each.upper() for each in bindings.CHARSETS},
        "handlers": list(handlers.installed()),
        "handler_options": [
            (name, each.description.partition("\n")[0], each.needs_connection)
            for name, each in handlers.installed().items()
        ],
        **team_context(actor(request)),
        "other_teams": Team.objects.exclude(slug=form.skill.team),
    }


def _preview_context(document: spec.Skill, format_name: str) -> dict[str, Any]:
    production = Environment.objects.select_related("live").get(slug=Environment.PRODUCTION)
    guarding = guards.on_tools(production, [tool.name for tool in document.tools])
    shown = WIDEST.view(model_view.with_rules([*(each.skill for each in guarding), document])[document.name])
    contents = catalog.contents(
        [shown] if shown else [], format_name if format_name in tool_definitions.FORMATS else "openai"
    )
    tools = [
        (tool.name, model_view.description(document, tool), Row("", model_view.parameters(tool)).children)
        for tool in (shown.tools if shown else [])
    ]
    diagrams = [
        diagram.draw(tool.binding.steps) for tool in document.tools if tool.binding.kind == "workflow"
    ]
    return {
        "shown_tools": tools,
        "diagrams": diagrams,
        "contents": contents,
        "tokens": catalog.estimate_tokens(contents),
    }
