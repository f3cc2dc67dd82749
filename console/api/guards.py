"""A team's live rules: its guards, others' guards on its tools, its confirmations and its facts."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from skills_app.actions import policy
from skills_app.models import Environment, Role, Team
from skills_app.queries import guards
from skills_app.spec import skill as spec

from .authentication import actor
from .bodies import Shape


class RuleApproval(Shape):
    person = serializers.CharField(source="user.username")
    created_at = serializers.DateTimeField()


class RulePublication(Shape):
    version = serializers.IntegerField()
    change = serializers.IntegerField(source="publication.change_id")
    person = serializers.CharField(source="publication.actor.username")
    created_at = serializers.DateTimeField(source="publication.created_at")
    approvals = RuleApproval(source="reviews", many=True)


class Rule(Shape):
    team = serializers.CharField()
    skill = serializers.CharField()
    published = RulePublication(allow_null=True, help_text="How the skill's live version went live.")


class LiveGuard(Rule):
    guard = serializers.DictField(help_text="As in the skill, with `tools` filled in and without its tests.")
    supervisors = serializers.ListField(child=serializers.CharField(), help_text="Of the guard's team.")


class LiveConfirmation(Rule):
    tool = serializers.CharField()
    confirm = serializers.DictField(allow_null=True, help_text="Null if only its risk makes the tool ask.")


class LiveFacts(Rule):
    tool = serializers.CharField()
    remember = serializers.DictField(child=serializers.CharField())


class TeamRules(Shape):
    release = serializers.IntegerField()
    is_on_trial = serializers.BooleanField(help_text="Whether a trial gives some sessions other rules.")
    supervisors = serializers.ListField(child=serializers.CharField())
    guards = LiveGuard(many=True, help_text="The team's own, and then other teams' on its tools.")
    confirmations = LiveConfirmation(many=True)
    facts = LiveFacts(many=True)


@extend_schema(responses=TeamRules)
@api_view(["GET"])
def team_rules(request: Request, slug: str, team: str) -> Response:
    """The team's rules that are live in the environment, and who approved them."""
    environment, chosen = get_object_or_404(Environment, slug=slug), get_object_or_404(Team, slug=team)
    policy.require_role(actor(request), Role.VIEWER, chosen)
    rules = guards.of_team(environment, chosen)

    def rule(skill_id: UUID, skill: spec.Skill, **fields: Any) -> dict[str, Any]:
        return {"team": skill.team, "skill": skill.name, "published": rules.approvals.get(skill_id), **fields}

    def supervisors(slug: str) -> list[str]:
        return [each.username for each in rules.supervisors(slug)]

    listed = {
        "release": environment.live_number,
        "is_on_trial": rules.is_on_trial,
        "supervisors": supervisors(team),
        "guards": [
            rule(
                each.skill_id,
                each.skill,
                guard=each.guard.model_dump(exclude={"cases"}) | {"tools": each.tools},
                supervisors=supervisors(each.skill.team),
            )
            for each in (*rules.own, *rules.others)
        ],
        "confirmations": [
            rule(each.skill_id, each.document, tool=tool.name, confirm=tool.model_dump()["confirm"])
            for each, tool in rules.confirmations
        ],
        "facts": [
            rule(each.skill_id, each.document, tool=tool.name, remember=tool.remember)
            for each, tool in rules.facts
        ],
    }
    return Response(TeamRules(listed).data)
