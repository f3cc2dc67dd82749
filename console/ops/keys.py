"""The secrets and encryption keys that are kept in the home, in files that only its owner may read."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock


def write_private(path: Path, text: str) -> None:
    _staged(path, text).replace(path)


def generated_secret(path: Path) -> str:
    """Returns the secret in the file, made on first use. Processes that start at once get the same one."""
    if not path.exists():
        staged = _staged(path, secrets.token_urlsafe(48))
        with suppress(FileExistsError):
            os.link(staged, path)
        staged.unlink()
    return path.read_text().strip()


def _staged(path: Path, text: str) -> Path:
    # A temporary file has mode 0600 from the start.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        file.write(text)
    return Path(file.name)


class KeyRing(Mapping[str, str]):
    """The encryption keys by name: those of the environment, then those in the home's file.

    The file is read at each use, so that running processes know a new key before any secret needs it.
    """

    def __init__(self, entries: Iterable[str], file: Path) -> None:
        self.given, self.file = _named(entries, "SKILL_CONSOLE_ENCRYPTION_KEYS"), file
        if not self.given:
            generated_secret(file)
        if not self:
            raise ImproperlyConfigured(f"{file} holds no key. Restore it from a backup.")

    def __getitem__(self, name: str) -> str:
        return self.given.get(name) or self.generated()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.given | self.generated())

    def __len__(self) -> int:
        return len(self.given | self.generated())

    def generated(self) -> dict[str, str]:
        lines = self.file.read_text().split() if self.file.exists() else []
        return _named((line if ":" in line else f"home:{line}" for line in lines), str(self.file))

    def generate(self) -> None:
        """Puts a new key ahead of the others in the file."""
        with FileLock(f"{self.file}.lock"):
            # Not numbered: a number would come round again once old keys are deleted, and mislead a restore.
            keys = {f"home-{secrets.token_hex(4)}": secrets.token_urlsafe(48), **self.generated()}
            write_private(self.file, "".join(f"{name}:{key}\n" for name, key in keys.items()))
        # A power cut must not leave secrets under a key that never reached the disk.
        for path in (self.file, self.file.parent):
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)


def _named(entries: Iterable[str], source: str) -> dict[str, str]:
    keys: dict[str, str] = {}
    for entry in entries:
        name, _colon, key = entry.strip().partition(":")
        if not 0 < len(name) <= 64 or len(key) < 32:
            raise ImproperlyConfigured(f"{source} takes name:key pairs, with 32+ characters a key.")
        if keys.setdefault(name, key) != key:
            raise ImproperlyConfigured(f"{source} has two keys named {name}. Give the new one a new name.")
    return keys
