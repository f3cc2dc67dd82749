"""`tools/call`: starts a run, sees it through its questions, and gives its outcome as an MCP result."""

import asyncio
from typing import Any
from uuid import UUID

from mcp import MCPError
from mcp.types import CLIENT_CAPABILITIES_META_KEY, INVALID_PARAMS, CallToolRequestParams, ElicitResult

from console.delivery import runs
from console.delivery.replies import LONGEST_WAIT
from skills_app.models import Run
from skills_app.runtime.errors import ToolError, unknown_tool
from skills_app.runtime.results import BLOCKS
from skills_app.spec import jsontext, validation
from skills_app.spec.jsontext import JsonObject

from . import META_PREFIX, escalations, files, legacy, listings, questions, requests, search, skill_reader
from .requests import Context, McpRequest

_REMARKS = ("truncated", "next_page", "stale", "empty", "note")
_OTHER_SHAPE = "The call went through, though its result is not of the declared shape."
# Checking a smaller result takes less than handing it to a thread.
_CHECKED_IN_PLACE = 5_000
_ANSWER = "answer"


async def call(ctx: Context, params: CallToolRequestParams) -> JsonObject:
    mcp_request, name, arguments = requests.of(ctx), params.name, params.arguments or {}
    is_wrapped = mcp_request.is_search and name == search.CALL
    try:
        if mcp_request.is_search and name == search.FIND:
            return _value_result(await search.find(mcp_request, arguments))
        if name == skill_reader.READ and not mcp_request.is_search and mcp_request.tool(name) is None:
            return _value_result(skill_reader.read(mcp_request, arguments))
        if is_wrapped:
            inner = search.parse(arguments, search.Call)
            name, arguments = inner.name, inner.arguments
        if params.request_state:
            run_id = await _resume(mcp_request, params.request_state, params)
        elif name == escalations.CHECK and mcp_request.tool(name) is None:
            run_id = await escalations.check(mcp_request, arguments)
        else:
            run_id = await _start(ctx, mcp_request, name, arguments)
        return await _see_through(ctx, mcp_request, run_id)
    except ToolError as error:
        if error.code == "unknown_tool" and not is_wrapped:
            raise MCPError(INVALID_PARAMS, error.message, error.as_json()) from None
        return _error_result(error.as_json())


async def _start(ctx: Context, mcp_request: McpRequest, name: str, arguments: JsonObject) -> UUID:
    # Refused before it starts, since a workflow would take its earlier steps and then stop halfway.
    if (tool := mcp_request.tool(name)) and tool.risk == "destructive" and not _can_ask(ctx):
        raise _cannot_confirm(name)
    said = mcp_request.conversation
    request = runs.ToolCall(
        arguments=arguments, context=said.context, session=said.session, release=said.release
    )
    if run_id := await runs.start(
        mcp_request.caller, mcp_request.served, name, request, said.idempotency_key or None
    ):
        return run_id
    raise unknown_tool(name)


async def _resume(mcp_request: McpRequest, question_id: str, params: CallToolRequestParams) -> UUID:
    if isinstance(reply := (params.input_responses or {}).get(_ANSWER), ElicitResult):
        await questions.answer(mcp_request.caller, question_id, reply)
    return questions.run_id(question_id)


