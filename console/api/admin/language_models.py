"""The built-in agent's language models, whose keys can be written and never read, and its settings."""

from dataclasses import asdict

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console.api import bodies, revisions
from console.api.authentication import admin
from console.api.bodies import ModelShape
from console.api.revisions import IF_MATCH
from skills_app.actions.admin import language_models
from skills_app.models import Agent, ChatSetup, LanguageModel

from .connections import ProbeResult


class ModelFields(ModelShape):
    key = bodies.secret_field()

    class Meta:
        model = LanguageModel
        fields = ["base_url", "model", "key", "reasoning_effort", "streams", "replays_reasoning", "extra"]


class ModelDetail(ModelFields):
    name = serializers.CharField()


class SetupFields(ModelShape):
    class Meta:
        model = ChatSetup
        exclude = ["id", "agent"]
        extra_kwargs = {"language_model": {"slug_field": "name"}}


@extend_schema(responses=ModelDetail(many=True))
@api_view(["GET"])
def list_models(request: Request) -> Response:
    """Every language model. The first also runs the checks."""
    admin(request)
    return Response(ModelDetail(LanguageModel.objects.all(), many=True).data)


class ModelView(APIView):
    @extend_schema(responses=ModelDetail)
    def get(self, request: Request, name: str) -> Response:
        """The language model, with its ETag."""
        return revisions.get(request, ModelDetail, name=name)

    @extend_schema(request=ModelFields, parameters=[IF_MATCH], responses={200: ModelDetail, 201: ModelDetail})
    def put(self, request: Request, name: str) -> Response:
        """Creates the language model, or sets the given fields."""
        return revisions.put(request, ModelFields, ModelDetail, language_models.save_model, name=name)

    @extend_schema(parameters=[IF_MATCH], responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        """Removes the language model."""
        user, row = admin(request), get_object_or_404(LanguageModel, name=name)
        return revisions.delete(request, row, language_models.remove_model, user, row)


@extend_schema(request=None, responses=ProbeResult)
@api_view(["POST"])
def probe(request: Request, name: str) -> Response:
    """Asks the model for a tool call."""
    return Response(
        asdict(language_models.probe(admin(request), get_object_or_404(LanguageModel, name=name)))
    )


class SetupView(APIView):
    @extend_schema(responses=SetupFields)
    def get(self, request: Request, id: int) -> Response:
        """How the built-in agent chats for this agent's keys."""
        admin(request)
        return revisions.reply(SetupFields, ChatSetup.of(get_object_or_404(Agent, pk=id).pk))

    @extend_schema(request=SetupFields, parameters=[IF_MATCH], responses=SetupFields)
    def put(self, request: Request, id: int) -> Response:
        """Sets the given fields."""
        user, agent = admin(request), get_object_or_404(Agent, pk=id)
        values = bodies.body(request, SetupFields)
        return revisions.reply(
            SetupFields,
            revisions.save(request, ChatSetup.of(id), values, language_models.save_setup, user, agent),
        )
