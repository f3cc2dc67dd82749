import io
import json
import os
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection

from console.ops.keys import KeyRing
from skills_app.models.bootstrap import APPEND_ONLY
from tests import stack
from tests.support.cast import Cast
from tests.support.server import MANAGE

# Made by the first version that had backups. Never remake it: add another beside it.
KEPT = Path(__file__).with_name("format-1.zip")
KEPT_KEY = "kept:the-key-of-the-backup-that-the-tests-keep"


class Place:
    """An installation that is reached through its commands."""

    def __init__(self, environment):
        self.environment, self.home = environment, Path(environment["SKILL_CONSOLE_HOME"])

    def run(self, *arguments, input=None, **variables):
        command = [*MANAGE, *map(str, arguments)]
        return subprocess.run(command, env=self.environment | variables, input=input, capture_output=True)

    def does(self, *arguments, **options):
        ended = self.run(*arguments, **options)
        assert ended.returncode == 0, ended.stderr.decode()
        return ended

    def query(self, sql):
        if url := self.environment.get("DATABASE_URL"):
            database = psycopg.connect(url)
        else:
            database = sqlite3.connect(self.home / "console.sqlite3")
        with closing(database):
            return database.execute(sql).fetchall()

    def table_names(self):
        if "DATABASE_URL" in self.environment:
            return self.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return self.query("SELECT name FROM sqlite_master")


@pytest.fixture
def database(transactional_db):
    """A backup reads what is committed."""
    yield
    _allow_emptying()


@pytest.fixture
def cast(database, remembered_fits):
    return Cast()


@pytest.fixture
def kept_keys(settings, tmp_path):
    settings.ENCRYPTION_KEYS = KeyRing([KEPT_KEY], tmp_path / "encryption.key")


@pytest.fixture
def target(empty_installation):
    return Place(empty_installation)


@pytest.fixture
def on_sqlite(tmp_path):
    environment = {**os.environ}
    stack.forget_product_variables(environment)
    return lambda name: Place(
        environment | {"SKILL_CONSOLE_HOME": str(tmp_path / name), "SKILL_CONSOLE_ENCODER": "none"}
    )


def contents(file):
    """Each table's rows, in an order that does not depend on the database's collation."""
    with zipfile.ZipFile(file) as zipped:
        names = [name for name in zipped.namelist() if name.endswith(".jsonl")]
        return {Path(name).stem: sorted(zipped.read(name).splitlines()) for name in names}


def rewritten(source, path, change):
    """A copy after `change(manifest, rows by table)`, with checksums that are right."""
    with zipfile.ZipFile(source) as zipped:
        manifest = json.loads(zipped.read("manifest.json"))
    tables = {name: [json.loads(line) for line in lines] for name, lines in contents(source).items()}
    change(manifest, tables)
    with zipfile.ZipFile(path, "w") as zipped:
        zipped.writestr("manifest.json", json.dumps(manifest))
        for name, rows in tables.items():
            zipped.writestr(f"tables/{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    return path


def command(*arguments):
    """In this process. Gives what it printed, on either stream."""
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=output)
    return output.getvalue()


def everything():
    """By the ORM, and so by none of the code under test."""
    models = apps.get_app_config("skills_app").get_models(include_auto_created=True)
    return {model._meta.db_table: list(model._base_manager.order_by("pk").values()) for model in models}


def empty_the_database():
    _allow_emptying()
    call_command("flush", interactive=False)


def _allow_emptying():
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            for model in APPEND_ONLY:
                cursor.execute(f"DROP TRIGGER {model._meta.db_table}_no_delete")
