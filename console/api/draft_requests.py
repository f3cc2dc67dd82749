"""What the routes about drafts share: finding the draft, and its ETag."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.utils.http import parse_etags
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from skills_app.actions import policy
from skills_app.actions.errors import StaleDraft
from skills_app.models import Draft, DraftRevision, Role, Skill

from . import bodies
from .authentication import actor
from .openapi import SKILL_DOCUMENT
from .refusals import PreconditionRequired

IF_MATCH = OpenApiParameter("If-Match", str, OpenApiParameter.HEADER, description="The draft's ETag.")
DRAFT_REPLY = {200: SKILL_DOCUMENT}


class WhichDraft(serializers.Serializer[Any]):
    draft = serializers.ChoiceField(Draft.Kind.values, default=Draft.Kind.MAIN)


def skill_for(request: Request, name: str, role: Role = Role.VIEWER) -> Skill:
    skill = get_object_or_404(Skill, name=name)
    policy.require_role(actor(request), role, skill.team)
    return skill


def draft_response(draft: Draft, status: int = 200) -> Response:
    return Response(draft.document.model_dump(), status, headers={"ETag": _etag(draft)})


def kind_of(request: Request) -> str:
    return str(bodies.query(request, WhichDraft)["draft"])


def matched_revision(request: Request, skill: Skill, kind: str = Draft.Kind.MAIN) -> int | None:
    """The revision that If-Match names, or None for any."""
    header = request.headers.get("If-Match", "*")
    if header.strip() == "*":
        return None
    return revision_named(skill.draft(kind), header)


def revision_named(draft: Draft, etags: str) -> int:
    """The newest revision that one of the ETags names, among those still kept."""
    named = {etag.removeprefix("W/") for etag in parse_etags(etags)}
    if _etag(draft) in named:
        return draft.revision
    for earlier in draft.earlier_revisions.defer("text").order_by("-revision"):
        if _etag(earlier) in named:
            return earlier.revision
    raise StaleDraft


def required_revision(request: Request, skill: Skill, kind: str = Draft.Kind.MAIN) -> int | None:
    """For replacing a draft wholly, which must not be done blind."""
    if "If-Match" not in request.headers:
        raise PreconditionRequired(_("This draft exists. Send its ETag as If-Match to replace it."))
    return matched_revision(request, skill, kind)


def _etag(draft: Draft | DraftRevision) -> str:
    return f'"{draft.revision}-{draft.content_hash[:16]}"'
