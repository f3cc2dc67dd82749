"""A disk that fills. SQLite's limit on pages stands in for it."""

import asyncio
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection

from console.delivery import app
from console.delivery.replies import Refused
from console.ops import disk
from skills_app.models.notices import Receipt
from tests.support import html
from tests.support.builders import skill_data


@pytest.fixture(autouse=True)
def _forget():
    yield
    disk.is_full.clear()


@pytest.mark.embedded_only
def test_errors_readiness_and_status_name_a_full_disk_until_there_is_room(committed_cast):
    api = committed_cast.api(committed_cast.admin)
    large = skill_data(tools=[{"name": "big", "binding": {"kind": "table", "reply": "x" * 500_000}}])
    assert api.send("GET", "status").json()["disk"]["is_full"] is False
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA max_page_count = 1")
        try:
            refused = api.send("PUT", "skills/gift_wrap/draft", large)
            assert (refused.status_code, refused.json()["detail"]) == (503, disk.FULL)
            with pytest.raises(OperationalError) as failure:
                disk.look_again()
            assert "The disk is full" in asyncio.run(app._refuse(None, failure.value)).body.decode()
            with pytest.raises(Refused) as not_ready:
                asyncio.run(app.readiness(None))
            assert not_ready.value.document["detail"] == disk.FULL
            assert disk.FULL in api.send("GET", "status").json()["problems"]
        finally:
            cursor.execute("PRAGMA max_page_count = 1073741823")
    disk.look_again()
    assert disk.FULL not in api.send("GET", "status").json()["problems"]
    assert api.send("PUT", "skills/gift_wrap/draft", large).status_code == 201


@pytest.mark.external_stack
def test_postgresql_names_its_own_disk(db):
    with pytest.raises(OperationalError) as failure, connection.cursor() as cursor:
        cursor.execute("DO $$ BEGIN RAISE disk_full; END $$")
    assert disk.explain(failure.value) == disk.FULL


def test_admins_are_warned_once_a_day_while_the_disk_is_low(cast, monkeypatch):
    usage = SimpleNamespace(free=50 << 30, total=100 << 30)
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda folder: usage)
    disk.warn_admins()
    assert not Receipt.objects.exists()
    usage.free = 300 << 20
    disk.warn_admins()
    disk.warn_admins()
    receipt = Receipt.objects.get()
    assert receipt.user == cast.admin
    page = cast.browser(cast.admin).get(f"/notices/{receipt.notice_id}/", follow=True)
    assert "has only 300.0 MB left" in html.text(page).replace("\xa0", " ")
