"""Runs as one person may see them, for pages and routes: searched for, and one in full."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.http import Http404
from django.shortcuts import get_object_or_404

from skills_app.actions import policy
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.actions.runs.masking import masked_steps
from skills_app.actions.runs.outcomes import Use, uses_in_run
from skills_app.models import Environment, Run, RunFile, Skill, SkillUse, Step, User
from skills_app.routing.decisions import Decision
from skills_app.runtime import files
from skills_app.runtime.journal import LOOKUP
from skills_app.spec import masking, uploads
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.jsontext import JsonObject

PAGE_SIZE = 50
_WIDE_FIELDS = ("answer", "error", "trace", "context", "used_texts", "draft_text")


@dataclass(frozen=True)
class Trace:
    run: Run
    toolbox: Toolbox
    decision: Decision | None
    steps: list[Step]
    # Otherwise the turn involves another team, and only the viewer's own calls are left in it.
    is_whole: bool

    @property
    def uses(self) -> list[Use]:
        return [] if self.run.state in Run.BUSY else uses_in_run(self.run, self.toolbox, self.steps)


def search_skill_uses(
    viewer: User,
    environment: Environment | None = None,
    skill: str = "",
    before: int | None = None,
    **exact: Any,
) -> tuple[list[SkillUse], int | None]:
    """Returns a page of skill uses, and the `before` of the next.

    `skill` is a name, or else a part of a title. Nothing is counted, so more runs cost no more.
    """
    rows = policy.skill_uses(viewer).filter(
        **{name: value for name, value in exact.items() if value not in ("", None)}
    )
    if environment:
        rows = rows.filter(environment=environment)
    if skill:
        skills = Skill.objects.values_list("pk", flat=True)
        rows = rows.filter(skill__in=list(skills.filter(name=skill) or skills.filter(title__icontains=skill)))
    ids = list((rows.filter(pk__lt=before) if before else rows).values_list("pk", flat=True)[: PAGE_SIZE + 1])
    page = SkillUse.objects.filter(pk__in=ids[:PAGE_SIZE]).select_related(
        "skill", "run__agent", "environment"
    )
    next_before = ids[-2] if len(ids) > PAGE_SIZE else None
    return list(page.defer(*(f"run__{name}" for name in _WIDE_FIELDS))), next_before


def message_of(run: Run) -> str:
    return (
        masking.mask(masking.hidden(run.arguments["message"], run.turn.get("sensitive", [])))
        if run.turn
        else ""
    )


def trace(viewer: User, run_id: UUID) -> Trace:
    run = get_object_or_404(Run.objects.select_related("deployment", "agent", "environment"), pk=run_id)
    if not policy.may_see_run(viewer, run):
        raise Http404
    run_context = InstalledRunContext(run)
    toolbox, skills = run_context.toolbox, run_context.skills
    steps = masked_steps(run, toolbox)
    routed = next((step for step in steps if step.key == Step.ROUTE), None)
    steps = [step for step in steps if step is not routed]
    own = {team.slug for team in policy.teams(viewer)}
    _hide_others_lookups(viewer, steps, toolbox)
    is_turn = run.kind in (Run.Kind.CHAT, Run.Kind.REPORT) and run.agent_id and not policy.is_admin(viewer)
    is_whole = not is_turn or bool(run.turn and own.issuperset(run.turn["teams"]))
    if not is_whole:
        tops = {
            step.key
            for step in steps
            if step.tool in toolbox.owners and toolbox.owners[step.tool].team in own
        }
        steps = [step for step in steps if step.key.partition("/")[0] in tops]
        run.turn = run.turn and {
            **run.turn,
            "answer": "",
            "detail": "",
            "handoff": None,
            "confirmation": None,
        }
        run.error = run.error and {"code": run.error["code"], "message": ""}
    elif _has_others_agent(viewer, run) or (
        is_turn and any(skills[name].team not in own for name in run.turn.get("given", []) if name in skills)
    ):
        for step in steps:
            if step.request and "messages" in step.request:
                step.request = _without_others(step.request, toolbox, own)
    return Trace(run, toolbox, Decision.from_json(routed.result) if routed else None, steps, is_whole)


def file(viewer: User, run_id: UUID, file_id: UUID) -> RunFile:
    """Returns a file that the viewer's trace shows: not one that is masked, or another team's."""
    seen = trace(viewer, run_id)
    steps = steps_of_try_out(viewer, seen.run) if seen.run.kind == Run.Kind.TRY else seen.steps
    shown = files.references([[step.result, step.trace.get("body")] for step in steps])
    if all(each != file_id for _described, _run_id, each in shown):
        raise Http404
    return get_object_or_404(RunFile, pk=file_id, run=run_id)


def steps_of_try_out(viewer: User, run: Run) -> list[Step]:
    """Returns the steps for the editor who ran them, to whom sensitive values are not masked."""
    _hide_others_lookups(viewer, steps := list(run.steps.all()), InstalledRunContext(run).toolbox)
    for step in steps:
        step.arguments, step.trace = uploads.abridged([step.arguments, step.trace])
    return steps


def _hide_others_lookups(viewer: User, steps: list[Step], toolbox: Toolbox) -> None:
    """Hides what another team's guard read with an unshared tool. Its verdict shows what it used."""
    if policy.is_admin(viewer) or not (lookups := [step for step in steps if LOOKUP in step.key]):
        return
    own = [team.slug for team in policy.teams(viewer)]
    for step in lookups:
        if not any(toolbox.is_open_to(team, step.tool) for team in own):
            step.result, step.request, step.trace = masking.MASK, None, {}
            step.error = step.error and {"code": step.error["code"], "message": ""}


def _has_others_agent(viewer: User, run: Run) -> bool:
    """Tells whether a playground turn had the instructions of an agent that the viewer may not see."""
    agent_id = run.kind == Run.Kind.CHAT and run.arguments.get("settings_of")
    return bool(agent_id) and not policy.agents(viewer).filter(pk=agent_id).exists()


def _without_others(request: JsonObject, toolbox: Toolbox, own: set[str]) -> JsonObject:
    """Hides the system prompt, which holds the agent's instructions and every offered skill's rules."""
    owners = (toolbox.owners.get(tool["function"]["name"]) for tool in request["tools"])
    tools = [
        tool for tool, owner in zip(request["tools"], owners, strict=True) if owner and owner.team in own
    ]
    return {
        **request,
        "messages": [{"role": "system", "content": masking.MASK}, *request["messages"][1:]],
        "tools": tools,
    }
