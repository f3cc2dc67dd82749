"""Skills as tools of the OpenAI Agents SDK, whose approval flow asks the end user to confirm."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from agents import FunctionTool, RunContextWrapper, RunState, Tool, ToolApprovalItem
from agents.tool_context import ToolContext

from .async_client import AsyncClient
from .calls import Arguments
from .values import JsonObject, Reply, read_reply

_AGAIN = "Call the tool again with the same arguments. The user is then asked, and the same run goes on."


class SkillTools:
    """The tools of one conversation.

    Only Skill Console knows whether a call needs a yes, so it is made when the SDK asks whether it needs
    approval. One that does need it stops there, before anything that the yes is for.
    """

    def __init__(
        self,
        client: AsyncClient,
        *,
        session: str,
        context: Mapping[str, Any] | None = None,
        supervisor_wait: float = 60,
        on_escalated: Callable[[Reply], object] = lambda reply: None,
        pending: JsonObject | None = None,
    ) -> None:
        self._client, self._session, self._context = client, session, context or {}
        self._supervisor_wait, self._on_escalated = supervisor_wait, on_escalated
        # The replies that the SDK has yet to collect. Plain JSON, to be saved beside a `RunState`.
        self.pending = {} if pending is None else pending

    def of(self, definitions: Iterable[JsonObject]) -> list[Tool]:
        """Takes the `tools` of a routing or of the catalog, in either of OpenAI's formats."""
        return [self._tool(each.get("function", each)) for each in definitions]

    def question(self, item: ToolApprovalItem) -> str:
        """What to ask the user about one of a result's `interruptions`."""
        reply = self._reply(item.name, item.arguments, item.call_id)
        return reply.question if reply else f"Run {item.name}?"

    async def reject(self, state: RunState[Any, Any], item: ToolApprovalItem) -> None:
        """The user's no. It also ends the run, and tells the model of any steps that were done."""
        kept = self.pending.pop(_key(item.name, item.arguments, item.call_id), None)
        told = (await self._client.decline(read_reply(kept))).text if kept else None
        state.reject(item, rejection_message=told)

    def _tool(self, function: JsonObject) -> FunctionTool:
        name = function["name"]

        async def needs_approval(_run: RunContextWrapper[Any], arguments: JsonObject, call_id: str) -> bool:
            reply = self._reply(name, arguments, call_id) or await self._call(name, arguments)
            self.pending[_key(name, arguments, call_id)] = asdict(reply)
            return reply.needs_confirmation

        async def invoke(run: ToolContext[Any], arguments: str) -> str:
            kept = self.pending.pop(_key(name, arguments, run.tool_call_id), None)
            reply = read_reply(kept) if kept else await self._call(name, arguments)
            # The SDK invokes a call that needs approval only once it has it. Without a kept reply, the
            # approval was not for our question, unless the user has approved the tool for good.
            is_for_good = run.is_tool_approved(name, "")
            if kept and reply.needs_confirmation:
                reply = await self._client.confirm(reply)
            while (reply := await self._settled(reply)).needs_confirmation and is_for_good:
                reply = await self._client.confirm(reply)
            if reply.error and reply.needs_confirmation:
                # The SDK can stop only before a call, so a run's next question needs another call.
                self.pending[_key(name, arguments)] = asdict(reply)
                reply = replace(reply, error=replace(reply.error, hint=_AGAIN))
            return reply.text

        return FunctionTool(
            name,
            function["description"],
            function["parameters"],
            invoke,
            strict_json_schema=False,
            needs_approval=needs_approval,
        )

    def _reply(self, name: str | None, arguments: Arguments, call_id: str | None) -> Reply | None:
        """Returns the call's reply. A question that an equal call left open becomes this call's."""
        key = _key(name, arguments, call_id)
        if key not in self.pending and (left_open := self.pending.pop(_key(name, arguments), None)):
            self.pending[key] = left_open
        return read_reply(self.pending[key]) if key in self.pending else None

    async def _call(self, name: str, arguments: Arguments) -> Reply:
        return await self._client.call(name, arguments, session=self._session, context=self._context)

    async def _settled(self, reply: Reply) -> Reply:
        if not reply.is_escalated:
            return reply
        self._on_escalated(reply)
        return await self._client.outcome(reply, wait=self._supervisor_wait)


def _key(name: str | None, arguments: Arguments, call_id: str | None = None) -> str:
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = json.loads(arguments.strip() or "{}")
    return json.dumps([name, arguments, call_id], sort_keys=True)
