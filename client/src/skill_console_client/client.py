"""The client for programs that use threads."""

import logging
import os
import threading
import weakref
from collections.abc import Mapping
from typing import Any, Self, Unpack

import httpx

from . import calls
from .base import BaseClient, CallOptions, Options, ReportOptions
from .errors import KeyRejected, SkillConsoleError
from .steps import Answer, Pause, Result, Send, Steps
from .values import JsonObject, Reply, Routing, Score

logger = logging.getLogger(__package__)


class Client(BaseClient):
    """Fetches the catalog at once, then follows releases on a thread until it is closed."""

    def __init__(self, url: str, key: str, **options: Unpack[Options]) -> None:
        super().__init__(url, key, **options)
        self._closed = threading.Event()
        self._http = httpx.Client(**self._http_options)
        try:
            self._run(self._feed.start())
        except BaseException:
            self._http.close()
            raise
        self._start_following()
        _open_clients.add(self)

    def route(self, message: str, *, session: str | None = None, last_reply: str | None = None) -> Routing:
        """The skills for one message, maybe none, with their tools and rules.

        `last_reply` is what the agent last said in the session, which the message may answer.
        """
        return self._run(self._route(message, session, last_reply))

    def skill(self, name: str) -> JsonObject:
        """One skill in full, with its reference files."""
        return self._run(self._skill(name))

    def call(self, tool: str, arguments: calls.Arguments = None, **options: Unpack[CallOptions]) -> Reply:
        """`arguments` may be the JSON text that a model wrote."""
        return self._run(self._call(tool, arguments, options))

    def confirm(self, run: Reply | str) -> Reply:
        """The end user's yes. Never offer this to a model."""
        return self._run(calls.confirm(run, self._wait))

    def decline(self, run: Reply | str) -> Reply:
        """The end user's no, which ends the run. It also withdraws an escalated call."""
        return self._run(calls.decline(run, self._wait))

    def supply(self, run: Reply | str, arguments: Mapping[str, Any]) -> Reply:
        """The values that a waiting run lacks."""
        return self._run(calls.supply(run, arguments, self._wait))

    def outcome(self, run: Reply | str, *, page: int | None = None, wait: float | None = None) -> Reply:
        """Waits again for a run or its supervisor, or gives another page of its result. Nothing is sent."""
        return self._run(calls.outcome(run, page, self._wait if wait is None else wait))

    def file(self, source: Reply | str) -> bytes:
        """The bytes of a file, from its `url` or from a reply whose result is that file."""
        return self._run(calls.file(source))

    def report(self, message: str, **options: Unpack[ReportOptions]) -> str:
        """Tells the console how a message went, for its traces and dashboard. Gives the trace's run."""
        return self._run(self._report(message, options))

    def score(self, run: Reply | str, score: Score) -> None:
        """Scores an earlier report, chat or call: "up", "down", or 0 to 1. A later score replaces it."""
        self._run(self._score(run, score))

    def close(self) -> None:
        _open_clients.discard(self)
        self._closed.set()
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _run(self, steps: Steps[Result], http: httpx.Client | None = None) -> Result:
        http, answer = http or self._http, None
        with self._with_key():
            while not self._closed.is_set():
                try:
                    step = steps.send(answer)
                except StopIteration as end:
                    result: Result = end.value
                    return result
                answer = self._take(step, http)
        raise SkillConsoleError("The client is closed.")

    def _take(self, step: Send | Pause, http: httpx.Client) -> Answer:
        if isinstance(step, Pause):
            self._closed.wait(step.seconds)
            return None
        try:
            return http.send(step.request(http, self._timeout))
        except httpx.RequestError as error:
            return error

    def _start_following(self) -> None:
        threading.Thread(target=self._follow, name="skill-console-catalog", daemon=True).start()

    def _follow(self) -> None:
        # A connection of its own, since closing one that another thread reads from is not safe.
        with httpx.Client(**self._http_options) as http:
            try:
                self._run(self._feed.follow(), http)
            except KeyRejected as error:
                logger.error("%s", error)
            except SkillConsoleError:
                pass

    def _start_anew(self) -> None:
        self._closed, self._feed.lock = threading.Event(), threading.Lock()
        self._http = httpx.Client(**self._http_options)
        self._start_following()


_open_clients: weakref.WeakSet[Client] = weakref.WeakSet()


def _after_fork() -> None:
    """A forked worker, as of gunicorn or Celery, has lost the thread and shares its parent's connections."""
    for client in _open_clients:
        client._start_anew()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
