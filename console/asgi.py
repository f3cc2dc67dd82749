"""The ASGI application.

It serves the agents' routes async, outside Django's request cycle, and hands every other request to Django.
"""

import os
from typing import cast

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application
from django.utils.http import parse_header_parameters
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")
_django = cast(ASGIApp, WSGIMiddleware(get_wsgi_application(), workers=16))  # type: ignore[arg-type]

from skills_app.spec import limits  # noqa: E402

from .delivery import app as delivery  # noqa: E402
from .delivery.middleware import observed  # noqa: E402
from .delivery.replies import Refused, read_body  # noqa: E402


@observed
async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] != "http" or scope["path"].startswith(delivery.PREFIXES):
        await delivery.application(scope, receive, send)
    elif not _has_readable_media_types(Request(scope)):
        await Refused(400, "The Content-Type or Accept header is malformed.").response()(scope, receive, send)
    elif scope["method"] in ("GET", "HEAD"):
        await _django(scope, receive, send)
    else:
        await _change_through_django(scope, receive, send)


def _has_readable_media_types(request: Request) -> bool:
    # Django parses these before any of its error handling is in place.
    try:
        for name in ("content-type", "accept"):
            parse_header_parameters(request.headers.get(name, ""))
    except (LookupError, ValueError):
        return False
    return True


async def _change_through_django(scope: Scope, receive: Receive, send: Send) -> None:
    # Read here, a slow upload holds no thread, and a chunked one gets the length that Django needs.
    try:
        body = await read_body(
            Request(scope, receive), limits.REQUEST_BYTES, "A request can hold at most 20 MB."
        )
    except Refused as refusal:
        return await refusal.response()(scope, receive, send)
    except ClientDisconnect:
        return None
    headers = [(name, value) for name, value in scope["headers"] if name != b"content-length"]
    headers.append((b"content-length", str(len(body)).encode()))

    async def replay() -> Message:
        return {"type": "http.request", "body": body, "more_body": False}

    async def refresh_then_send(message: Message) -> None:
        # The process that answers a publish, an undo or a revocation must already serve it.
        if message["type"] == "http.response.start" and message["status"] < 400:
            await delivery.live.refresh()
        await send(message)

    return await _django({**scope, "headers": headers}, replay, refresh_then_send)
