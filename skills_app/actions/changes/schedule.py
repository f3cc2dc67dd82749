"""Publishing at a set time."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, invalid
from skills_app.models import Change, Environment, User

from . import checking, lifecycle, publish
from .lifecycle import State, Step
from .settle import settle


def schedule(actor: User, change: Change, publish_at: datetime | None) -> None:
    """None takes the time away, so that the change waits for a person again."""
    with lifecycle.taking(actor, change, Step.SCHEDULE) as change:
        require_possible(publish_at, change.ends_at)
        change.publish_at, change.publisher = publish_at, actor if publish_at else None
        change.save(update_fields=["publish_at", "publisher"])
        audit.record(actor, "change.schedule", change, at=publish_at.isoformat() if publish_at else None)


def require_possible(publish_at: datetime | None, ends_at: datetime | None) -> None:
    for field, moment in (("publish_at", publish_at), ("ends_at", ends_at)):
        if moment and moment <= timezone.now():
            raise invalid(field, _("This time has passed."))
    if publish_at and ends_at and ends_at <= publish_at:
        raise invalid("publish_at", _("It must start before its end time."))


def due() -> QuerySet[Change]:
    """The changes whose time has come. One on trial then goes to everyone."""
    ready = Change.objects.filter(state__in=[State.APPROVED, State.CANARY], publish_at__lte=timezone.now())
    return ready.order_by("publish_at", "id")


def publish_if_due(change: Change) -> None:
    with lifecycle.held(change) as change:
        settle(change)
        if not due().filter(pk=change.pk).exists():
            return
        # Whoever set the time may have left the team since.
        if not (change.publisher and policy.is_party(change.publisher, change)):
            publish.miss_set_time(change)
        elif change.state == State.APPROVED:
            checking.check_afresh(change)
            publish.begin(change)
        # A trial that is paused, or short of approvals, keeps its time and goes once it can.
        elif Step.PUBLISH in lifecycle.allowed_steps(change.publisher, change):
            try:
                publish.begin(change)
            except Conflict:
                publish.miss_set_time(change)


def ending_in(environment: Environment, skills: Iterable[Any]) -> QuerySet[Change]:
    """The live changes of these skills that are set to end, soonest first."""
    live = environment.changes.filter(state=Change.State.PUBLISHED, ends_at__gt=timezone.now())
    return live.filter(items__skill__in=skills).distinct().order_by("ends_at")


def outlasted_by(change: Change) -> list[Change]:
    """The changes whose end this one would hold up."""
    if change.state not in Change.UNDER_WAY:
        return []
    ending = ending_in(change.environment, change.items.values("skill"))
    return list(ending.filter(ends_at__lt=change.ends_at) if change.ends_at else ending)
