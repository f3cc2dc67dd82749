"""The only module that makes outbound requests.

It reaches nothing but a connection's own origin and base path, caps time and bytes, and strips the
connection's secret from whatever comes back.
"""

import asyncio
import os
import re
import ssl
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any, Literal, TypeVar
from urllib.parse import quote, unquote, unquote_plus, urlencode

import httpx2 as httpx

from skills_app.runtime import tracing
from skills_app.runtime.files import File
from skills_app.spec import bindings, limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem

from . import bodies, network, xml_data
from .endpoints import Endpoint

# Too short for a router to forget an idle connection, or for an old address to stay in use.
IDLE_SECONDS = 4
_MOST_IDLE = 64
_MOST_REDIRECTS = 3
_NETWORK_ERRORS = (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError)
# What a server says in the handshake, and so before it has read any request.
_CERTIFICATE_ALERT = re.compile(r"ALERT_(\w*CERTIFICATE|UNKNOWN_CA|ACCESS_DENIED|HANDSHAKE_FAILURE)")
# OpenSSL's codes.
_UNKNOWN_ISSUER = (2, 18, 19, 20, 21)
_OF_A_WRITE = re.compile("content-|idempotency-key")
_T = TypeVar("_T")

# `setup` is a failure of the proxy or of TLS. `unfetched` is for a write that redirected to no result.
FailureKind = Literal["timeout", "network", "refused", "crash", "setup", "unfetched"]


@dataclass(frozen=True)
class Request:
    method: str
    # Percent-encoded, and relative to the connection's base URL.
    path: str
    query: list[tuple[str, str]] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    body: str | bytes | None = None


@dataclass(frozen=True)
class Reply:
    status: int
    # Its data, else its text. None if there is none, or if it is a file or unreadable.
    body: Any
    # Seconds.
    retry_after: float | None = None
    # For the model, beside the result.
    note: str = ""
    # Whether the request carried the end user's own token.
    is_personal: bool = False
    # What the data was read from, unless that is JSON.
    text: str | None = None
    file: File | None = None
    # A sentence that says why the body was not read.
    unreadable: str = ""
    is_xml: bool = False
    # Events or lines of JSON, of which the body is a list.
    is_stream: bool = False
    # A SOAP Fault or GraphQL's errors, whatever the status.
    is_fault: bool = False
    # A stream that ran out of time or bytes. The body holds its events up to there.
    is_unfinished: bool = False


class Failure(Exception):
    def __init__(self, kind: FailureKind, message: str | Problem) -> None:
        # Models and logs read it in English, and an admin who tests a connection in their own language.
        self.problem = _as_problem(message)
        super().__init__(self.problem.text())
        self.kind = kind
        # False only when it is certain that the service received nothing.
        self.maybe_sent = True


def _as_problem(message: str | Problem) -> Problem:
    return problem("%(text)s", text=message) if isinstance(message, str) else message


def send(
    endpoint: Endpoint,
    request: Request,
    seconds: float,
    *,
    is_repeatable: bool = False,
    fetches_result: bool = True,
) -> Reply:
    """Sends a request and reads its reply, all within the time.

    Only a request that may be sent twice goes on a connection that was kept alive. A service may close such a
    connection while the request is on its way, and nothing tells that from a service that acted and then
    failed. So any other request gets a new one.

    Without `fetches_result`, a write's redirect is its reply.
    """
    line, deadline = EndpointTransport(endpoint), time.monotonic() + seconds

    # The library's blocking client can time only each single read, which a slow drip would outlast.
    async def exchange() -> httpx.Response:
        async with asyncio.timeout(deadline - time.monotonic()), line:
            if is_repeatable:
                line.pool = await _pools.lend(endpoint, deadline)
            return await _follow_redirects(line, request, is_repeatable, fetches_result)

    try:
        response = asyncio.run_coroutine_threadsafe(exchange(), _pools.loop()).result()
        return _reply(endpoint, response, bytes(line.received))
    except (Failure, *_NETWORK_ERRORS) as error:
        is_cut = isinstance(error, TimeoutError) or (isinstance(error, Failure) and error.kind == "refused")
        if is_cut and line.open_stream:
            reply = _reply(endpoint, line.open_stream, bytes(line.received), is_unfinished=True)
            if reply.body:
                return reply
        failure = _failure(error, endpoint, seconds, maybe_sent=line.maybe_sent)
        may_retry = is_repeatable and failure.kind != "refused"
        if line.redirected_write and not may_retry and failure.kind != "unfetched":
            failure = line.unfetched(str(failure))
        raise failure from None


