"""Runs, their traces, and the figures that sum them up."""

from dataclasses import asdict
from typing import Any, get_args
from uuid import UUID
from zoneinfo import ZoneInfo

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_serializer, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from skills_app.actions.workers.presence import activity_of
from skills_app.models import Cause, Environment, SkillUse
from skills_app.models.fields import validate_zone
from skills_app.queries import before_and_after, runs
from skills_app.queries.dashboard import figures
from skills_app.queries.routing import decision_as_json
from skills_app.queries.to_mend import to_mend

from . import bodies
from .authentication import actor
from .bodies import Shape
from .changes.views import change_for

_STEP_FIELDS = (
    "key",
    "tool",
    "state",
    "arguments",
    "request",
    "result",
    "error",
    "trace",
    "started_at",
    "finished_at",
)
_RUN_FIELDS = (
    "kind",
    "tool",
    "session",
    "arguments",
    "result",
    "turn",
    "error",
    "created_at",
    "finished_at",
)


class RunFilter(serializers.Serializer[Any]):
    session = bodies.text_field(max_length=200)
    skill = bodies.text_field(max_length=200, help_text="Its name, or a part of its title.")
    outcome = serializers.ChoiceField(SkillUse.Outcome.values, required=False)
    cause = serializers.ChoiceField(Cause.values, required=False)
    environment = bodies.environment_field(required=False)
    release = serializers.IntegerField(min_value=0, max_value=2**31 - 1, required=False)
    before = serializers.IntegerField(
        min_value=1, max_value=2**63 - 1, required=False, help_text="From the last page."
    )


@extend_schema_serializer(component_name="SkillUse")
class SkillUseRow(Shape):
    run = serializers.UUIDField(source="run_id")
    skill = serializers.CharField(source="skill.name", allow_null=True)
    tool = serializers.CharField()
    outcome = serializers.CharField()
    code = serializers.CharField()
    cause = serializers.CharField()
    milliseconds = serializers.IntegerField()
    session = serializers.CharField()
    environment = serializers.CharField(source="environment.slug")
    release = serializers.IntegerField()
    created_at = serializers.DateTimeField(source="run.created_at")


class Period(serializers.Serializer[Any]):
    days = serializers.IntegerField(min_value=1, max_value=400, default=30)
    skill = bodies.text_field(max_length=64)
    zone = serializers.CharField(
        default="UTC", validators=[validate_zone], help_text="Whose days they are, such as Asia/Kolkata."
    )


_PAGE = inline_serializer(
    "SkillUsePage", {"results": SkillUseRow(many=True), "before": serializers.IntegerField(allow_null=True)}
)


@extend_schema(operation_id="traces_search", parameters=[RunFilter], responses=_PAGE)
@api_view(["GET"])
def search(request: Request) -> Response:
    """What agents did with the skills of the caller's teams, the latest first."""
    found, before = runs.search_skill_uses(actor(request), **bodies.query(request, RunFilter))
    return Response({"results": SkillUseRow(found, many=True).data, "before": before})


@extend_schema(responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def trace(request: Request, id: UUID) -> Response:
    """A run with its `routing` and `steps`. Sensitive fields are masked."""
    found = runs.trace(actor(request), id)
    return Response(
        {
            "run": id,
            "state": found.run.current_state,
            "activity": activity_of(found.run),
            **{name: getattr(found.run, name) for name in _RUN_FIELDS},
            "release": found.run.deployment.number if found.run.deployment else 0,
            "routing": found.decision and decision_as_json(found.decision),
            "steps": [{name: getattr(step, name) for name in _STEP_FIELDS} for step in found.steps],
            "confirmed": len(found.run.confirmations),
            "whole": found.is_whole,
        }
    )


@extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
@api_view(["GET"])
def trace_file(request: Request, id: UUID, file: UUID) -> HttpResponse:
    """A file that the trace of a run or a try-out shows."""
    found = runs.file(actor(request), id, file)
    return HttpResponse(found.content, headers=found.download_headers)


@extend_schema(parameters=[Period], responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def dashboard(request: Request, slug: str) -> Response:
    """Counts in `total`, `by_day`, `by_skill`, `by_release` and `by_guard`, and the period's `releases`."""
    environment, period = get_object_or_404(Environment, slug=slug), bodies.query(request, Period)
    return Response(
        asdict(
            figures(actor(request), environment, period["days"], period["skill"], ZoneInfo(period["zone"]))
        )
    )


class Trouble(Shape):
    kind = serializers.CharField(help_text="A trace's `cause`, or failures, guard, scores or unmatched.")
    skill = serializers.CharField(source="skill.name", allow_null=True)
    guard = serializers.CharField(allow_blank=True)
    count = serializers.IntegerField()
    out_of = serializers.IntegerField(allow_null=True)


class TeamTroubles(Shape):
    team = serializers.CharField()
    troubles = Trouble(many=True)


@extend_schema(responses=TeamTroubles(many=True))
@api_view(["GET"])
def things_to_mend(request: Request, slug: str) -> Response:
    """The three things most worth mending for each of the caller's teams that has any, the worst first."""
    found = to_mend(actor(request), get_object_or_404(Environment, slug=slug))
    return Response(
        [TeamTroubles({"team": team.slug, "troubles": troubles}).data for team, troubles in found]
    )


class Share(Shape):
    count = serializers.FloatField(help_text="For scores, their sum.")
    out_of = serializers.IntegerField()


class Measure(Shape):
    name = serializers.ChoiceField(list(before_and_after.MEASURES))
    before = Share()
    after = Share()
    difference = serializers.ChoiceField(get_args(before_and_after.Difference))


class SkillComparison(Shape):
    skill = serializers.CharField(source="skill.name")
    verdict = serializers.ChoiceField(get_args(before_and_after.Verdict))
    is_new = serializers.BooleanField()
    until_release = serializers.IntegerField(
        allow_null=True, help_text="It undid this, or changed the skill again."
    )
    measures = Measure(many=True)


class BeforeAndAfter(Shape):
    release = serializers.IntegerField(
        allow_null=True, help_text="Null if the change has not been published."
    )
    verdict = serializers.ChoiceField(get_args(before_and_after.Verdict))
    skills = SkillComparison(many=True)
    skills_left_out = serializers.IntegerField()


@extend_schema(responses=BeforeAndAfter)
@api_view(["GET"])
def compare_change(request: Request, id: int) -> Response:
    """How the caller's skills in a change fared before and after it was published."""
    return Response(BeforeAndAfter(before_and_after.compare(actor(request), change_for(request, id))).data)
