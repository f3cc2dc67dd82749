"""Responses that pages, the API and the agents' routes share: RFC 9457 problems, and downloads."""

from collections.abc import Iterable
from http import HTTPStatus
from mimetypes import guess_type

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext

from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem

MEDIA_TYPE = "application/problem+json"


def document(status: int, detail: str = "", problems: Iterable[Problem] = ()) -> JsonObject:
    problems = list(problems)
    title = HTTPStatus(status).phrase
    detail = detail or "; ".join(each.line(gettext) for each in problems[:20]) or title
    errors = {"errors": [entry(each) for each in problems[:200]]} if problems else {}
    return {"type": "about:blank", "title": title, "status": status, "detail": detail, **errors}


def entry(problem: Problem) -> JsonObject:
    return {"subject": problem.subject, "field": problem.field_name, "message": problem.text(gettext)}


def download(filename: str, content: bytes) -> HttpResponse:
    response = HttpResponse(content, guess_type(filename)[0] or "application/octet-stream")
    response["Content-Disposition"] = content_disposition_header(True, filename) or ""
    return response
