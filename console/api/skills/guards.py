"""A draft's guards: adding one, their tests, the guards on its tools, and the fields that results have."""

from uuid import UUID

from django.http import Http404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console.api import bodies
from console.api.authentication import actor
from console.api.bodies import Shape
from skills_app.actions.skills import toolbox
from skills_app.actions.skills.guards import add_guard, add_guard_case
from skills_app.models import Role
from skills_app.queries import guard_tests, results, tool_guards
from skills_app.runtime.guards.cases import run_guard_case

from .drafts import DRAFT_REPLY, WhichDraft, draft_response, kind_of, skill_for


class NewGuard(Shape):
    guard = serializers.DictField(help_text="As in the skill. A title that is taken gets a number.")
    remember = serializers.DictField(
        child=serializers.DictField(child=serializers.CharField()),
        default=dict,
        help_text="By tool, the facts that the guard needs. They are added to the draft of the tool's skill.",
    )


class GuardOnTool(Shape):
    tool = serializers.CharField()
    team = serializers.CharField()
    skill = serializers.CharField()
    guard = serializers.DictField(help_text="As in the skill, without its tests.")
    live_in = serializers.ListField(child=serializers.CharField(), help_text="Empty for a draft's guard.")


class GuardsOnTools(Shape):
    guards = GuardOnTool(many=True)


class GuardTestResult(Shape):
    guard = serializers.CharField()
    title = serializers.CharField()
    passes = serializers.BooleanField(help_text="Whether the verdict is the one that the test expects.")
    outcome = serializers.CharField(help_text="The verdict: `passed`, `failed` or `unknown`.")
    message = serializers.CharField()
    reason = serializers.CharField(help_text="Why the guard could not be worked out.")
    saw = serializers.DictField(help_text="The values that it read, by path.")


class GuardTestResults(Shape):
    tests = GuardTestResult(many=True)


class VerdictToKeep(Shape):
    skill = serializers.CharField(help_text="The guard's skill, as the verdict names it.")
    guard = serializers.CharField(help_text="The guard's title.")
    step = bodies.text_field(help_text="The call's step. Left out, the last call that the guard judged.")


class KeptVerdict(Shape):
    skill = serializers.CharField()
    test = serializers.DictField()
    hidden = serializers.ListField(
        child=serializers.CharField(), help_text="The values that traces hide, which the test still lacks."
    )


class GuardsView(APIView):
    @extend_schema(parameters=[WhichDraft], responses=GuardsOnTools)
    def get(self, request: Request, name: str) -> Response:
        """Every guard on the draft's tools: those in the team's drafts, and live ones whoever owns them."""
        document = skill_for(request, name).draft(kind_of(request)).document
        listed = [
            {
                "tool": tool,
                "team": each.skill.team,
                "skill": each.skill.name,
                "guard": each.guard.model_dump(exclude={"cases"}),
                "live_in": [environment.slug for environment in each.live_in],
            }
            for tool, guards in tool_guards.on_tools_of_draft(document).items()
            for each in guards
        ]
        return Response({"guards": listed})

    @extend_schema(request=NewGuard, parameters=[WhichDraft], responses=DRAFT_REPLY)
    def post(self, request: Request, name: str) -> Response:
        """Adds a guard to the draft as it is now, and the facts that it needs to the tools that set them."""
        skill, kind = skill_for(request, name, Role.EDITOR), kind_of(request)
        add_guard(actor(request), skill, kind=kind, **bodies.body(request, NewGuard))
        return draft_response(skill.draft(kind))


@extend_schema(parameters=[WhichDraft], responses=GuardTestResults)
@api_view(["GET"])
def run_tests(request: Request, name: str) -> Response:
    """Runs the tests of the draft's guards. No service is called."""
    document = skill_for(request, name).draft(kind_of(request)).document
    tools, tests = toolbox.around(document).tools, []
    for guard in document.guards:
        for case in guard.cases:
            verdict = run_guard_case(document, guard, case, tools)
            passes = verdict.passed == case.allowed
            tests.append({"guard": guard.title, "title": case.title, "passes": passes, **vars(verdict)})
    return Response(GuardTestResults({"tests": tests}).data)


@extend_schema(request=VerdictToKeep, parameters=[WhichDraft], responses=KeptVerdict)
@api_view(["POST"])
def keep_as_test(request: Request, id: UUID) -> Response:
    """Adds a test to a guard's draft, with the values that the guard saw in this run and its verdict."""
    values = bodies.body(request, VerdictToKeep)
    skill, seen = guard_tests.recorded_case(actor(request), id, **values)
    added = add_guard_case(actor(request), skill, values["guard"], seen, kind_of(request))
    return Response({"skill": skill.name, "test": added.case.model_dump(), "hidden": added.hidden})


@extend_schema(responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def result_fields(request: Request, name: str, tool: str) -> Response:
    """A JSON Schema of the fields in a tool's recent results, without their values.

    The tool must be one that the skill's team may use.
    """
    if tool not in toolbox.choices(skill_for(request, name).main_draft().document):
        raise Http404
    return Response(results.recent_fields(tool))
