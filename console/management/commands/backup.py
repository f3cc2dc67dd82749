"""The `backup` command, which writes the database to one file."""

import os
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import Error as DatabaseError
from django.utils import timezone

from skills_app.actions.backups import keys
from skills_app.actions.backups.archive import BackupError, Manifest
from skills_app.actions.backups.back_up import back_up


class Command(BaseCommand):
    help = "Writes everything in the database to one file, as of one moment. The product may keep running."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", help="a new file, a folder to put one in, or - for standard output")

    def handle(self, *args: Any, path: str, **options: Any) -> None:
        try:
            manifest = _to_output() if path == "-" else self._to_file(path)
        except BackupError as error:
            raise CommandError(error) from None
        except DatabaseError as error:
            raise CommandError(f"The database cannot be used: {error}") from None
        except OSError as error:
            raise CommandError(f"{path} cannot be written: {error.strerror}") from None
        self.stderr.write(f"Backed up {manifest.rows} rows.", str)
        ring, missing = settings.ENCRYPTION_KEYS, keys.missing(manifest)
        for name in manifest.key_samples:
            place = "SKILL_CONSOLE_ENCRYPTION_KEYS" if name in ring.given else ring.file
            advice = "This process does not have it." if name in missing else f"Keep a copy of {place}."
            self.stderr.write(
                f"Its secrets need the encryption key {name}, which is not in it. {advice}", str
            )

    def _to_file(self, given: str) -> Manifest:
        path = Path(given)
        if path.is_dir() or given.endswith(os.sep):
            path /= f"skill-console-{timezone.now():%Y%m%d-%H%M%S}.zip"
        if os.path.lexists(path):
            raise CommandError(f"{path} exists already. Choose another name.")
        # Only its owner may read it, and it has its name only once it is whole and on the disk.
        descriptor, staged = tempfile.mkstemp(dir=path.parent, prefix=".backup-")
        try:
            with open(descriptor, "wb") as file:
                manifest = back_up(file)
                file.flush()
                os.fsync(file)
            os.rename(staged, path)
        finally:
            Path(staged).unlink(missing_ok=True)
        self.stdout.write(str(path))
        return manifest


def _to_output() -> Manifest:
    if sys.stdout.isatty():
        raise CommandError("Standard output is a terminal. Redirect it, or name a file.")
    manifest = back_up(sys.stdout.buffer)
    sys.stdout.buffer.flush()
    return manifest
