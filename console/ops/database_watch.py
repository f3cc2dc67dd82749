"""Notices that PostgreSQL is away, so that nothing waits for it. Its driver has no limit for a reply."""

import logging
import os
import select
import socket
import threading
import time
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import psycopg
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.dispatch import receiver

_PROBE_SECONDS, _SILENCE_SECONDS = 0.5, 3

logger = logging.getLogger(__name__)

is_up = threading.Event()
is_up.set()
# One for each thread that has used the database.
_connections: WeakSet[BaseDatabaseWrapper] = WeakSet()
_listing = threading.Lock()


def start() -> None:
    if connection.vendor == "postgresql":
        threading.Thread(target=_watch, name="database-watch", daemon=True).start()


def drop_if_outdated() -> None:
    """Closes this thread's connection if it is too old, or was given up in an outage.

    It is for threads outside Django's request cycle. Unlike Django's own check, it costs no query.
    """
    if connection.close_at is not None and connection.close_at <= time.monotonic():
        connection.close()
        connection.close_at = None


@receiver(connection_created)
def _remember(connection: BaseDatabaseWrapper, **signal: Any) -> None:
    with _listing:
        _connections.add(connection)


def _watch() -> None:
    while True:
        has_answered = False
        try:
            probe = psycopg.connect(**connection.get_connection_params())
            try:
                while True:
                    _ask(probe.pgconn)
                    has_answered = True
                    if not is_up.is_set():
                        logger.warning("The database is back.")
                        is_up.set()
                    time.sleep(_PROBE_SECONDS)
            finally:
                probe.close()
        except (psycopg.Error, OSError) as error:
            is_silent = isinstance(error, TimeoutError | psycopg.errors.ConnectionTimeout)
            # One lost connection is no outage, if the next can be made.
            is_away = is_silent or not has_answered
            if is_away and is_up.is_set():
                logger.warning("The database is away: %s", error)
                is_up.clear()
            _give_up_connections(is_silent)
            time.sleep(_PROBE_SECONDS if is_away else 0)


def _ask(probe: psycopg.pq.abc.PGconn) -> None:
    # The socket is watched and not the clock, so that a stall of this process is not taken for silence.
    readable = select.poll()
    readable.register(probe.socket, select.POLLIN)
    probe.send_query(b"SELECT 1")
    while probe.is_busy() or probe.get_result():
        if probe.is_busy():
            if not readable.poll(_SILENCE_SECONDS * 1000):
                raise TimeoutError(f"No answer in {_SILENCE_SECONDS} seconds.")
            probe.consume_input()


def _give_up_connections(is_silent: bool) -> None:
    with _listing:
        connections = list(_connections)
    for each in connections:
        each.close_at = 0
        if is_silent and (driver := each.connection):
            # Wakes the thread that waits on it, with an error.
            with suppress(psycopg.Error, OSError), socket.socket(fileno=os.dup(driver.fileno())) as twin:
                twin.shutdown(socket.SHUT_RDWR)
