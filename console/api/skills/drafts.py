"""A skill's main draft."""

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from skills_app.actions.errors import StaleDraft, invalid
from skills_app.actions.skills import create, discard, save
from skills_app.models import Role, Skill
from skills_app.spec import documents
from skills_app.spec import skill as spec

from .authentication import actor
from .draft_requests import (
    DRAFT_REPLY,
    IF_MATCH,
    draft_response,
    matched_revision,
    required_revision,
    skill_for,
)
from .openapi import SKILL_DOCUMENT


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
            return draft_response(create.create_skill(actor(request), _document(request, name)), 201)
        skill = skill_for(request, name, Role.EDITOR)
        revision = required_revision(request, skill)
        return draft_response(save.save_draft(actor(request), skill, _document(request, name), revision))


@extend_schema(request=None, parameters=[IF_MATCH], responses=DRAFT_REPLY)
@api_view(["POST"])
def discard_draft(request: Request, name: str) -> Response:
    """Sets the draft back to what is live in production, or else to the newest version."""
    skill = skill_for(request, name, Role.EDITOR)
    return draft_response(discard.discard_draft(actor(request), skill, matched_revision(request, skill)))


def _document(request: Request, name: str) -> spec.Skill:
    document = documents.parse(
        {"name": name, **request.data} if isinstance(request.data, dict) else request.data
    )
    if document.name != name:
        raise invalid("name", _("This must be the name in the address. To change it, use the rename route."))
    return document
