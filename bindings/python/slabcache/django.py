"""A Django cache backend: "BACKEND": "slabcache.django.SlabCache"."""

from __future__ import annotations

import inspect
import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

from asgiref.sync import sync_to_async
from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache

from . import _backend
from ._errors import CacheFullError, ValueTooLargeError
from ._loading import Load, LoadOptions
from ._types import ABSENT

logger = logging.getLogger(__name__)


class SlabCache(BaseCache):
    """LOCATION is the cache's file, and OPTIONS are slabcache.Cache's."""

    def __init__(self, location: str | os.PathLike[str], params: dict[str, Any]):
        super().__init__(params)
        options = {
            name.lower(): value
            for name, value in params.get("OPTIONS", {}).items()
            if name not in ("MAX_ENTRIES", "CULL_FREQUENCY")  # BaseCache's own.
        }
        self.cache = _backend.shared_cache(os.fspath(location), options)

    def _key(self, key: Any, version: int | None) -> str:
        return self.make_and_validate_key(key, version)

    def _ttl(self, timeout: Any) -> float:
        """Django's None is never, and its 0 has already passed."""
        if timeout is DEFAULT_TIMEOUT:
            timeout = self.default_timeout
        return 0 if timeout is None else timeout or -1

    def get(self, key: Any, default: Any = None, version: int | None = None) -> Any:
        return _backend.get(self.cache, self._key(key, version), default)

    def get_many(
        self, keys: Iterable[Any], version: int | None = None
    ) -> dict[Any, Any]:
        names = {self._key(key, version): key for key in keys}
        found = _backend.get_many(self.cache, names)
        return {names[name]: value for name, value in found.items()}

    def has_key(self, key: Any, version: int | None = None) -> bool:
        return self.get(key, ABSENT, version) is not ABSENT

    def set(
        self,
        key: Any,
        value: Any,
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
    ) -> None:
        name, ttl = self._key(key, version), self._ttl(timeout)
        _backend.store_if_it_fits(
            self.cache, lambda: self.cache.set(name, value, ttl), logger
        )

    def add(
        self,
        key: Any,
        value: Any,
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
    ) -> bool:
        name, ttl = self._key(key, version), self._ttl(timeout)
        return _backend.store_if_it_fits(
            self.cache, lambda: _backend.add(self.cache, name, value, ttl), logger
        )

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
        value = _backend.get(self.cache, name, ABSENT)
        if value is not ABSENT:
            return value
        load = self._new_load(name, default, timeout)
        value = load.run(default)
        return _backend.get(self.cache, name, value) if load.was_overtaken else value

    async def aget_or_set(
        self,
        key: Any,
        default: Any,
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
    ) -> Any:
        """As get_or_set(), but `default` may also be an async function."""
        if not callable(default):
            return await super().aget_or_set(key, default, timeout, version)
        name = self._key(key, version)
        value = _backend.get(self.cache, name, ABSENT)
        if value is not ABSENT:
            return value
        load = self._new_load(name, default, timeout)
        if not await load.wait_async():
            return load.value
        try:
            value = default()
            if inspect.isawaitable(value):
                value = await value
            await sync_to_async(load.store)(value)
        finally:
            load.abandon()
        return _backend.get(self.cache, name, value) if load.was_overtaken else value

    def _new_load(self, name: str, loader: object, timeout: Any) -> Load:
        return Load(self.cache, name, LoadOptions.checked(self._ttl(timeout)), loader)

    def touch(
        self, key: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None
    ) -> bool:
        return self.cache.touch(self._key(key, version), self._ttl(timeout))

    def incr(self, key: Any, delta: int = 1, version: int | None = None) -> Any:
        """Atomic, for any number and either sign. It keeps the timeout."""
        total = _backend.increase(self.cache, self._key(key, version), delta)
        if total is ABSENT:
            raise ValueError(f"Key '{key}' not found")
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
