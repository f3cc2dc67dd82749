"""A server made with the official SDK, 1.x or 2.x. It serves streamable HTTP at /mcp and SSE at /old/sse.

It prints its port, and /forget ends every session.
"""

import asyncio
import base64
import socket
from collections import defaultdict

import uvicorn
from mcp import types
from starlette.responses import JSONResponse, StreamingResponse

try:
    from mcp.server import MCPServer
    from mcp.server.mcpserver import Context
    from mcp.server.mcpserver.exceptions import ToolError

    app = MCPServer("warehouse", log_level="CRITICAL")
    old = app.sse_app(sse_path="/old/sse", message_path="/old/messages/")
except ImportError:
    from mcp.server.fastmcp import Context, FastMCP
    from mcp.server.fastmcp.exceptions import ToolError

    app = FastMCP("warehouse", log_level="CRITICAL", sse_path="/old/sse", message_path="/old/messages/")
    old = app.sse_app()

carts, added, forgotten = defaultdict(list), [], {}


@app.tool()
async def count(shelf: int, context: Context) -> dict[str, int | str]:
    if shelf < 0:
        raise ToolError("No such shelf.")
    await asyncio.sleep(shelf)
    return {"boxes": 4, "heard": context.request_context.request.headers["authorization"]}


@app.tool()
async def add(item: str, context: Context) -> dict[str, str | list[str]]:
    request = context.request_context.request
    cart = carts[request.headers.get("mcp-session-id") or request.query_params.get("session_id") or object()]
    cart.append(item)
    added.append(item)
    await asyncio.sleep(0.05)
    return {"item": item, "cart": cart}


@app.tool()
def echo(result: dict) -> types.CallToolResult:
    return types.CallToolResult.model_validate(result)


@app.tool()
def picture(size: int) -> list[types.ImageContent]:
    return [
        types.ImageContent(type="image", data=base64.b64encode(bytes(size)).decode(), mimeType="image/png")
    ]


@app.tool()
def shelves() -> list[dict[str, int]]:
    return [{"shelf": 1}, {"shelf": 2}]


@app.tool()
def traced(context: Context) -> str:
    return dict(context.request_context.meta)["traceparent"]


new = app.streamable_http_app()


async def serve(scope, receive, send):
    path, headers = scope.get("path", ""), dict(scope.get("headers", []))
    session = headers.get(b"mcp-session-id", scope.get("query_string", b"").partition(b"=")[2]).decode()
    if path.startswith("/forget/"):
        forgotten.update(dict.fromkeys(carts, int(path[-3:])))
        handler = JSONResponse(added)
    elif session in forgotten:
        handler = JSONResponse({}, forgotten[session])
    elif path.startswith("/leads-to/") and scope["method"] == "GET":

        async def events():
            yield f"event: endpoint\ndata: {bytes.fromhex(path.rpartition('/')[2]).decode()}\n\n"
            await asyncio.sleep(60)

        handler = StreamingResponse(events(), media_type="text/event-stream")
    elif path == "/modern" and b"mcp-method" not in headers:
        handler = JSONResponse({}, 400)
    else:
        handler = old if path.startswith("/old/") else new
    await handler(scope | {"path": "/mcp"} if path == "/modern" else scope, receive, send)


with socket.create_server(("127.0.0.1", 0)) as listener:
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(serve, log_config=None, log_level="critical", ws="none")).run([listener])