def run_with_transport(
    endpoint: Endpoint, talk: Callable[["EndpointTransport"], Awaitable[_T]], seconds: float
) -> _T:
    """Runs `talk` on a line to the connection, within the time."""
    # Unlike asyncio.run, closing the loop does not wait for a stuck name look-up.
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(_within(EndpointTransport(endpoint), talk, seconds))
    finally:
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()


def stream(endpoint: Endpoint, request: Request, seconds: float) -> Iterator[Reply]:
    """Yields a reply for each server-sent event as it comes, or just one if the service does not stream."""
    loop = asyncio.new_event_loop()
    replies: asyncio.Queue[Reply | None] = asyncio.Queue()
    line = EndpointTransport(endpoint, limits.STREAM_BYTES)
    reading = loop.create_task(
        _within(line, lambda _line: _read_events(line, request, replies.put_nowait), seconds)
    )
    reading.add_done_callback(lambda _task: replies.put_nowait(None))
    try:
        # The loop stands still while the caller has a reply, so the caller is free to use the database.
        while reply := loop.run_until_complete(replies.get()):
            yield reply
        reading.result()
    finally:
        reading.cancel()
        loop.run_until_complete(asyncio.gather(reading, return_exceptions=True))
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()


def is_base_url(text: str) -> bool:
    try:
        url = httpx.URL(text)
        has_host = bool(url.host) and not any(character.isspace() for character in text)
    except (httpx.InvalidURL, UnicodeError):
        return False
    has_extras = url.userinfo or "?" in text or "#" in text
    return url.scheme in ("http", "https") and has_host and not has_extras and (url.port or 0) < 65536


class _Pools:
    """The library's connection pools, and the event loop that they belong to.

    Each endpoint has its own, so that a service never sees two sets of credentials on one connection.
    """

    def __init__(self) -> None:
        self._transports: dict[Endpoint, httpx.AsyncHTTPTransport] = {}
        self._lent_until: dict[Endpoint, float] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                # A stuck name look-up keeps its thread, and must not hold up those for other services.
                self._loop.set_default_executor(ThreadPoolExecutor(1024, "look-up"))
                threading.Thread(target=self._loop.run_forever, name="outbound", daemon=True).start()
            return self._loop

    async def lend(self, endpoint: Endpoint, deadline: float) -> httpx.AsyncHTTPTransport:
        """Returns the endpoint's pool, which stays open until the deadline."""
        self._lent_until[endpoint] = max(deadline, self._lent_until.get(endpoint, 0))
        if endpoint not in self._transports:
            kept = httpx.Limits(
                max_connections=None, max_keepalive_connections=_MOST_IDLE, keepalive_expiry=IDLE_SECONDS
            )
            self._transports[endpoint] = _transport(endpoint, limits=kept)
        pool = self._transports[endpoint]
        # A pool closes its idle connections only when it is used, and an old token's never is again.
        await self.close_unused(time.monotonic() - IDLE_SECONDS)
        return pool

    async def close_unused(self, since: float) -> None:
        while unused := next((each for each, until in self._lent_until.items() if until < since), None):
            del self._lent_until[unused]
            await self._transports.pop(unused).aclose()


_pools = _Pools()
shared_loop = _pools.loop


