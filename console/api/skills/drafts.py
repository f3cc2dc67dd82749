"""A skill's main draft and its quick fix, each with an ETag."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.utils.http import parse_etags
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console.api import bodies
from console.api.authentication import actor
from console.api.errors import PreconditionRequired
from console.api.openapi import SKILL_DOCUMENT
from skills_app.actions import policy
from skills_app.actions.errors import StaleDraft, invalid
from skills_app.actions.skills import quick_fix, restore, save
from skills_app.models import Draft, DraftRevision, Role, Skill
from skills_app.spec import documents
from skills_app.spec import skill as spec

IF_MATCH = OpenApiParameter("If-Match", str, OpenApiParameter.HEADER, description="The draft's ETag.")
DRAFT_REPLY = {200: SKILL_DOCUMENT}
_QUICK_FIX = Draft.Kind.QUICK_FIX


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
    """Returns the revision that If-Match names, or None for any."""
    header = request.headers.get("If-Match", "*")
    if header.strip() == "*":
        return None
    return revision_named(skill.draft(kind), header)


def revision_named(draft: Draft, etags: str) -> int:
    """Returns the newest revision that one of the ETags names, among those still kept."""
    named = {etag.removeprefix("W/") for etag in parse_etags(etags)}
    if _etag(draft) in named:
        return draft.revision
    for earlier in draft.earlier_revisions.defer("text").order_by("-revision"):
        if _etag(earlier) in named:
            return earlier.revision
    raise StaleDraft


def required_revision(request: Request, skill: Skill, kind: str = Draft.Kind.MAIN) -> int | None:
    """Returns the revision that If-Match names, and refuses a request without that header.

    Nobody may replace a whole draft without having seen it.
    """
    if "If-Match" not in request.headers:
        raise PreconditionRequired(_("This draft exists. Send its ETag as If-Match to replace it."))
    return matched_revision(request, skill, kind)


def _etag(draft: Draft | DraftRevision) -> str:
    return f'"{draft.revision}-{draft.content_hash[:16]}"'


class DraftView(APIView):
    @extend_schema(responses=DRAFT_REPLY)
    def get(self, request: Request, name: str) -> Response:
        """The draft, with its ETag."""
        return draft_response(skill_for(request, name).main_draft())

    @extend_schema(
        request={"application/json": SKILL_DOCUMENT},
        parameters=[IF_MATCH],
        responses={**DRAFT_REPLY, 201: SKILL_DOCUMENT},
    )
    def put(self, request: Request, name: str) -> Response:
        """Creates the draft, or replaces it wholly. Replacing needs If-Match: 428 without.

        What others saved since that ETag is kept. If they changed the same field, the answer is 412
        with both values in `clashes`.
        """
        if not Skill.objects.filter(name=name).exists():
            if "If-Match" in request.headers:
                raise StaleDraft
            return draft_response(save.create_skill(actor(request), _document(request, name)), 201)
        skill = skill_for(request, name, Role.EDITOR)
        revision = required_revision(request, skill)
        return draft_response(save.save_draft(actor(request), skill, _document(request, name), revision))


@extend_schema(request=None, parameters=[IF_MATCH], responses=DRAFT_REPLY)
@api_view(["POST"])
def discard_draft(request: Request, name: str) -> Response:
    """Sets the draft back to what is live in production, or else to the newest version."""
    skill = skill_for(request, name, Role.EDITOR)
    return draft_response(restore.discard_draft(actor(request), skill, matched_revision(request, skill)))


def _document(request: Request, name: str) -> spec.Skill:
    document = documents.parse(
        {"name": name, **request.data} if isinstance(request.data, dict) else request.data
    )
    if document.name != name:
        raise invalid("name", _("This must be the name in the address. To change it, use the rename route."))
    return document


class QuickFixView(APIView):
    @extend_schema(request=None, responses=DRAFT_REPLY)
    def post(self, request: Request, name: str) -> Response:
        """Makes the quick fix from production's version, unless the skill has one."""
        return draft_response(quick_fix.start(actor(request), skill_for(request, name, Role.EDITOR)))

    @extend_schema(responses=DRAFT_REPLY)
    def get(self, request: Request, name: str) -> Response:
        """The quick fix, with its ETag."""
        return draft_response(skill_for(request, name).draft(_QUICK_FIX))

    @extend_schema(request={"application/json": SKILL_DOCUMENT}, parameters=[IF_MATCH], responses=DRAFT_REPLY)
    def put(self, request: Request, name: str) -> Response:
        """Replaces the quick fix wholly. It needs If-Match, and cannot change the name or the team."""
        skill = skill_for(request, name, Role.EDITOR)
        revision, document = required_revision(request, skill, _QUICK_FIX), documents.parse(request.data)
        return draft_response(save.save_draft(actor(request), skill, document, revision, kind=_QUICK_FIX))

    @extend_schema(parameters=[IF_MATCH], responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        """Discards the quick fix."""
        skill = skill_for(request, name, Role.EDITOR)
        quick_fix.drop(actor(request), skill, matched_revision(request, skill, _QUICK_FIX))
        return Response(status=204)
