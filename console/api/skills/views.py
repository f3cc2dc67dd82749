"""The routes that find, rename, copy, remove, preview, try out and switch off skills."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from console import responses
from console.api import bodies
from console.api.authentication import actor
from console.api.bodies import Shape
from console.api.openapi import SKILL_DOCUMENT
from skills_app.actions.publishing import switch_off as switch_off_actions
from skills_app.actions.runs import start
from skills_app.actions.skills import remove, save, toolbox
from skills_app.actions.workers.presence import activity_of
from skills_app.formats import catalog, tool_definitions
from skills_app.models import Environment, Role, Run, Skill
from skills_app.queries import runs, skills
from skills_app.runtime.guards import records
from skills_app.spec import completeness
from skills_app.spec.jsontext import JsonObject

from .drafts import DRAFT_REPLY, IF_MATCH, WhichDraft, draft_response, kind_of, matched_revision, skill_for

TRY_WAIT_SECONDS = 30


class SkillFilter(serializers.Serializer[Any]):
    q = bodies.text_field()
    team = bodies.text_field()
    tag = bodies.text_field()
    state = serializers.ChoiceField(skills.SkillState.values, required=False)


class SkillSummary(Shape):
    id = serializers.UUIDField()
    name = serializers.CharField()
    title = serializers.CharField()
    team = serializers.CharField(source="team.slug")
    tags = serializers.ListField(child=serializers.CharField())
    has_unpublished_edits = serializers.BooleanField()
    change_under_way = serializers.IntegerField(allow_null=True)
    live = serializers.SerializerMethodField(help_text="The number of the live version, by environment.")
    switched_off = serializers.SerializerMethodField()

    def get_live(self, skill: Skill) -> dict[str, int]:
        standings = skills.standings(skill, self.context["environments"])
        return {each.environment.slug: each.version for each in standings if each.version}

    def get_switched_off(self, skill: Skill) -> list[str]:
        standings = skills.standings(skill, self.context["environments"])
        return [each.environment.slug for each in standings if each.is_switched_off]


class PreviewFormat(serializers.Serializer[Any]):
    format = serializers.ChoiceField(list(tool_definitions.FORMATS), default="openai")


class Renaming(Shape):
    name = serializers.CharField()


class Duplication(Renaming):
    title = bodies.text_field()
    team = bodies.team_field(required=False)


class SwitchingOn(Shape):
    environment = bodies.environment_field()


class SwitchingOff(SwitchingOn):
    reason = bodies.text_field()


class TryOut(Shape):
    tool = serializers.CharField()
    arguments = serializers.DictField(default=dict)
    context = serializers.DictField(default=dict)  # type: ignore[assignment]
    facts = serializers.DictField(default=dict, help_text="What the try-out's session starts with.")
    production = serializers.BooleanField(default=False)


@extend_schema(parameters=[SkillFilter, bodies.Paging], responses=bodies.page_of(SkillSummary))
@api_view(["GET"])
def search(request: Request) -> Response:
    """The skills of the caller's teams."""
    rows = skills.skills(actor(request), **bodies.query(request, SkillFilter))
    context = {"environments": list(Environment.objects.all())}
    return bodies.page(request, rows, lambda row: SkillSummary(row, context=context).data)


@extend_schema(parameters=[IF_MATCH], responses={204: None})
@api_view(["DELETE"])
def remove_skill(request: Request, name: str) -> Response:
    """Removes a skill that is live nowhere. A live one first leaves through a change with `remove`."""
    skill = skill_for(request, name, Role.EDITOR)
    remove.remove_skill(actor(request), skill, matched_revision(request, skill))
    return Response(status=204)


@extend_schema(request=None, responses=DRAFT_REPLY)
@api_view(["POST"])
def bring_back(request: Request, name: str) -> Response:
    """Returns a removed skill to the catalog, as a draft."""
    skill = skill_for(request, name, Role.EDITOR)
    remove.bring_back(actor(request), skill)
    return draft_response(skill.main_draft())


