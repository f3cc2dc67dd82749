from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from skills_app.actions import audit
from skills_app.actions.access import invitations, people, roles
from skills_app.actions.admin import connections
from skills_app.actions.publishing import undo
from skills_app.actions.skills import remove
from skills_app.models import User
from tests.support import html
from tests.support.cast import PASSWORD


def page_rows(cast, **query):
    """The label and subject of each row, oldest first."""
    page = html.soup(cast.browser(cast.admin).get("/admin/audit/", query))
    cells = [row.select("td") for row in page.select("tbody tr:has(time)")]
    return [(row[2].text, (row[3].summary or row[3]).text) for row in reversed(cells)]


def api_rows(cast, query):
    return cast.api(cast.admin).send("GET", f"audit?{query}").json()["results"][::-1]


def rename(cast, old, new):
    assert cast.api(cast.editor).send("POST", f"skills/{old}/rename", {"name": new}).status_code == 200


@pytest.mark.parametrize("query", ["skill=boxing", "skill=礼品包装", "skill=wrap", "skill=paper", "q=包装"])
def test_a_skills_story_has_its_changes_and_its_earlier_names(cast, query):
    cast.ship(other := cast.create("other"))
    first = cast.production.deployments.get()
    skill = cast.create("wrap", title="礼品包装")
    rename(cast, "wrap", "paper")
    rename(cast, "paper", "boxing")
    skill.refresh_from_db()
    cast.ship(skill, cast.create("beside"))
    cast.ship(cast.edit(other, title="Two").skill)
    undo.roll_back(cast.admin, first)
    assert [row["kind"] for row in api_rows(cast, query)] == [
        *("skill.create", "skill.rename", "skill.rename"),
        *("change.submit", "change.approve", "change.publish", "environment.roll_back"),
    ]


def test_skills_that_had_one_name_keep_their_own_stories(cast):
    remove.remove_skill(cast.editor, cast.create("wrap", tools=[]))
    cast.create("wrap", tools=[])
    rename(cast, "wrap", "boxing")
    cast.edit(cast.create("wrap", by=cast.teammate, tools=[]), by=cast.teammate, title="New")
    stories = [
        [(row["kind"], row["person"]) for row in api_rows(cast, f"skill={name}")]
        for name in ("boxing", "wrap")
    ]
    assert stories == [
        [("skill.create", "editor"), ("skill.rename", "editor")],
        [("skill.create", "teammate"), ("skill.save", "teammate")],
    ]


def test_a_deleted_draft_still_has_a_story(cast):
    remove.remove_skill(cast.editor, cast.create("wrap"))
    assert page_rows(cast, skill="wrap") == [("Created a skill", "wrap"), ("Removed a skill", "wrap")]


def test_undoing_something_does_not_read_like_doing_it(cast):
    invitations.revoke(cast.admin, invitations.invite(cast.admin, name="Li", team=cast.shop)[0])
    roles.unmap_group(cast.admin, roles.map_group(cast.admin, "buyers", "viewer", cast.shop))
    connections.clear_value(cast.admin, cast.connect(environments=[cast.staging]), cast.staging)
    person = people.save_person(cast.admin, User(), username="wu", password=PASSWORD)
    for role, is_active in (("viewer", False), (None, True)):
        people.set_role(cast.admin, cast.shop, person, role)
        people.save_person(cast.admin, person, is_active=is_active)
    labels = [label for label, _subject in page_rows(cast)]
    assert len(set(labels)) == len(labels) == 12
    assert page_rows(cast, action="person.uninvite") == [("Revoked an invitation", "Li")]
    assert page_rows(cast, action="person.invite") == [("Invited a person", "Li")]
    assert [row["label"] for row in api_rows(cast, "action=person.invite")] == labels[:2]


@pytest.mark.parametrize("typed", ["张伟", "伟", "EDITOR", "zw@example.com"])
def test_a_person_is_found_by_the_name_that_the_log_shows(cast, typed):
    people.save_person(cast.admin, cast.editor, name="张伟", email="zw@example.com")
    cast.create()
    assert page_rows(cast, person=typed) == [("Created a skill", "gift_wrap")]


def test_days_are_those_of_the_viewer(cast):
    for hour in (15, 16):
        with patch("django.utils.timezone.now", return_value=datetime(2025, 3, 1, hour, tzinfo=UTC)):
            audit.record(cast.admin, "team.save", hour)
    for day, subject in (("2025-03-01", "15"), ("2025-03-02", "16")):
        assert page_rows(cast, since=day, until=day, zone="Asia/Shanghai") == [("Saved a team", subject)]
    assert len(api_rows(cast, "since=2025-03-01&until=2025-03-01")) == 2
    assert len(api_rows(cast, "since=2025-03-01&until=2025-03-01&zone=Asia/Shanghai")) == 1
    for zone in ("Asia/Shanghai", "America/Lima", "Nowhere"):
        assert (
            len(page_rows(cast, since="0001-01-01", until="9999-12-31", action="team.save", zone=zone)) == 2
        )
    assert cast.api(cast.admin).send("GET", "audit?zone=Nowhere").status_code == 422
