"""The routes for tool calls, and for the runs that they start."""

from uuid import UUID

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from skills_app.models import Run
from skills_app.runtime.errors import unknown_tool
from skills_app.spec import limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Part

from . import calling
from .calling import TOO_LARGE, ToolCall
from .live_state import live
from .replies import Refused, idempotency_key_of, parse, read_body, wait_seconds
from .snapshot import Caller

DEFAULT_WAIT = 30
# Written with \u escapes, text takes up to three times its size.
MOST_BODY_BYTES = 3 * limits.ARGUMENT_BYTES


class Confirmation(Part):
    confirmation: str | None = Field(None, description="From the error. With it, a yes fits only that stop.")


class Input(Part):
    arguments: JsonObject


async def call_tool(request: Request) -> Response:
    live.authenticate(request)
    seconds = wait_seconds(request, DEFAULT_WAIT)
    idempotency_key = idempotency_key_of(request)
    call = parse(await read_body(request, MOST_BODY_BYTES, TOO_LARGE), ToolCall)
    # Again, since a body may take long to arrive.
    snapshot, caller = live.authenticate(request)
    tool = request.path_params["tool"]
    run_id = await calling.start(caller, snapshot.resolve(caller, call.session), tool, call, idempotency_key)
    if run_id is None:
        return JSONResponse({"ok": False, "run": None, "error": unknown_tool(tool).as_json()})
    return await reply_when_settled(caller, run_id, seconds)


async def show_run(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    run = await calling.find(caller, _run_id(request))
    release = calling.release_of(run)
    if run.state in Run.BUSY and (seconds := wait_seconds(request, 0)):
        run = await calling.settled(caller, run.pk, seconds)
    outcome = {} if run.state in Run.BUSY else calling.outcome(run, _page(request))
    return JSONResponse({"run": str(run.pk), "state": run.current_state, "release": release, **outcome})


async def confirm_run(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    seconds = wait_seconds(request, DEFAULT_WAIT)
    run = await calling.find(caller, _run_id(request))
    # A body such as {"confirm": false} must not pass for a yes.
    yes = parse(await read_body(request, MOST_BODY_BYTES, TOO_LARGE) or b"{}", Confirmation)
    await calling.say_yes(caller, run.pk, yes.confirmation)
    return await reply_when_settled(caller, run.pk, seconds)


async def decline_run(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    run = await calling.find(caller, _run_id(request))
    await calling.say_no(caller, run.pk)
    return await reply_when_settled(caller, run.pk, 0)


async def supply_input(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    seconds = wait_seconds(request, DEFAULT_WAIT)
    run = await calling.find(caller, _run_id(request))
    given = parse(await read_body(request, MOST_BODY_BYTES, TOO_LARGE), Input)
    await calling.supply(caller, run.pk, given.arguments)
    return await reply_when_settled(caller, run.pk, seconds)


async def reply_when_settled(caller: Caller, run_id: UUID, seconds: float) -> Response:
    run = await calling.settled(caller, run_id, seconds)
    if run.state in Run.BUSY:
        return JSONResponse(
            {"run": str(run.pk), "state": run.current_state}, 202, {"Location": f"/api/v1/runs/{run.pk}"}
        )
    return JSONResponse(calling.outcome(run))


def _run_id(request: Request) -> UUID:
    try:
        return UUID(request.path_params["id"])
    except ValueError:
        raise calling.no_such_run() from None


def _page(request: Request) -> int | None:
    text = request.query_params.get("page")
    if text is not None and not (text.isascii() and text.isdecimal() and len(text) < 8):
        raise Refused(400, "`page` must be a whole number from 1.")
    return None if text is None else int(text)
