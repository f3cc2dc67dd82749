"""A backup of the first format restores in this version, and in one with further migrations."""

import shutil

from django.contrib.auth import authenticate
from django.db.migrations.autodetector import MigrationAutodetector
from django.db.migrations.loader import MigrationLoader

from skills_app.models import ConnectionValue, Environment, Version, release_cache
from skills_app.models.notices import Webhook
from skills_app.spec import documents
from tests.support.server import ROOT

from .conftest import KEPT, KEPT_KEY, command

LATER = """
import os

from django.db import migrations, models


def fill(apps, editor):
    apps.get_model("skills_app", "Team").objects.update(motto=models.F("slug"))
    assert not os.environ.get("LATER_FAILS")


class Migration(migrations.Migration):
    dependencies = [{last!r}]
    operations = [
        migrations.AddField("team", "motto", models.TextField(default="")),
        migrations.RunPython(fill),
    ]
"""


def test_the_kept_backup_restores(database, kept_keys, settings):
    command("restore", KEPT)
    live = Environment.objects.get(slug="production").live
    assert (live.number, release_cache.load(live.release_id).skills["gift_wrap"].document.title) == (
        2,
        "礼品包装",
    )
    assert all(documents.content_hash(each.document) == each.content_hash for each in Version.objects.all())
    assert ConnectionValue.objects.first().endpoint().secret == "the shop's token"
    assert Webhook.objects.get().unsealed() == ("https://chat.example/hook", "the bot's secret")
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.Argon2PasswordHasher"]
    assert authenticate(username="admin", password="the admin's password")


def test_each_squashed_migration_ends_where_those_that_it_replaces_do():
    loader = MigrationLoader(None, replace_migrations=False)
    squashed = {key: each for key, each in loader.replacements.items() if key[0] == "skills_app"}
    assert squashed
    for key, migration in squashed.items():
        states = loader.project_state(migration.replaces[-1]), loader.project_state(key)
        assert MigrationAutodetector(*states).changes(loader.graph) == {}


def test_later_migrations_run_over_the_restored_rows_or_nothing_stays(target, tmp_path):
    shutil.copytree(ROOT / "skills_app" / "migrations", folder := tmp_path / "later_migrations")
    (last,) = MigrationLoader(None).graph.leaf_nodes("skills_app")
    (folder / "9999_later.py").write_text(LATER.format(last=last))
    (tmp_path / "later.py").write_text(
        "from console.settings import *\nMIGRATION_MODULES = {'skills_app': 'later_migrations'}"
    )
    target.environment["SKILL_CONSOLE_ENCRYPTION_KEYS"] = KEPT_KEY
    arguments = ("restore", KEPT, "--settings=later", f"--pythonpath={tmp_path}")

    assert b"AssertionError" in target.run(*arguments, LATER_FAILS="1").stderr
    assert target.table_names() == []
    target.does(*arguments)
    assert target.query("SELECT motto FROM skills_app_team ORDER BY motto") == [("billing",), ("shop",)]
    assert b"A newer version of Skill Console has migrated" in target.run("backup", tmp_path).stderr
