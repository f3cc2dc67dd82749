"""The routes for tool calls, and for the runs that they start."""

from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field, WithJsonSchema
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from skills_app.models import Run
from skills_app.runtime.errors import unknown_tool
from skills_app.spec import limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Part

from . import calling, responses
from .calling import TOO_LARGE, ToolCall
from .live_state import live
from .openapi import Content, Operation
from .replies import IDEMPOTENCY_KEY, Body, Parameter, wait_parameter
from .snapshot import Caller

# Written with \u escapes, text takes up to three times its size.
MOST_BODY_BYTES = 3 * limits.ARGUMENT_BYTES


class Confirmation(Part):
    confirmation: str | None = Field(None, description="From the error. With it, a yes fits only that stop.")


class Input(Part):
    arguments: JsonObject


_CALL = Body(ToolCall, "The call.", MOST_BODY_BYTES, TOO_LARGE)
_CONFIRMATION = Body(Confirmation, "Which stop it answers.", MOST_BODY_BYTES, TOO_LARGE, is_required=False)
_INPUT = Body(Input, "The arguments.", MOST_BODY_BYTES, TOO_LARGE)
_WAIT = wait_parameter(30, "How long to wait for the result.")
_WAIT_WHILE_RUNNING = wait_parameter(0, "How long to wait while it runs.")
_PAGE: Parameter[int | None] = Parameter(
    "page",
    "query",
    # Page 0 gets the same error as any other page that the result lacks.
    Annotated[
        str,
        Field(pattern=r"^[0-9]{1,7}$"),
        AfterValidator(int),
        WithJsonSchema({"type": "integer", "minimum": 1}),
    ],
    None,
    "Of a result that was cut.",
    refusal="`page` must be a whole number from 1.",
)
PENDING = Content("Not ended yet. Fetch the run for its result.", responses.Pending)
_OUTCOMES = {
    200: Content(
        "The result, or an error written for the model.",
        responses.Success | responses.Failure | responses.Answer,
    ),
    202: PENDING,
}


@Operation("tool_call", "Run a tool on the worker", _OUTCOMES, [_WAIT, IDEMPOTENCY_KEY], _CALL)
async def call_tool(request: Request) -> Response:
    live.authenticate(request)
    seconds = _WAIT.read(request)
    idempotency_key = IDEMPOTENCY_KEY.read(request)
    call = await _CALL.read(request)
    # Again, since a body may take long to arrive.
    snapshot, caller = live.authenticate(request)
    tool = request.path_params["tool"]
    run_id = await calling.start(caller, snapshot.resolve(caller, call.session), tool, call, idempotency_key)
    if run_id is None:
        return JSONResponse({"ok": False, "run": None, "error": unknown_tool(tool).as_json()})
    return await reply_when_settled(caller, run_id, seconds)


@Operation(
    "run",
    "A run's state, and its result once it has one",
    {200: Content("The run.", responses.RunDetail)},
    [_WAIT_WHILE_RUNNING, _PAGE],
)
async def show_run(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    run = await calling.find(caller, _run_id(request))
    release = calling.release_of(run)
    if run.state in Run.BUSY and (seconds := _WAIT_WHILE_RUNNING.read(request)):
        run = await calling.settled(caller, run.pk, seconds)
    outcome = {} if run.state in Run.BUSY else calling.outcome(run, _PAGE.read(request))
    return JSONResponse({"run": str(run.pk), "state": run.current_state, "release": release, **outcome})


@Operation(
    "run_confirm",
    "The end user's yes to a destructive call. Never offer this to a model",
    _OUTCOMES,
    [_WAIT],
    _CONFIRMATION,
)
async def confirm_run(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    seconds = _WAIT.read(request)
    run = await calling.find(caller, _run_id(request))
    # A body such as {"confirm": false} must not pass for a yes.
    yes = await _CONFIRMATION.read(request)
    await calling.say_yes(caller, run.pk, yes.confirmation)
    return await reply_when_settled(caller, run.pk, seconds)


@Operation("run_decline", "The end user's no, which ends a waiting run", _OUTCOMES)
async def decline_run(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    run = await calling.find(caller, _run_id(request))
    await calling.say_no(caller, run.pk)
    return await reply_when_settled(caller, run.pk, 0)


@Operation(
    "run_input",
    "The arguments that a waiting workflow lacks. Never offer this to a model",
    _OUTCOMES,
    [_WAIT],
    _INPUT,
)
async def supply_input(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    seconds = _WAIT.read(request)
    run = await calling.find(caller, _run_id(request))
    given = await _INPUT.read(request)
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
