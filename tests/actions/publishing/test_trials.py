import random
from datetime import timedelta

import pytest
from django.utils import timezone

from console.delivery import snapshot
from skills_app.actions.admin import agents
from skills_app.actions.admin.environments import save_environment
from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.execute import execute
from skills_app.actions.periodic import run_due_changes
from skills_app.actions.publishing import publish, review, switch_off, trial_comparison, trials, undo
from skills_app.actions.publishing.trial_comparison import Sides
from skills_app.actions.publishing.trials import set_audience
from skills_app.actions.runs import start
from skills_app.actions.runs.usage import Counts
from skills_app.models import Change, DailyUsage, Deployment, Environment, Run, Trial
from skills_app.models.trials import Audience
from skills_app.spec.problems import InputError

SESSIONS = [f"session {number}" for number in range(200)]


@pytest.fixture
def trial(cast):
    """Version 2 of a skill, on trial with half of the sessions."""
    agents.issue_key(cast.admin, cast.agent())
    cast.skill = cast.create(title="One")
    cast.ship(cast.skill)
    review.approve(cast.approver, change := cast.submit(cast.edit(cast.skill, title="Two").skill))
    assert set_audience(cast.editor, change, 50)
    return change


def served(session, agent=0):
    now = snapshot.load(0, None)
    return now.resolve(sorted(now.callers.values(), key=lambda each: each.agent_id)[agent], session)


def title(deployment):
    return deployment.release.skills["gift_wrap"].document.title


def in_trial():
    now = snapshot.load(0, None)
    [caller] = now.callers.values()
    return {session for session in SESSIONS if title(now.resolve(caller, session)) == "Two"}


def state(change):
    change.refresh_from_db()
    return change.state, Trial.objects.get(change=change).ending


def count(cast, release, uses, failed, skill=None):
    key = {"environment": cast.production, "day": timezone.now().date(), "skill": skill or cast.skill}
    day_counts, _is_new = DailyUsage.objects.get_or_create(release=release, **key)
    DailyUsage.objects.filter(pk=day_counts.pk).update(
        uses=day_counts.uses + uses, failed=day_counts.failed + failed
    )


def test_a_share_of_sessions_gets_it_and_widening_moves_nobody_out(cast, trial):
    half = in_trial()
    assert 70 < len(half) < 130
    assert (served(min(half)).number, served(None).number, cast.live()) == (2, 1, {"gift_wrap": 1})
    set_audience(cast.editor, trial, 80)
    assert half < in_trial()


@pytest.mark.parametrize("percent", [1, 10, 50, 99])
def test_the_share_is_what_was_asked_for(percent):
    included = sum(Audience(7, percent, frozenset()).includes(1, str(number)) for number in range(20_000))
    assert included / 200 == pytest.approx(percent, abs=1)


def test_a_named_agent_gets_it_with_or_without_a_session(cast, trial):
    agents.issue_key(cast.admin, named := cast.agent("pilot"))
    set_audience(cast.editor, trial, 0, [named])
    assert [title(served(session, 1)) for session in (None, "any")] == ["Two", "Two"]
    assert {title(served(session)) for session in SESSIONS[:10]} == {"One"}
    with pytest.raises(InputError):
        set_audience(cast.editor, trial, 0, [cast.agent("tester", environment=cast.staging)])


def test_nothing_unapproved_or_unchecked_goes_on_trial(cast):
    agents.issue_key(cast.admin, cast.agent())
    cast.ship(skill := cast.create(title="One"))
    change = cast.submit(cast.edit(skill, title="Two").skill)
    with pytest.raises(Conflict, match="waiting for approval"):
        set_audience(cast.editor, change, 100)
    review.approve(cast.approver, change)
    with pytest.raises(Forbidden):
        set_audience(cast.viewer, change, 100)
    cast.ship(cast.create("other"))
    assert not set_audience(cast.editor, change, 100)
    assert in_trial() == set()
    cast.run_checks()
    assert in_trial() == set(SESSIONS)


def test_finishing_publishes_the_very_release_that_was_tried(cast, trial):
    assert publish.publish(cast.editor, trial)
    assert state(trial) == ("published", "finished")
    assert len(set(trial.deployments.values_list("release"))) == 1
    assert (in_trial(), served(None).number) == (set(SESSIONS), 3)
    undo.revert(cast.approver, trial)
    assert cast.live() == {"gift_wrap": 1}


def test_a_stopped_trial_is_gone_at_once_and_needs_a_new_approval(cast, trial):
    trials.abort(cast.editor, trial)
    assert (state(trial), in_trial(), served(None).number) == (("reverted", "stopped"), set(), 3)
    for again in (lambda: publish.publish(cast.admin, trial), lambda: set_audience(cast.admin, trial, 5)):
        with pytest.raises(Conflict, match="new approval"):
            again()
    with pytest.raises(Conflict, match="never live"):
        undo.roll_back(cast.admin, Deployment.objects.get(number=2))


def test_stopping_ends_the_trials_accepted_runs_and_pins_but_not_lives(cast, trial):
    on_live, on_trial = cast.queued_run("gift_wrap"), cast.queued_run("gift_wrap")
    on_trial.deployment = trial.trial.deployment
    ids = [start.enqueue(run) for run in (on_live, on_trial)]
    trials.abort(cast.editor, trial)
    for run_id in ids:
        execute(run_id)
    assert [Run.objects.get(pk=run_id).state for run_id in ids] == ["succeeded", "failed"]
    caller = next(iter(snapshot.load(0, None).callers.values()))
    assert [snapshot.pinned(caller, served(None), number).number for number in (1, 2)] == [1, 3]


