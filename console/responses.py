"""Responses that pages, the API and the agents' routes share: RFC 9457 problems, chat replies, downloads."""

from collections.abc import Iterable
from http import HTTPStatus
from mimetypes import guess_type

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext

from skills_app.models import Run
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem

PROBLEM_MEDIA_TYPE = "application/problem+json"
_TURN_FIELDS = ("answer", "stop_reason", "skills", "handoff", "confirmation", "escalations", "tokens")


def problem_document(status: int, detail: str = "", problems: Iterable[Problem] = ()) -> JsonObject:
    problems = list(problems)
    title = HTTPStatus(status).phrase
    detail = detail or "; ".join(each.line(gettext) for each in problems[:20]) or title
    errors = {"errors": [problem_entry(each) for each in problems[:200]]} if problems else {}
    return {"type": "about:blank", "title": title, "status": status, "detail": detail, **errors}


def problem_entry(problem: Problem) -> JsonObject:
    return {"subject": problem.subject, "field": problem.field_name, "message": problem.text(gettext)}


def chat_reply(run: Run) -> JsonObject:
    basics = {"run": str(run.pk), "session": run.session}
    # A run that waits has the question for the user as its answer.
    if run.error and run.state != Run.State.WAITING:
        told = {"answer": run.turn["outcome"]} if run.turn and "outcome" in run.turn else {}
        return {"ok": False, **basics, "error": run.error, **told}
    turn = {name: run.turn[name] for name in _TURN_FIELDS if run.turn.get(name) is not None}
    # A call that a person made by hand in the playground.
    turn |= run.page_of_answer(run.page) if run.answer else {}
    return {"ok": True, **basics, "release": run.deployment.number if run.deployment else 0, **turn}


def download(filename: str, content: bytes) -> HttpResponse:
    response = HttpResponse(content, guess_type(filename)[0] or "application/octet-stream")
    response["Content-Disposition"] = content_disposition_header(True, filename) or ""
    return response
