import pytest

from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.publishing import publish, review, switch_off
from skills_app.actions.publishing.undo import revert, roll_back
from skills_app.actions.skills import remove
from skills_app.models import Skill


@pytest.fixture
def second(cast):
    """The change that put version 2 of gift_wrap live."""
    cast.ship(cast.create())
    cast.edit(row := Skill.objects.get(), title="Two")
    return cast.ship(row)


def test_undoing_one_change_keeps_later_work_of_others(cast, second):
    cast.ship(cast.create("later"))
    assert revert(cast.approver, second).number == 4
    assert cast.live() == {"gift_wrap": 1, "later": 1}


def test_a_change_cannot_be_undone_once_its_skill_moved_on(cast, second):
    cast.edit(row := Skill.objects.get(), title="Three")
    third = cast.ship(row)
    with pytest.raises(Conflict, match="gift_wrap changed again"):
        revert(cast.approver, second)
    revert(cast.approver, third)
    revert(cast.approver, second)
    assert cast.live() == {"gift_wrap": 1}


def test_what_was_undone_needs_a_new_approval_and_the_page_says_so(cast, second):
    revert(cast.approver, second)
    with pytest.raises(Conflict, match="gift_wrap v2 was undone"):
        publish.publish(cast.editor, second)
    again = cast.submit(Skill.objects.get())
    assert again.state == "open"
    assert "brings back gift_wrap v2" in cast.browser(cast.approver).get(f"/changes/{again.pk}/").text


def test_a_twin_approved_before_the_undo_cannot_bring_it_back(cast):
    review.approve(cast.approver, twin := cast.submit(row := cast.create()))
    revert(cast.approver, cast.ship(row))
    with pytest.raises(Conflict):
        publish.publish(cast.editor, twin)
    assert cast.live() == {}


def test_returning_to_an_earlier_release_undoes_every_change_since(cast, second):
    later = cast.ship(cast.create("later"))
    first = cast.production.deployments.get(number=1)
    with pytest.raises(Conflict, match="published meanwhile"):
        roll_back(cast.admin, first, seen_live=2)
    assert roll_back(cast.admin, first, seen_live=3).number == 4
    for change in (second, later):
        change.refresh_from_db()
    assert (cast.live(), second.state, later.state) == ({"gift_wrap": 1}, "reverted", "reverted")


def test_an_admin_cannot_return_to_a_release_that_holds_undone_work(cast, second):
    revert(cast.approver, second)
    with pytest.raises(Conflict, match="needs a new approval"):
        roll_back(cast.admin, second.publication())


def test_undoing_a_removal_returns_the_skill_to_the_catalog(cast, second):
    removal = cast.ship(removals=[row := Skill.objects.get()])
    remove.remove_skill(cast.editor, row)
    revert(cast.approver, removal)
    assert (cast.live(), Skill.objects.get().removed_at) == ({"gift_wrap": 2}, None)


def test_only_an_approver_lifts_a_switch_off(cast, second):
    switch_off.switch_off(cast.editor, row := Skill.objects.get(), cast.production)
    with pytest.raises(Forbidden):
        switch_off.switch_on(cast.editor, row, cast.production)
    switch_off.switch_on(cast.approver, row, cast.production)
    assert not row.switch_offs.exists()


def test_work_that_a_return_undid_cannot_come_back_through_another(cast, second):
    cast.ship(cast.edit(Skill.objects.get(), title="Three").skill)
    roll_back(cast.admin, cast.production.deployments.get(number=1))
    with pytest.raises(Conflict, match="gift_wrap v2"):
        roll_back(cast.admin, second.publication())


def test_an_undone_removal_cannot_come_back_through_a_return(cast, second):
    revert(cast.approver, removal := cast.ship(removals=[Skill.objects.get()]))
    with pytest.raises(Conflict, match="needs a new approval"):
        roll_back(cast.admin, removal.publication())


def test_a_removal_cannot_be_undone_once_the_skill_came_and_went_again(cast, second):
    removal = cast.ship(removals=[row := Skill.objects.get()])
    cast.ship(cast.edit(row, title="Three").skill)
    cast.ship(removals=[row])
    with pytest.raises(Conflict, match="changed again"):
        revert(cast.approver, removal)
