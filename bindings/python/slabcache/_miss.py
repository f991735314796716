"""The load that a cached function's miss makes."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable
from typing import Any

from ._cache import Cache
from ._errors import (
    CacheFullError,
    ClosedError,
    ConflictError,
    Error,
    FileError,
    InvalidArgumentError,
    SerializationError,
)
from ._loading import Load, LoadOptions
from ._native import AFTER_MISS
from ._types import ABSENT
from ._versions import Run

# What keeps the cache from serving a call, but not the function from running.
_OUTAGES = CacheFullError, ClosedError, ConflictError, FileError, InvalidArgumentError

# A check of a function's values that takes less is worth no warning.
_SLOW_CHECK_SECONDS = 0.005


class Miss(Load):
    """Stores a result only under a version that held while the function ran."""

    # Returns what the caller gets, if a plain function returns a coroutine.
    on_coroutine: Callable[[Any], object] | None = None

    def __init__(
        self,
        cache: Cache,
        key: bytes,
        options: LoadOptions,
        function: object,
        run: Run | None,
        key_for: Callable[[bytes], bytes],
    ) -> None:
        """`run` is None under a name=. key_for(version) gives the call's key."""
        super().__init__(cache, key, options, function, _OUTAGES)
        self._run = run
        self._key_for = key_for
        self._start = time.monotonic()

    def finish(self, value: object) -> object:
        if self.on_coroutine is None or not inspect.iscoroutine(value):
            return super().finish(value)
        self.abandon()
        return self.on_coroutine(value)

    def store(self, value: object) -> None:
        if type(value) is object:
            reason = SerializationError("a bare object() would come back as another")
            self._warn("was not cached", reason)
            return
        if self._run is None or self._holder is None:
            super().store(value)
            return
        seconds, first_check = time.monotonic() - self._start, self._run.check_seconds()
        try:
            key = self._key_for(self._run.final_version())
            if key == self._key:
                super().store(value)
            else:
                self._store_under(key, value)
        except Error as error:
            self._warn("was not cached", error)
        # Take the quicker check, since a garbage collection may have slowed the other.
        check = min(first_check, self._run.check_seconds())
        if check > max(seconds, _SLOW_CHECK_SECONDS):
            advice = Error(
                f"each call takes {check * 1000:.0f} ms to check the tables that it "
                "uses. If they never change, make them read-only, keep them in an "
                "object with a __cache_key__(), or give @cached a name="
            )
            self._warn("is quicker to compute than to look up", advice)

    def abandon(self) -> bool:
        try:
            if self._run is not None:
                self._run.end()
        finally:
            has_stood = super().abandon()
        return has_stood

    def _store_under(self, key: bytes, value: object) -> None:
        """Take the new lease before giving up the old, to miss no invalidation."""
        cache, (ttl, stale, tags, timeout) = self._cache, self._options
        _, lease, is_own = cache._load_begin(
            key, timeout, stale, tags, AFTER_MISS, ABSENT
        )
        if not is_own:
            return
        is_stored = False
        try:
            is_stored = self.abandon() and cache._load_finish(key, value, ttl, lease)
        finally:
            if not is_stored:
                cache._load_abandon(key, lease)
