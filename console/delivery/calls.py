"""The routes for tool calls, for the runs that they start, and for agents' own reports."""

from contextlib import suppress
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field, WithJsonSchema
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from skills_app.actions.chat.skills import tokens_of_all_tools
from skills_app.actions.runs import context, reports
from skills_app.formats import tool_definitions
from skills_app.models import Run
from skills_app.routing.decisions import Decision
from skills_app.runtime.chat.history import tokens
from skills_app.runtime.errors import unknown_tool
from skills_app.spec import limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Part

from . import database, reply_schemas, routing, runs
from .live_state import live
from .openapi import Content, Operation
from .replies import IDEMPOTENCY_KEY, Body, Parameter, Refused, wait_parameter
from .snapshot import Caller, Served


class Confirmation(Part):
    confirmation: str | None = Field(None, description="From the error. With it, a yes fits only that stop.")


class Input(Part):
    arguments: JsonObject


class RunScore(Part):
    score: reports.GivenScore


_CALL = Body(runs.ToolCall, "The call.", runs.MOST_BODY_BYTES, runs.TOO_LARGE)
_CONFIRMATION = Body(
    Confirmation, "Which stop it answers.", runs.MOST_BODY_BYTES, runs.TOO_LARGE, is_required=False
)
_INPUT = Body(Input, "The arguments.", runs.MOST_BODY_BYTES, runs.TOO_LARGE)
_REPORT = Body(reports.Report, "The turn.", limits.ARGUMENT_BYTES, "A report can hold at most 1 MB.")
_SCORE = Body(RunScore, "The score.", runs.MOST_BODY_BYTES, runs.TOO_LARGE)
_WAIT = wait_parameter(30, "How long to wait for the result.")
_WAIT_WHILE_RUNNING = wait_parameter(0, "How long to wait while it runs, or while a supervisor has it.")
_FOR_SUPERVISOR = Parameter(
    "for_supervisor",
    "query",
    bool,
    True,
    "With false, a run that waits for a supervisor is answered at once.",
    refusal="`for_supervisor` must be true or false.",
)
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
PENDING = Content("Not ended yet. Fetch the run for its result.", reply_schemas.Pending)
_OUTCOMES = {
    200: Content(
        "The result, or an error written for the model.",
        reply_schemas.Success | reply_schemas.Failure | reply_schemas.Answer,
    ),
    202: PENDING,
}


@Operation("tool_call", "Run a tool on the worker", _OUTCOMES, [_WAIT, IDEMPOTENCY_KEY], _CALL)
async def call_tool(request: Request) -> Response:
    live.authenticate(request)
    seconds = _WAIT.read(request)
    idempotency_key = IDEMPOTENCY_KEY.read(request)
    call = await _CALL.read(request)
    # The key is checked again, since a body may take long to arrive.
    snapshot, caller = live.authenticate(request)
    tool = request.path_params["tool"]
    run_id = await runs.start(caller, snapshot.resolve(caller, call.session), tool, call, idempotency_key)
    if run_id is None:
        return JSONResponse({"ok": False, "run": None, "error": unknown_tool(tool).as_json()})
    return await reply_when_settled(caller, run_id, seconds)


