"""What happens to releases by the clock, or by the figures. Any number of workers may see to it at once."""

import logging
from collections.abc import Callable
from functools import partial

from django.db import Error as DatabaseError
from django.db.models import F
from django.utils import timezone

from skills_app.actions.canaries import following
from skills_app.actions.changes import lifecycle, schedule
from skills_app.actions.changes.settle import settle
from skills_app.models import Canary, Change

from . import revert

logger = logging.getLogger(__name__)


def keep_releases() -> None:
    now = timezone.now()
    over = Change.objects.filter(state=Change.State.PUBLISHED, ends_at__lte=now)
    # Newest first, since a fix to a sale must end before the sale can.
    over = over.exclude(end_refused_in=F("environment__live__number")).order_by("-id")
    missed = Change.objects.filter(state__in=Change.WAITING, ends_at__lte=now)
    _each_apart(
        *(partial(revert.end, change) for change in over),
        *(partial(_settle, change) for change in missed),
        *(partial(schedule.publish_if_due, change) for change in schedule.due()),
        *(partial(following.watch, canary) for canary in Canary.objects.filter(ending="")),
    )


def settle_changes() -> None:
    """For changes that an earlier version left, which judged conflicts and approvals only when asked."""
    _each_apart(*(partial(_settle, change) for change in Change.objects.filter(state__in=Change.UNDER_WAY)))


def _settle(change: Change) -> None:
    with lifecycle.held(change) as change:
        settle(change)


def _each_apart(*tasks: Callable[[], None]) -> None:
    for task in tasks:
        try:
            task()
        except DatabaseError:
            raise
        except Exception:
            logger.exception("A release could not be seen to")
