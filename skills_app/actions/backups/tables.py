"""Tables as they were at a migration, and their rows in a form that does not depend on the database."""

import base64
from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField, ExpressionWrapper, F, Model, TextField

from .archive import BackupError, Row

APP = "skills_app"
# Which processes run is true only where and when the backup is made. A restore ends every run that
# an end user's token was kept for.
_LEFT_OUT = {"skills_app_process", "skills_app_usertokens"}
_BATCH_ROWS, _BATCH_CHARACTERS = 500, 4_000_000
# A routing index takes megabytes.
_BATCH_BLOBS = 10

Tables = dict[str, type[Model]]


def at(loader: MigrationLoader, migration: str) -> Tables:
    models = (
        loader.project_state((APP, migration)).apps.get_app_config(APP).get_models(include_auto_created=True)
    )
    return {model._meta.db_table: model for model in models if model._meta.db_table not in _LEFT_OUT}


def fields_of(model: type[Model]) -> dict[str, Any]:
    return {str(field.column): field for field in model._meta.local_concrete_fields if not field.generated}


def read(model: type[Model]) -> Iterator[Row]:
    fields = fields_of(model).values()
    columns = [
        ExpressionWrapper(F(field.attname), TextField()) if _is_text(field) else F(field.attname)
        for field in fields
    ]
    size = _BATCH_BLOBS if any(isinstance(field, BinaryField) for field in fields) else _BATCH_ROWS
    # Without server-side cursors, `iterator` would hold a whole table in memory.
    rows = model._base_manager.order_by("pk").values_list("pk", *columns)
    batch = list(rows[:size])
    while batch:
        yield from ([_portable(value) for value in row[1:]] for row in batch)
        batch = list(rows.filter(pk__gt=batch[-1][0])[:size])


def insert(model: type[Model], columns: list[str], rows: Iterable[Row]) -> None:
    """Inserts the rows with SQL, since the ORM would stamp each with the present time."""
    fields, quote = fields_of(model), connection.ops.quote_name
    given = [fields.pop(column) for column in columns]
    names = [quote(name) for name in (*columns, *fields)]
    statement = (
        f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(names)}) "
        f"VALUES ({', '.join(['%s'] * len(names))})"
    )
    with connection.cursor() as cursor:
        for batch in _batches(rows):
            values = [_stored_row(model, given, row, cursor.db) + _defaults(fields.values()) for row in batch]
            cursor.executemany(statement, values)


def _is_text(field: Any) -> bool:
    """Returns whether the column holds text.

    JSON that is kept as text is copied as text, so that not a byte of it moves.
    """
    return bool(field.get_internal_type() == "TextField")


def _portable(value: Any) -> Any:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return str(value) if isinstance(value, date | time | timedelta | Decimal | UUID) else value


def _stored_row(model: type[Model], fields: list[Any], row: Row, database: Any) -> Row:
    stored = []
    for field, value in zip(fields, row, strict=True):
        try:
            if isinstance(value, str) and database.vendor == "postgresql":
                _require_fit(field, value)
            stored.append(
                value if _is_text(field) else field.get_db_prep_save(field.to_python(value), database)
            )
        except (ValidationError, ValueError, TypeError) as error:
            place = f"{model._meta.db_table}.{field.column} of the row {row[fields.index(model._meta.pk)]}"
            raise BackupError(f"{place} cannot be stored: {error}") from None
    return stored


def _require_fit(field: Any, text: str) -> None:
    """Refuses text that SQLite takes and PostgreSQL does not, whose own error would not name the row."""
    if "\x00" in text:
        raise ValueError("PostgreSQL takes no null character.")
    if field.get_internal_type() == "CharField" and len(text) > (field.max_length or len(text)):
        raise ValueError(f"PostgreSQL takes {field.max_length} characters here.")


def _defaults(fields: Iterable[Any]) -> Row:
    return [field.get_db_prep_save(field.get_default(), connection) for field in fields]


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, characters = [], 0
    for row in rows:
        batch.append(row)
        characters += sum(len(value) for value in row if isinstance(value, str))
        if len(batch) >= _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