class EndpointTransport(httpx.AsyncBaseTransport):
    """The transport of every request. Adds the credentials, and refuses what lies outside or is too large."""

    def __init__(self, endpoint: Endpoint, most_bytes: int = limits.REPLY_BYTES) -> None:
        self.endpoint, self.most_bytes = endpoint, most_bytes
        # Only for requests that may be sent twice.
        self.pool: httpx.AsyncHTTPTransport | None = None
        self._connections_opened = self._requests_begun = 0
        # Kept, since a library on this line may swallow them.
        self.failure: Failure | None = None
        self.last_status = 0
        # The body so far, and its response if that is a stream of events, which may never end.
        self.received = bytearray()
        self.open_stream: httpx.Response | None = None
        # The status with which a write was sent on to its result, and the cookies that redirects have set.
        self.redirected_write = 0
        self.cookies = httpx.Cookies()
        self._transport = _transport(endpoint)

    @property
    def maybe_sent(self) -> bool:
        return self._requests_begun > 0

    def url(self, path: str) -> str:
        return self.endpoint.base_url.rstrip("/") + path

    def client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(transport=self, timeout=None, trust_env=False)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            _admit(self.endpoint, request, self.cookies)
        except Failure as refusal:
            raise self.failed("refused", str(refusal)) from None
        request.headers.update(tracing.current_headers())
        request.extensions, begun_before = {"trace": self._trace}, self._requests_begun
        try:
            response = await self._transmit(request)
        except (httpx.HTTPError, OSError, UnicodeError) as error:
            if not (fault := _setup_fault(error)):
                is_proxy = isinstance(error, httpx.ConnectError) and _network(self.endpoint).proxy_url
                through = problem(_("Through the proxy: %(reason)s"), reason=_describe(error))
                raise self.failed("network", through if is_proxy else _describe(error)) from None
            self._requests_begun = begun_before
            raise self.failed("setup", fault) from None
        if response.status_code == 407:
            await response.aclose()
            self._requests_begun = begun_before
            raise self.failed(
                "setup", problem(_("The proxy asks for credentials, or refused them (HTTP 407)."))
            )
        self.last_status = response.status_code
        headers = [pair for pair in response.headers.raw if pair[0].lower() != b"content-encoding"]
        return httpx.Response(response.status_code, headers=headers, stream=_Capped(response, self))

    async def aclose(self) -> None:
        await self._transport.aclose()

    def failed(self, kind: FailureKind, message: str | Problem) -> Failure:
        said = _as_problem(message)
        values = {name: self.endpoint.scrub(value) for name, value in said.values.items()}
        self.failure = Failure(kind, replace(said, values=values))
        return self.failure

    def unfetched(self, reason: str) -> Failure:
        taken = f"The service took the request and redirected (HTTP {self.redirected_write})"
        return Failure("unfetched", f"{taken}, but its result could not be fetched. {reason}")

    async def _transmit(self, request: httpx.Request) -> httpx.Response:
        if self.pool:
            opened_before = self._connections_opened
            try:
                return await self.pool.handle_async_request(request)
            except (httpx.NetworkError, httpx.ProtocolError, ssl.SSLError):
                # Only a connection that was kept may have gone stale, and earns a second try.
                if self._connections_opened > opened_before:
                    raise
        return await self._transport.handle_async_request(request)

    async def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.started"):
            self._connections_opened += 1
        elif event.endswith("send_request_headers.started"):
            # A tunnel through a proxy tells the service nothing.
            self._requests_begun += details["request"].method != b"CONNECT"
        elif event.endswith("send_request_headers.failed"):
            # The library refuses a malformed header before it writes anything.
            self._requests_begun -= type(details["exception"]).__name__ == "LocalProtocolError"


class _Capped(httpx.AsyncByteStream):
    """Counts the bytes as they are once unpacked."""

    def __init__(self, response: httpx.Response, line: EndpointTransport) -> None:
        self._response, self._line = response, line

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._response.aiter_bytes():
            if (size := size + len(chunk)) > self._line.most_bytes:
                raise self._line.failed("refused", too_large(self._line.most_bytes))
            yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()


