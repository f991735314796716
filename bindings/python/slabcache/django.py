"""A Django cache backend: "BACKEND": "slabcache.django.SlabCache"."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from asgiref.sync import sync_to_async
from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache

from ._cache import Cache
from ._errors import CacheFullError, ValueTooLargeError
from ._native import MAX_KEY_SIZE
from ._types import ABSENT, Key

logger = logging.getLogger(__name__)

# Django makes a backend for each thread and async context, and closes it after
# each request. They all use one Cache, which stays open until the process ends.
_caches: dict[tuple[str, str], Cache] = {}


class SlabCache(BaseCache):
    """LOCATION is the cache's file, and OPTIONS are slabcache.Cache's."""

    def __init__(self, location: str | os.PathLike[str], params: dict[str, Any]):
        super().__init__(params)
        options = {
            name.lower(): value
            for name, value in params.get("OPTIONS", {}).items()
            if name not in ("MAX_ENTRIES", "CULL_FREQUENCY")  # BaseCache's own.
        }
        path = os.fspath(location)
        identity = path, repr(sorted(options.items()))
        if identity not in _caches:
            _caches.setdefault(identity, Cache(path or None, **options))
        self.cache = _caches[identity]

    def _key(self, key: Any, version: int | None) -> Key:
        data = self.make_and_validate_key(key, version).encode(errors="surrogatepass")
        if len(data) <= MAX_KEY_SIZE:
            return data
        # No UTF-8 holds the byte 0xff, so this is never another key as written.
        return data[:128] + b"\xff" + hashlib.blake2b(data).digest()

    def _ttl(self, timeout: Any) -> float:
        """Django's None is never, and its 0 has already passed."""
        if timeout is DEFAULT_TIMEOUT:
            timeout = self.default_timeout
        return 0 if timeout is None else timeout or -1

    def _store(
        self, store: Callable[[Key, Any, float], bool], key: Key, value: Any, ttl: float
    ) -> bool:
        try:
            return store(key, value, ttl)
        except ValueTooLargeError as error:
            # Where any item may be evicted, one that does not fit is only a
            # miss to come. Where none may be, the caller counts on the write.
            if self.cache.stats("settings")["evictions"] == "off":
                raise
            logger.warning("A value was not cached: %s", error)
            return False

    def get(self, key: Any, default: Any = None, version: int | None = None) -> Any:
        return self.cache.get(self._key(key, version), default)

    def get_many(
        self, keys: Iterable[Any], version: int | None = None
    ) -> dict[Any, Any]:
        names = {self._key(key, version): key for key in keys}
        return {names[key]: value for key, value in self.cache.get_many(names).items()}

    def has_key(self, key: Any, version: int | None = None) -> bool:
        return self._key(key, version) in self.cache

    def set(
        self,
        key: Any,
        value: Any,
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
    ) -> None:
        self._store(self.cache.set, self._key(key, version), value, self._ttl(timeout))

    def add(
        self,
        key: Any,
        value: Any,
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
    ) -> bool:
        name = self._key(key, version)
        return self._store(self.cache.add, name, value, self._ttl(timeout))

    def set_many(
        self,
        data: Mapping[Any, Any],
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
    ) -> list[Any]:
        ttl = self._ttl(timeout)
        failed = []
        for key, value in data.items():
            try:
                self.cache.set(self._key(key, version), value, ttl)
            except (CacheFullError, ValueTooLargeError):
                failed.append(key)
        return failed

    def get_or_set(
        self,
        key: Any,
        default: Any,
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
    ) -> Any:
        """Of the workers that miss together, one calls `default`."""
        if not callable(default):
            return super().get_or_set(key, default, timeout, version)
        name = self._key(key, version)
        value = self.cache.get(name, ABSENT)
        if value is ABSENT:
            value = self.cache.get_or_load(name, default, self._ttl(timeout))
            value = self.cache.get(name, value)  # Another write may have won.
        return value

    def touch(
        self, key: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None
    ) -> bool:
        return self.cache.touch(self._key(key, version), self._ttl(timeout))

    def incr(self, key: Any, delta: int = 1, version: int | None = None) -> Any:
        """Atomic, for any number and either sign. It keeps the timeout."""
        name = self._key(key, version)
        while True:
            value, token = self.cache.gets(name)
            if token is None:
                raise ValueError(f"Key '{key}' not found")
            total = value + delta  # The engine's own counters are unsigned.
            if self.cache.cas(name, total, token, keep_ttl=True):
                return total

    def delete(self, key: Any, version: int | None = None) -> bool:
        return self.cache.delete(self._key(key, version))

    def clear(self) -> None:
        self.cache.clear()

    # These never wait, so they need no thread. Writes keep Django's, because
    # pickling a value may query the database.

    async def aget(
        self, key: Any, default: Any = None, version: int | None = None
    ) -> Any:
        return self.get(key, default, version)

    async def ahas_key(self, key: Any, version: int | None = None) -> bool:
        return self.has_key(key, version)

    async def aincr(self, key: Any, delta: int = 1, version: int | None = None) -> Any:
        return self.incr(key, delta, version)

    async def aset_many(
        self,
        data: Mapping[Any, Any],
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
    ) -> list[Any]:
        return await sync_to_async(self.set_many)(data, timeout, version)
