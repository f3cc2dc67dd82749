"""Runs, their traces, and the dashboard's figures."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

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
from skills_app.queries import runs
from skills_app.queries.dashboard import figures
from skills_app.queries.routing import decision_as_json

from . import bodies
from .authentication import actor
from .bodies import Shape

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
    skill = bodies.text_field(max_length=64)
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
    """Counts in `total`, `by_day`, `by_skill`, `by_release` and `by_guard`."""
    environment = get_object_or_404(Environment, slug=slug)
    return Response(asdict(figures(actor(request), environment, **bodies.query(request, Period))))
