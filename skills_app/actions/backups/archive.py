"""A backup file: a zip of `manifest.json`, and of one file for each table, with a JSON list for each row."""

import json
import lzma
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel

# Of the file's layout. A change of tables needs no new one: the manifest names the migration.
FORMAT = 1
_MANIFEST = "manifest.json"
_NEWER = "A newer version of Skill Console made this backup. Restore it with that version or a later one."
# What the standard library raises for a broken zip.
_DAMAGE = (BadZipFile, zlib.error, lzma.LZMAError, EOFError, KeyError, ValueError, RuntimeError, OSError)

Row = list[Any]


class BackupError(Exception):
    pass


class Table(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: int = FORMAT
    made_at: datetime
    # The last one that the database had been through.
    migration: str
    tables: dict[str, Table] = {}
    # One stored secret for each encryption key in use, on which to try the key.
    key_samples: dict[str, str] = {}

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


def write(
    file: IO[bytes], manifest: Manifest, tables: Iterable[tuple[str, list[str], Iterable[Row]]]
) -> None:
    """Writes the tables and then the manifest, so that a backup that was cut short has none."""
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as zipped:
        for name, columns, rows in tables:
            table = manifest.tables[name] = Table(columns=columns, rows=0)
            with zipped.open(_member(name), "w", force_zip64=True) as member:
                for row in rows:
                    member.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
                    table.rows += 1
        zipped.writestr(_MANIFEST, manifest.model_dump_json(indent=1))


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        with _naming_damage():
            self._zipped = ZipFile(file)
            fields = json.loads(self._zipped.read(_MANIFEST))
            # First, since a later format's manifest may differ in any other way.
            if isinstance(fields, dict) and isinstance(number := fields["format"], int) and number > FORMAT:
                raise newer(f"format {number}")
            self.manifest = Manifest.model_validate(fields)

    def rows(self, name: str) -> Iterator[Row]:
        table, count = self.manifest.tables[name], 0
        with _naming_damage(), self._zipped.open(_member(name)) as member:
            for count, line in enumerate(member, 1):
                if not isinstance(row := json.loads(line), list) or len(row) != len(table.columns):
                    raise ValueError(f"row {count} of {name} does not fit its columns")
                yield row
            if count != table.rows:
                raise ValueError(f"{name} has {count} rows in place of {table.rows}")

    def read_through(self) -> None:
        """Reads every row, so that the zip checks each table's checksum."""
        for name in self.manifest.tables:
            for _row in self.rows(name):
                pass


def newer(evidence: str) -> BackupError:
    return BackupError(f"{_NEWER} (It has {evidence}.)")


def _member(table: str) -> str:
    return f"tables/{table}.jsonl"


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise BackupError(f"The file is damaged, or is not a backup: {reason}") from None