async def _within(
    line: EndpointTransport, talk: Callable[[EndpointTransport], Awaitable[_T]], seconds: float
) -> _T:
    try:
        async with asyncio.timeout(seconds), line:
            return await talk(line)
    except (Failure, *_NETWORK_ERRORS) as error:
        raise _failure(error, line.endpoint, seconds, maybe_sent=line.maybe_sent) from None


async def _follow_redirects(
    line: EndpointTransport, request: Request, is_repeatable: bool, fetches_result: bool
) -> httpx.Response:
    """Returns the last response, whose body is then in `line.received`."""
    url = httpx.URL(line.url(request.path))
    url = url.copy_with(query=_query(request.query) or None, fragment=None)
    headers = httpx.Headers({"Accept": "application/json, */*", "User-Agent": "skill-console"})
    headers.update(request.headers)
    method, body = request.method, request.body
    for _attempt in range(_MOST_REDIRECTS + 1):
        sent = httpx.Request(method, url, headers=headers, content=body)
        async with aclosing(await line.handle_async_request(sent)) as response:
            status, redirects = response.status_code, response.has_redirect_location
            if redirects and method != "GET" and status in (302, 303) and fetches_result:
                method, body, line.redirected_write = "GET", None, status
                headers = httpx.Headers([pair for pair in headers.items() if not _OF_A_WRITE.match(pair[0])])
            # The other redirects ask for the same request again, which could make a write twice.
            elif not (redirects and (method == "GET" or (is_repeatable and status not in (302, 303)))):
                # The GET's refusal must not pass for the write's.
                if line.redirected_write and status >= 300 and (status < 500 or not is_repeatable):
                    raise line.unfetched(f"That address answered HTTP {status}.")
                await _read_body(line, response)
                return response
            response.request = sent
            line.cookies.extract_cookies(response)
        url = url.join(response.headers["location"]).copy_with(fragment=None)
        if bindings.climbs(url.path):
            break
    raise Failure(
        "refused", problem(_("The service redirected too often, or out of the connection's base path."))
    )


async def _read_body(line: EndpointTransport, response: httpx.Response) -> None:
    kind = bodies.Body(response.headers, b"")
    line.open_stream = response if kind.is_stream and response.is_success else None
    if kind.may_be_file and not kind.is_stream:
        line.most_bytes = limits.FILE_BYTES
    async for chunk in response.aiter_bytes():
        line.received += chunk
        # Services that copy OpenAI's streams end with this, and some then leave the line open.
        if line.open_stream and line.received.endswith((b"data: [DONE]\n\n", b"data: [DONE]\r\n\r\n")):
            break


def _failure(error: Exception, endpoint: Endpoint, seconds: float, *, maybe_sent: bool) -> Failure:
    if isinstance(error, Failure):
        failure = error
    elif isinstance(error, TimeoutError):
        failure = Failure(
            "timeout", problem(_("No complete reply within %(seconds)s seconds."), seconds=f"{seconds:.3g}")
        )
    else:
        failure = Failure("network", endpoint.scrub(_describe(error)))
    failure.maybe_sent = maybe_sent
    return failure


def _describe(error: Exception) -> str:
    """Names the system's reason, such as a refused connection, which the library's own message leaves out."""
    for cause in _causes(error):
        if isinstance(cause, ConnectionError) and cause.errno:
            return f"{type(error).__name__}: [Errno {cause.errno}] {os.strerror(cause.errno)}"
    return f"{type(error).__name__}: {error}"


