from datetime import timedelta

import pytest
from django.utils import timezone

from skills_app.actions.errors import Conflict
from skills_app.actions.periodic import run_due_changes
from skills_app.actions.publishing import publish, review, submit, undo
from skills_app.models import Check, Deployment, Membership
from skills_app.spec.problems import InputError


@pytest.fixture
def clock(cast, monkeypatch):
    """`clock(hours)` moves to that many hours from the start, and lets the worker do what is due."""
    start = timezone.now()

    def move_to(hours):
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(hours=hours))
        run_due_changes()
        cast.run_checks()

    move_to.at = lambda hours: start + timedelta(hours=hours)
    return move_to


@pytest.fixture
def skill(cast):
    cast.ship(row := cast.create())
    return row


def approved(cast, skill, title="Sale", to=None, **times):
    cast.edit(skill, title=title)
    change = submit.submit(cast.editor, to or cast.production, [skill], **times)
    cast.run_checks()
    review.approve(cast.approver, change)
    return change


def state(change):
    change.refresh_from_db()
    return change.state


def test_a_sale_starts_and_ends_by_itself(cast, clock, skill):
    sale = approved(cast, skill, publish_at=clock.at(1), ends_at=clock.at(3))
    clock(0.9)
    assert (state(sale), cast.live()) == ("approved", {"gift_wrap": 1})
    cast.ship(cast.create("other"))
    clock(1)
    assert (state(sale), cast.live()) == ("published", {"gift_wrap": 2, "other": 1})
    clock(3)
    assert (state(sale), cast.live()) == ("reverted", {"gift_wrap": 1, "other": 1})
    assert [each.is_automatic for each in sale.deployments.all()] == [True, True]
    with pytest.raises(Conflict, match="new approval"):
        undo.roll_back(cast.admin, Deployment.objects.get(number=3))


def test_the_time_publishes_nothing_that_is_not_approved(cast, clock, skill):
    change = submit.submit(
        cast.editor, cast.production, [cast.edit(skill, title="2").skill], publish_at=clock.at(1)
    )
    clock(2)
    assert state(change) == "open"
    review.approve(cast.approver, change)
    clock(2)
    assert state(change) == "published"


def test_the_checks_run_again_at_the_time(cast, clock, skill):
    change = approved(cast, skill, publish_at=clock.at(1))
    Check.objects.update(gate=None)
    clock(1)
    assert change.latest_check().gate and state(change) == "published"


def test_a_change_that_no_longer_passes_stays_out_and_loses_its_time(cast, clock):
    cast.ship(cast.create())
    change = approved(cast, cast.create("thief", keywords=["refund"], priority=5), publish_at=clock.at(1))
    cast.ship(
        cast.create("refunds", keywords=["refund"], cases=[{"message": "refund it", "must_pass": True}])
    )
    clock(1)
    assert (state(change), change.publish_at, "thief" in cast.live()) == ("approved", None, False)


def test_the_time_lapses_with_the_role_of_whoever_set_it(cast, clock, skill):
    change = approved(cast, skill, publish_at=clock.at(1))
    Membership.objects.filter(user=cast.editor).delete()
    clock(1)
    assert (state(change), change.publish_at) == ("approved", None)


def test_a_time_can_be_set_moved_and_taken_away(cast, clock, skill):
    change = approved(cast, skill, ends_at=clock.at(5))
    for impossible in (-1, 5):
        with pytest.raises(InputError):
            publish.schedule(cast.editor, change, clock.at(impossible))
    publish.schedule(cast.editor, change, clock.at(1))
    publish.schedule(cast.editor, change, None)
    clock(2)
    assert state(change) == "approved"
    publish.schedule(cast.approver, change, clock.at(3))
    clock(3)
    assert (state(change), change.publisher) == ("published", cast.approver)


def test_a_sale_that_was_missed_never_goes_live(cast, clock, skill):
    sale = approved(cast, skill, publish_at=clock.at(1), ends_at=clock.at(2))
    clock(2)
    with pytest.raises(Conflict, match="end time has passed"):
        publish.publish(cast.editor, sale)
    assert cast.live() == {"gift_wrap": 1}


def test_a_fix_with_the_same_end_ends_with_the_sale(cast, clock, skill):
    cast.publish(approved(cast, skill, ends_at=clock.at(3)))
    fix = approved(cast, skill, "Mended", ends_at=clock.at(3))
    assert publish.outlasted_by(fix) == []
    cast.publish(fix)
    clock(3)
    assert cast.live() == {"gift_wrap": 1}


def test_an_end_undoes_no_later_work_and_waits_until_it_can(cast, clock, skill):
    sale = cast.publish(approved(cast, skill, ends_at=clock.at(3)))
    later = approved(cast, skill, "For good")
    assert publish.outlasted_by(later) == [sale]
    cast.publish(later)
    clock(3)
    assert (state(sale), sale.end_refused_in, cast.live()) == ("published", 3, {"gift_wrap": 3})
    undo.revert(cast.approver, later)
    clock(4)
    assert cast.live() == {"gift_wrap": 1}


def test_promoting_keeps_the_end_time(cast, clock, skill):
    staged = cast.publish(approved(cast, skill, to=cast.staging, ends_at=clock.at(3)))
    assert submit.promote(cast.editor, staged, cast.production).ends_at == clock.at(3)
