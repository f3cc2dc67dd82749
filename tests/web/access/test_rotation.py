import io
import os
import signal
import subprocess

import pytest
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.db import models

from console.ops.keys import KeyRing
from skills_app.actions.admin import connections
from skills_app.models import AuditEntry, Connection, ConnectionValue, LanguageModel, encryption
from tests.support.server import MANAGE, eventually, ok

NEW, OLD = f"new:{'n' * 32}", f"old:{'o' * 32}"


@pytest.fixture
def use_keys(settings, tmp_path):
    def use(*entries):
        settings.ENCRYPTION_KEYS = KeyRing(entries, tmp_path / "encryption.key")

    return use


@pytest.fixture
def store_secrets(cast, model):
    def store():
        cast.connect(auth="bearer", secret="the shop's secret")
        cast.add_model(model, key="the model's key")

    return store


def rotate(*options, by="admin"):
    call_command("rotate_key", "--as", by, *options, stdout=(output := io.StringIO()))
    return output.getvalue()


def stored():
    rows = [*ConnectionValue.objects.all(), *LanguageModel.objects.all()]
    return {(row.key_name, encryption.decrypt(row.key_name, row.ciphertext)) for row in rows}


def under(key_name):
    return {(key_name, "the shop's secret"), (key_name, "the model's key")}


def test_every_secret_moves_to_the_first_key_and_a_second_run_changes_nothing(use_keys, store_secrets):
    use_keys(OLD)
    store_secrets()
    use_keys(NEW, OLD)
    assert "the key new: 3\nNo longer needed, except to restore older backups: old, in SKILL" in rotate()
    assert "the key new: 0\nNo longer needed" in rotate()
    use_keys(NEW)
    assert stored() == under("new")
    assert AuditEntry.objects.get(action="encryption.rotate").details == {"from_keys": {"old": 3}}


def test_an_interrupted_rotation_of_the_generated_key_loses_nothing(use_keys, store_secrets, monkeypatch):
    use_keys()
    store_secrets()
    encrypt = encryption.encrypt

    def stop_at_the_model(secret):
        if "model" in secret:
            raise KeyboardInterrupt
        return encrypt(secret)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(encryption, "encrypt", stop_at_the_model)
        rotate("--generate")
    use_keys()
    assert stored() == under("home")
    assert "backups: home, in " in rotate()
    assert stored() == under(encryption.current_key_name()) != under("home")


def test_a_secret_typed_during_a_rotation_is_kept(cast, use_keys, store_secrets, monkeypatch):
    use_keys(OLD)
    store_secrets()
    use_keys(NEW, OLD)
    decrypt = encryption.decrypt

    def type_meanwhile(*stored_secret):
        monkeypatch.setattr(encryption, "decrypt", decrypt)
        typed = {"base_url": "https://shop.example", "auth": "bearer", "secret": "typed meanwhile"}
        connections.set_value(cast.admin, Connection.objects.get(), cast.staging, **typed)
        return decrypt(*stored_secret)

    monkeypatch.setattr(encryption, "decrypt", type_meanwhile)
    rotate()
    assert stored() == {*under("new"), ("new", "typed meanwhile")}


@pytest.mark.parametrize("entry", [NEW, f"old:{'x' * 32}"])
def test_secrets_whose_key_is_gone_or_replaced_are_named_and_left_alone(use_keys, store_secrets, entry):
    use_keys(OLD)
    store_secrets()
    use_keys(entry)
    with pytest.raises(CommandError, match=r"language model \d+: The encryption key 'old' is missing"):
        rotate()
    use_keys(OLD)
    assert stored() == under("old")


def test_mistakes_are_refused_before_a_key_is_made(cast, use_keys, settings):
    use_keys()
    with pytest.raises(CommandError, match="Only an admin"):
        rotate("--generate", by="editor")
    use_keys(NEW)
    with pytest.raises(CommandError, match="Put a new key first"):
        rotate("--generate")
    assert list(settings.ENCRYPTION_KEYS) == ["new", "home"]
    with pytest.raises(ImproperlyConfigured, match="two keys named old"):
        use_keys(f"old:{'x' * 32}", OLD)


def test_rotation_misses_no_encrypted_column(scene, cast, settings):
    covered = {
        (each.model, name)
        for each in encryption.secret_columns()
        for name in (each.key_name, *each.ciphertexts)
    }
    connections.set_value(
        cast.admin,
        Connection.objects.get(),
        cast.staging,
        base_url="https://a.example",
        auth="bearer",
        secret="a",
    )
    for model in apps.get_app_config("skills_app").get_models():
        for field in model._meta.fields:
            is_named_so = any(word in field.name for word in ("cipher", "crypt", "key_name"))
            # Every Fernet token starts like this.
            holds_one = (
                isinstance(field, models.CharField | models.TextField)
                and model._base_manager.filter(**{f"{field.name}__startswith": "gAAAAA"}).exists()
            )
            assert (is_named_so or holds_one) == ((model, field.name) in covered), field
    assert {ConnectionValue, LanguageModel} <= {model for model, _name in covered}


def test_a_running_console_goes_on_calling_with_its_secrets_after_the_old_key_is_deleted(server):
    command = [*MANAGE, "rotate_key", "--as", "admin", "--generate"]
    done = subprocess.run(command, env=server.environment, capture_output=True, text=True, check=True)
    file = server.home / "encryption.key"
    assert f"backups: home, in {file}" in done.stdout
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_text(file.read_text().splitlines()[0])
    # The next worker must still be let in beside the web process that started with the old key.
    os.kill(eventually(server.worker_pid), signal.SIGKILL)
    assert ok(server.call("query_stock", {"product_id": "P10023"}))["ok"]