def _setup_fault(error: Exception) -> Problem | None:
    """Words a failure of the proxy or of the TLS handshake, after which the service has received nothing."""
    if isinstance(error, httpx.ProxyError):
        return problem(_("The proxy would not connect to the service (HTTP %(status)s)."), status=str(error))
    for cause in _causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            template = (
                _(
                    "The server's TLS certificate is not trusted (%(code)s): %(why)s. "
                    "Add the CA that issued it."
                )
                if cause.verify_code in _UNKNOWN_ISSUER
                else _("The server's TLS certificate is not trusted (%(code)s): %(why)s.")
            )
            return problem(template, code=cause.reason, why=cause.verify_message.rstrip("."))
        if isinstance(cause, ssl.SSLError) and (reason := getattr(cause, "reason", None)):
            if _CERTIFICATE_ALERT.search(reason):
                template = _("The server ended the TLS handshake (%(code)s). Check the client certificate.")
                return problem(template, code=reason)
            if isinstance(error, httpx.ConnectError) and "EOF" not in reason:
                template = _("The TLS handshake failed (%(code)s). Check that the address speaks HTTPS.")
                return problem(template, code=reason)
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = (
            error.exceptions[-1]
            if isinstance(error, ExceptionGroup)
            else error.__cause__ or error.__context__
        )


def _network(endpoint: Endpoint) -> network.Network:
    return endpoint.network or network.default_for(_base(endpoint.base_url).netloc.decode())


def _transport(endpoint: Endpoint, **options: Any) -> httpx.AsyncHTTPTransport:
    way, proxy = _network(endpoint), None
    if way.proxy_url:
        # The client certificate is for the service, and not for the proxy.
        is_tls = _base(way.proxy_url).scheme == "https"
        tls = _tls(network.Network(ca_certificates=way.ca_certificates)) if is_tls else None
        auth = (way.proxy_username, way.proxy_password) if way.proxy_username else None
        proxy = httpx.Proxy(way.proxy_url, ssl_context=tls, auth=auth)
    return httpx.AsyncHTTPTransport(verify=_tls(way), proxy=proxy, **options)


@lru_cache(maxsize=256)
def _tls(way: network.Network) -> ssl.SSLContext:
    way.add_certificates_to(context := httpx.create_ssl_context())
    return context


def _admit(endpoint: Endpoint, request: httpx.Request, set_by_redirects: httpx.Cookies) -> None:
    """Refuses a request outside the connection, and adds the credentials to any other.

    Every request passes here.
    """
    if not _is_inside(_base(endpoint.base_url), request.url):
        raise Failure("refused", "The address lies outside the connection's origin and base path.")
    if credentials := endpoint.credentials("query"):
        # The others stay as they are spelt, since a redirect's address may be signed.
        pairs = request.url.query.split(b"&")
        kept = [
            each
            for each in pairs
            if each and unquote_plus(each.decode().partition("=")[0]) not in credentials
        ]
        request.url = request.url.copy_with(query=b"&".join([*kept, _query(list(credentials.items()))]))
    # Of two cookies with one name, the later wins: an argument's, the connection's, a redirect's.
    cookies = _cookies(request)
    request.headers.update({**endpoint.credentials("header"), "Accept-Encoding": "identity"})
    cookies |= _cookies(request) | {
        name: f"{name}={it}" for name, it in endpoint.credentials("cookie").items()
    }
    if set_by_redirects:
        set_by_redirects.set_cookie_header(bare := httpx.Request("GET", request.url))
        cookies |= _cookies(bare)
    if cookies:
        request.headers["Cookie"] = "; ".join(cookies.values())


def _cookies(request: httpx.Request) -> dict[str, str]:
    pairs = filter(None, map(str.strip, request.headers.get("Cookie", "").split(";")))
    return {each.partition("=")[0]: each for each in pairs}


def _query(pairs: list[tuple[str, str]]) -> bytes:
    # Only a form's reader takes + for a space, and some OData services know $filter only by a plain $.
    return urlencode(pairs, safe="$", quote_via=quote).encode()


def _is_inside(base: httpx.URL, url: httpx.URL) -> bool:
    path = url.raw_path.decode().partition("?")[0]
    return (
        (url.scheme, url.userinfo, url.host, url.port) == (base.scheme, b"", base.host, base.port)
        and f"{path}/".startswith(base.raw_path.decode().rstrip("/") + "/")
        and not any(unquote(segment) in (".", "..") for segment in path.split("/"))
    )