@extend_schema(request=Renaming, parameters=[IF_MATCH], responses=DRAFT_REPLY)
@api_view(["POST"])
def rename_skill(request: Request, name: str) -> Response:
    """Renames the draft and the tool that is named like it. Steps and fallbacks that use it follow."""
    skill = skill_for(request, name, Role.EDITOR)
    new_name, revision = bodies.body(request, Renaming)["name"], matched_revision(request, skill)
    return draft_response(save.rename_skill(actor(request), skill, new_name, revision))


@extend_schema(request=Duplication, responses={201: SKILL_DOCUMENT})
@api_view(["POST"])
def duplicate_skill(request: Request, name: str) -> Response:
    """Copies the draft into a new skill."""
    skill = skill_for(request, name)
    values = {"team": skill.team, **bodies.body(request, Duplication)}
    return draft_response(save.duplicate_skill(actor(request), skill, **values), 201)


@extend_schema(parameters=[PreviewFormat], responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def preview(request: Request, name: str) -> Response:
    """What a model would see of the draft, an estimate of its `tokens`, and the `problems` left to mend.

    `used_by` names the other skills whose drafts use its tools.
    """
    skill = skill_for(request, name)
    document = skill.main_draft().document
    contents = catalog.contents([document], bodies.query(request, PreviewFormat)["format"])
    problems = [responses.problem_entry(each) for each in completeness.blockers(document)]
    used_by = [draft.skill.name for draft in toolbox.callers(skill)]
    return Response(
        {**contents, "tokens": catalog.estimate_tokens(contents), "problems": problems, "used_by": used_by}
    )


@extend_schema(request=SwitchingOff, responses={204: None})
@api_view(["POST"])
def switch_off(request: Request, name: str) -> Response:
    """Hides the skill from an environment's agents at once."""
    values = bodies.body(request, SwitchingOff)
    switch_off_actions.switch_off(actor(request), _live_as(name, values["environment"]), **values)
    return Response(status=204)


@extend_schema(request=SwitchingOn, responses={204: None})
@api_view(["POST"])
def switch_on(request: Request, name: str) -> Response:
    """Lifts a switch-off. It takes an approver."""
    values = bodies.body(request, SwitchingOn)
    switch_off_actions.switch_on(actor(request), _live_as(name, values["environment"]), **values)
    return Response(status=204)


def _live_as(name: str, environment: Environment) -> Skill:
    """Finds the skill by its live name, or else by its draft's.

    Agents know the live name, which the draft may no longer have.
    """
    live = Skill.objects.filter(live_in__environment=environment, live_in__version__name=name).first()
    return live or get_object_or_404(Skill, name=name)


@extend_schema(request=TryOut, parameters=[WhichDraft], responses=OpenApiTypes.OBJECT)
@api_view(["POST"])
def try_draft(request: Request, name: str) -> Response:
    """Runs a tool of the draft, or one of its team that it guards or looks up, on the worker.

    Gives its `state`, `result` or `error`, `steps`, and each guard's verdict in `verdicts`.
    """
    skill, values = skill_for(request, name, Role.EDITOR), bodies.body(request, TryOut)
    run = start.try_out(actor(request), skill, values.pop("tool"), kind=kind_of(request), **values)
    start.wait_for(run, TRY_WAIT_SECONDS)
    return _try_out_response(request, run)


@extend_schema(responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def show_try_out(request: Request, name: str, run: str) -> Response:
    """One of the caller's try-outs, for when it outlasted the 30 seconds that its request waited."""
    skill = skill_for(request, name, Role.EDITOR)
    return _try_out_response(request, get_object_or_404(skill.runs, pk=run, user=actor(request)))


def _try_out_response(request: Request, run: Run) -> Response:
    steps = runs.steps_of_try_out(actor(request), run)
    reply: JsonObject = {"run": run.pk, "state": run.current_state, "result": run.result, "error": run.error}
    reply["verdicts"] = [
        {"step": call.step, "tool": call.tool, **vars(verdict)}
        for call in records.calls_in(steps, run.context)
        for verdict in call.verdicts
    ]
    fields = ("tool", "key", "state", "arguments", "request", "result", "error", "trace")
    reply["steps"] = [{name: getattr(step, name) for name in fields} for step in steps]
    return Response({**reply, "activity": activity_of(run)}, 202 if run.state in Run.BUSY else 200)
