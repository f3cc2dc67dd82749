"""The `restore` command, which fills an empty database from a backup."""

import shutil
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import Error as DatabaseError

from skills_app.actions.backups import keys, restore
from skills_app.actions.backups.archive import Archive, BackupError


class Command(BaseCommand):
    help = "Fills an empty database, SQLite or PostgreSQL, from a backup of either."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", help="the backup, or - for standard input")
        parser.add_argument("--check", action="store_true", help="only test the file and the keys")
        parser.add_argument(
            "--without-keys", action="store_true", help="go on though secrets will have to be typed again"
        )

    def handle(self, *args: Any, path: str, check: bool, without_keys: bool, **options: Any) -> None:
        try:
            with _opened(path) as file:
                self._restore(Archive(file), check, without_keys)
        except BackupError as error:
            raise CommandError(f"{error}\nNothing was changed.") from None
        except DatabaseError as error:
            raise CommandError(f"The database failed: {error}\nNothing was changed.") from None
        except OSError as error:
            raise CommandError(f"{path} cannot be read: {error.strerror}") from None

    def _restore(self, backup: Archive, only_check: bool, without_keys: bool) -> None:
        manifest = backup.manifest
        contents = f"{manifest.rows} rows from {manifest.made_at:%Y-%m-%d %H:%M:%S} UTC"
        if missing := ", ".join(keys.missing(manifest)):
            lack = f"The backup's secrets need an encryption key that is missing or differs here: {missing}."
            if not without_keys:
                raise BackupError(
                    f"{lack} Give it in SKILL_CONSOLE_ENCRYPTION_KEYS, or copy the old home's encryption.key "
                    f"to {settings.ENCRYPTION_KEYS.file}. If it is lost, add --without-keys."
                )
            self.stderr.write(f"{lack} They must be typed again; `rotate_key` lists them.")
        if only_check:
            restore.check(backup)
            self.stdout.write(f"The backup is whole: {contents}.")
            return
        if ended := restore.restore(backup):
            self.stderr.write(f"Runs that were unfinished, and now end as outcome_unknown: {ended}")
        self.stdout.write(f"Restored {contents}.")


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    if path != "-":
        with open(path, "rb") as file:
            yield file
        return
    # A zip is read from its end.
    with tempfile.TemporaryFile(dir=settings.HOME) as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        yield copy
