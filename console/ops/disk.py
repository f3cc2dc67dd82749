"""Notices that the disk is full or filling, so that errors name it and admins hear of it in time."""

import secrets
import shutil
import sqlite3
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from skills_app.actions.notices import create
from skills_app.models import Environment, User
from skills_app.models.notices import Event, Notice
from skills_app.models.workers import Process
from skills_app.spec.limits import MEGABYTE

FULL = _("The disk is full, so nothing can be saved. An admin must free some space.")

# Below the smaller of these, admins are warned.
_LOW_BYTES, _LOW_SHARE = 2048 * MEGABYTE, 0.1
_PROBE_BYTES = 256 * 1024
_POSTGRESQL_DISK_FULL = "53100"

# From a write that failed for lack of space, until one succeeds. Nothing else shows PostgreSQL's disk.
is_full = threading.Event()


@dataclass(frozen=True)
class Disk:
    folder: str
    free_bytes: int
    total_bytes: int
    is_full: bool

    @property
    def is_low(self) -> bool:
        return self.free_bytes < min(_LOW_BYTES, self.total_bytes * _LOW_SHARE)


def current() -> Disk:
    """Returns the state of the disk that holds SQLite's file, or else the home."""
    file = Path(connection.settings_dict["NAME"])
    folder = file.parent if connection.vendor == "sqlite" and file.is_file() else settings.HOME
    usage = shutil.disk_usage(folder)
    return Disk(str(folder), usage.free, usage.total, is_full.is_set())


def caused(error: BaseException | None) -> bool:
    """Returns whether a full disk caused a database's error, and if so remembers it."""
    cause = error and error.__cause__
    code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
    was_full = (
        code == sqlite3.SQLITE_FULL
        or getattr(cause, "sqlstate", "") == _POSTGRESQL_DISK_FULL
        # SQLite says no more than this when it cannot grow or open the files beside the database.
        or (code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and current().free_bytes < _PROBE_BYTES)
    )
    if was_full:
        is_full.set()
    return was_full


def explain(error: Exception) -> str:
    """Returns what agents are told of a database's error."""
    return str(FULL) if caused(error) else "The database cannot be reached."


def look_again() -> None:
    """Tries a write if the disk seems full. A heartbeat is so small that it may still succeed."""
    if is_full.is_set() or current().free_bytes < _PROBE_BYTES:
        now, filling = timezone.now(), secrets.token_hex(_PROBE_BYTES // 2)
        with transaction.atomic():
            Process.objects.create(
                id=uuid.uuid4(), pid=0, queues=filling, started_at=now, seen_at=now
            ).delete()
        is_full.clear()


def warn_admins() -> None:
    """Sends admins a notice while the disk is low, once a day."""
    if not (disk := current()).is_low:
        return
    group = f"disk {timezone.now().date()}"
    if not Notice.objects.filter(group=group).exists():
        # Another worker may be first, and a full disk takes no notice.
        with suppress(DatabaseError), transaction.atomic():
            notice = Notice.objects.create(
                event=Event.DISK_LOW,
                environment=Environment.objects.get(slug=Environment.PRODUCTION),
                subject=create.storable_text(f"{disk.folder} ({disk.free_bytes // MEGABYTE} MB)"),
                group=group,
            )
            create.notify_people(notice, set(), User.objects.filter(is_admin=True))
