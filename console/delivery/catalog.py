"""The catalog feed."""

import asyncio
import hashlib
import time
from functools import lru_cache
from typing import Literal

from django.utils.http import parse_etags
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from skills_app.formats import catalog
from skills_app.spec import jsontext

from . import reply_schemas
from .live_state import live
from .openapi import Content, Operation
from .replies import Parameter, Refused, wait_parameter
from .snapshot import Caller, Served

PATH = "/api/v1/catalog"

_FORMAT = Parameter(
    "format",
    "query",
    Literal[tuple(catalog.FORMATS)],
    "native",
    refusal=f"`format` must be one of {', '.join(catalog.FORMATS)}.",
)
_SESSION: Parameter[str | None] = Parameter("session", "query", str, None, "Names the conversation.")
_WAIT = wait_parameter(0, "With If-None-Match, how long to wait for a change.")
_IF_NONE_MATCH = Parameter("If-None-Match", "header", str, "", "The ETag of the catalog that the agent has.")
_CATALOG = Content(
    "`skills` for native and summary; `tools` and `instructions` for the other formats.",
    reply_schemas.Catalog,
)


@Operation(
    "catalog",
    "The published skills that the key may see",
    {200: _CATALOG, 304: Content("No change.")},
    [_FORMAT, _SESSION, _WAIT, _IF_NONE_MATCH],
)
class Feed:
    """The catalog's endpoint.

    It is plain ASGI, since making a request and a response object would cost more than all the rest.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        snapshot, caller = live.authenticate_scope(scope)
        format_name, session, seconds = _query(scope["query_string"])
        deadline = time.monotonic() + seconds
        known = _etags(scope["header_map"].get(b"if-none-match", b""))

        while True:
            rendering = _rendering(snapshot.resolve(caller, session), caller, format_name)
            body, etag = rendering.result() if rendering.done() else await asyncio.shield(rendering)
            headers = [(b"etag", etag.encode()), (b"cache-control", b"private, no-cache")]
            if etag not in known and "*" not in known:
                headers += [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
                status = 200
                break
            if (seconds_left := deadline - time.monotonic()) <= 0 or live.is_closing:
                status, body = 304, b""
                break
            scope["was_held"] = True
            await live.wait_past(snapshot, seconds_left)
            snapshot, caller = live.authenticate_scope(scope)
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


feed = Feed()


@lru_cache(maxsize=128)
def _query(text: bytes) -> tuple[str, str | None, float]:
    asked = QueryParams(text)
    return _FORMAT.parse(asked), _SESSION.parse(asked), _WAIT.parse(asked)


@lru_cache(maxsize=128)
def _etags(header: bytes) -> frozenset[str]:
    return frozenset(etag.removeprefix("W/") for etag in parse_etags(header.decode("latin-1")))


@Operation(
    "catalog_skill", "One skill in full", {200: Content("The skill.", reply_schemas.CatalogSkill)}, [_SESSION]
)
async def one_skill(request: Request) -> Response:
    snapshot, caller = live.authenticate(request)
    served = snapshot.resolve(caller, _SESSION.read(request))
    skill = served.view(served.release.skills.get(request.path_params["skill"]), caller.scope)
    if skill is None:
        raise Refused(404, "This key sees no skill of that name.")
    context = served.context_needed([skill], caller)
    return JSONResponse({"release": served.number, **catalog.in_full(skill), "context": context})


def _rendering(served: Served, caller: Caller, format_name: str) -> asyncio.Future[tuple[bytes, str]]:
    key = caller.view, format_name
    if (rendering := served.catalogs.get(key)) is None:
        loop = asyncio.get_running_loop()
        rendering = served.catalogs[key] = loop.run_in_executor(None, _render, served, caller, format_name)
    return rendering


def _render(served: Served, caller: Caller, format_name: str) -> tuple[bytes, str]:
    skills = list(served.visible(caller.scope).values())
    context = served.context_needed(skills, caller)
    body = jsontext.dumps(
        {"release": served.number, **catalog.contents(skills, format_name), "context": context}
    )
    return body.encode(), f'"{hashlib.sha256(body.encode()).hexdigest()[:32]}"'
