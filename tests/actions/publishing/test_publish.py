import pytest
from django.db import IntegrityError, transaction

from skills_app.actions.admin import agents, connections
from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.publishing import checks, publish, review, submit
from skills_app.actions.skills import merge, save
from skills_app.models import Override, Version
from skills_app.models.bootstrap import APPEND_ONLY
from skills_app.spec import limits
from skills_app.spec.problems import InputError
from tests.support.builders import TEXT, http_tool

NEEDS_USER = http_tool(parameters={"user_id": TEXT}, context=["user_id"])


def findings(change):
    return " ".join(each.text() for each in change.latest_check().problems)


def test_an_incomplete_draft_cannot_become_a_version(cast):
    with pytest.raises(InputError) as refusal:
        cast.submit(cast.create("good"), cast.create("bad", description="", tools=[http_tool()]))
    assert [(each.subject, each.field_name) for each in refusal.value.problems] == [
        ("bad", "description"),
        ("bad", "tools.0.binding.connection"),
    ]
    assert not Version.objects.exists()


def test_what_is_already_live_is_left_out_of_a_change(cast):
    cast.ship(old := cast.create("old"))
    assert [item.skill.name for item in cast.submit(old, cast.create("new")).items.all()] == ["new"]
    with pytest.raises(Conflict, match="Nothing would change"):
        cast.submit(old)


def test_a_missing_address_fails_the_checks_until_an_admin_adds_it(cast):
    connection = cast.connect(environments=[cast.staging])
    change = cast.submit(cast.create(tools=[http_tool()]))
    assert "no address for production" in findings(change)
    with pytest.raises(Conflict, match="checks failed"):
        review.approve(cast.approver, change)
    connections.set_value(cast.admin, connection, cast.production, base_url="https://shop.example")
    checks.recheck(cast.editor, change)
    cast.run_checks()
    review.approve(cast.approver, change)
    assert cast.publish(change).state == "published"


def test_every_agent_that_would_see_a_skill_must_send_its_context(cast):
    cast.connect()
    cast.agent("promises", promised_context=["user_id"])
    cast.agent("pins", pinned_context={"user_id": "u1"})
    cast.agent("blind", sees_everything=False, teams=[cast.billing])
    cast.agent("silent")
    [problem] = cast.submit(cast.create(tools=[NEEDS_USER])).latest_check().problems
    assert problem.values == {"agent": "silent", "context": "user_id"}


def test_an_agent_changed_after_the_checks_still_stops_the_publish(cast):
    cast.connect()
    agent = cast.agent(promised_context=["user_id"])
    review.approve(cast.approver, change := cast.submit(cast.create(tools=[NEEDS_USER])))
    agents.save_agent(cast.admin, agent, promised_context=[])
    with pytest.raises(Conflict, match="checks failed"):
        publish.publish(cast.editor, change)
    assert cast.live() == {}


def test_a_name_that_is_still_live_under_another_skill_fails_the_checks(cast):
    cast.ship(row := cast.create())
    save.rename_skill(cast.editor, row, "renamed")
    assert "Two live skills would be named gift_wrap" in findings(cast.submit(newcomer := cast.create()))
    assert findings(cast.submit(row, newcomer)) == ""


def test_a_release_is_limited_in_size(cast, monkeypatch):
    monkeypatch.setattr(limits, "SKILLS_PER_RELEASE", 1)
    assert "at most 1 skills" in findings(cast.submit(cast.create("a"), cast.create("b")))


def test_if_only_others_moved_approvals_stand_and_the_checks_run_again(cast):
    review.approve(cast.approver, change := cast.submit(cast.create("mine")))
    cast.ship(cast.create("theirs"))
    assert publish.publish(cast.editor, change) is False
    assert cast.live() == {"theirs": 1}
    cast.run_checks()
    assert cast.live() == {"mine": 1, "theirs": 1}
    assert change.publication().release == change.checks.get(base_number=1).release


def test_if_its_own_skill_moved_it_is_a_conflict_that_a_merge_mends(cast):
    cast.ship(row := cast.create())
    cast.edit(row, keywords=["theirs"])
    theirs = cast.submit(row, cast.create("other"))
    cast.edit(row, keywords=[], title="Mine")
    review.approve(cast.approver, mine := cast.submit(row))
    review.approve(cast.approver, theirs)
    cast.publish(theirs)
    with pytest.raises(Conflict, match="gift_wrap changed"):
        publish.publish(cast.editor, mine)
    mine.refresh_from_db()
    assert (mine.state, cast.live()) == ("conflict", {"gift_wrap": 2, "other": 1})

    merge.merge_live(cast.editor, mine.items.get(), {"keywords"}, None)
    cast.ship(row)
    live = cast.production.live_version(row).document
    assert (live.title, live.keywords) == ("Mine", ["theirs"])


def test_an_editor_who_is_no_party_to_a_change_cannot_publish_it(cast):
    review.approve(cast.approver, change := cast.submit(cast.create(by=cast.teammate), by=cast.teammate))
    with pytest.raises(Forbidden):
        publish.publish(cast.editor, change)


@pytest.mark.parametrize("model", APPEND_ONLY)
def test_the_database_itself_refuses_to_rewrite_history(cast, model):
    Override.objects.create(change=cast.ship(cast.create()), user=cast.admin, reason="Meant.", cases=[])
    for rewrite in (lambda rows: rows.update(id=-1), lambda rows: rows._raw_delete("default")):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            rewrite(model.objects.all())


def test_promoting_cannot_overwrite_a_newer_fix(cast):
    on_staging = cast.ship(row := cast.create(), to=cast.staging)
    cast.ship(cast.edit(row, title="Fixed").skill)
    with pytest.raises(Conflict, match="gift_wrap changed in Production"):
        submit.promote(cast.editor, on_staging, cast.production)
