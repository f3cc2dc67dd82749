import pytest

from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.publishing import review, submit, undo
from skills_app.actions.skills import merge, quick_fix, save
from skills_app.spec.problems import InputError


@pytest.fixture
def skill(cast):
    cast.ship(row := cast.create(title="Live", not_for="Cards."))
    return row


def edit_fix(cast, skill, by=None, **fields):
    document = quick_fix.start(by or cast.teammate, skill).document.model_copy(update=fields)
    return save.save_draft(by or cast.teammate, skill, document, None, kind="quick_fix")


def submit_fix(cast, skill, by=None):
    change = submit.submit(by or cast.teammate, cast.production, [skill], kind="quick_fix")
    cast.run_checks()
    return change


def ship_fix(cast, skill, **fields):
    edit_fix(cast, skill, **fields)
    review.approve(cast.approver, change := submit_fix(cast, skill))
    return cast.publish(change)


def live(cast, skill):
    document = cast.production.live_version(skill).document
    return document.title, document.not_for


def test_it_ships_without_the_waiting_draft_which_cannot_then_overwrite_it(cast, skill):
    waiting = cast.submit(cast.edit(skill, title="Rewrite").skill)
    before = skill.main_draft()
    fix = ship_fix(cast, skill, not_for="Gift cards.")
    assert live(cast, skill) == ("Live", "Gift cards.")
    assert [draft.text for draft in skill.drafts.all()] == [before.text]
    waiting.refresh_from_db()
    assert waiting.state == "conflict"
    with pytest.raises(InputError, match="Merge it first"):
        cast.submit(skill)

    item = skill.main_draft().unmerged()
    assert item.change == fix
    differences = merge.differences(item, skill.main_draft())
    assert [each.key for each in differences if each.changed_by_them] == ["not_for"]
    merge.merge_live(cast.editor, item, ["not_for"], None)
    cast.ship(skill)
    assert live(cast, skill) == ("Rewrite", "Gift cards.")


def test_a_draft_with_no_edits_follows_it(cast, skill):
    ship_fix(cast, skill, title="Mended")
    skill.refresh_from_db()
    draft = skill.main_draft()
    assert (skill.title, draft.document.title, draft.unmerged()) == ("Mended", "Mended", None)
    assert not draft.contributions.exists()


def test_it_needs_four_eyes_and_its_approval_vouches_for_nothing_in_the_draft(cast, skill):
    cast.edit(skill, by=cast.approver, title="Unreviewed")
    for number in range(5):
        edit_fix(cast, skill, not_for=f"Try {number}")
    change = submit_fix(cast, skill, by=cast.editor)
    with pytest.raises(Forbidden):
        review.approve(cast.teammate, change)
    review.approve(cast.approver, change)
    cast.publish(change)
    merge.merge_live(cast.editor, change.items.get(), [], None)
    with pytest.raises(Forbidden):
        review.approve(cast.approver, cast.submit(skill))


def test_undoing_it_frees_the_draft_and_bars_its_author_from_approving_its_return(cast, skill):
    undo.revert(cast.approver, ship_fix(cast, skill, title="Wrong"))
    with pytest.raises(Forbidden):
        review.approve(cast.teammate, cast.submit(skill))
    cast.edit(skill, title="Waiting")
    undo.revert(cast.approver, ship_fix(cast, skill, not_for="Wrong too."))
    assert skill.main_draft().unmerged() is None


def test_a_publish_of_the_draft_overtakes_an_open_fix_in_the_same_way(cast, skill):
    edit_fix(cast, skill, not_for="Gift cards.")
    change = cast.ship(cast.edit(skill, title="Rewrite").skill)
    with pytest.raises(InputError, match="Merge it first"):
        submit_fix(cast, skill)
    merge.merge_live(cast.teammate, change.items.get(), ["title"], None, "quick_fix")
    review.approve(cast.approver, fix := submit_fix(cast, skill))
    cast.publish(fix)
    assert live(cast, skill) == ("Rewrite", "Gift cards.")


def test_edits_made_after_it_was_submitted_are_kept(cast, skill):
    edit_fix(cast, skill, not_for="One.")
    review.approve(cast.approver, change := submit_fix(cast, skill))
    edit_fix(cast, skill, not_for="Two.")
    cast.publish(change)
    assert skill.draft("quick_fix").document.not_for == "Two."


def test_what_it_cannot_do(cast, skill):
    with pytest.raises(Conflict, match="live in production"):
        quick_fix.start(cast.editor, cast.create("unpublished"))
    with pytest.raises(InputError, match="no quick fix"):
        submit_fix(cast, skill)
    with pytest.raises(InputError, match="cannot change this"):
        edit_fix(cast, skill, name="renamed")
    with pytest.raises(InputError, match="straight to production"):
        submit.submit(cast.editor, cast.staging, [skill], kind="quick_fix")


def test_a_draft_need_not_be_merged_with_a_skill_that_has_left_production(cast):
    cast.ship(row := cast.create())
    cast.edit(row, title="Unfinished")
    fixed = quick_fix.start(cast.editor, row).document.model_copy(update={"not_for": "Gift cards."})
    save.save_draft(cast.editor, row, fixed, None, kind="quick_fix")
    review.approve(cast.approver, fix := submit.submit(cast.editor, cast.production, [row], kind="quick_fix"))
    cast.publish(fix)
    cast.ship(removals=[row])
    cast.ship(row)
    assert cast.ship(cast.edit(row, title="Finished").skill).state == "published"
