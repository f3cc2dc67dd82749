"""The HTTP server of `serve` and `web`."""

import asyncio
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from django.core.management import CommandError
from starlette.types import ASGIApp

from console.delivery.live_state import live
from console.delivery.run_watcher import escalation_watcher, watcher
from console.ops.startup import allow_many_connections
from skills_app.actions import encoders
from skills_app.actions.workers import jobs
from skills_app.models.workers import Process
from skills_app.routing.encoders import NoEncoder

# The extra time in which the 202 replies that end a drain are sent.
_LAST_REPLIES_SECONDS = 2


@contextmanager
def until_stopped() -> Iterator[None]:
    # Uvicorn raises the signal again once it has stopped, and there is more to stop after that.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError, TypeError) as error:
        raise CommandError(
            f"Port {port} cannot be used on {host} ({error}). Choose another with --port."
        ) from None
    # Accepted sockets inherit this. Without it, a reply's body waits 40 ms for its headers' ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def settle_encoder() -> str:
    encoders.warm_up()
    name = encoders.current().name
    if name == NoEncoder.name:
        # So that child processes agree, and do not try the download again.
        os.environ["SKILL_CONSOLE_ENCODER"] = NoEncoder.name
    return name


def configuration(application: ASGIApp | str) -> uvicorn.Config:
    return uvicorn.Config(
        application,
        log_config=None,
        access_log=False,
        interface="asgi3",
        ws="none",
        # Longer than proxies keep an idle connection, or one would now and then use it as it closes.
        timeout_keep_alive=75,
    )


class WebServer(uvicorn.Server):
    def __init__(self, process: Process, drain_seconds: int) -> None:
        super().__init__(configuration("console.asgi:application"))
        self.config.timeout_graceful_shutdown = drain_seconds + _LAST_REPLIES_SECONDS
        self.config.load()
        allow_many_connections()
        self._process, self._drain_seconds = process, drain_seconds

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Drains the server.

        Long polls are answered now. Calls get their results, or else 202 when the time is up.
        """
        self._process.is_draining = True
        live.close()
        jobs.stopping.set()
        escalation_watcher.close()
        asyncio.get_running_loop().call_later(self._drain_seconds, watcher.close)
        await super().shutdown(sockets)
