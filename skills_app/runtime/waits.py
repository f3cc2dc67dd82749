"""Marks where a run waits for a service or a model, so that its worker can get on with other runs."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol


class Slot(Protocol):
    """A thread's right to work. Each method returns whether it changed anything."""

    def take(self) -> bool: ...

    def give_up(self) -> bool: ...


class _Current(threading.local):
    # Only a worker's threads have one, and not those that they start.
    slot: Slot | None = None


current = _Current()


@contextmanager
def waiting() -> Iterator[None]:
    """Frees the thread's slot, and takes one again afterwards."""
    with ExitStack() as afterwards:
        if (slot := current.slot) and slot.give_up():
            afterwards.callback(slot.take)
        yield


@contextmanager
def working() -> Iterator[None]:
    """Takes a slot within a wait, for code that uses the database there."""
    with ExitStack() as afterwards:
        if (slot := current.slot) and slot.take():
            afterwards.callback(slot.give_up)
        yield