async def _see_through(ctx: Context, mcp_request: McpRequest, run_id: UUID) -> JsonObject:
    request, asked = requests.request_of(ctx), None
    run = await runs.settled(mcp_request.caller, run_id, LONGEST_WAIT)
    while (question_id := questions.open_id(run)) and question_id != asked:
        language = request.headers.get("accept-language", "")
        question = (
            await questions.of(run, question_id, mcp_request.served, language) if _can_ask(ctx) else None
        )
        if question is None:
            if run.waiting_for == Run.Wait.INPUT:
                # The model can ask instead, and call again.
                break
            await runs.say_no(mcp_request.caller, run.pk)
            raise _cannot_confirm(run.tool)
        if (exchange := legacy.exchange_of(request)) is None:
            return {
                "resultType": "input_required",
                "inputRequests": {_ANSWER: question.request},
                "requestState": question.id,
            }
        await exchange.ask(mcp_request.caller, question)
        run, asked = await runs.settled(mcp_request.caller, run_id, LONGEST_WAIT), question.id

    if run.state in Run.BUSY:
        raise ToolError("outcome_unknown", f"The call has not ended yet. Its run is {run.pk}.")
    output_schema = (await listings.of(mcp_request)).output_schemas.get(run.tool, {})
    if not (outcome := runs.outcome(run))["ok"]:
        outcome["error"] = escalations.with_hint(outcome["error"], mcp_request)
    return await _outcome_result(outcome, output_schema, files.Content(mcp_request.caller.agent_id, request))


def _can_ask(ctx: Context) -> bool:
    if exchange := legacy.exchange_of(requests.request_of(ctx)):
        return exchange.can_ask
    return questions.takes_forms((ctx.meta or {}).get(CLIENT_CAPABILITIES_META_KEY))


def _cannot_confirm(tool: str) -> ToolError:
    return ToolError(
        "forbidden",
        f"{tool} cannot be undone, and this MCP client cannot ask the user, so it was not done.",
        hint="Tell the user that this cannot be done from here.",
        for_developers="Declare form elicitation, or use the code on this agent's Connect page. It has the "
        "approval flows of the OpenAI Agents SDK and of LangChain.",
    )


def _value_result(value: JsonObject) -> JsonObject:
    return {"content": [files.text(value)], "structuredContent": value, "resultType": "complete"}


def _error_result(error: JsonObject) -> JsonObject:
    return {"content": [files.text(error)], "isError": True, "resultType": "complete"}


async def _outcome_result(
    outcome: JsonObject, output_schema: JsonObject, blocks: files.Content
) -> JsonObject:
    meta = {"_meta": {META_PREFIX + key: outcome[key] for key in ("run", "release") if key in outcome}}
    if not outcome["ok"]:
        return _error_result(outcome["error"]) | meta
    value, remarks = outcome["result"], {key: outcome[key] for key in _REMARKS if outcome.get(key)}
    content, facts = await blocks.of(value), (value, remarks.get("note", ""), output_schema)
    is_small = not output_schema or len(jsontext.as_text(value)) <= _CHECKED_IN_PLACE
    structured = _structured(*facts) if is_small else await asyncio.to_thread(_structured, *facts)
    # Clients throw away a result that breaks its output schema, unless it is marked as an error.
    if is_misfit := bool(output_schema) and structured is None:
        remarks["note"] = f"{_OTHER_SHAPE} {remarks.get('note', '')}".strip()
    return {
        "content": content + ([files.text(remarks)] if remarks else []),
        **({} if structured is None else {"structuredContent": structured}),
        "isError": is_misfit,
        "resultType": "complete",
        **meta,
    }


def _structured(value: Any, note: str, schema: JsonObject) -> JsonObject | None:
    """Returns the result as an object that fits the schema, or None if none does.

    Older revisions demand an object. It carries the note, since a client may show a model nothing else.
    """
    shapes = []
    if isinstance(value, dict):
        shapes = [value | {"_note": note}, value] if note else [value]
        # A schema need not allow for an upstream server's other blocks, which come as blocks too.
        shapes += [{name: each for name, each in value.items() if name != BLOCKS}] if BLOCKS in value else []
    if schema:
        shapes.append({"_result": value, "_note": note or _OTHER_SHAPE})
    return next((shape for shape in shapes if _fits(shape, schema)), None)


def _fits(value: JsonObject, schema: JsonObject) -> bool:
    try:
        return not (schema and validation.errors(value, schema, formats=False))
    except validation.TooComplex:
        return False
