"""Publishing. A person or the clock asks, and whichever process finds the checks passed completes it."""

from django.utils.translation import gettext as _

from skills_app.actions import audit, waiting
from skills_app.actions.canaries import ending, following
from skills_app.actions.errors import Conflict
from skills_app.actions.notices.events import Event, announce
from skills_app.actions.releases import deploying
from skills_app.actions.skills import quick_fix
from skills_app.models import Canary, Change, Check, User

from . import authorship, checking, findings, lifecycle
from .lifecycle import State, Step
from .settle import settle


def publish(actor: User, change: Change, wait_seconds: float = 0) -> bool:
    """Whether the change is live. If not, its checks are still running, and the worker will finish it."""
    with lifecycle.taking(actor, change, Step.PUBLISH) as held:
        held.publisher, held.publish_at = actor, None
        held.save(update_fields=["publisher", "publish_at"])
        begin(held)
    waiting.while_true(lambda: change.state == State.PUBLISHING, change, wait_seconds)
    lifecycle.require_state(change, State.PUBLISHING, State.PUBLISHED)
    return change.state == State.PUBLISHED


def begin(change: Change) -> None:
    """Starts to publish a held change, in the name of its `publisher`."""
    if change.state == State.CANARY:
        # Refused now, since later it would leave the change neither on trial nor live.
        if problems := list(findings.in_surroundings(change)):
            raise Conflict(" ".join(each.text(_) for each in problems[:10]))
        ending.close(change.canary, Canary.Ending.FINISHED)
    lifecycle.move(change, Step.PUBLISH)
    _advance(change)


def resume(change: Change) -> None:
    """Carries on with a publish or a canary that was waiting for its checks."""
    with lifecycle.held(change) as change:
        if change.state == State.PUBLISHING:
            _advance(change)
        elif change.state == State.CANARY:
            following.follow_live(change.environment)


def miss_set_time(change: Change) -> None:
    change.publish_at = None
    change.save(update_fields=["publish_at"])
    announce(Event.SCHEDULE_FAILED, change, None)


def _advance(change: Change) -> None:
    settle(change)
    if change.state != State.PUBLISHING:
        return
    check = checking.final_check(change)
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
    deployment = deploying.publish(change.publisher, change, is_automatic=is_timed)
    authorship.clear_published(change)
    quick_fix.settle_drafts(change)
    audit.record(
        change.publisher, "change.publish", change, environment=environment.slug, release=deployment.number
    )
    announce(Event.PUBLISHED, change, None if is_timed else change.publisher)
    following.follow_live(environment)
