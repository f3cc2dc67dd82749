"""Running a draft's tool on the worker."""

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from skills_app.actions.activity import activity_of
from skills_app.actions.runs import try_out
from skills_app.models import Role, Run
from skills_app.spec.jsontext import JsonObject

from . import bodies
from .authentication import actor
from .bodies import Shape
from .draft_requests import WhichDraft, kind_of, skill_for

TRY_WAIT_SECONDS = 30


class TryOut(Shape):
    tool = serializers.CharField()
    arguments = serializers.DictField(default=dict)
    context = serializers.DictField(default=dict)  # type: ignore[assignment]
    production = serializers.BooleanField(default=False)


@extend_schema(request=TryOut, parameters=[WhichDraft], responses=OpenApiTypes.OBJECT)
@api_view(["POST"])
def try_draft(request: Request, name: str) -> Response:
    """Runs a tool of the draft on the worker. Gives its `state`, `result` or `error`, and `steps`."""
    skill, values = skill_for(request, name, Role.EDITOR), bodies.body(request, TryOut)
    run = try_out.try_out(actor(request), skill, values.pop("tool"), kind=kind_of(request), **values)
    try_out.wait_for(run, TRY_WAIT_SECONDS)
    return _try_out_response(run)


@extend_schema(responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def show_try_out(request: Request, name: str, run: str) -> Response:
    """One of the caller's try-outs, for when it outlasted the 30 seconds that its request waited."""
    skill = skill_for(request, name, Role.EDITOR)
    return _try_out_response(get_object_or_404(skill.runs, pk=run, user=actor(request)))


def _try_out_response(run: Run) -> Response:
    steps = list(run.steps.values("tool", "key", "state", "arguments", "request", "result", "error", "trace"))
    reply: JsonObject = {"run": run.pk, "state": run.current_state, "result": run.result, "error": run.error}
    return Response(
        {**reply, "activity": activity_of(run), "steps": steps}, 202 if run.state in Run.BUSY else 200
    )
