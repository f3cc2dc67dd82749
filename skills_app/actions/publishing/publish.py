"""Publishing, now or at a set time. Whichever process finds the checks passed completes it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, invalid
from skills_app.actions.workers import jobs
from skills_app.models import Change, Check, Environment, Trial, User
from skills_app.models.notices import Event

from . import approvals, checks, deploy, drafts, findings, lifecycle, trials
from .lifecycle import State, Step
from .notify import announce
from .settle import settle


def publish(actor: User, change: Change, wait_seconds: float = 0) -> bool:
    """Publishes a change, and returns whether it is live.

    If not, its checks are still running, and the worker will finish it.
    """
    with lifecycle.lock_for_step(actor, change, Step.PUBLISH) as held:
        held.publisher, held.publish_at = actor, None
        held.save(update_fields=["publisher", "publish_at"])
        begin_publish(held)
    jobs.wait_while(lambda: change.state == State.PUBLISHING, change, wait_seconds)
    lifecycle.require_state(change, State.PUBLISHING, State.PUBLISHED)
    return change.state == State.PUBLISHED


def begin_publish(change: Change) -> None:
    """Starts to publish a locked change, in the name of its `publisher`."""
    if change.state == State.TRIAL:
        # Refused now, since later it would leave the change neither on trial nor live.
        if problems := list(findings.in_connections_and_agents(checks.check_against_live(change))):
            raise Conflict(" ".join(each.text(_) for each in problems[:10]))
        trials.record_trial_ending(change.trial, Trial.Ending.FINISHED)
    lifecycle.move(change, Step.PUBLISH)
    _advance(change)


def resume_after_checks(change: Change) -> None:
    """Carries on with a publish or a trial that was waiting for its checks."""
    with lifecycle.lock_change(change) as change:
        if change.state == State.PUBLISHING:
            _advance(change)
        elif change.state == State.TRIAL:
            trials.follow_live(change.environment)


def miss_set_time(change: Change) -> None:
    change.publish_at = None
    change.save(update_fields=["publish_at"])
    announce(Event.SCHEDULE_FAILED, change, None)


def _advance(change: Change) -> None:
    settle(change)
    if change.state != State.PUBLISHING:
        return
    check = checks.final_check(change)
    if check.status == Check.Status.PASSED:
        _go_live(change)
    elif check.status == Check.Status.FAILED:
        lifecycle.move(change, Step.FAIL_CHECKS)
        if change.publish_at:
            miss_set_time(change)


def _go_live(change: Change) -> None:
    assert change.publisher
    environment, is_timed = change.environment, change.publish_at is not None
    lifecycle.move(change, Step.GO_LIVE)
    deployment = deploy.publish(change.publisher, change, is_automatic=is_timed)
    approvals.unbar_authors(change)
    drafts.update_other_drafts(change)
    audit.record(
        change.publisher, "change.publish", change, environment=environment.slug, release=deployment.number
    )
    announce(Event.PUBLISHED, change, None if is_timed else change.publisher)
    trials.follow_live(environment)


def schedule(actor: User, change: Change, publish_at: datetime | None) -> None:
    """Sets the time at which a change publishes itself. With None, it waits for a person again."""
    with lifecycle.lock_for_step(actor, change, Step.SCHEDULE) as change:
        require_valid_times(publish_at, change.ends_at)
        change.publish_at, change.publisher = publish_at, actor if publish_at else None
        change.save(update_fields=["publish_at", "publisher"])
        audit.record(actor, "change.schedule", change, at=publish_at.isoformat() if publish_at else None)


def require_valid_times(publish_at: datetime | None, ends_at: datetime | None) -> None:
    for field, moment in (("publish_at", publish_at), ("ends_at", ends_at)):
        if moment and moment <= timezone.now():
            raise invalid(field, _("This time has passed."))
    if publish_at and ends_at and ends_at <= publish_at:
        raise invalid("publish_at", _("It must start before its end time."))


def due_changes() -> QuerySet[Change]:
    """Returns the changes whose time has come. One on trial then goes to everyone."""
    ready = Change.objects.filter(state__in=[State.APPROVED, State.TRIAL], publish_at__lte=timezone.now())
    return ready.order_by("publish_at", "id")


def publish_if_due(change: Change) -> None:
    with lifecycle.lock_change(change) as change:
        settle(change)
        if not due_changes().filter(pk=change.pk).exists():
            return
        # Whoever set the time may have left the team since.
        if not (change.publisher and policy.is_party(change.publisher, change)):
            miss_set_time(change)
        elif change.state == State.APPROVED:
            checks.check_afresh(change)
            begin_publish(change)
        # A trial that is paused, or short of approvals, keeps its time and goes once it can.
        elif Step.PUBLISH in lifecycle.allowed_steps(change.publisher, change):
            try:
                begin_publish(change)
            except Conflict:
                miss_set_time(change)


def ending_in(environment: Environment, skills: Iterable[Any]) -> QuerySet[Change]:
    """Returns the live changes of these skills that are set to end, soonest first."""
    live = environment.changes.filter(state=Change.State.PUBLISHED, ends_at__gt=timezone.now())
    return live.filter(items__skill__in=skills).distinct().order_by("ends_at")


def outlasted_by(change: Change) -> list[Change]:
    """Returns the changes whose end this one would hold up."""
    if change.state not in Change.UNDER_WAY:
        return []
    ending = ending_in(change.environment, change.items.values("skill"))
    return list(ending.filter(ends_at__lt=change.ends_at) if change.ends_at else ending)
