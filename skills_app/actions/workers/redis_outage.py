"""Waiting out a Redis outage. Nothing else waits for Redis until a thread here has seen it come back."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import cache

import redis
from django.conf import settings

_PROBE_SECONDS = 0.5

logger = logging.getLogger(__name__)

_probing = threading.Lock()
# What does not fit is left to the sweeper.
postponed: deque[Callable[[], None]] = deque(maxlen=10_000)

is_redis_down = _probing.locked


@cache
def redis_client() -> redis.Redis:
    return settings.REDIS.client(socket_timeout=2, socket_connect_timeout=2)


def ping_redis() -> bool:
    try:
        return bool(redis_client().ping())
    except (redis.RedisError, OSError):
        return False


def report_redis_outage(error: Exception) -> None:
    if _probing.acquire(blocking=False):
        logger.warning("Redis is away: %s", str(error) or "No answer.")
        threading.Thread(target=_wait_for_redis, name="redis-watch", daemon=True).start()


def _wait_for_redis() -> None:
    time.sleep(_PROBE_SECONDS)
    while not ping_redis():
        time.sleep(_PROBE_SECONDS)
    logger.warning("Redis is back.")
    _probing.release()
    while postponed and not is_redis_down():
        postponed.popleft()()
