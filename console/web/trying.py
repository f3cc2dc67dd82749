"""The "Try it" dialog."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from skills_app.actions.errors import Conflict
from skills_app.actions.runs import try_out
from skills_app.models import Role, Run
from skills_app.runtime.errors import is_failure
from skills_app.spec import documents
from skills_app.spec.jsontext import ABSENT
from skills_app.spec.problems import InputError
from skills_app.spec.skill import Skill, Tool
from skills_app.spec.workflow_inputs import late_inputs

from . import try_form
from .pages import actor, draft_kind, skill_for
from .workflows import paths_taken

# After this, the dialog polls for the result.
_WAIT_SECONDS = 2


def runnable_tools(document: Skill) -> list[Tool]:
    return [tool for tool in document.tools if tool.binding.kind != "client"]


def try_it(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR)
    kind = draft_kind(request)
    document = skill.draft(kind).document
    if not (tools := runnable_tools(document)):
        raise Conflict(_("There is nothing to run here: this skill has no tool that Skill Console runs."))
    tool = next((each for each in tools if each.name == request.GET.get("tool")), tools[0])
    form = try_form.inputs(tool.parameters, request.POST)
    context: dict[str, Any] = {
        "skill": skill,
        "kind": kind,
        "tools": tools,
        "tool": tool,
        "form": form,
        "may_use_production": try_out.may_try_in_production(skill, document, tool),
    }
    is_run = request.method == "POST" and "more" not in request.POST
    if is_run:
        form.mark_missing(tool.context, later=late_inputs(tool))
    if is_run and form.is_valid:
        arguments = {} if form.value is ABSENT else form.value
        filled = {name: arguments.pop(name) for name in tool.context if name in arguments}
        try:
            production = "production" in request.POST
            run = try_out.try_out(
                actor(request), skill, tool.name, arguments, filled, production=production, kind=kind
            )
            try_out.wait_for(run, _WAIT_SECONDS)
            context |= _outcome(run)
        except InputError as error:
            context["problems"] = error.problems
    return render(request, "skills/try.html", context)


@require_safe
def result(request: HttpRequest, id: UUID, run: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR)
    own_run = get_object_or_404(skill.runs, pk=run, user=actor(request))
    return render(request, "skills/try_result.html", {"skill": skill, **_outcome(own_run)})


def _outcome(run: Run) -> dict[str, Any]:
    tools, steps = documents.from_text(run.draft_text).tools, paths_taken.shown_steps(run)
    index = [tool.name for tool in tools].index(run.tool)
    top = steps[0] if steps else None
    page = run.page_of_answer(run.page) if run.answer else None
    return {
        "run": run,
        "is_busy": run.state in Run.BUSY,
        "is_refusal": run.state == Run.State.FAILED and not is_failure(run.error),
        "steps": steps,
        "diagram": paths_taken.on_diagram(tools[index], steps),
        "tool_index": index,
        "has_reply": top and (not top.step.error or "mismatches" in top.step.trace),
        # Only where it says more than the reply does.
        "page": page if page and top and ("note" in page or page["result"] != top.reply) else None,
    }
