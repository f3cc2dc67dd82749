"""Refusals as RFC 9457 problem documents, for agents and people alike."""

from collections.abc import Iterable
from http import HTTPStatus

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
