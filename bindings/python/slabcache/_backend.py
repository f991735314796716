"""What the backends for web frameworks share.

To them a value that no longer decodes is absent. A read leaves it in place,
since the workers of the last deploy may still be able to decode it.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._cache import Cache
from ._errors import SerializationError, ValueTooLargeError
from ._types import ABSENT, Duration

# A framework may make a backend for each thread or request. They all use one
# Cache, which stays open until the process ends.
_caches: dict[tuple[str, str], Cache] = {}


def shared_cache(path: str, options: Mapping[str, Any]) -> Cache:
    """The cache opens on first use, so a command that makes none creates no file."""
    identity = path, repr(sorted(options.items()))
    if identity not in _caches:
        _caches.setdefault(identity, Cache(path or None, **{"lazy": True, **options}))
    return _caches[identity]


get = Cache._get_if_decodable


def get_many(cache: Cache, keys: Iterable[str]) -> dict[str, Any]:
    keys = list(keys)
    try:
        return cache.get_many(keys)
    except SerializationError:
        values = {key: get(cache, key, ABSENT) for key in keys}
        return {key: value for key, value in values.items() if value is not ABSENT}


def add(cache: Cache, key: str, value: Any, ttl: Duration) -> bool:
    while not cache.add(key, value, ttl):
        # The token is read first, so that cas() fails if a good value has come since.
        item = cache.get_item(key, raw=True)
        if get(cache, key, ABSENT) is not ABSENT:
            return False
        if item is not None and cache.cas(key, value, item.cas, ttl):
            break
    return True


def increase(cache: Cache, key: str, delta: Any) -> Any:
    """Add any number, atomically, and keep the TTL. Return it, or ABSENT."""
    while True:
        try:
            value, token = cache.gets(key)
        except SerializationError:
            return ABSENT
        if token is None:
            return ABSENT
        total = value + delta  # The engine's own counters are unsigned.
        if cache.cas(key, total, token, keep_ttl=True):
            return total


def store_if_it_fits(
    cache: Cache, store: Callable[[], bool], logger: logging.Logger
) -> bool:
    try:
        return store()
    except ValueTooLargeError as error:
        # Where any item may be evicted, one that does not fit is only a miss to
        # come. Where none may be, the caller counts on the write.
        if cache.stats("settings")["evictions"] == "off":
            raise
        logger.warning("A value was not cached: %s", error)
        return False
