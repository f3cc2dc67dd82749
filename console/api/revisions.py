"""ETag and If-Match, for the routes that edit a setting."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from django.db.models import Model
from django.shortcuts import get_object_or_404
from django.utils.http import parse_etags, quote_etag
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from skills_app.actions import revisions
from skills_app.actions.errors import EditConflict

from . import bodies
from .authentication import admin
from .bodies import ModelShape, Shape

Result = TypeVar("Result")

IF_MATCH = OpenApiParameter(
    "If-Match",
    str,
    OpenApiParameter.HEADER,
    description="The ETag that the write started from. Others' edits since then are kept; a clash gives 412.",
)


class Caution(serializers.Serializer[Any]):
    protect_live = serializers.BooleanField(
        default=False, help_text="Refuses with 409, and names the skills, if live ones would stop working."
    )


def may_break(request: Request) -> list[str] | None:
    return [] if bodies.query(request, Caution)["protect_live"] else None


def reply(shape: type[Shape], row: Model, status: int = 200, **more: Any) -> Response:
    etag = quote_etag(revisions.revision_of(row, for_header=True))
    return Response({**shape(row).data, **more}, status, headers={"ETag": etag})


def get(request: Request, detail: type[ModelShape], **key: Any) -> Response:
    """Answers an admin with the row that has this key, and its ETag."""
    admin(request)
    return reply(detail, get_object_or_404(detail.Meta.model, **key))


def put(
    request: Request,
    fields: type[ModelShape],
    detail: type[ModelShape],
    action: Callable[..., Model],
    **key: str,
) -> Response:
    """Creates or updates the row that has this key, through the action. The caller must be an admin."""
    user, (row, status) = admin(request), bodies.existing_or_new(fields.Meta.model, **key)
    return reply(detail, save(request, row, bodies.body(request, fields), action, user, row), status)


def save(
    request: Request,
    row: Model,
    values: Mapping[str, Any],
    action: Callable[..., Result],
    *args: Any,
    **options: Any,
) -> Result:
    """Calls the action with these arguments and the values, merged with edits made since If-Match."""
    revision = _matched(request)
    if revision and not revisions.base_of(row, revision):
        message = _("If-Match names no revision of this. It may have been deleted since.")
        raise EditConflict(revisions.clashes(row, values, revision), message)
    return revisions.save(row, values, revision, partial(action, *args, **options))


def delete(request: Request, row: Model, action: Callable[..., None], *args: Any) -> Response:
    revisions.delete(row, _matched(request), action, *args)
    return Response(status=204)


def _matched(request: Request) -> str | None:
    header = request.headers.get("If-Match", "*")
    if header.strip() == "*":
        return None
    return next(iter(parse_etags(header)), header).removeprefix("W/").strip('"') or "none"
