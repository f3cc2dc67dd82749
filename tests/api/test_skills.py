import json

import pytest

from skills_app.actions.execute import execute
from skills_app.models import Run
from tests.support.builders import skill_data

DRAFT = "skills/gift_wrap/draft"


@pytest.fixture
def api(cast):
    return cast.api(cast.editor)


def test_a_draft_is_created_and_then_replaced_wholly_under_its_etag(api):
    created = api.send("PUT", DRAFT, skill_data(title="礼品包装", keywords=["wrap"]))
    assert (created.status_code, created.json()["priority"]) == (201, 0)
    assert api.send("GET", DRAFT).json() == created.json()
    assert api.send("PUT", DRAFT, skill_data()).status_code == 428
    replaced = api.send("PUT", DRAFT, skill_data(), If_Match=created["ETag"])
    assert (replaced.status_code, replaced.json()["keywords"]) == (200, [])
    assert api.send("PUT", DRAFT, skill_data(title="Late"), If_Match=created["ETag"]).status_code == 412
    assert api.send("PUT", DRAFT, replaced.json(), If_Match=replaced["ETag"])["ETag"] == replaced["ETag"]


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        (skill_data(colour="red"), 422, "colour"),
        (skill_data(team="nobody"), 422, "team"),
        (skill_data("other"), 422, "name"),
        ([], 422, ""),
        (skill_data(team="billing"), 403, None),
        (b"{", 400, None),
        (skill_data(rules="x" * 1_100_000), 413, ""),
        (skill_data(rules="x" * 4_000_000), 413, ""),
    ],
    ids=range(8),
)
def test_a_bad_document_gets_a_problem_document(api, body, status, field):
    response = api.send("PUT", DRAFT, body)
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
    assert response.json().get("errors", [{}])[0].get("field") == field


def test_problems_follow_the_readers_language(api):
    assert (
        "无法识别" in api.send("PUT", DRAFT, skill_data(colour=1), Accept_Language="zh-CN").json()["detail"]
    )


def test_history_diff_restore_and_discard(cast, api):
    cast.ship(row := cast.create(title="One"))
    cast.edit(row, title="Two")
    cast.submit(row)
    assert [each["number"] for each in api.send("GET", "skills/gift_wrap/versions").json()["results"]] == [
        2,
        1,
    ]
    assert api.send("GET", "skills/gift_wrap/diff?before=1&after=2").json() == [
        {"path": ["title"], "reordered": False, "before": "One", "after": "Two"}
    ]
    assert api.send("POST", "skills/gift_wrap/discard").json()["title"] == "One"
    assert api.send("POST", "skills/gift_wrap/versions/2/restore", If_Match='"stale"').status_code == 412
    assert api.send("POST", "skills/gift_wrap/versions/2/restore").json()["title"] == "Two"


def test_the_list_says_what_is_live_where(cast, api):
    cast.ship(cast.create(), to=cast.staging)
    cast.create("secret", by=cast.outsider, team="billing")
    [found] = api.send("GET", "skills").json()["results"]
    assert (found["name"], found["live"], found["has_unpublished_edits"]) == (
        "gift_wrap",
        {"staging": 1},
        True,
    )


def test_a_file_is_imported_from_the_body(api):
    report = api.send(
        "POST", "imports?team=shop", json.dumps([skill_data(), {"name": "Bad"}]).encode()
    ).json()
    assert (report["created"], report["errors"][0]["subject"]) == (["gift_wrap"], "#2 Bad")


def test_a_slow_try_out_can_be_fetched_later(cast, api, monkeypatch):
    monkeypatch.setattr("console.api.skills.views.TRY_WAIT_SECONDS", 0)
    cast.create()
    assert api.send("POST", "skills/gift_wrap/try", {"tool": "gift_wrap"}).status_code == 202
    execute(run_id := Run.objects.get().pk)
    assert api.send("GET", f"skills/gift_wrap/try/{run_id}").json()["result"] == {"available": True}


def test_a_skill_is_switched_off_by_its_live_name(cast, api):
    cast.ship(row := cast.create())
    api.send("POST", "skills/gift_wrap/rename", {"name": "renamed"})
    assert api.send("POST", "skills/gift_wrap/switch-off", {"environment": "production"}).status_code == 204
    assert row.switch_offs.exists()
