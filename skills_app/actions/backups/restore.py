"""Fills an empty database from a backup, in one transaction: the tables as they were then, the rows, and
the migrations that have come since."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.exceptions import IrreversibleError
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from skills_app.actions.workers import presence
from skills_app.models import Run
from skills_app.runtime.errors import ToolError

from . import archive, tables
from .archive import Archive, BackupError
from .back_up import last_migration
from .tables import APP, Tables

# What migrating and starting write, before there is a first admin.
_OF_A_FRESH_START = {f"{APP}_{name}" for name in ("environment", "generation", "setuplink", "attempts")}


def check(backup: Archive) -> Tables:
    """Raises unless the file is whole and this version knows all that it holds. It needs no database."""
    # A backup may name a migration that has been squashed since.
    loader, manifest = MigrationLoader(None, replace_migrations=False), backup.manifest
    if (APP, manifest.migration) not in loader.graph.nodes:
        raise archive.newer(f"the migration {manifest.migration}")
    models = tables.at(loader, manifest.migration)
    for name, table in manifest.tables.items():
        known = tables.fields_of(models[name]) if name in models else {}
        if table.rows and (unknown := [column for column in table.columns if column not in known]):
            raise archive.newer(f"the column {name}.{unknown[0]}")
    backup.read_through()
    return models


def restore(backup: Archive) -> int:
    """Restores a backup, and returns the number of runs that were unfinished in it and are now ended."""
    models = check(backup)
    with _all_or_nothing():
        _require_empty()
        _migrate([(APP, backup.manifest.migration)])
        _fill(models, backup)
        _migrate(MigrationLoader(connection).graph.leaf_nodes())
        # For what follows every migration, such as the triggers.
        call_command("migrate", verbosity=0, skip_checks=True)
        return _end_unfinished_runs()


@contextmanager
def _all_or_nothing() -> Iterator[None]:
    # SQLite alters tables only with foreign keys off, and cannot turn them off inside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic(durable=True):
        yield


def _require_empty() -> None:
    loader = MigrationLoader(connection)
    if (migration := last_migration(loader)) is None:
        return
    for name, model in tables.at(loader, migration).items():
        if name not in _OF_A_FRESH_START and model._base_manager.exists():
            raise BackupError(
                f"The database is not empty ({name} has rows). "
                "Point DATABASE_URL at a new database, or for SQLite, SKILL_CONSOLE_HOME at a new folder."
            )
    if presence.running().exists():
        raise BackupError("A web server or a worker is using the database. Stop it first.")


def _migrate(targets: list[tuple[str, str]]) -> None:
    def settle(step: str, *more: Any) -> None:
        # PostgreSQL alters no table whose deferred checks are still to be made.
        if step.endswith("_success") and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, settle)
    if not executor.loader.graph.nodes.keys() >= set(targets):
        executor.loader = MigrationLoader(connection, replace_migrations=False)
    try:
        executor.migrate(targets)
    except IrreversibleError:
        raise BackupError("This older backup needs a database that has not been migrated yet.") from None


def _fill(models: Tables, backup: Archive) -> None:
    with connection.cursor() as cursor:
        for name in _OF_A_FRESH_START & models.keys():
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(name)}")
        for name, table in backup.manifest.tables.items():
            if table.rows:
                tables.insert(models[name], table.columns, backup.rows(name))
        connection.check_constraints()
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _end_unfinished_runs() -> int:
    """Fails the backup's unfinished runs.

    They may have gone on after it was made, so running them could send a write twice.
    """
    error = ToolError("outcome_unknown", "The call was unfinished in the backup that has been restored.")
    return Run.objects.filter(state__in=[*Run.BUSY, Run.State.WAITING]).update(
        state=Run.State.FAILED,
        error=error.as_json(),
        waiting_for="",
        claim=None,
        due_at=None,
        is_filed=False,
        finished_at=timezone.now(),
    )
