import io
import uuid

import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from console.ops.keys import KeyRing
from skills_app.actions.backups import archive, tables
from skills_app.actions.backups.archive import Archive, BackupError
from skills_app.actions.workers import presence
from skills_app.models import ConnectionValue
from skills_app.models.workers import Process

from .conftest import KEPT, command, empty_the_database, everything, rewritten

pytestmark = pytest.mark.usefixtures("kept_keys")
TEAMS = "skills_app_team"


def refused(*arguments):
    before = everything()
    with pytest.raises(CommandError) as refusal:
        command(*arguments)
    assert everything() == before
    return str(refusal.value)


def test_a_database_that_is_in_use_is_left_alone(cast):
    assert "not empty" in refused("restore", KEPT)
    assert "The backup is whole" in command("restore", "--check", KEPT)
    empty_the_database()
    presence.send_heartbeat(Process(id=uuid.uuid4(), role="web", pid=1))
    assert "Stop it first" in refused("restore", KEPT)


def test_a_file_that_cannot_be_restored_is_refused_with_its_reason(database, tmp_path):
    def reason(change):
        return refused("restore", rewritten(KEPT, tmp_path / "changed.zip", change))

    def add_a_column(manifest, rows):
        manifest["tables"][TEAMS]["columns"].append("colour")

    def lose_a_team(manifest, rows):
        manifest["tables"][TEAMS]["rows"] = 0
        rows[TEAMS].clear()

    def spoil_a_time(manifest, rows):
        rows["skills_app_release"][0][
            manifest["tables"]["skills_app_release"]["columns"].index("created_at")
        ] = "?"

    assert "newer version" in reason(lambda manifest, rows: manifest.update(format=2, tables="other"))
    assert "9999_later" in reason(lambda manifest, rows: manifest.update(migration="9999_later"))
    assert f"{TEAMS}.colour" in reason(add_a_column)
    assert "rows in place of" in reason(lambda manifest, rows: rows[TEAMS].pop())
    assert "foreign key" in reason(lose_a_team)
    assert "skills_app_release.created_at of the row" in reason(spoil_a_time)
    (tmp_path / "short.zip").write_bytes(KEPT.read_bytes()[:-100])
    assert "damaged" in refused("restore", tmp_path / "short.zip")
    assert "No such file" in refused("restore", tmp_path / "absent.zip")


@pytest.mark.external_stack
@pytest.mark.parametrize("name", ["a\x00b", "long" * 100])
def test_text_that_only_sqlite_takes_is_named(database, tmp_path, name):
    def rename(manifest, rows):
        rows[TEAMS][0][manifest["tables"][TEAMS]["columns"].index("name")] = name

    assert f"{TEAMS}.name of the row" in refused("restore", rewritten(KEPT, tmp_path / "odd.zip", rename))


def test_without_its_key_a_backup_is_restored_only_on_demand(database, settings, tmp_path):
    right = settings.ENCRYPTION_KEYS
    for wrong in ("other", "kept"):
        settings.ENCRYPTION_KEYS = KeyRing([f"{wrong}:{'x' * 32}"], tmp_path / "none")
        assert "missing or differs here: kept." in refused("restore", KEPT)
    assert "typed again" in command("restore", "--without-keys", KEPT)
    assert "This process does not have it" in command("backup", tmp_path)
    settings.ENCRYPTION_KEYS = right
    assert ConnectionValue.objects.first().endpoint().secret == "the shop's token"


def test_a_backup_that_fails_leaves_no_file_and_replaces_none(database, tmp_path, monkeypatch):
    def full_disk(model):
        raise OSError(28, "No space left on device")

    (earlier := tmp_path / "earlier.zip").write_text("earlier")
    assert "exists already" in refused("backup", earlier)
    assert "No such file" in refused("backup", f"{tmp_path}/absent/")
    monkeypatch.setattr(tables, "read", full_disk)
    assert "No space left" in refused("backup", tmp_path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def read_whole(data):
    backup = Archive(io.BytesIO(data))
    return backup.manifest, [list(backup.rows(name)) for name in backup.manifest.tables]


@given(st.lists(st.tuples(st.text(), st.none() | st.integers()).map(list), max_size=3), st.data())
def test_a_changed_byte_is_noticed_or_changes_nothing(rows, data):
    manifest = archive.Manifest(made_at="2026-01-01T00:00:00Z", migration="0001")
    archive.write(file := io.BytesIO(), manifest, [("table", ["text", "number"], rows)])
    whole = file.getvalue()
    assert read_whole(whole) == (manifest, [rows])
    for _ in range(5):
        changed = bytearray(whole)
        changed[data.draw(st.integers(0, len(whole) - 1))] = data.draw(st.integers(0, 255))
        try:
            assert read_whole(changed) == (manifest, [rows])
        except BackupError as error:
            assert "damaged" in str(error)
