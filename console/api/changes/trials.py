"""The routes for a change's trial, and for publishing it at a set time."""

from dataclasses import asdict

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console.api import bodies
from console.api.authentication import actor
from console.api.bodies import Shape
from skills_app.actions.errors import invalid
from skills_app.actions.publishing import publish, trial_comparison, trials
from skills_app.models import Agent, Trial
from skills_app.spec.jsontext import JsonObject

from . import views
from .serializers import ChangeDetail


class Audience(Shape):
    percent = serializers.IntegerField(min_value=0, max_value=100, default=0, help_text="Of sessions.")
    agents = serializers.ListField(child=serializers.CharField(), default=list, max_length=1000)


# The API calls a trial a canary, in its routes and its schema.
@extend_schema_serializer(component_name="CanaryDetail")
class TrialDetail(Shape):
    percent = serializers.IntegerField()
    agents = serializers.ListField(child=serializers.CharField(), source="agents.all")
    is_serving = serializers.BooleanField(help_text="False while its checks run, and once it has ended.")
    release = serializers.IntegerField(source="deployment.number", allow_null=True)
    ending = serializers.ChoiceField(Trial.Ending.values, allow_blank=True)
    figures = serializers.SerializerMethodField(
        help_text="For the `changed` skills and for `all`: the counts of `canary` and `live` since it began."
    )

    def get_figures(self, trial: Trial) -> JsonObject:
        return {
            group: {"canary": asdict(sides.trial), "live": asdict(sides.live)}
            for group, sides in trial_comparison.compare(trial).items()
        }


class Schedule(Shape):
    publish_at = bodies.MomentField(allow_null=True, help_text="Null: it waits for a person again.")


class TrialView(APIView):
    @extend_schema(responses=TrialDetail)
    def get(self, request: Request, id: int) -> Response:
        """The change's trial, beside live."""
        return Response(TrialDetail(get_object_or_404(Trial, change=views.change_for(request, id))).data)

    @extend_schema(request=Audience, responses={200: TrialDetail, 202: TrialDetail})
    def put(self, request: Request, id: int) -> Response:
        """Starts a trial of an approved change, or sets who is in it. Publishing the change finishes it."""
        change, values = views.change_for(request, id), bodies.body(request, Audience)
        agents = list(Agent.objects.filter(name__in=values["agents"]))
        if unknown := set(values["agents"]) - {agent.name for agent in agents}:
            raise invalid("agents", _("There is no agent named %(name)s.") % {"name": min(unknown)[:100]})
        is_serving = trials.set_audience(
            actor(request), change, values["percent"], agents, views.PUBLISH_WAIT_SECONDS
        )
        return Response(TrialDetail(Trial.objects.get(change=change)).data, 200 if is_serving else 202)


@extend_schema(request=None, responses=ChangeDetail)
@api_view(["POST"])
def abort(request: Request, id: int) -> Response:
    """Stops the trial at once. The change needs a new approval to return."""
    trials.abort(actor(request), change := views.change_for(request, id))
    return views.change_response(request, change)


@extend_schema(request=Schedule, responses=ChangeDetail)
@api_view(["PUT"])
def set_time(request: Request, id: int) -> Response:
    """Has the change published at that time, if it is approved by then and its checks pass again."""
    change = views.change_for(request, id)
    publish.schedule(actor(request), change, **bodies.body(request, Schedule))
    return views.change_response(request, change)
