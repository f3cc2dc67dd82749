"""The rate limit of agents' keys. Each key has a bucket that holds a minute's requests and refills evenly.

With Redis the bucket is shared. Each process keeps its own besides, which is the limit while Redis is away.
"""

import asyncio
import math
import time
from dataclasses import dataclass, field
from functools import cache

import redis
from django.conf import settings
from redis.commands.core import AsyncScript

from skills_app.actions.workers import redis_outage

from .replies import Refused
from .snapshot import Caller

_REDIS_SECONDS = 0.5
# A high limit is drawn from Redis a tenth of a second's worth at a time, to spare most requests the trip.
_DRAWS_A_MINUTE = 600
# Gives how many were drawn, and the milliseconds until there is another.
_DRAW = """
local limit, wanted, clock = tonumber(ARGV[1]), tonumber(ARGV[2]), redis.call('TIME')
local now, bucket = clock[1] + clock[2] / 1e6, redis.call('HMGET', KEYS[1], 'left', 'at')
local left = math.min(limit, (bucket[1] or limit) + math.max(now - (bucket[2] or now), 0) * limit / 60)
local drawn = math.min(wanted, math.floor(left))
redis.call('HSET', KEYS[1], 'left', left - drawn, 'at', now)
redis.call('EXPIRE', KEYS[1], 60)
return {drawn, math.ceil((1 - left + drawn) * 60000 / limit)}
"""


@dataclass
class _Bucket:
    limit: int
    left: float
    filled_at: float
    # Drawn from the shared bucket and not used yet.
    drawn: int = 0
    shared_is_empty_until: float = 0
    drawing: asyncio.Lock = field(default_factory=asyncio.Lock)


_buckets: dict[int, _Bucket] = {}


async def admit(caller: Caller, limit: int) -> None:
    """Counts one request, or refuses it at no cost to the key."""
    now, bucket = time.monotonic(), _buckets.get(caller.key_id)
    if bucket is None or bucket.limit != limit:
        bucket = _buckets[caller.key_id] = _Bucket(limit, limit, now)
    bucket.left, bucket.filled_at = min(limit, bucket.left + (now - bucket.filled_at) * limit / 60), now
    if bucket.left < 1:
        raise _too_many(limit, max((1 - bucket.left) * 60 / limit, bucket.shared_is_empty_until - now))
    bucket.left -= 1
    if bucket.drawn:
        bucket.drawn -= 1
    elif settings.REDIS_URL and (seconds := await _wait_for_shared(caller.key_id, bucket)):
        bucket.left += 1
        raise _too_many(limit, seconds)


async def _wait_for_shared(key_id: int, bucket: _Bucket) -> float:
    """Returns the seconds until the shared bucket has room. With 0, the request has been counted."""
    async with bucket.drawing:
        if not bucket.drawn:
            if (seconds := bucket.shared_is_empty_until - time.monotonic()) > 0:
                return seconds
            if redis_outage.is_redis_down():
                return 0
            name, wanted = f"skill-console:rate:{key_id}:{bucket.limit}", bucket.limit // _DRAWS_A_MINUTE or 1
            try:
                async with asyncio.timeout(_REDIS_SECONDS):
                    bucket.drawn, milliseconds = await _script()([name], [bucket.limit, wanted])
            except (redis.RedisError, OSError) as error:
                redis_outage.report_redis_outage(error)
                return 0
            if not bucket.drawn:
                bucket.shared_is_empty_until = time.monotonic() + milliseconds / 1000
                return float(milliseconds / 1000)
        bucket.drawn -= 1
        return 0


@cache
def _script() -> AsyncScript:
    return settings.REDIS.async_client().register_script(_DRAW)


def _too_many(limit: int, seconds: float) -> Refused:
    wait = math.ceil(seconds)
    return Refused(
        429, f"This key may send {limit} requests a minute. Try again in {wait} s.", retry_after=wait
    )
