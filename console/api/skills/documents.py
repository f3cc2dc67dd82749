"""A draft's documents, which are read from the files that people have."""

from typing import Any

from django.http import Http404
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console import responses
from console.api import bodies
from console.api.authentication import actor
from skills_app.actions.errors import invalid
from skills_app.actions.skills.documents import set_reference
from skills_app.formats.documents.read import read
from skills_app.models import Role
from skills_app.spec import limits

from .drafts import (
    DRAFT_REPLY,
    IF_MATCH,
    WhichDraft,
    draft_response,
    kind_of,
    matched_revision,
    required_revision,
    skill_for,
)


class DocumentOptions(WhichDraft):
    encoding = bodies.text_field(
        max_length=40, help_text="Of a text file that is not Unicode, such as gb18030."
    )


_READ: dict[str, Any] = {
    "file": serializers.CharField(),
    "text": serializers.CharField(help_text="As Markdown."),
    "warnings": serializers.ListField(child=serializers.DictField()),
}


class DocumentView(APIView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        parameters=[DocumentOptions, IF_MATCH],
        request={
            "application/octet-stream": OpenApiTypes.BINARY,
            "multipart/form-data": {"properties": {"file": {"type": "string", "format": "binary"}}},
        },
        responses=inline_serializer("ReadDocument", _READ),
    )
    def put(self, request: Request, name: str, file: str) -> Response:
        """Reads a Word, PDF, HTML, Markdown, text, xlsx or CSV file into the draft's `references`.

        Replacing one of the same name needs If-Match: 428 without. The reply has the draft's new ETag.
        """
        skill, asked = skill_for(request, name, Role.EDITOR), bodies.query(request, DocumentOptions)
        draft = skill.draft(kind := asked["draft"])
        is_known = file.casefold() in map(str.casefold, draft.document.references)
        revision = (required_revision if is_known else matched_revision)(request, skill, kind)
        if not request.content_type.startswith("multipart/form-data"):
            content = request.body
        elif len(uploads := request.FILES.getlist("file")) == 1:
            content = uploads[0].read(limits.IMPORT_BYTES + 1)
        else:
            raise invalid("file", _("Send one file, in the form field of this name."))
        document = read(content, file, asked["encoding"])
        draft = set_reference(actor(request), skill, file, document.text, revision or draft.revision, kind)
        reply = draft_response(draft)
        warnings = [responses.problem_entry(each) for each in document.warnings]
        reply.data = {"file": file, "text": document.text, "warnings": warnings}
        return reply

    @extend_schema(parameters=[WhichDraft, IF_MATCH], responses=DRAFT_REPLY)
    def delete(self, request: Request, name: str, file: str) -> Response:
        """Removes a document from the draft."""
        skill, kind = skill_for(request, name, Role.EDITOR), kind_of(request)
        if file not in skill.draft(kind).document.references:
            raise Http404
        revision = matched_revision(request, skill, kind)
        return draft_response(set_reference(actor(request), skill, file, None, revision, kind))
