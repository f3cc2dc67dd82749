"""A skill's versions, and the differences between them."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from console.api import bodies
from console.api.authentication import actor
from console.api.bodies import Shape
from skills_app.actions.skills import restore
from skills_app.models import Role, Skill, Version
from skills_app.spec import diff
from skills_app.spec import skill as spec
from skills_app.spec.jsontext import ABSENT, JsonObject

from .drafts import DRAFT_REPLY, IF_MATCH, draft_response, matched_revision, skill_for


class VersionSummary(Shape):
    number = serializers.IntegerField()
    hash = serializers.CharField(source="content_hash")
    authors = bodies.people_field()
    created_at = serializers.DateTimeField()


class VersionPair(serializers.Serializer[Any]):
    before = serializers.IntegerField(min_value=1, max_value=2**31)
    after = serializers.IntegerField(
        min_value=1, max_value=2**31, default=None, help_text="Left out: the draft."
    )


class FieldChange(Shape):
    path = serializers.ListField(child=serializers.CharField())
    reordered = serializers.BooleanField(help_text="Only the order of the keys changed.")
    before = serializers.JSONField(required=False)
    after = serializers.JSONField(required=False)


def field_changes(before: spec.Skill | None, after: spec.Skill | None) -> list[JsonObject]:
    return [
        {
            "path": [part for part in each.path if part != diff.ORDER],
            "reordered": diff.ORDER in each.path,
            **present(before=each.before, after=each.after),
        }
        for each in diff.changes(before, after)
    ]


def present(**sides: Any) -> JsonObject:
    return {side: value for side, value in sides.items() if value is not ABSENT}


@extend_schema(
    operation_id="skills_versions_list", parameters=[bodies.Paging], responses=bodies.page_of(VersionSummary)
)
@api_view(["GET"])
def versions(request: Request, name: str) -> Response:
    """The skill's versions, newest first."""
    rows = skill_for(request, name).versions.defer("text").prefetch_related("authors")
    return bodies.page(request, rows, lambda row: VersionSummary(row).data)


@extend_schema(responses=DRAFT_REPLY)
@api_view(["GET"])
def version(request: Request, name: str, number: int) -> Response:
    """One version's document."""
    return Response(_version(skill_for(request, name), number).document.model_dump())


@extend_schema(request=None, parameters=[IF_MATCH], responses=DRAFT_REPLY)
@api_view(["POST"])
def restore_version(request: Request, name: str, number: int) -> Response:
    """Copies a version into the draft."""
    skill = skill_for(request, name, Role.EDITOR)
    revision = matched_revision(request, skill)
    return draft_response(restore.restore_version(actor(request), _version(skill, number), revision))


@extend_schema(parameters=[VersionPair], responses=FieldChange(many=True))
@api_view(["GET"])
def compare(request: Request, name: str) -> Response:
    """The fields in which two versions differ."""
    skill, pair = skill_for(request, name), bodies.query(request, VersionPair)
    after = _version(skill, pair["after"]) if pair["after"] else skill.main_draft()
    return Response(field_changes(_version(skill, pair["before"]).document, after.document))


def _version(skill: Skill, number: int) -> Version:
    return get_object_or_404(skill.versions, number=number)
