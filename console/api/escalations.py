"""Escalations, for the supervisors who answer them."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from skills_app.actions.escalations import answer
from skills_app.models import Escalation, Run
from skills_app.queries import escalations
from skills_app.spec import limits

from . import bodies
from .authentication import actor
from .bodies import Shape


class EscalationFilter(bodies.Paging):
    closed = serializers.BooleanField(default=False, help_text="Those that wait no longer, the latest first.")


@extend_schema_serializer(component_name="Escalation")
class EscalationRow(Shape):
    id = serializers.IntegerField(help_text="Names this question. A run may ask several, one at a time.")
    run = serializers.UUIDField(source="run_id")
    state = serializers.CharField(help_text="waiting, allowed, denied, expired or withdrawn.")
    run_state = serializers.CharField(source="run.current_state")
    team = serializers.CharField(source="team.slug")
    skill = serializers.CharField(source="skill_name", help_text="The one that holds the guard.")
    guard = serializers.CharField()
    require = serializers.CharField()
    message = serializers.CharField()
    tool = serializers.CharField()
    arguments = serializers.DictField()
    lookups = serializers.DictField(help_text="The looked-up values that the guard read, by dotted path.")
    saw = serializers.DictField(help_text="All that it read, with arguments, context and facts.")
    agent = serializers.CharField(source="run.agent.name", allow_null=True)
    environment = serializers.CharField(source="run.environment.slug")
    session = serializers.CharField(source="run.session")
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField()
    answered_by = serializers.CharField(source="answered_by.username", allow_null=True)
    answered_at = serializers.DateTimeField(allow_null=True)
    note = serializers.CharField()


class ConversationLine(Shape):
    at = serializers.DateTimeField()
    role = serializers.CharField(help_text="user, agent or call.")
    text = serializers.CharField(help_text="For a call, its tool.")
    code = serializers.CharField(help_text="The error of a call that did not work.")


@extend_schema_serializer(component_name="EscalationDetail")
class EscalationDetail(EscalationRow):
    conversation = ConversationLine(many=True, read_only=True)


class EscalationAnswer(Shape):
    note = bodies.text_field(max_length=limits.NOTE_CHARACTERS, help_text="The agent gets a denial's note.")
    escalation = serializers.IntegerField(
        min_value=1, default=None, help_text="The `id` that was read. With it, a newer question gives 409."
    )


@extend_schema(parameters=[EscalationFilter], responses=bodies.page_of(EscalationRow))
@api_view(["GET"])
def list_escalations(request: Request) -> Response:
    """The held calls that the caller may answer, the longest waiting first. Sensitive values are masked."""
    find = escalations.closed if bodies.query(request, EscalationFilter)["closed"] else escalations.waiting
    return bodies.page(request, find(actor(request)), lambda row: EscalationRow(row).data)


@extend_schema(operation_id="escalation_retrieve", responses=EscalationDetail)
@api_view(["GET"])
def show(request: Request, run: UUID) -> Response:
    """The run's last question to the caller, with the conversation."""
    row = escalations.of_run(actor(request), run)[-1]
    lines = ConversationLine(escalations.conversation(row), many=True)
    return Response({**EscalationRow(row).data, "conversation": lines.data})


@extend_schema(request=EscalationAnswer, responses=EscalationRow)
@api_view(["POST"])
def allow(request: Request, run: UUID) -> Response:
    """Lets the call go on. Its guards run again first, and it asks again if the looked-up values changed."""
    return _answer(request, run, answer.allow)


@extend_schema(request=EscalationAnswer, responses=EscalationRow)
@api_view(["POST"])
def deny(request: Request, run: UUID) -> Response:
    """Ends the run as `rejected`, with the note."""
    return _answer(request, run, answer.deny)


def _answer(request: Request, run_id: UUID, action: Callable[..., Escalation]) -> Response:
    run = get_object_or_404(Run, pk=run_id)
    values: dict[str, Any] = bodies.body(request, EscalationAnswer)
    answered = action(actor(request), run, **values)
    answered.run.refresh_from_db()
    return Response(EscalationRow(answered).data)
