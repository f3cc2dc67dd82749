"""Turns what a view raises into a problem document."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.http import Http404, JsonResponse
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.views import exception_handler

from console import responses
from skills_app.actions.errors import Conflict, EditConflict, Forbidden, StaleDraft, field_problem
from skills_app.spec.merge import Clash
from skills_app.spec.problems import InputError, Problem, TooLarge

_STATUS: dict[type[Exception], int] = {Forbidden: 403, Conflict: 409}


class PreconditionRequired(APIException):
    status_code = 428


def respond(
    status: int, detail: str = "", problems: list[Problem] | None = None, **more: Any
) -> JsonResponse:
    document = responses.problem_document(status, detail, problems or []) | more
    return JsonResponse(document, status=status, content_type=responses.PROBLEM_MEDIA_TYPE)


def handle(error: Exception, context: dict[str, Any]) -> JsonResponse | None:
    if isinstance(error, InputError):
        return respond(413 if isinstance(error, TooLarge) else 422, problems=error.problems)
    if isinstance(error, ValidationError):
        return respond(422, problems=list(_flatten(error.detail)))
    if isinstance(error, Http404 | ObjectDoesNotExist):
        return respond(404)
    if isinstance(error, EditConflict):
        is_precondition = isinstance(error, StaleDraft) or "If-Match" in context["request"].headers
        return respond(
            412 if is_precondition else 409, str(error), clashes=list(map(Clash.as_json, error.clashes))
        )
    if status := _STATUS.get(type(error)):
        return respond(status, str(error))
    if (standard := exception_handler(error, context)) is None:
        return None
    response = respond(standard.status_code, str(standard.data["detail"]))
    if challenge := standard.headers.get("WWW-Authenticate"):
        response["WWW-Authenticate"] = challenge
    return response


def _flatten(detail: Any) -> Iterator[Problem]:
    if isinstance(detail, dict):
        for field, inner in detail.items():
            yield from (
                each if field == "non_field_errors" else each.under(field) for each in _flatten(inner)
            )
    elif isinstance(detail, list):
        yield from (each for inner in detail for each in _flatten(inner))
    else:
        yield field_problem("", str(detail))
