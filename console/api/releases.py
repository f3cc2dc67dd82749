"""Environments, and the releases that they have had."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console import responses
from skills_app.actions import policy
from skills_app.actions.admin.environments import save_environment
from skills_app.actions.publishing import undo
from skills_app.actions.publishing.guard_check import Comparison
from skills_app.models import Deployment, Environment, Skill
from skills_app.queries import guard_review

from . import bodies, revisions
from .authentication import actor, admin
from .bodies import ModelShape, Shape
from .revisions import IF_MATCH


class EnvironmentFields(ModelShape):
    class Meta:
        model = Environment
        fields = ["name", "required_approvals"]


class EnvironmentDetail(EnvironmentFields):
    slug = serializers.CharField()
    release = serializers.IntegerField(source="live_number")


class ReleaseDetail(Shape):
    release = serializers.IntegerField(source="number")
    kind = serializers.ChoiceField(Deployment.Kind.values)
    change = serializers.IntegerField(source="change_id", allow_null=True)
    returned_to = serializers.IntegerField(allow_null=True)
    person = serializers.CharField(source="actor.username")
    is_automatic = serializers.BooleanField()
    created_at = serializers.DateTimeField()


class RollBackPlan(Shape):
    live = serializers.IntegerField()
    skills = serializers.ListField(child=serializers.CharField())
    changes = serializers.ListField(child=serializers.IntegerField())
    weakened_guards = serializers.ListField(child=serializers.DictField())


class RollBack(Shape):
    live = serializers.IntegerField(
        default=None, help_text="Refuses unless this release is still the live one."
    )


@extend_schema(responses=EnvironmentDetail(many=True))
@api_view(["GET"])
def environments(request: Request) -> Response:
    """Every environment."""
    return Response(EnvironmentDetail(Environment.objects.select_related("live"), many=True).data)


class EnvironmentView(APIView):
    @extend_schema(responses=EnvironmentDetail)
    def get(self, request: Request, slug: str) -> Response:
        """The environment, with its ETag."""
        return revisions.get(request, EnvironmentDetail, slug=slug)

    @extend_schema(
        request=EnvironmentFields,
        parameters=[IF_MATCH],
        responses={200: EnvironmentDetail, 201: EnvironmentDetail},
    )
    def put(self, request: Request, slug: str) -> Response:
        """Creates the environment, or sets the given fields."""
        return revisions.put(request, EnvironmentFields, EnvironmentDetail, save_environment, slug=slug)


@extend_schema(parameters=[bodies.Paging], responses=bodies.page_of(ReleaseDetail))
@api_view(["GET"])
def releases(request: Request, slug: str) -> Response:
    """The environment's publishes and undos that touch the caller's teams, newest first."""
    rows = policy.deployments(actor(request)).filter(environment=get_object_or_404(Environment, slug=slug))
    return bodies.page(request, rows.select_related("actor"), lambda row: ReleaseDetail(row).data)


class RollBackView(APIView):
    @extend_schema(responses=RollBackPlan)
    def get(self, request: Request, slug: str, number: int) -> Response:
        """The skills that returning to this release would move, and the changes that it would undo."""
        target = self._target(request, slug, number)
        plan = undo.plan_rollback(target, target.environment)
        skills = Skill.objects.filter(pk__in=plan.moves).values_list("name", flat=True)
        changes = [change.pk for change in plan.undone_changes]
        guards = guard_review.headlines(Comparison.with_live(target.environment, target.release.versions))
        return Response(
            {
                "live": target.environment.live_number,
                "skills": list(skills),
                "changes": changes,
                "weakened_guards": list(map(responses.problem_entry, guards.weakened)),
            }
        )

    @extend_schema(request=RollBack, responses=ReleaseDetail)
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Returns the environment to this release at once."""
        target = self._target(request, slug, number)
        deployment = undo.roll_back(actor(request), target, bodies.body(request, RollBack)["live"])
        return Response(ReleaseDetail(deployment).data)

    def _target(self, request: Request, slug: str, number: int) -> Deployment:
        admin(request)
        return get_object_or_404(Deployment, environment__slug=slug, number=number)
