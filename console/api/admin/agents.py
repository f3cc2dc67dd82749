"""Agents and their keys."""

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console.api import bodies, revisions
from console.api.authentication import admin
from console.api.bodies import ModelShape
from console.api.revisions import IF_MATCH, Caution
from skills_app.actions.admin import agents
from skills_app.models import Agent, AgentKey
from skills_app.queries.agents import skills_seen_by

from .people import CredentialDetail


class AgentFields(ModelShape):
    class Meta:
        model = Agent
        exclude = ["id"]
        extra_kwargs = {"pinned_context": {"help_text": "These win over what the agent sends."}}


class AgentDetail(AgentFields):
    id = serializers.IntegerField()
    keys = CredentialDetail(many=True)


class AgentsView(APIView):
    @extend_schema(responses=AgentDetail(many=True))
    def get(self, request: Request) -> Response:
        """Every agent."""
        admin(request)
        rows = Agent.objects.select_related("environment").prefetch_related("teams", "keys")
        return Response(AgentDetail(rows, many=True).data)

    @extend_schema(request=AgentFields, responses={201: AgentDetail})
    def post(self, request: Request) -> Response:
        """Creates an agent. It sees nothing until it is given teams, tags or `sees_everything`."""
        agent = agents.save_agent(admin(request), Agent(), **bodies.body(request, AgentFields))
        return revisions.reply(AgentDetail, agent, 201)


class AgentView(APIView):
    @extend_schema(responses=AgentDetail)
    def get(self, request: Request, id: int) -> Response:
        """The agent, with its ETag."""
        return revisions.get(request, AgentDetail, pk=id)

    @extend_schema(request=AgentFields, parameters=[IF_MATCH, Caution], responses=AgentDetail)
    def put(self, request: Request, id: int) -> Response:
        """Sets the given fields."""
        user, row = admin(request), get_object_or_404(Agent, pk=id)
        values, may_break = bodies.body(request, AgentFields), revisions.may_break(request)
        saved = revisions.save(request, row, values, agents.save_agent, user, row, may_break=may_break)
        return revisions.reply(AgentDetail, saved)


@extend_schema(request=None, responses={201: CredentialDetail})
@api_view(["POST"])
def issue_key(request: Request, id: int) -> Response:
    """Creates a key for the agent."""
    key, token = agents.issue_key(admin(request), get_object_or_404(Agent, pk=id))
    return Response({**CredentialDetail(key).data, "token": token}, 201)


@extend_schema(responses={204: None})
@api_view(["DELETE"])
def revoke_key(request: Request, id: int, key: int) -> Response:
    """Revokes a key at once."""
    agents.revoke_key(admin(request), get_object_or_404(AgentKey, agent__pk=id, pk=key))
    return Response(status=204)


@extend_schema(responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def skills_seen(request: Request, id: int) -> Response:
    """The names of the live skills that the agent sees, and of the others by the reason why not."""
    admin(request)
    found = skills_seen_by(get_object_or_404(Agent, pk=id))
    return Response({reason: [each.name for each in skills] for reason, skills in vars(found).items()})
