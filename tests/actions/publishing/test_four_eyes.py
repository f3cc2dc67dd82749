import json

import pytest

from skills_app.actions.admin.environments import save_environment
from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.publishing import publish, review, submit
from skills_app.actions.publishing.undo import revert
from skills_app.actions.runs.start import try_out
from skills_app.actions.skills import restore, save
from skills_app.models import AuditEntry, Skill
from tests.support.builders import TEXT, http_tool, skill_data
from tests.support.imports import import_file


def approve(person, change):
    review.approve(person, change)
    change.refresh_from_db()
    return change.state


def assert_barred(change, *people):
    for person in people:
        with pytest.raises(Forbidden, match="someone else"):
            review.approve(person, change)


def test_nobody_who_wrote_or_submitted_may_approve_admins_included(cast):
    row = cast.create()
    cast.edit(row, by=cast.teammate, keywords=["ribbon"])
    change = cast.submit(row, by=cast.admin)
    assert set(change.authors.all()) == {cast.editor, cast.teammate}
    assert_barred(change, cast.teammate, cast.admin)
    assert approve(cast.approver, change) == "approved"


def test_authors_are_remembered_through_staging_and_promotion(cast):
    row = cast.create(by=cast.teammate)
    on_staging = cast.ship(row, to=cast.staging)
    assert_barred(submit.promote(cast.editor, on_staging, cast.production), cast.teammate)
    cast.edit(row, title="Later")
    assert_barred(cast.submit(row), cast.teammate)


def test_authors_are_remembered_through_withdrawal_duplication_and_import(cast):
    import_file(cast.teammate, cast.shop, json.dumps([skill_data()]).encode())
    review.withdraw(cast.editor, cast.submit(row := Skill.objects.get()))
    copy = save.duplicate_skill(cast.editor, row, name="copy", title="", team=cast.shop).skill
    assert_barred(cast.submit(copy), cast.teammate)


def test_restoring_an_unapproved_version_brings_its_authors_back(cast):
    row = cast.create(by=cast.teammate)
    cast.submit(row)
    cast.edit(row, description="Rewritten.")
    cast.ship(row)
    restore.restore_version(cast.admin, row.versions.get(number=1), None)
    assert_barred(cast.submit(row), cast.teammate, cast.admin)


def test_an_approval_clears_the_authors_of_that_version_only(cast):
    row = cast.create(by=cast.teammate)
    first = cast.submit(row)
    cast.edit(row, by=cast.admin, title="After the freeze")
    approve(cast.approver, first)
    cast.publish(first)
    second = cast.submit(row)
    assert_barred(second, cast.admin)
    assert approve(cast.teammate, second) == "approved"


def test_only_the_approved_content_goes_live(cast):
    row = cast.create(title="Approved")
    approve(cast.approver, change := cast.submit(row))
    cast.edit(row, title="Slipped in")
    cast.publish(change, by=cast.editor)
    assert cast.production.live_version(row).document.title == "Approved"


def test_an_unapproved_change_cannot_be_published(cast):
    with pytest.raises(Conflict, match="waiting for approval"):
        publish.publish(cast.admin, cast.submit(cast.create()))
    assert cast.live() == {}


def test_an_approval_is_bound_to_its_environment(cast):
    save_environment(cast.admin, cast.staging, required_approvals=1)
    on_staging = cast.ship(cast.create(), to=cast.staging)
    assert submit.promote(cast.editor, on_staging, cast.production).state == "open"


def test_each_team_touched_must_approve(cast):
    cast.grant(cast.editor, cast.billing, "editor")
    cast.ship(row := cast.create())
    cast.edit(row, team="billing")
    change = cast.submit(row)
    assert [approve(person, change) for person in (cast.approver, cast.teammate, cast.outsider)] == [
        "open",
        "open",
        "approved",
    ]


def test_a_new_number_of_approvals_is_audited_and_applies_to_changes_under_way(cast):
    approve(cast.approver, change := cast.submit(cast.create()))
    save_environment(cast.admin, cast.production, required_approvals=2)
    assert AuditEntry.objects.first().details == {"required_approvals": [1, 2]}
    for action in (publish.publish, review.approve):
        with pytest.raises(Conflict):
            action(cast.approver, change)
    assert approve(cast.teammate, change) == "approved"


@pytest.mark.parametrize("environment", ["staging", "production"])
def test_claiming_less_risk_than_the_method_needs_an_admin_once(cast, environment):
    cast.connect()
    row = cast.create(tools=[http_tool(method="POST", risk="read")])
    change = cast.submit(row, to=getattr(cast, environment))
    assert (approve(cast.approver, change), approve(cast.admin, change)) == ("open", "approved")
    cast.publish(change)
    cast.edit(row, title="Only words")
    assert cast.submit(row, to=getattr(cast, environment)).lowered_tools == []
    cast.edit(row, tools=[http_tool(method="POST", path="/other", risk="read")])
    assert cast.submit(row, to=getattr(cast, environment)).lowered_tools == ["lookup"]


@pytest.mark.parametrize("name", ["lookup", "renamed"])
def test_lowering_a_live_tools_risk_needs_an_admin_under_any_name(cast, name):
    cast.connect()
    cast.ship(row := cast.create(tools=[http_tool(method="POST", risk="destructive")]))
    cast.edit(row, tools=[http_tool(name, method="POST", risk="write")])
    assert approve(cast.approver, cast.submit(row)) == "open"


def test_requesting_changes_ends_the_review(cast):
    review.request_changes(cast.approver, change := cast.submit(cast.create()), "Too vague.")
    with pytest.raises(Conflict):
        review.approve(cast.teammate, change)


def test_an_approval_that_was_taken_back_or_undone_clears_no_author(cast):
    approve(cast.approver, change := cast.submit(row := cast.create(by=cast.teammate)))
    review.request_changes(cast.approver, change, "On second thoughts, no.")
    assert_barred(cast.submit(cast.edit(row, title="Two").skill), cast.teammate)
    revert(cast.approver, cast.ship(row))
    assert_barred(cast.submit(cast.edit(row, title="Three").skill), cast.teammate)


def test_moving_a_tool_to_another_skill_does_not_hide_a_lower_risk(cast):
    def tool(name, key, risk):
        return http_tool(name, "POST", f"/pay/{{{key}}}", {key: TEXT}, risk=risk)

    cast.connect()
    cast.ship(old := cast.create(tools=[tool("pay", "id", "destructive")]))
    cast.edit(old, tools=[])
    assert cast.submit(old, cast.create("new", tools=[tool("settle", "key", "write")])).lowered_tools == [
        "settle"
    ]


def test_a_live_skill_changes_hands_only_when_the_move_is_published(cast):
    cast.ship(row := cast.create())
    cast.edit(row, by=cast.admin, team="billing")
    assert Skill.objects.get().team == cast.shop
    # The draft now names connections that the old team may not use.
    for use in (
        lambda: cast.submit(row, to=cast.staging),
        lambda: try_out(cast.editor, row, row.name, {}, {}),
    ):
        with pytest.raises(Forbidden):
            use()
    change = cast.submit(row, by=cast.admin)
    approve(cast.approver, change)
    approve(cast.outsider, change)
    cast.publish(change)
    assert Skill.objects.get().team == cast.billing
