"""The client for programs that use asyncio. Its methods are described on `Client`."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any, Self, Unpack

import httpx

from . import calls
from .base import BaseClient, CallOptions, Options, ReportOptions
from .errors import KeyRejected, SkillConsoleError
from .steps import Answer, Pause, Result, Send, Steps
from .values import JsonObject, Reply, Routing, Score

logger = logging.getLogger(__package__)


class AsyncClient(BaseClient):
    """Fetches the catalog when it is opened, then follows releases in a task until it is closed."""

    def __init__(self, url: str, key: str, **options: Unpack[Options]) -> None:
        super().__init__(url, key, **options)
        self._http = httpx.AsyncClient(**self._http_options)
        self._following: asyncio.Task[None] | None = None

    async def open(self) -> Self:
        await self._run(self._feed.start())
        self._following = self._following or asyncio.create_task(self._follow())
        return self

    async def route(
        self, message: str, *, session: str | None = None, last_reply: str | None = None
    ) -> Routing:
        return await self._run(self._route(message, session, last_reply))

    async def skill(self, name: str) -> JsonObject:
        return await self._run(self._skill(name))

    async def call(
        self, tool: str, arguments: calls.Arguments = None, **options: Unpack[CallOptions]
    ) -> Reply:
        return await self._run(self._call(tool, arguments, options))

    async def confirm(self, run: Reply | str) -> Reply:
        return await self._run(calls.confirm(run, self._wait))

    async def decline(self, run: Reply | str) -> Reply:
        return await self._run(calls.decline(run, self._wait))

    async def supply(self, run: Reply | str, arguments: Mapping[str, Any]) -> Reply:
        return await self._run(calls.supply(run, arguments, self._wait))

    async def outcome(self, run: Reply | str, *, page: int | None = None, wait: float | None = None) -> Reply:
        return await self._run(calls.outcome(run, page, self._wait if wait is None else wait))

    async def file(self, source: Reply | str) -> bytes:
        return await self._run(calls.file(source))

    async def report(self, message: str, **options: Unpack[ReportOptions]) -> str:
        return await self._run(self._report(message, options))

    async def score(self, run: Reply | str, score: Score) -> None:
        await self._run(self._score(run, score))

    async def close(self) -> None:
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        try:
            return await self.open()
        except BaseException:
            await self.close()
            raise

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def _run(self, steps: Steps[Result]) -> Result:
        answer = None
        with self._with_key():
            while not self._http.is_closed:
                try:
                    step = steps.send(answer)
                except StopIteration as end:
                    result: Result = end.value
                    return result
                answer = await self._take(step)
        raise SkillConsoleError("The client is closed.")

    async def _take(self, step: Send | Pause) -> Answer:
        if isinstance(step, Pause):
            await asyncio.sleep(step.seconds)
            return None
        try:
            return await self._http.send(step.request(self._http, self._timeout))
        except httpx.RequestError as error:
            return error

    async def _follow(self) -> None:
        try:
            await self._run(self._feed.follow())
        except KeyRejected as error:
            logger.error("%s", error)
