"""What a web server or worker checks before it serves, and its heartbeat afterwards."""

import os
import resource
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import Error as DatabaseError
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.crypto import salted_hmac

from skills_app.actions.errors import Conflict
from skills_app.actions.workers import presence
from skills_app.models.workers import Process
from skills_app.routing.encoders import EncoderUnavailable
from skills_app.runtime.handlers import HandlerError
from skills_app.spec.jsontext import JsonObject

from . import database_watch, disk, periodic
from .keys import generated_secret

_MOST_FILES = 65_536


def own_fingerprints() -> JsonObject:
    signing_keys = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    return {
        "signing": [_fingerprint(key) for key in signing_keys],
        "encryption": [_fingerprint(f"{name}:{key}") for name, key in settings.ENCRYPTION_KEYS.items()],
        # One Redis may go by several addresses, so only the kind is compared.
        "broker": [
            "redis" if settings.REDIS_URL else _fingerprint(generated_secret(settings.HOME / "broker.id"))
        ],
    }


def differing_variables(ours: JsonObject, theirs: JsonObject) -> Iterator[str]:
    """Yields the environment variables in which two processes' fingerprints disagree.

    Each side must know the other's first key, which leaves room for a rotation.
    """
    for part, variable in (
        ("signing", "SKILL_CONSOLE_SECRET_KEY"),
        ("encryption", "SKILL_CONSOLE_ENCRYPTION_KEYS"),
        ("broker", "REDIS_URL"),
    ):
        if ours[part][0] not in theirs[part] or theirs[part][0] not in ours[part]:
            yield variable


def _fingerprint(key: str | bytes) -> str:
    return salted_hmac("skill-console.fingerprint", "", key, algorithm="sha256").hexdigest()[:16]


@contextmanager
def explaining_failures() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        raise CommandError(f"The database cannot be used: {error}") from None
    except (Conflict, EncoderUnavailable, HandlerError) as error:
        raise CommandError(str(error)) from None


def allow_many_connections() -> None:
    """Raises the limit on open files.

    Each waiting agent or call takes a file, and most systems start a process with room for only 1,024.
    """
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, _MOST_FILES)), most))


def require_migrated() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise CommandError(
            "The database is not migrated for this version. Run `skill-console migrate` first."
        )


@contextmanager
def joined(role: Process.Role, busy_threads: Callable[[], int] = int, **facts: Any) -> Iterator[Process]:
    """Lists this process on the status page, unless it cannot work with those that are there."""
    facts |= {"host": socket.gethostname(), "pid": os.getpid()}
    process, done = Process(id=uuid.uuid4(), role=role, **facts), threading.Event()

    def beat() -> None:
        # A key in the home can be replaced while the process runs.
        process.busy_threads, process.fingerprints = busy_threads(), own_fingerprints()
        presence.send_heartbeat(process)
        disk.look_again()

    # Listed first, so that of two that start at once, the later one sees the other.
    beat()
    beating = periodic.repeat(beat, presence.BEAT_SECONDS, done)
    try:
        _require_agreement(process)
        connection.close()
        yield process
    finally:
        done.set()
        beating.join(1)
        with suppress(DatabaseError):
            if database_watch.is_up.is_set():
                presence.leave(process)


def _require_agreement(process: Process) -> None:
    for other in list(presence.running()):
        if other.pk == process.pk:
            return
        if _differences(other) and (later := _next_beat(other)) and (differing := _differences(later)):
            advice = (
                "Give every process the same REDIS_URL, or the same SKILL_CONSOLE_HOME without Redis."
                if differing == ["REDIS_URL"]
                else "Give every process the same values: left unset, each home makes its own."
            )
            raise CommandError(
                f"This process and the running {other} differ in {' and '.join(differing)}. {advice}"
            )


def _differences(other: Process) -> list[str]:
    return list(differing_variables(own_fingerprints(), other.fingerprints))


def _next_beat(other: Process) -> Process | None:
    """Waits for the other process's next heartbeat, and returns its row.

    Returns None if the process was killed, since its row then stays for a while.
    """
    deadline = time.monotonic() + 3 * presence.BEAT_SECONDS
    while time.monotonic() < deadline:
        if later := Process.objects.filter(pk=other.pk, seen_at__gt=other.seen_at).first():
            return later
        time.sleep(0.2)
    return None
