"""Requests as bytes, for what the official client will not send."""

import json

NEW = "2026-07-28"
ACCEPT = {"Accept": "application/json, text/event-stream"}


def post(corner, message, headers=None, query=""):
    body = message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0", "id": 1, **message})
    headers = {**ACCEPT, "Content-Type": "application/json", **(headers or {})}
    return corner.agent.post(f"{corner.server.url}/mcp{query}", content=body, headers=headers)


def call(corner, name, arguments=None, **params):
    """On the new protocol, from a client that can ask."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": NEW,
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    }
    params = {"name": name, "arguments": arguments or {}, "_meta": meta, **params}
    headers = {"MCP-Protocol-Version": NEW, "Mcp-Method": "tools/call", "Mcp-Name": name}
    return post(corner, {"method": "tools/call", "params": params}, headers).json()


def session(corner):
    """The headers of an old client that can ask."""
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": "2025-06-18", "capabilities": {"elicitation": {}}, "clientInfo": client}
    opened = post(corner, {"method": "initialize", "params": params})
    return {
        **ACCEPT,
        "MCP-Protocol-Version": "2025-06-18",
        "Mcp-Session-Id": opened.headers["mcp-session-id"],
    }


def events(response):
    return (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))
