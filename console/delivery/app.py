"""The Starlette application that serves the agents' routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from django.db import InterfaceError, OperationalError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from console.ops import database_watch, disk
from skills_app.actions.errors import Conflict
from skills_app.spec.problems import InputError

from . import calls, catalog, chat, metrics, rate_limits, reply_schemas, routing
from .live_state import live as live
from .mcp.server import Endpoint
from .openapi import Content, Operation
from .replies import Refused
from .run_watcher import escalation_watcher, watcher

PREFIXES = (
    "/api/v1/catalog",
    "/api/v1/route",
    "/api/v1/chat",
    "/api/v1/reports",
    "/api/v1/tools/",
    "/api/v1/runs/",
    "/mcp",
    "/healthz",
    "/readyz",
    "/metrics",
)
_NEVER_LIMITED = ("/healthz", "/readyz")
_HEALTHY = {200: Content("All is well.", reply_schemas.Health)}

_mcp = Endpoint()


@Operation("health", "The process is up", _HEALTHY, security=None)
async def health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


@Operation("readiness", "The process can serve", _HEALTHY, security=None)
async def readiness(request: Request) -> Response:
    if disk.is_full.is_set():
        raise Refused(503, str(disk.FULL))
    if not live.is_current or live.is_closing:
        raise Refused(503, "The database cannot be read, or the server is stopping.")
    return JSONResponse({"status": "ok"})


ROUTES = [
    Route(catalog.PATH, catalog.feed, methods=["GET"]),
    Route("/api/v1/catalog/{skill}", catalog.one_skill),
    Route("/api/v1/route", routing.route, methods=["POST"]),
    Route("/api/v1/tools/{tool}/call", calls.call_tool, methods=["POST"]),
    Route("/api/v1/chat", chat.chat, methods=["POST"]),
    Route("/api/v1/reports", calls.report, methods=["POST"]),
    Route("/api/v1/runs/{id}", calls.show_run),
    Route("/api/v1/runs/{id}/files/{file}", calls.send_file),
    Route("/api/v1/runs/{id}/confirm", calls.confirm_run, methods=["POST"]),
    Route("/api/v1/runs/{id}/decline", calls.decline_run, methods=["POST"]),
    Route("/api/v1/runs/{id}/input", calls.supply_input, methods=["POST"]),
    Route("/api/v1/runs/{id}/score", calls.score_run, methods=["POST"]),
    Route("/mcp", _mcp, methods=["GET", "POST"]),
    Route("/healthz", health),
    Route("/readyz", readiness),
    Route("/metrics", metrics.scrape),
]


async def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case Refused():
            return error.response()
        case HTTPException():
            response = Refused(error.status_code).response()
            response.headers.update(error.headers or {})
            return response
        case InputError():
            return Refused(422, problems=error.problems).response()
        case Conflict():
            return Refused(409, str(error)).response()
        case ClientDisconnect():
            return Refused(400, "The request was cut short.").response()
    return Refused(503, disk.explain(error)).response()


@asynccontextmanager
async def _background_work(app: Starlette) -> AsyncIterator[None]:
    database_watch.start()
    await live.refresh()
    await metrics.start_counting()
    tasks = [
        asyncio.create_task(work)
        for work in (
            live.watch(),
            live.keep_routers_ready(),
            watcher.poll(),
            watcher.listen(),
            escalation_watcher.poll(),
        )
    ]
    async with _mcp.running():
        yield
    for task in tasks:
        task.cancel()


_HANDLED = (Refused, HTTPException, InputError, Conflict, ClientDisconnect, OperationalError, InterfaceError)
_routed = Starlette(
    routes=ROUTES, exception_handlers=dict.fromkeys(_HANDLED, _refuse), lifespan=_background_work
)


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        try:
            caller = scope["caller"] = live.caller_of(scope)
            if caller and caller.rate_limit and scope["path"] not in _NEVER_LIMITED:
                await rate_limits.admit(caller, caller.rate_limit)
            # By far the most frequent request, so it is spared the router and its layers.
            if scope["path"] == catalog.PATH and scope["method"] == "GET":
                return await catalog.feed(scope, receive, send)
        except Refused as refusal:
            return await refusal.response()(scope, receive, send)
    return await _routed(scope, receive, send)
