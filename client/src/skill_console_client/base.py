"""What the two clients share: their settings, their catalog, and their operations as steps."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict, Unpack
from urllib.parse import quote

import httpx

from . import calls, disk_copy
from .errors import KeyRejected
from .feed import Feed
from .steps import Send, Steps, accepted, parsed
from .values import Catalog, Format, JsonObject, Reply, ReportedCall, Routing, Score, read_routing


class Options(TypedDict, total=False):
    format: Format
    context: Mapping[str, Any]
    cache_dir: str | os.PathLike[str] | None
    on_change: Callable[[Catalog], object]
    timeout: float
    wait: float
    http_options: Mapping[str, Any]


class CallOptions(TypedDict, total=False):
    context: Mapping[str, Any]
    session: str | None
    release: int | None
    page: int | None
    idempotency_key: str | None


class ReportOptions(TypedDict, total=False):
    session: str | None
    skills: Sequence[str] | None
    calls: Sequence[ReportedCall]
    answer: str | None
    score: Score | None


class BaseClient:
    def __init__(self, url: str, key: str, **options: Unpack[Options]) -> None:
        _refuse_unknown(options, Options.__optional_keys__)
        url, key = url.rstrip("/"), key.strip()
        if httpx.URL(url).scheme not in ("http", "https"):
            raise ValueError("The URL must look like https://skills.example.com.")
        if not (key and key.isascii() and key.isprintable()):
            raise KeyRejected("This is not an agent's key.")
        self._format = options.get("format", "openai")
        self._context = dict(options.get("context", {}))
        self._timeout, self._wait = options.get("timeout", 5), options.get("wait", 150)
        self._http_options = {**options.get("http_options", {}), "base_url": f"{url}/api/v1/"}
        self._http_options["headers"] = httpx.Headers(self._http_options.get("headers"))
        self._http_options["headers"]["Authorization"] = f"Bearer {key}"
        folder = options.get("cache_dir", disk_copy.default_folder())
        disk = disk_copy.DiskCopy(Path(folder) if folder else None, url, key, self._format)
        self._feed = Feed(self._format, disk, options.get("on_change"))

    @property
    def catalog(self) -> Catalog:
        """The last good catalog, from memory. Raises KeyRejected once the key is revoked."""
        return self._feed.catalog

    @property
    def is_current(self) -> bool:
        """False while the server cannot be reached, so that the catalog may be out of date."""
        return self._feed.is_current

    @contextmanager
    def _with_key(self) -> Iterator[None]:
        self._feed.check_key()
        try:
            yield
        except KeyRejected as error:
            self._feed.reject(error)
            raise

    def _route(self, message: str, session: str | None, last_reply: str | None) -> Steps[Routing]:
        format_name = None if self._format in ("native", "summary") else self._format
        fields = {"message": message, "session": session, "format": format_name}
        # An older server refuses a field that it does not know.
        body = calls.encoded(fields | ({"last_reply": last_reply} if last_reply else {}))
        return parsed(accepted((yield Send("POST", "route", body=body))), read_routing)

    def _skill(self, name: str) -> Steps[JsonObject]:
        # Dots too, or `..` would be folded into another route.
        path = f"catalog/{quote(name or ' ', safe='').replace('.', '%2E')}"
        return parsed(accepted((yield Send("GET", path))), dict)

    def _call(self, tool: str, arguments: calls.Arguments, options: CallOptions) -> Steps[Reply]:
        _refuse_unknown(options, CallOptions.__optional_keys__)
        fields: JsonObject = {**options, "context": self._context | dict(options.get("context") or {})}
        key = fields.pop("idempotency_key", None)
        return calls.call(tool, arguments, fields, key, self._wait)

    def _report(self, message: str, options: ReportOptions) -> Steps[str]:
        _refuse_unknown(options, ReportOptions.__optional_keys__)
        # Sent once, since the server would count it twice.
        answer = yield Send("POST", "reports", body=calls.encoded({"message": message, **options}))
        return parsed(accepted(answer), lambda body: str(body["run"]))

    def _score(self, run: Reply | str, score: Score) -> Steps[None]:
        body = calls.encoded({"score": score})
        accepted((yield Send("POST", f"runs/{calls.run_id_of(run)}/score", body=body)))


def _refuse_unknown(options: Mapping[str, object], known: frozenset[str]) -> None:
    if unknown := options.keys() - known:
        raise TypeError(f"Unknown options: {', '.join(sorted(unknown))}.")
