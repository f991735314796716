"""A storage for the limits package, and so for Flask-Limiter and SlowAPI.

Importing this module registers the schemes slabcache:// and async+slabcache://.
"""

from __future__ import annotations

import array
import bisect
import math
import time
import urllib.parse
from collections.abc import Callable
from typing import Any

from limits.aio import storage as aio
from limits.errors import ConfigurationError
from limits.storage import MovingWindowSupport, SlidingWindowCounterSupport, Storage

from . import _backend
from ._errors import FLAGS, Error

_PREFIX = "limits:"


class SlabCacheStorage(Storage, MovingWindowSupport, SlidingWindowCounterSupport):
    """slabcache:///PATH?OPTION=VALUE, where the options are slabcache.Cache's.

    Each hit is one atomic write, so no two workers can both take the last one.
    """

    STORAGE_SCHEME = ["slabcache"]  # noqa: RUF012

    def __init__(self, uri: str, wrap_exceptions: bool = False, **options: Any):
        super().__init__(uri, wrap_exceptions)
        address = urllib.parse.urlsplit(uri)
        path = urllib.parse.unquote(address.netloc + address.path)
        if not path:
            raise ConfigurationError(f"{uri} names no file, as slabcache:///a/b does")
        query = dict(urllib.parse.parse_qsl(address.query))
        # A query gives only text, which Cache's other arguments do not take.
        if others := query.keys() - FLAGS.keys():
            raise ConfigurationError(
                f"{uri} has {min(others)}, but can give only {', '.join(FLAGS)}. "
                "Give other arguments of Cache in storage_options"
            )
        self.cache = _backend.shared_cache(path, {**query, **options})

    @property
    def base_exceptions(self) -> type[Exception]:
        return Error

    def check(self) -> bool:
        try:
            self.cache.get(_PREFIX)
        except Error:
            return False
        return True

    def reset(self) -> int:
        return self.cache.delete_prefix(_PREFIX)

    def clear(self, key: str) -> None:
        self.cache.delete_many(_key(kind, key) for kind in ("fixed", "moving"))

    # ---- Fixed windows: a counter that expires ----

    def incr(self, key: str, expiry: int, amount: int = 1) -> int:
        return self.cache.incr(_key("fixed", key), amount, initial=0, ttl=expiry) or 0

    def get(self, key: str) -> int:
        return int(self.cache.get(_key("fixed", key), 0))

    def get_expiry(self, key: str) -> float:
        item = self.cache.get_item(_key("fixed", key))
        return time.time() + ((item and item.ttl) or 0)

    # ---- Moving windows: the time of each hit, oldest first ----

    def acquire_entry(self, key: str, limit: int, expiry: int, amount: int = 1) -> bool:
        def with_hit(stored: bytes) -> bytes | None:
            now = time.time()
            hits = _hits_since(stored, now - expiry)
            if len(hits) + amount > limit:
                return None
            # The clock may have been set back, and the times must stay in order.
            hits.extend([max([now, *hits[-1:]])] * amount)
            return hits.tobytes()

        return self._update(_key("moving", key), with_hit, expiry)

    def get_moving_window(self, key: str, limit: int, expiry: int) -> tuple[float, int]:
        now = time.time()
        hits = _hits_since(self.cache.get(_key("moving", key), b""), now - expiry)
        return hits[0] if hits else now, len(hits)

    # ---- Sliding windows: a window's number, the last one's count and its own ----

    def acquire_sliding_window_entry(
        self, key: str, limit: int, expiry: int, amount: int = 1
    ) -> bool:
        def with_hit(stored: bytes) -> bytes | None:
            window, elapsed = divmod(time.time(), expiry)
            previous, current = _counts(stored, int(window))
            weighted = previous * (expiry - elapsed) / expiry + current
            if math.floor(weighted) + amount > limit:
                return None
            return b"%d %d %d" % (window, previous, current + amount)

        return self._update(_key("sliding", key), with_hit, 2 * expiry)

    def get_sliding_window(
        self, key: str, expiry: int
    ) -> tuple[int, float, int, float]:
        stored = self.cache.get(_key("sliding", key), b"")
        window, elapsed = divmod(time.time(), expiry)
        previous, current = _counts(stored, int(window))
        left = expiry - elapsed
        return previous, left if previous else 0.0, current, left + expiry

    def clear_sliding_window(self, key: str, expiry: int) -> None:
        self.cache.delete(_key("sliding", key))

    def _update(
        self, key: str, change: Callable[[bytes], bytes | None], ttl: int
    ) -> bool:
        """Store change(value) atomically, unless it is None."""
        while True:
            stored, token = self.cache.gets(key, b"")
            if (value := change(stored)) is None:
                return False
            if token is None:
                if self.cache.add(key, value, ttl):
                    return True
            elif self.cache.cas(key, value, token, ttl):
                return True


def _key(kind: str, key: str) -> str:
    return f"{_PREFIX}{kind}:{key}"


def _hits_since(stored: bytes, start: float) -> array.array[float]:
    hits = array.array("d", stored)
    return hits[bisect.bisect_left(hits, start) :]


def _counts(stored: bytes, window: int) -> tuple[int, int]:
    stored_window, previous, current = map(int, stored.split() or (0, 0, 0))
    if stored_window >= window:
        return previous, current
    return current if stored_window == window - 1 else 0, 0


def _forwarded(name: str) -> Any:
    async def method(self: AsyncSlabCacheStorage, *args: Any, **kwargs: Any) -> Any:
        return getattr(self._storage, name)(*args, **kwargs)

    return method


class AsyncSlabCacheStorage(
    aio.Storage, aio.MovingWindowSupport, aio.SlidingWindowCounterSupport
):
    """The same for limits.aio. No call waits, so none needs a thread."""

    STORAGE_SCHEME = ["async+slabcache"]  # noqa: RUF012

    def __init__(self, uri: str, wrap_exceptions: bool = False, **options: Any):
        super().__init__(uri, wrap_exceptions)
        self._storage = SlabCacheStorage(uri, **options)

    @property
    def base_exceptions(self) -> type[Exception]:
        return Error

    check = _forwarded("check")
    reset = _forwarded("reset")
    clear = _forwarded("clear")
    incr = _forwarded("incr")
    get = _forwarded("get")
    get_expiry = _forwarded("get_expiry")
    acquire_entry = _forwarded("acquire_entry")
    get_moving_window = _forwarded("get_moving_window")
    acquire_sliding_window_entry = _forwarded("acquire_sliding_window_entry")
    get_sliding_window = _forwarded("get_sliding_window")
    clear_sliding_window = _forwarded("clear_sliding_window")
