"""Talking to the built-in agent as a person, and asking a model for proposals."""

import secrets
import time
from dataclasses import asdict
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from console import responses
from skills_app.actions.chat import cases, start
from skills_app.actions.skills.proposals import ask_for_proposals
from skills_app.actions.workers import jobs
from skills_app.actions.workers.presence import activity_of
from skills_app.models import Agent, ProposalJob, Role, Run
from skills_app.spec import limits

from . import bodies
from .authentication import actor
from .bodies import Shape
from .skills.drafts import DRAFT_REPLY, draft_response, skill_for

WAIT_SECONDS = 90


class PlaygroundMessage(Shape):
    message = serializers.CharField(max_length=limits.MESSAGE_CHARACTERS)
    session = serializers.SlugField(max_length=200, default=lambda: secrets.token_hex(6))
    context = serializers.DictField(default=dict)  # type: ignore[assignment]
    with_drafts = serializers.BooleanField(default=True)
    agent = bodies.BySlug(
        slug_field="name", queryset=Agent.objects.all(), default=None, help_text="Whose settings to use."
    )


class CallByHand(Shape):
    tool = serializers.CharField(max_length=64)
    arguments = serializers.DictField(default=dict)
    context = serializers.DictField(default=dict, help_text="Laid over the turn's.")  # type: ignore[assignment]


class Agreement(Shape):
    agrees = serializers.BooleanField()
    confirmation = bodies.text_field(help_text="Needed from a turn's second stop on.")


@extend_schema(request=PlaygroundMessage, responses=OpenApiTypes.OBJECT)
@api_view(["POST"])
def send(request: Request) -> Response:
    """Answers as /chat does, against the staging services. With 202, follow the run's trace."""
    return _when_settled(start.in_playground(actor(request), **bodies.body(request, PlaygroundMessage)))


@extend_schema(responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def tools(request: Request, id: UUID) -> Response:
    """The `tools` that the turn's message was routed to, for a call by hand."""
    found = start.tools_to_call(_own_turn(request, id))
    fields = {"name", "description", "risk", "parameters", "context"}
    return Response({"tools": [{"skill": it.name, **tool.model_dump(include=fields)} for it, tool in found]})


@extend_schema(request=CallByHand, responses=OpenApiTypes.OBJECT)
@api_view(["POST"])
def call(request: Request, id: UUID) -> Response:
    """Makes a call in the model's place, as a new turn of the session. Its trace has the guards' verdicts."""
    turn = _own_turn(request, id)
    return _when_settled(start.call_by_hand(actor(request), turn, **bodies.body(request, CallByHand)))


@extend_schema(request=Agreement, responses=OpenApiTypes.OBJECT)
@api_view(["POST"])
def answer(request: Request, id: UUID) -> Response:
    """Confirms or declines the call that the turn waits for."""
    start.answer_confirmation(
        actor(request), run := _own_turn(request, id), **bodies.body(request, Agreement)
    )
    return _when_settled(run)


@extend_schema(request=None, responses=DRAFT_REPLY)
@api_view(["POST"])
def keep(request: Request, id: UUID) -> Response:
    """Adds the turn to its skill's draft as a regression case."""
    return draft_response(cases.save_turn_as_case(actor(request), _own_turn(request, id)))


@extend_schema(request=None, responses={200: OpenApiTypes.OBJECT, 202: OpenApiTypes.OBJECT})
@api_view(["POST"])
def proposals(request: Request, name: str) -> Response:
    """Lists of `examples` and `not_for` that a language model proposes. Nothing is saved. 202: ask again."""
    skill, deadline = skill_for(request, name, Role.EDITOR), time.monotonic() + WAIT_SECONDS
    while isinstance(answer := ask_for_proposals(actor(request), skill), ProposalJob):
        if time.monotonic() >= deadline or jobs.stopping.wait(0.2):
            return Response({"activity": activity_of(answer)}, 202)
    return Response(asdict(answer))


def _own_turn(request: Request, id: UUID) -> Run:
    return get_object_or_404(Run, pk=id, user=actor(request), kind=Run.Kind.CHAT)


def _when_settled(run: Run) -> Response:
    jobs.wait_while(lambda: run.state in Run.BUSY, run, WAIT_SECONDS)
    if run.state in Run.BUSY:
        return Response({"run": run.pk, "state": run.current_state, "activity": activity_of(run)}, 202)
    return Response(responses.chat_reply(run))
