"""Reports from agents that have their own loop."""

from uuid import UUID

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from skills_app.actions.chat import picking
from skills_app.actions.traces import reporting
from skills_app.actions.traces.reporting import Report
from skills_app.formats import tool_definitions
from skills_app.routing.decisions import Decision
from skills_app.runtime.chat.history import tokens
from skills_app.spec import limits

from . import calling, database, responses, routing
from .live_state import live
from .openapi import Content, Operation
from .replies import Body
from .snapshot import Caller, Served

_REPORT = Body(Report, "The turn.", limits.ARGUMENT_BYTES, "A report can hold at most 1 MB.")


@Operation(
    "report",
    "What an agent with its own loop did with a message",
    {201: Content("It is now a trace.", responses.Recorded)},
    body=_REPORT,
)
async def report(request: Request) -> Response:
    live.authenticate(request)
    told = await _REPORT.read(request)
    snapshot, caller = live.authenticate(request)
    served = snapshot.resolve(caller, told.session)
    is_new = not await database.read(reporting.was_routed, caller.agent_id, told.session or "", told.message)
    decision, _warning = await routing.pick(caller, served, told.message, told.session, record=is_new)
    return JSONResponse({"run": str(await database.write(_record, caller, served, told, decision))}, 201)


def _record(caller: Caller, served: Served, told: Report, decision: Decision) -> UUID:
    visible = served.visible(caller.scope)
    names = [pick.name for pick in decision.served] if told.skills is None else told.skills
    skills = [visible[name] for name in dict.fromkeys(names) if name in visible]
    # A report cannot put anything under a skill that its key does not see.
    owners = {tool.name: skill for skill in visible.values() for tool in skill.tools}
    run = calling.new_run(caller, served, told.session, {})
    everything = picking.tokens_of_all_tools(run.deployment.release_id, caller.scope) if run.deployment else 0
    facts = {
        "skills": [skill.name for skill in skills],
        "teams": sorted({owners[call.tool].team for call in told.calls if call.tool in owners}),
        "unseen": [call.tool for call in told.calls if call.tool not in owners],
        "tokens": {"saved": max(everything - tokens(tool_definitions.definitions(skills, "openai")), 0)},
    }
    return reporting.record(run, told, decision, facts)
