"""What a waiting run asks its user, as an MCP form, and what their answer does to the run."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from django.utils import timezone, translation
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from mcp.types import ElicitResult

from console.delivery import database, runs
from console.delivery.snapshot import Caller, Served
from skills_app.actions.errors import Conflict
from skills_app.models import Run
from skills_app.spec import schemas
from skills_app.spec.jsontext import JsonObject

from . import visible_json

YES = "ok"
_LONGEST_VALUE = 1_000
_KEYWORDS = {
    "string": ("minLength", "maxLength"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "boolean": (),
}
_FORMATS = ("date", "date-time", "email", "uri")


@dataclass(frozen=True)
class Question:
    id: str
    request: JsonObject


def takes_forms(capabilities: Any) -> bool:
    declared = capabilities.get("elicitation") if isinstance(capabilities, dict) else None
    # Older clients name no mode, and mean forms.
    return isinstance(declared, dict) and ("form" in declared or "url" not in declared)


def open_id(run: Run) -> str | None:
    """Returns the id of the question that the run asks its user now, if any.

    Each question has its own, so that an answer that is sent twice cannot answer the next one.
    """
    is_for_user = run.state == Run.State.WAITING and not run.is_escalated
    if not is_for_user or run.due_at is None or run.due_at <= timezone.now():
        return None
    return f"{run.pk}/{hashlib.sha256(repr((run.due_at.timestamp(), run.error)).encode()).hexdigest()[:16]}"


def run_id(question_id: str) -> UUID:
    try:
        return UUID(question_id.partition("/")[0])
    except ValueError:
        raise runs.no_such_run() from None


async def of(run: Run, question_id: str, served: Served, accept_language: str) -> Question | None:
    """Returns the question that a waiting run asks, or None if no form can ask for what it lacks."""
    await database.read(run.refresh_from_db, fields=["asked"])
    owner, tool = served.release.by_tool.get(run.tool), served.release.toolbox.tools.get(run.tool)
    title, declared = owner.document.label if owner else run.tool, tool.properties if tool else {}
    form: JsonObject | None
    with translation.override(_language(accept_language)):
        if run.waiting_for == Run.Wait.CONFIRMATION:
            form = _confirmation_form(title, run.error)
        else:
            form = _input_form(title, run.error, {name: declared.get(name) for name in run.asked})
    return Question(question_id, {"method": "elicitation/create", "params": form}) if form else None


async def answer(caller: Caller, question_id: str, reply: ElicitResult) -> None:
    run = await runs.find(caller, run_id(question_id))
    if open_id(run) != question_id:
        return
    content = (reply.content or {}) if reply.action == "accept" else {}
    with suppress(Conflict):
        if run.waiting_for == Run.Wait.INPUT and content:
            await runs.supply(caller, run.pk, content)
        elif content.get(YES) is True:
            await runs.say_yes(caller, run.pk, run.error["confirmation"])
    # If the question is still open, the user said no, or repeated the same mistake.
    if open_id(await runs.find(caller, run.pk)) == question_id:
        await runs.say_no(caller, run.pk)


def _language(accept_language: str) -> str:
    request = HttpRequest()
    request.META["HTTP_ACCEPT_LANGUAGE"] = accept_language
    return translation.get_language_from_request(request)


def _confirmation_form(title: str, error: JsonObject) -> JsonObject:
    lines = [_("%(action)s cannot be undone. Go ahead?") % {"action": f"{title} ({error['tool']})"}]
    # As JSON, so that a model's text cannot pass for a line of the question.
    lines += [
        Truncator(f"{visible_json(name)}: {visible_json(value)}").chars(_LONGEST_VALUE)
        for name, value in error["arguments"].items()
    ]
    if error.get("question"):
        lines = [error["question"]]
    # A form without fields would do, but a client may accept one without showing it.
    return _form(lines, {YES: {"type": "boolean", "title": _("Yes, go ahead"), "default": False}})


def _input_form(title: str, error: JsonObject, parameters: JsonObject) -> JsonObject | None:
    """Returns the form that asks for the missing parameters, or None if a form cannot hold one of them."""
    fields = {name: _field(declared) for name, declared in parameters.items()}
    lines = [_("%(action)s needs this to go on.") % {"action": title}]
    lines += [error["message"]] if error["code"] == "invalid_argument" else []
    return _form(lines, fields) if all(fields.values()) else None


def _field(declared: Any) -> JsonObject | None:
    kinds = schemas.types(declared) if isinstance(declared, dict) else []
    if (kind := next((each for each in kinds if each in _KEYWORDS), None)) is None:
        return None
    field = {key: declared[key] for key in ("title", "description", *_KEYWORDS[kind]) if key in declared}
    if kind == "string" and (choices := [each for each in declared.get("enum", []) if isinstance(each, str)]):
        field["enum"] = choices
    elif kind == "string" and declared.get("format") in _FORMATS:
        field["format"] = declared["format"]
    return {"type": kind, **field}


def _form(lines: list[str], fields: JsonObject) -> JsonObject:
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    return {"message": "\n".join(lines), "requestedSchema": schema}
