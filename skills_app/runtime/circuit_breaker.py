"""A cap on calls at once and a circuit breaker for each service, so that a dead one harms no other."""

import threading
import time
from collections.abc import Callable, Hashable

FAILURES_TO_OPEN = 8
OPEN_SECONDS = 5


class CircuitBreaker:
    def __init__(self, most_calls: int) -> None:
        self.most_calls = most_calls
        self._lock = threading.Lock()
        self._running = 0
        # By agent, in the order of their turns, and then by run.
        self._waiting: dict[Hashable, dict[Hashable, Callable[[], None]]] = {}
        self._failures = 0
        self._open_until = 0.0

    def enter(self) -> bool:
        with self._lock:
            has_room = self._running < self.most_calls
            self._running += has_room
            return has_room

    def leave(self) -> None:
        with self._lock:
            self._running -= 1
        self._wake()

    def when_free(self, waiter: Hashable, wake: Callable[[], None], agent: Hashable = None) -> None:
        with self._lock:
            self._waiting.setdefault(agent, {})[waiter] = wake
        self._wake()

    def admits(self) -> bool:
        """Returns whether a call may be sent.

        While the breaker is open, one call is let through after each pause, to test the service.
        """
        with self._lock:
            if self._failures < FAILURES_TO_OPEN:
                return True
            if time.monotonic() < self._open_until:
                return False
            self._open_until = time.monotonic() + OPEN_SECONDS
            return True

    def record(self, *, is_down: bool) -> None:
        """Records a whole call after its retries, so that a service that fails now and then stays in use."""
        with self._lock:
            self._failures = self._failures + 1 if is_down else 0
            self._open_until = time.monotonic() + OPEN_SECONDS

    def _wake(self) -> None:
        woken: list[Callable[[], None]] = []
        with self._lock:
            while self._waiting and len(woken) < self.most_calls - self._running:
                line = self._waiting.pop(agent := next(iter(self._waiting)))
                woken.append(line.pop(next(iter(line))))
                if line:
                    self._waiting[agent] = line
        for wake in woken:
            wake()


_breakers: dict[Hashable, CircuitBreaker] = {}


def breaker_for(service: Hashable, most_calls: int) -> CircuitBreaker:
    """Returns the service's circuit breaker. Each worker process has its own."""
    breaker = _breakers.setdefault(service, CircuitBreaker(most_calls))
    breaker.most_calls = most_calls
    return breaker
