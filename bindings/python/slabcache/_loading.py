"""One caller's part in get-or-load, for plain and async callers alike."""

from __future__ import annotations

import contextlib
import threading
import time
import warnings
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, NamedTuple

from . import _native
from ._errors import (
    CacheFullError,
    CacheWarning,
    ClosedError,
    InvalidArgumentError,
    ValueTooLargeError,
)
from ._types import ABSENT, Duration, Key

DEFAULT_TIMEOUT = 60.0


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
        ttl: Duration | None,
        timeout: Duration,
    ) -> None:
        self._cache = cache
        self._key = key
        self._claim = cache_identity, key.encode() if isinstance(key, str) else key
        self._ttl = ttl
        self._timeout = to_timeout(timeout)
        self._leased_at = 0.0
        self._value: Any = ABSENT
        self._holder: _Holder | None = None
        self._stored = False

    def run(self, loader: Callable[[], Any]) -> Any:
        try:
            for pause in self._pauses(blocks_thread=True):
                time.sleep(pause)
            if self._value is ABSENT:
                self._finish(loader())
            return self._value
        finally:
            self._release()

    async def arun(self, loader: Callable[[], Awaitable[Any]]) -> Any:
        import asyncio  # It takes longer to import than this whole package.

        try:
            for pause in self._pauses(blocks_thread=False):
                await asyncio.sleep(pause)
            if self._value is ABSENT:
                self._finish(await loader())
            return self._value
        finally:
            self._release()

    def _pauses(self, *, blocks_thread: bool) -> Iterator[float]:
        """Yield seconds to sleep, while another caller is worth waiting for."""
        start = time.monotonic()
        while True:
            try:
                self._value, lease = self._cache._load_begin(
                    self._key, self._timeout, ABSENT
                )
            except CacheFullError:  # No room even for a lease.
                return
            if lease is not None:
                self._hold(lease)
                return
            if self._value is not ABSENT or self._is_own(blocks_thread):
                return
            pause = _native.load_pause(time.monotonic() - start, self._timeout)
            if pause == 0:
                return
            yield pause

    def _finish(self, value: object) -> None:
        self._value = value
        if self._holder is None:
            return
        try:
            self._stored = self._cache._load_finish(
                self._key, value, self._ttl, self._holder.lease
            )
        except (CacheFullError, ValueTooLargeError):
            return
        if not self._stored and time.monotonic() - self._leased_at >= self._timeout:
            warnings.warn(
                f"a loader outlasted its timeout of {self._timeout:g} s, so its "
                "result was not stored",
                CacheWarning,
                stacklevel=4,
            )

    def _release(self) -> None:
        if self._holder is None:
            return
        if _holders.get(self._claim) is self._holder:
            _holders.pop(self._claim, None)
        _callers.set(_callers.get() - {self._holder})
        if not self._stored:
            with contextlib.suppress(ClosedError):
                self._cache._load_abandon(self._key, self._holder.lease)

    def _hold(self, lease: int) -> None:
        self._holder = _holders[self._claim] = _Holder(threading.get_ident(), lease)
        _callers.set(_callers.get() | {self._holder})
        self._leased_at = time.monotonic()

    def _is_own(self, blocks_thread: bool) -> bool:
        """Whether the lease's holder cannot go on until this caller does."""
        holder = _holders.get(self._claim)
        return holder is not None and (
            holder in _callers.get()
            or (blocks_thread and holder.thread == threading.get_ident())
        )


def to_timeout(timeout: Duration) -> float:
    seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
    if not seconds > 0:
        raise InvalidArgumentError(f"timeout must be positive, not {timeout!r}")
    return seconds
