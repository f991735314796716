"""A Flask-Caching backend: CACHE_TYPE = "slabcache.flask.SlabCache"."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from flask import Flask
from flask_caching.backends.base import BaseCache

from . import _backend
from ._errors import InvalidArgumentError, SerializationError
from ._types import ABSENT

logger = logging.getLogger(__name__)

_Timeout = int | timedelta | None


class SlabCache(BaseCache):
    """`path` is the cache's file, and `options` are slabcache.Cache's."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        default_timeout: int = 300,
        key_prefix: str = "",
        ignore_delete_many_errors: bool = False,  # No delete fails.
        **options: Any,
    ) -> None:
        super().__init__(default_timeout)
        self.key_prefix = key_prefix
        self.cache = _backend.shared_cache(os.fspath(path), options)

    @classmethod
    def factory(
        cls, app: Flask, config: dict[str, Any], args: list[Any], kwargs: dict[str, Any]
    ) -> SlabCache:
        kwargs = {"key_prefix": config["CACHE_KEY_PREFIX"] or "", **kwargs}
        if not args and "path" not in kwargs:
            if not config["CACHE_DIR"]:
                raise InvalidArgumentError(
                    'set CACHE_DIR to a folder for the cache, or "path" in '
                    "CACHE_OPTIONS to its file"
                )
            kwargs["path"] = os.path.join(config["CACHE_DIR"], "flask.cache")
        return cls(*args, **kwargs)

    def _key(self, key: str) -> str:
        return f"{self.key_prefix}{key}"

    def get(self, key: str) -> Any:
        return _backend.get(self.cache, self._key(key), None)

    def get_many(self, *keys: str) -> list[Any]:
        names = list(map(self._key, keys))
        return list(map(_backend.get_many(self.cache, names).get, names))

    def has(self, key: str) -> bool:
        return _backend.get(self.cache, self._key(key), ABSENT) is not ABSENT

    def set(self, key: str, value: Any, timeout: _Timeout = None) -> bool:
        name, ttl = self._key(key), self._normalize_timeout(timeout)
        return self._store(lambda: self.cache.set(name, value, ttl))

    def add(self, key: str, value: Any, timeout: _Timeout = None) -> bool:
        name, ttl = self._key(key), self._normalize_timeout(timeout)
        return self._store(lambda: _backend.add(self.cache, name, value, ttl))

    def _store(self, store: Callable[[], bool]) -> bool:
        try:
            return _backend.store_if_it_fits(self.cache, store, logger)
        except SerializationError as error:  # Flask-Caching's own backends go on too.
            logger.warning("A value was not cached: %s", error)
            return False

    def delete(self, key: str) -> bool:
        return self.cache.delete(self._key(key))

    def clear(self) -> bool:
        """Delete the keys that have this backend's prefix."""
        self.cache.delete_prefix(self.key_prefix)
        return True

    def inc(self, key: str, delta: int = 1) -> Any:
        """Atomic, for either sign. It keeps the timeout."""
        name, ttl = self._key(key), self._normalize_timeout(None)
        while (total := _backend.increase(self.cache, name, delta)) is ABSENT:
            if _backend.add(self.cache, name, delta, ttl):
                return delta
        return total

    def dec(self, key: str, delta: int = 1) -> Any:
        return self.inc(key, -delta)
