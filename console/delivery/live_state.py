"""Keeps this process's snapshot and routers current, and wakes the agents who wait for a change."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from django.db import Error as DatabaseError
from starlette.requests import Request
from starlette.types import Scope

from skills_app.actions.routing import indexes
from skills_app.models import Generation, RoutingIndex
from skills_app.models.credentials import token_hash
from skills_app.routing.encoders import EncoderUnavailable
from skills_app.routing.index import UnreadableIndex
from skills_app.routing.router import Router

from . import database, snapshot
from .replies import Refused

ROUTER_UNAVAILABLE = (EncoderUnavailable, RoutingIndex.DoesNotExist, UnreadableIndex, DatabaseError)
_POLL_SECONDS, _RETRY_ROUTERS_SECONDS = 0.1, 5

logger = logging.getLogger(__name__)
_loaders = ThreadPoolExecutor(2, "routers")


async def router_for(served: snapshot.Served, index_key: str) -> Router:
    """Returns the deployment's router, which is loaded once however many messages wait for it.

    Without an index key, the router matches keywords alone.
    """
    loading = served.routers.get(index_key)
    if loading is None or (loading.done() and loading.exception()):
        loading = served.routers[index_key] = asyncio.ensure_future(_load_router(served, index_key))
    return await asyncio.shield(loading)


async def _load_routers(current: snapshot.Snapshot) -> None:
    in_use = {caller.environment_id for caller in current.callers.values()}
    unused = [served for pk, served in current.environments.items() if pk not in in_use]
    for served in current.all_served():
        if not any(served is each for each in unused):
            with suppress(*ROUTER_UNAVAILABLE):
                await router_for(served, served.index_key)


async def _load_router(served: snapshot.Served, index_key: str) -> Router:
    def load() -> Router:
        return indexes.router(served.release.documents, index_key)

    return await (database.run_on(_loaders, load) if index_key else asyncio.to_thread(load))


class LiveState:
    def __init__(self) -> None:
        self.snapshot: snapshot.Snapshot | None = None
        self.is_current = False
        self.is_closing = False
        self._loading = asyncio.Lock()
        self._changed = asyncio.Event()

    def caller_of(self, scope: Scope) -> snapshot.Caller | None:
        if (digest := scope.get("key_digest")) is None:
            scheme, _space, key = (
                scope["header_map"].get(b"authorization", b"").decode("latin-1").partition(" ")
            )
            digest = scope["key_digest"] = token_hash(key.strip()) if scheme.lower() == "bearer" else ""
        return self.snapshot.callers.get(digest) if self.snapshot else None

    def authenticate(self, request: Request) -> tuple[snapshot.Snapshot, snapshot.Caller]:
        return self.authenticate_scope(request.scope)

    def authenticate_scope(self, scope: Scope) -> tuple[snapshot.Snapshot, snapshot.Caller]:
        if self.snapshot is None:
            raise Refused(503, "The server is starting.")
        if (caller := self.caller_of(scope)) is None:
            raise Refused(401, "Send a valid agent key as `Authorization: Bearer <key>`.")
        return self.snapshot, caller

    async def refresh(self) -> None:
        """Loads a new snapshot if anything has changed.

        While the database is away, the last snapshot goes on serving.
        """
        async with self._loading:
            try:
                if newer := await database.read_news(self._load_if_changed):
                    self.snapshot = newer
                    self._wake()
            except DatabaseError as error:
                if self.is_current:
                    logger.warning("The database cannot be read: %s", error)
                self.is_current = False
            else:
                self.is_current = True

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self.refresh()
            except Exception:
                self.is_current = False
                logger.exception("What is live could not be loaded")

    async def keep_routers_ready(self) -> None:
        while not self.is_closing:
            if (seen := self.snapshot) is None:
                await self._changed.wait()
                continue
            try:
                await _load_routers(seen)
            except Exception:
                logger.exception("A router could not be loaded")
            await self.wait_past(seen, _RETRY_ROUTERS_SECONDS)

    async def wait_past(self, seen: snapshot.Snapshot, seconds: float) -> None:
        if self.snapshot is seen and not self.is_closing:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._changed.wait()

    def close(self) -> None:
        self.is_closing = True
        self._wake()

    def _load_if_changed(self) -> snapshot.Snapshot | None:
        generation = Generation.current()
        is_same = self.snapshot and self.snapshot.generation == generation
        return None if is_same else snapshot.load(generation, self.snapshot)

    def _wake(self) -> None:
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()


live = LiveState()