@lru_cache(maxsize=256)
def _base(base_url: str) -> httpx.URL:
    return httpx.URL(base_url)


def too_large(most_bytes: int) -> str:
    return f"The reply is larger than {most_bytes // limits.MEGABYTE} MB."


async def _read_events(line: EndpointTransport, request: Request, take: Callable[[Reply], None]) -> None:
    url = httpx.URL(line.url(request.path), query=_query(request.query) or None)
    sent = httpx.Request(request.method, url, headers=request.headers, content=request.body)
    response = await line.handle_async_request(sent)
    response.request = sent
    try:
        if response.is_success and "text/event-stream" in response.headers.get("content-type", ""):
            async for event in httpx.EventSource(response):
                take(Reply(response.status_code, line.endpoint.scrub(bodies.parsed(event.data))))
        else:
            take(_reply(line.endpoint, response, await response.aread()))
    finally:
        await response.aclose()


def _reply(
    endpoint: Endpoint, response: httpx.Response, content: bytes, *, is_unfinished: bool = False
) -> Reply:
    reply = Reply(response.status_code, None, _retry_after(response.headers), is_unfinished=is_unfinished)
    if is_unfinished:
        content = content[: content.rfind(b"\n") + 1]
    if not content:
        return reply
    headers = {
        name.decode("latin-1").lower(): value.decode("latin-1") for name, value in response.headers.raw
    }
    body = bodies.Body(headers, content, endpoint.encoding)
    try:
        text = None if body.may_be_file and len(content) > limits.REPLY_BYTES else body.text()
        if text is not None:
            reply = _with_data(reply, body, text)
            return replace(reply, body=endpoint.scrub(reply.body), text=endpoint.scrub(reply.text))
        # Masking would damage a file.
        if endpoint.is_echoed_in(content):
            raise bodies.Unreadable(
                "The reply is a file that holds the connection's secret, so it is withheld."
            )
        return replace(
            reply, file=File(content, endpoint.scrub(body.media_type), endpoint.scrub(body.file_name()))
        )
    except bodies.Unreadable as reason:
        return replace(reply, unreadable=str(reason))


def _with_data(reply: Reply, body: bodies.Body, text: str) -> Reply:
    data = text if bodies.JSON_LINES.fullmatch(body.media_type) else bodies.parsed(text)
    if not isinstance(data, str):
        return replace(reply, body=data)
    if body.media_type == bodies.EVENT_STREAM:
        # A last event counts without its blank line, unless more of it was to come.
        events = _events(text if reply.is_unfinished else f"{text}\n\n")
        # An error page may come under this type too.
        data = events if events or reply.status < 300 else text
    elif body.is_stream:
        data = bodies.json_lines(text)
    elif body.media_type == bodies.FORM:
        data = body.form(text)
    elif body.is_xml(text) and (found := xml_data.parse(text)):
        return replace(reply, body=found[0], text=text, is_xml=True, is_fault=found[1])
    else:
        return replace(reply, body=data)
    return replace(reply, body=data, text=text, is_stream=body.is_stream)


def _events(text: str) -> list[JsonObject]:
    # The library's parser reads only a response, and would replace the bytes that it cannot decode.
    headers, request = {"Content-Type": bodies.EVENT_STREAM}, httpx.Request("GET", "/")
    source = httpx.EventSource(httpx.Response(200, headers=headers, text=text, request=request), None)
    return [
        {"event": each.event, "data": bodies.parsed(each.data), **({"id": each.id} if each.id else {})}
        for each in source
        if each.data or each.event != "message"
    ]


def _retry_after(headers: httpx.Headers) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) / per_second) < 1e9:
                return seconds
    with suppress(KeyError, ValueError, TypeError, OverflowError):
        return max((parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds(), 0)
    return None