@Operation(
    "run",
    "A run's state, and its result once it has one",
    {200: Content("The run.", reply_schemas.RunDetail)},
    [_WAIT_WHILE_RUNNING, _FOR_SUPERVISOR, _PAGE],
)
async def show_run(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    run = await runs.find(caller, _run_id(request))
    release = runs.release_of(run)
    if run.state in Run.BUSY and (seconds := _WAIT_WHILE_RUNNING.read(request)):
        run = await runs.settled(caller, run.pk, seconds)
    elif run.is_escalated and _FOR_SUPERVISOR.read(request):
        run = await runs.answered(caller, run, _WAIT_WHILE_RUNNING.read(request))
        # The key may have been revoked during so long a wait.
        live.authenticate(request)
    outcome = {} if run.state in Run.BUSY else runs.outcome(run, _PAGE.read(request))
    return JSONResponse({"run": str(run.pk), "state": run.current_state, "release": release, **outcome})


@Operation("run_file", "A file in a run's result", {200: Content("The file's bytes.", text="*/*")})
async def send_file(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    with suppress(ValueError):
        ids = _run_id(request), UUID(request.path_params["file"])
        if found := await database.read(context.find_agent_file, caller.agent_id, *ids):
            return Response(bytes(found.content), headers=found.download_headers)
    raise Refused(404, "This agent has no such file. A file is kept for as long as its run.")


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
    run = await runs.find(caller, _run_id(request))
    # A body such as {"confirm": false} must not pass for a yes.
    yes = await _CONFIRMATION.read(request)
    await runs.say_yes(caller, run.pk, yes.confirmation)
    return await reply_when_settled(caller, run.pk, seconds)


@Operation(
    "run_decline", "The end user's no, which ends a waiting run and withdraws an escalation", _OUTCOMES
)
async def decline_run(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    run = await runs.find(caller, _run_id(request))
    await runs.say_no(caller, run.pk)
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
    run = await runs.find(caller, _run_id(request))
    given = await _INPUT.read(request)
    await runs.supply(caller, run.pk, given.arguments)
    return await reply_when_settled(caller, run.pk, seconds)


@Operation(
    "run_score",
    "How good a chat's answer, a reported turn or a call was. A later score replaces it",
    {200: Content("The run has that score.", reply_schemas.Recorded)},
    body=_SCORE,
)
async def score_run(request: Request) -> Response:
    _snapshot, caller = live.authenticate(request)
    run = await runs.find(caller, _run_id(request))
    given = await _SCORE.read(request)
    await database.write_in_turn(caller.agent_id, reports.score, run.pk, given.score)
    return JSONResponse({"run": str(run.pk)})


async def reply_when_settled(caller: Caller, run_id: UUID, seconds: float) -> Response:
    run = await runs.settled(caller, run_id, seconds)
    if run.state in Run.BUSY:
        return JSONResponse(
            {"run": str(run.pk), "state": run.current_state}, 202, {"Location": f"/api/v1/runs/{run.pk}"}
        )
    return JSONResponse(runs.outcome(run))


def _run_id(request: Request) -> UUID:
    try:
        return UUID(request.path_params["id"])
    except ValueError:
        raise runs.no_such_run() from None


@Operation(
    "report",
    "What an agent with its own loop did with a message",
    {201: Content("It is now a trace.", reply_schemas.Recorded)},
    body=_REPORT,
)
async def report(request: Request) -> Response:
    live.authenticate(request)
    reported = await _REPORT.read(request)
    snapshot, caller = live.authenticate(request)
    served = snapshot.resolve(caller, reported.session)
    decision = await routing.as_reported(caller, served, reported.message, reported.session)
    run_id = await database.write_in_turn(caller.agent_id, _record_report, caller, served, reported, decision)
    return JSONResponse({"run": str(run_id)}, 201)


def _record_report(caller: Caller, served: Served, reported: reports.Report, decision: Decision) -> UUID:
    visible = served.visible(caller.scope)
    names = [pick.name for pick in decision.offered] if reported.skills is None else reported.skills
    skills = [visible[name] for name in dict.fromkeys(names) if name in visible]
    # A report cannot put anything under a skill that its key does not see.
    owners = {tool.name: skill for skill in visible.values() for tool in skill.tools}
    run = runs.new_run(caller, served, reported.session, {})
    everything = tokens_of_all_tools(run.deployment.release_id, caller.scope) if run.deployment else 0
    facts = {
        "skills": [skill.name for skill in skills],
        "teams": sorted({owners[call.tool].team for call in reported.calls if call.tool in owners}),
        "unseen": [call.tool for call in reported.calls if call.tool not in owners],
        "tokens": {"saved": max(everything - tokens(tool_definitions.definitions(skills, "openai")), 0)},
    }
    return reports.record(run, reported, decision, facts)
