"""Dates what the demo makes in the past."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db import transaction
from django.utils import timezone


@contextmanager
def set_back_to(moment: datetime) -> Iterator[None]:
    """Runs a transaction in which Django's clock, for this thread alone, goes on from `moment`.

    Releases and the audit log cannot be dated afterwards, since they are append-only. The transaction hides
    unfinished work from the sweeper, to which its leases would seem to have ended long ago.
    """
    now, thread = timezone.now, threading.get_ident()
    behind = now() - moment
    vars(timezone)["now"] = lambda: now() - behind if threading.get_ident() == thread else now()
    try:
        with transaction.atomic():
            yield
    finally:
        vars(timezone)["now"] = now
