"""Limits on attempts, counted in the database so that all web processes share them."""

import math
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from skills_app.actions.errors import Refusal
from skills_app.models.access import Attempts

WINDOW = timedelta(minutes=5)


class Limit(NamedTuple):
    what: tuple[str, ...]
    most: int
    window: timedelta = WINDOW

    @property
    def key(self) -> str:
        return salted_hmac("attempts", repr(self.what), algorithm="sha256").hexdigest()


class Throttled(Refusal):
    def __init__(self, wait: timedelta) -> None:
        self.seconds = max(1, math.ceil(wait.total_seconds()))
        minutes = math.ceil(self.seconds / 60)
        super().__init__(
            _("There were too many attempts. Try again in %(minutes)s min.") % {"minutes": minutes}
        )


def for_sign_in(username: str, address: str, known_browser: str) -> list[Limit]:
    """Returns the limits on a sign-in.

    A browser in which the person has signed in counts alone, so that no stranger can shut it out.
    """
    if known_browser:
        return [Limit(("browser", known_browser), 10)]
    return [
        Limit(("sign-in", _folded(username), address), 5),
        Limit(("sign-in as", _folded(username)), 20),
        Limit(("sign-in from", address), 50),
    ]


def for_reset(name: str, address: str) -> list[Limit]:
    return [Limit(("reset of", _folded(name)), 2), Limit(("reset from", address), 10)]


def for_form(posted: str) -> list[Limit]:
    """Returns the limit on a form that must act only once.

    Its tab may stay open for longer than a session.
    """
    return [Limit(("form", posted), 1, timedelta(days=30))]


def spend(limits: list[Limit]) -> None:
    """Counts an attempt before it is made, so that many at once get no further than one after another.

    One that is refused counts nowhere, and so makes no wait longer.
    """
    now = timezone.now()
    for key in Attempts.objects.filter(until__lte=now).values_list("pk", flat=True)[:20]:
        # One at a time, since a statement that locked several could deadlock with the loop below.
        Attempts.objects.filter(pk=key, until__lte=now).delete()
    with transaction.atomic():
        for limit in limits:
            # One statement that locks the row, whether it is new or not.
            fresh = Attempts(pk=limit.key, until=now + limit.window)
            Attempts.objects.bulk_create(
                [fresh], update_conflicts=True, unique_fields=["id"], update_fields=["last_at"]
            )
            row = Attempts.objects.get(pk=limit.key)
            if row.until <= now:
                row = fresh
            if row.count >= limit.most:
                raise Throttled(row.until - now)
            Attempts.objects.filter(pk=row.pk).update(count=row.count + 1, until=row.until)


def refund(limits: list[Limit]) -> None:
    """Takes back an attempt that succeeded, since only failures count."""
    for limit in limits:
        Attempts.objects.filter(pk=limit.key, count__gt=0).update(count=F("count") - 1)


def _folded(name: str) -> str:
    # PostgreSQL compares names in upper case, where a dotless i is an I.
    return name.upper().casefold()
