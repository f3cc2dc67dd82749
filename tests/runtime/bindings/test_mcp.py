"""Against a server made with the official SDK."""

import asyncio
import socket
import threading

import pytest
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from skills_app.runtime.bindings import mcp
from skills_app.runtime.http.endpoints import Endpoint
from tests.support.builders import object_of
from tests.support.server import eventually

WHOLE = {"type": "integer"}


@pytest.fixture(scope="module")
def address():
    app = MCPServer("warehouse", log_level="CRITICAL")

    @app.tool()
    async def count(shelf: int, context: Context) -> dict[str, int | str]:
        if shelf < 0:
            raise ToolError("No such shelf.")
        await asyncio.sleep(shelf)
        return {"boxes": 4, "heard": context.request_context.request.headers["authorization"]}

    config = uvicorn.Config(
        app.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1, ws="none"
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        eventually(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def connected(runtime, address):
    runtime.connection = Endpoint(address, "bearer", secret="very-secret")
    return runtime


def mcp_tool(path="/mcp", **fields):
    binding = {"kind": "mcp", "connection": "shop", "path": path, "tool": "count"}
    return {
        "name": "boxes",
        "risk": "read",
        "parameters": object_of(shelf=WHOLE),
        "binding": binding,
        **fields,
    }


def test_tools_are_listed_and_called_with_the_connections_credentials(connected):
    assert [tool["name"] for tool in mcp.list_tools(connected.connection, "/mcp")] == ["count"]
    assert connected.call(mcp_tool(), {"shelf": "0"}).result == {"boxes": 4, "heard": "Bearer [secret]"}


def test_the_servers_own_error_is_a_refusal(connected):
    error = connected.call(mcp_tool(), {"shelf": -1}).error
    assert (error["code"], "No such shelf." in error["message"]) == ("rejected", True)


def test_a_write_is_in_doubt_only_once_the_call_itself_was_sent(connected):
    assert connected.call(mcp_tool("/nothing", risk="write"), {"shelf": 0}).error["code"] == "unavailable"
    assert (
        connected.fresh_call(mcp_tool(risk="write", timeout=3), {"shelf": 60}).error["code"]
        == "outcome_unknown"
    )
