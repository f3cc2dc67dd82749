"""The ASGI middleware that gives each request an id, a count and a log line."""

import itertools
import logging
import re
import secrets
from collections.abc import Awaitable
from functools import cache
from time import perf_counter

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from console.ops import logs, metrics
from skills_app.actions import correlation
from skills_app.runtime import tracing

from .app import PREFIXES, ROUTES

_HEADER = b"x-request-id"
_is_usable_id = re.compile(rb"[\w.:=+/-]{1,128}").fullmatch
_ID_FORMAT, _numbers = secrets.token_hex(8).encode() + b"-%x", itertools.count(1)

_FIXED_PATHS = {route.path for route in ROUTES if not route.param_convertors}
# Asked for all day long by programs, so that their successes would drown the rest of the log.
_POLLED = {"/api/v1/catalog", "/healthz", "/readyz", "/metrics", "static"}

# Looking a series up by its labels costs more than counting in it.
_requests_of, _seconds_of = cache(metrics.requests.labels), cache(metrics.request_seconds.labels)

logger = logging.getLogger("console.requests")


def observed(application: ASGIApp) -> ASGIApp:
    async def observing(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await application(scope, receive, send)
        began, status = perf_counter(), 500
        headers = scope["header_map"] = dict(scope["headers"])
        request_id = headers.get(_HEADER)
        if not (request_id and _is_usable_id(request_id)):
            request_id = _ID_FORMAT % next(_numbers)
        # Each request has a task, and so a context, of its own.
        correlation.request_id.set(request_id.decode())
        if b"traceparent" in headers:
            correlation.trace_context.set(tracing.headers_in(Headers(scope=scope)))

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if "status" in message:
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (_HEADER, request_id)]
            return send(message)

        try:
            return await application(scope, receive, send_with_id)
        finally:
            seconds, path = perf_counter() - began, scope["path"]
            kind = path if path in _FIXED_PATHS else _kind_of(path)
            _requests_of(kind, status).inc()
            if "was_held" not in scope:
                _seconds_of(kind).observe(seconds)
            if logger.isEnabledFor(
                level := logging.DEBUG if status < 400 and kind in _POLLED else logging.INFO
            ):
                _log(level, scope, logs.route_of(path) if kind in ("api", "pages") else kind, status, seconds)

    return observing


def _kind_of(path: str) -> str:
    """Returns the path's label for the metrics, which is one of a fixed few whatever is asked for."""
    if path.startswith(PREFIXES):
        return next((route.path for route in ROUTES if route.path_regex.match(path)), "other")
    return "api" if path.startswith("/api/v1/") else "static" if path.startswith("/static/") else "pages"


def _log(level: int, scope: Scope, route: str, status: int, seconds: float) -> None:
    facts = {"method": scope["method"], "route": route, "status": status, "ms": round(seconds * 1000, 1)}
    if caller := scope.get("caller"):
        facts |= {"agent_id": caller.agent_id, "key_id": caller.key_id}
    logger.log(level, "%(method)s %(route)s %(status)s in %(ms)s ms", facts, extra=facts)
