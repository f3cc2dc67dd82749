"""Real threads on real connections. The suite runs on SQLite and on PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from functools import partial

from django.db import connection, transaction
from django.utils import timezone

from skills_app.actions.errors import Conflict, Refusal, StaleDraft
from skills_app.actions.execute import execute
from skills_app.actions.locking import locked
from skills_app.actions.publishing import publish, review, submit, undo
from skills_app.actions.runs import start
from skills_app.actions.skills import quick_fix, save
from skills_app.models import Change, Run
from skills_app.spec.problems import InputError
from tests.support.builders import http_tool, skill

ROUNDS = range(8)


def at_once(*actions):
    """What each returned, or the type of its refusal."""
    start = threading.Barrier(len(actions))

    def run(action):
        connection.ensure_connection()
        start.wait()
        try:
            return action()
        except (Refusal, InputError) as refusal:
            return type(refusal)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as threads:
        return list(threads.map(run, actions))


def in_the_middle_of(first_half, other, second_half=lambda: None):
    """Lets `other` get as far as it can between the two halves of one transaction."""
    with ThreadPoolExecutor(1) as thread:
        with transaction.atomic():
            first_half()
            wait([outcome := thread.submit(at_once, other)], timeout=2)
            second_half()
        return outcome.result()[0]


def approved(cast, row):
    review.approve(cast.approver, change := cast.submit(row))
    return change


def publishing(cast, change):
    return partial(publish.publish, cast.editor, Change.objects.get(pk=change.pk))


def test_two_publishes_of_different_skills_both_land(committed_cast):
    cast = committed_cast
    for number in ROUNDS:
        changes = [approved(cast, cast.create(f"{side}{number}")) for side in "ab"]
        assert sorted(at_once(*(publishing(cast, change) for change in changes))) == [False, True]
        cast.run_checks()
        assert len(cast.live()) == 2 * (number + 1)
    assert [each.number for each in cast.production.deployments.all()] == list(range(16, 0, -1))


def test_of_two_publishes_of_one_skill_one_is_a_conflict(committed_cast):
    cast, row = committed_cast, committed_cast.create()
    for number in ROUNDS:
        changes = [approved(cast, cast.edit(row, title=f"{side}{number}").skill) for side in "ab"]
        outcomes = at_once(*(publishing(cast, change) for change in changes))
        assert set(outcomes) == {True, Conflict}
        assert cast.live() == {"gift_wrap": changes[outcomes.index(True)].items.get().version.number}


def test_one_change_published_twice_at_once_deploys_once(committed_cast):
    for number in ROUNDS:
        change = approved(committed_cast, committed_cast.create(f"a{number}"))
        assert set(at_once(publishing(committed_cast, change), publishing(committed_cast, change))) == {
            True,
            Conflict,
        }
        assert change.deployments.count() == 1


def test_an_approval_never_revives_a_withdrawn_change(committed_cast):
    cast = committed_cast
    for number in ROUNDS:
        change = cast.submit(cast.create(f"a{number}"))
        approval, withdrawal = at_once(
            partial(review.approve, cast.approver, change), partial(review.withdraw, cast.editor, change)
        )
        change.refresh_from_db()
        assert (withdrawal, change.state) == (None, "withdrawn")
        assert change.reviews.count() == (approval is None)


def test_of_two_saves_from_one_revision_one_is_stale(committed_cast):
    cast, row = committed_cast, committed_cast.create()
    for number in ROUNDS:
        titles = [f"{side}{number}" for side in "ab"]
        outcomes = at_once(
            *(partial(save.save_draft, cast.editor, row, skill(title=each), number + 1) for each in titles)
        )
        assert outcomes.count(StaleDraft) == 1
        assert row.main_draft().document.title == titles[1 - outcomes.index(StaleDraft)]


def test_a_quick_fix_that_starts_during_a_publish_does_not_hold_the_old_text(committed_cast):
    cast = committed_cast
    cast.ship(row := cast.create())
    change = approved(cast, cast.edit(row, title="New").skill)
    assert in_the_middle_of(partial(quick_fix.start, cast.editor, row), publishing(cast, change)) is True
    assert [draft.document.title for draft in row.drafts.all()] == ["New"]


def test_a_save_and_the_publish_of_its_quick_fix_do_not_wait_for_each_other(committed_cast):
    cast = committed_cast
    cast.ship(row := cast.create())
    quick_fix.start(cast.editor, row)

    def fix(title):
        save.save_draft(cast.editor, row, skill(title=title), None, kind="quick_fix")

    fix("Fixed")
    change = submit.submit(cast.editor, cast.production, [row], kind="quick_fix")
    cast.run_checks()
    review.approve(cast.approver, change)
    assert in_the_middle_of(partial(locked, row), publishing(cast, change), partial(fix, "More")) is True
    assert row.draft("quick_fix").contributions.get().user == cast.editor


def test_a_save_and_the_end_of_a_sale_do_not_wait_for_each_other(committed_cast):
    cast = committed_cast
    cast.ship(row := cast.create(title="Live"))
    cast.edit(row, title="Sale")
    sale = submit.submit(cast.editor, cast.production, [row], ends_at=timezone.now() + timedelta(days=1))
    review.approve(cast.approver, sale)
    cast.publish(sale)
    in_the_middle_of(
        partial(locked, row), partial(undo.end_change, sale), lambda: cast.edit(row, not_for="Cards.")
    )
    document = row.main_draft().document
    assert (document.title, document.not_for) == ("Live", "Cards.")


def test_two_skills_cannot_take_one_tool_name(committed_cast):
    for number in ROUNDS:
        creations = [
            partial(committed_cast.create, f"{side}{number}", tools=[{"name": f"t{number}"}]) for side in "ab"
        ]
        assert at_once(*creations).count(InputError) == 1


def test_a_run_delivered_twice_at_once_calls_the_service_once(committed_cast, upstream):
    cast = committed_cast
    cast.connect(upstream.url)
    cast.ship(cast.create(tools=[http_tool(method="POST")]))
    for number in ROUNDS:
        run_id = start.enqueue(cast.queued_run("lookup"))
        at_once(*[partial(execute, run_id)] * 3)
        run = Run.objects.get(pk=run_id)
        assert (run.state, run.attempts, len(upstream.requests)) == ("succeeded", 1, number + 1)