def test_anothers_publish_reaches_everyone_and_the_trial_goes_on_over_it(cast, trial):
    before = in_trial()
    review.approve(cast.approver, other := cast.submit(cast.create("other")))
    assert publish.publish(cast.editor, other)
    assert in_trial() == set()
    assert "other" in served(min(before)).release.skills
    with pytest.raises(Conflict, match="have not ended"):
        publish.publish(cast.editor, trial)
    cast.run_checks()
    assert in_trial() == before
    assert (served(min(before)).number, "other" in served(min(before)).release.skills) == (4, True)

    undo.revert(cast.approver, other)
    assert "other" not in served(min(before)).release.skills
    cast.run_checks()
    assert cast.publish(trial).state == "published"
    assert cast.live() == {"gift_wrap": 2}


def test_it_stops_when_its_own_skill_moves(cast, trial):
    cast.ship(cast.edit(cast.skill, title="Three").skill)
    assert state(trial) == ("conflict", "overtaken")
    assert {title(served(session)) for session in SESSIONS[:10]} == {"Three"}


def test_it_stops_when_its_checks_fail_over_anothers_publish(cast):
    cast.ship(cast.create())
    review.approve(cast.approver, thief := cast.submit(cast.create("thief", keywords=["refund"], priority=5)))
    set_audience(cast.editor, thief, 10)
    cast.ship(
        cast.create("refunds", keywords=["refund"], cases=[{"message": "refund it", "must_pass": True}])
    )
    cast.run_checks()
    assert state(thief) == ("reverted", "checks")


def test_a_rollback_stops_it_and_a_switch_off_covers_it(cast, trial):
    session = min(in_trial())
    switch_off.switch_off(cast.editor, cast.skill, cast.production)
    assert served(session).switched_off == {cast.skill.pk}
    cast.ship(cast.create("other"))
    cast.run_checks()
    undo.roll_back(cast.admin, Deployment.objects.get(number=1))
    assert (state(trial), in_trial(), cast.live()) == (("reverted", "rolled_back"), set(), {"gift_wrap": 1})


def test_one_at_a_time_and_neither_withdrawn_nor_finished_short_of_approvals(cast, trial):
    review.approve(cast.approver, other := cast.submit(cast.create("other")))
    with pytest.raises(Conflict, match="on trial here"):
        set_audience(cast.editor, other, 5)
    with pytest.raises(Conflict):
        review.withdraw(cast.editor, trial)
    save_environment(cast.admin, Environment.objects.get(slug="production"), required_approvals=2)
    with pytest.raises(Conflict, match="waiting for approval"):
        publish.publish(cast.editor, trial)
    assert state(trial) == ("canary", "")


def test_it_stops_by_itself_once_there_are_enough_calls(cast, trial):
    count(cast, 1, 300, 3)
    count(cast, 2, 19, 19)
    run_due_changes()
    assert state(trial) == ("canary", "")
    count(cast, 2, 1, 0)
    run_due_changes()
    assert (state(trial), in_trial()) == (("reverted", "failures"), set())
    count(cast, 1, 50, 0)
    sides = trial_comparison.compare(Trial.objects.get())["changed"]
    assert (sides.trial.failure_percent, sides.live.uses) == (95, 300)


def test_a_service_that_is_down_for_both_sides_does_not_stop_it(cast):
    cast.ship(skill := cast.create(title="One"))
    count(cast, 1, 5000, 0, skill)
    review.approve(cast.approver, change := cast.submit(cast.edit(skill, title="Two").skill))
    set_audience(cast.editor, change, 80)
    for uses in (5, 60):
        count(cast, 1, uses, uses, skill)
        count(cast, 2, 4 * uses, 4 * uses, skill)
        run_due_changes()
        assert state(change) == ("canary", "")


def test_it_stops_at_the_changes_end_time(cast, trial):
    Change.objects.filter(pk=trial.pk).update(ends_at=timezone.now() - timedelta(seconds=1))
    run_due_changes()
    assert state(trial) == ("reverted", "expired")


def uses_until_stopped(chance, live_rate, canary_rate, most=1000):
    """Judged after every ten uses of the trial, while live has nine times its traffic."""
    canary = live = Counts()
    while canary.uses < most:
        canary = Counts(
            canary.uses + 10, canary.failed + sum(chance.random() < canary_rate for _ in range(10))
        )
        live = Counts(live.uses + 90, live.failed + sum(chance.random() < live_rate for _ in range(90)))
        if trial_comparison.clearly_worse({"all": Sides(canary, live, Counts())}):
            return canary.uses
    return None


def test_equal_rates_almost_never_stop_it_and_worse_ones_soon_do():
    chance = random.Random(7)
    assert sum(bool(uses_until_stopped(chance, rate, rate)) for rate in [0.01, 0.05, 0.3] * 100) <= 1
    assert max(uses_until_stopped(chance, 0.02, 0.5) for _ in range(100)) <= 60
    assert max(uses_until_stopped(chance, 0.02, 0.15) for _ in range(100)) <= 500
