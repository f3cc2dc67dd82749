import io
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.db import IntegrityError, connection

from skills_app.actions.admin import connections
from skills_app.actions.backups import tables
from skills_app.actions.backups.back_up import back_up
from skills_app.actions.errors import Conflict
from skills_app.actions.escalations.answer import allow
from skills_app.actions.execute import execute
from skills_app.actions.runs import start
from skills_app.actions.runs.usage import record_usage
from skills_app.models import AuditEntry, Connection, ConnectionValue, Run
from tests.support.builders import http_tool

from .conftest import command, contents, empty_the_database, everything

AWKWARD = {"z": 1e-7, "a": ["\x00", "\u2028\r\n", "😀 %s", 2**70, None], "": {}}


def test_every_row_of_every_table_comes_back(cast, scene, tmp_path, monkeypatch):
    # So that most tables take several batches.
    monkeypatch.setattr(tables, "_BATCH_ROWS", 2)
    Run.objects.filter(state__in=[*Run.BUSY, Run.State.WAITING]).update(state="failed", trace=AWKWARD)
    credential = {"more_credentials.cookie sid": "a cookie"}
    connections.set_value(
        cast.admin, Connection.objects.first(), cast.staging, base_url="https://a.example", **credential
    )
    before = everything()
    command("backup", tmp_path)
    (file,) = tmp_path.iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert set(before) - set(contents(file)) == {"skills_app_process", "skills_app_usertokens"}
    empty_the_database()

    command("restore", file)
    # As text, in which the order of keys counts too.
    assert repr(everything()) == repr(before)
    assert cast.live() == {"gift_wrap": 2}
    restored = ConnectionValue.objects.get(base_url="https://a.example")
    assert restored.endpoint().credentials("cookie") == {"sid": "a cookie"}
    with pytest.raises(IntegrityError, match="append-only"):
        AuditEntry.objects.update(subject="")


def test_other_apps_hold_nothing_that_a_backup_needs():
    with_tables = {model._meta.app_label for model in apps.get_models()}
    # Sign-on keeps its identities in a table of ours, and none in allauth's.
    assert with_tables == {"skills_app", "auth", "contenttypes", "sessions", "account", "socialaccount"}


def test_a_publish_during_a_backup_neither_waits_nor_gets_in(cast, monkeypatch):
    cast.ship(skill := cast.create())
    back_up(quiet := io.BytesIO())
    read, started = tables.read, []

    def publish():
        cast.ship(cast.edit(skill, title="Two").skill)
        connection.close()

    def read_beside_a_publish(model):
        started.append(model)
        if len(started) == 2:
            with ThreadPoolExecutor() as threads:
                threads.submit(publish).result()
        return read(model)

    monkeypatch.setattr(tables, "read", read_beside_a_publish)
    back_up(busy := io.BytesIO())
    assert cast.live() == {"gift_wrap": 2}
    assert contents(busy) == contents(quiet)


def test_a_write_that_ran_after_the_backup_is_not_sent_again(cast, upstream, tmp_path):
    cast.connect(upstream.url)
    cast.ship(cast.create("refund", tools=[http_tool("refund", risk="write", binding={"method": "POST"})]))
    run = start.enqueue(cast.queued_run("refund"))
    command("backup", file := tmp_path / "backup.zip")
    execute(run)
    empty_the_database()

    assert "now end as outcome_unknown: 1" in command("restore", file)
    execute(run)
    record_usage()
    assert (len(upstream.requests), Run.objects.get().error["code"]) == (1, "outcome_unknown")


def test_a_held_call_that_was_allowed_after_the_backup_cannot_be_allowed_again(cast, refunds, tmp_path):
    run = refunds.call()
    command("backup", file := tmp_path / "backup.zip")
    allow(refunds.supervisor, run)
    refunds.work_on(run)
    empty_the_database()

    command("restore", file)
    with pytest.raises(Conflict):
        allow(refunds.supervisor, run)
    assert (refunds.work_on(run).error["code"], refunds.amounts) == ("outcome_unknown", [900])
    page = cast.browser(refunds.supervisor).get(f"/escalations/{run.pk}/").text
    assert ("not known whether" in page, "was not sent" in page) == (True, False)
