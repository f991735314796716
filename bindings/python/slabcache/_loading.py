"""One caller's part in get-or-load, for plain and async callers alike."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, NamedTuple

from . import _native
from ._errors import (
    CacheFullError,
    ClosedError,
    InvalidArgumentError,
    ValueTooLargeError,
)
from ._types import ABSENT, Duration, Key

DEFAULT_TIMEOUT = 60.0

logger = logging.getLogger("slabcache")


class LoadOptions(NamedTuple):
    """How a value is loaded and kept, as get_or_load() describes."""

    ttl: Duration | None
    stale: Duration | None
    tags: Iterable[Key]
    timeout: Duration


class _Holder(NamedTuple):
    thread: int
    lease: int


# Who in this process holds the lease on each key of each cache, and which
# loaders the running code was called from. A caller must not wait for itself.
_holders: dict[tuple[str, bytes], _Holder] = {}
_callers: ContextVar[frozenset[_Holder]] = ContextVar("loaders", default=frozenset())


class Load:
    """Waits for a missing key, or loads it. Each object runs once.

    The engine says how long to pause and when to give up. The sleeping is done
    here, so that Ctrl-C, other threads, tasks and greenlets all get their turn.
    """

    def __init__(
        self,
        cache: _native.Handle,
        cache_identity: str,
        key: Key,
        options: LoadOptions,
    ) -> None:
        self._cache = cache
        self._key = key
        self._claim = cache_identity, key.encode() if isinstance(key, str) else key
        self._ttl = options.ttl
        self._stale = options.stale or 0
        self._tags = to_tags(options.tags)
        self._timeout = to_timeout(options.timeout)
        self._value: Any = ABSENT  # With a lease, this is the stale one.
        self._holder: _Holder | None = None

    def run(self, loader: Callable[[], Any]) -> Any:
        try:
            for pause in self._pauses(blocks_thread=True):
                time.sleep(pause)
            if self._holder is None and self._value is not ABSENT:
                return self._value
            try:
                value = loader()
            except Exception:
                if self._falls_back():
                    return self._value
                raise
            return self._finish(value)
        finally:
            self._abandon()

    async def arun(self, loader: Callable[[], Awaitable[Any]]) -> Any:
        import asyncio  # It takes longer to import than this whole package.

        try:
            for pause in self._pauses(blocks_thread=False):
                await asyncio.sleep(pause)
            if self._holder is None and self._value is not ABSENT:
                return self._value
            try:
                value = await loader()
            except Exception:
                if self._falls_back():
                    return self._value
                raise
            return self._finish(value)
        finally:
            self._abandon()

    def _pauses(self, *, blocks_thread: bool) -> Iterator[float]:
        """Yield seconds to sleep, while another caller is worth waiting for."""
        start = time.monotonic()
        lease = 0
        while True:
            try:
                self._value, lease, is_own = self._cache._load_begin(
                    self._key, self._timeout, self._stale, self._tags, lease, ABSENT
                )
            except CacheFullError:  # No room even for a lease.
                return
            if is_own:
                self._hold(lease)
                return
            if self._value is not ABSENT or self._holder_needs_us(blocks_thread):
                return
            pause = _native.load_pause(time.monotonic() - start, self._timeout)
            if pause == 0:
                return
            yield pause

    def _falls_back(self) -> bool:
        """Whether, the loader having just raised, a stale value will do instead."""
        if not self._abandon() or self._value is ABSENT:
            return False
        logger.warning("A reload failed, so the stale value stays", exc_info=True)
        return True

    def _finish(self, value: object) -> object:
        if self._holder is not None:
            try:
                self._cache._load_finish(
                    self._key, value, self._ttl, self._holder.lease
                )
            except (CacheFullError, ValueTooLargeError) as error:
                logger.warning("A loaded value was not cached: %s", error)
            self._let_go()  # Storing ends the lease, even if it is refused.
        return value

    def _abandon(self) -> bool:
        """Give up any lease, and return whether it still stood."""
        holder = self._let_go()
        try:
            return holder is not None and self._cache._load_abandon(
                self._key, holder.lease
            )
        except ClosedError:
            return False

    def _hold(self, lease: int) -> None:
        self._holder = _holders[self._claim] = _Holder(threading.get_ident(), lease)
        _callers.set(_callers.get() | {self._holder})

    def _let_go(self) -> _Holder | None:
        holder, self._holder = self._holder, None
        if holder is not None:
            if _holders.get(self._claim) is holder:
                _holders.pop(self._claim, None)
            _callers.set(_callers.get() - {holder})
        return holder

    def _holder_needs_us(self, blocks_thread: bool) -> bool:
        """Whether the lease's holder cannot go on until this caller does."""
        holder = _holders.get(self._claim)
        return holder is not None and (
            holder in _callers.get()
            or (blocks_thread and holder.thread == threading.get_ident())
        )


def to_tags(tags: Iterable[Key]) -> tuple[Key, ...]:
    if isinstance(tags, str | bytes):
        raise TypeError("expected an iterable of tags, not one tag")
    return tuple(tags)


def to_timeout(timeout: Duration) -> float:
    seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
    if not seconds > 0:
        raise InvalidArgumentError(f"timeout must be positive, not {timeout!r}")
    return seconds
