"""Run by a Python that has the official client 1.x. It prints what it saw, then waits for a release."""

import asyncio
import json
import sys

import httpx
from mcp import ClientSession, types
from mcp.client.streamable_http import streamable_http_client


async def main(url, key, look, cancel, guide):
    told, seen = asyncio.Event(), {}

    async def hear(message):
        if isinstance(getattr(message, "root", None), types.ToolListChangedNotification):
            told.set()

    async def agree(context, params):
        seen["question"] = params.message
        return types.ElicitResult(action="accept", content={"ok": True})

    async with (
        httpx.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60, trust_env=False) as http,
        streamable_http_client(url, http_client=http) as (read, write, _session_id),
        ClientSession(read, write, elicitation_callback=agree, message_handler=hear) as session,
    ):
        await session.initialize()
        seen["tools"] = [tool.name for tool in (await session.list_tools()).tools]
        meta = {"skill-console/context": {"user_id": "u1"}}
        seen["looked"] = (await session.call_tool(look, {"item": "a"}, meta=meta)).structuredContent
        seen["cancelled"] = (await session.call_tool(cancel, {"item": "a\u2028b"})).structuredContent
        seen["prompt"] = (await session.get_prompt(guide)).messages[0].content.text
        listed = (await session.list_resources()).resources
        seen["resources"] = [(await session.read_resource(each.uri)).contents[0].text for each in listed]
        print(json.dumps(seen), flush=True)
        await asyncio.wait_for(told.wait(), 120)
        print(len((await session.list_tools()).tools))


asyncio.run(main(*sys.argv[1:]))
