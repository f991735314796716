"""One caller's part in get-or-load, for plain and async callers alike."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextvars import ContextVar
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._errors import CacheFullError, Error, InvalidArgumentError, SerializationError
from ._types import ABSENT, Duration, Key
from ._warning import logger, warn_once

if TYPE_CHECKING:
    from ._cache import Cache

DEFAULT_TIMEOUT = 60.0


class LoadOptions(NamedTuple):
    """How a value is loaded and kept, as get_or_load() describes."""

    ttl: Duration | None
    stale: Duration
    tags: tuple[Key, ...]
    timeout: float

    @classmethod
    def checked(
        cls,
        ttl: Duration | None = None,
        stale: Duration | None = None,
        tags: Iterable[Key] = (),
        timeout: Duration = DEFAULT_TIMEOUT,
    ) -> LoadOptions:
        """Refuse a bad option now, and not once the loader has run."""
        if ttl is not None:
            _native.to_milliseconds(ttl)
        if stale is not None and _native.to_milliseconds(stale) < 0:
            raise InvalidArgumentError(f"stale cannot be negative, as {stale!r} is")
        if _native.to_milliseconds(timeout) <= 0:
            raise InvalidArgumentError(f"timeout must be positive, not {timeout!r}")
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        return cls(ttl, stale or 0, to_tags(tags), seconds)


def to_tags(tags: Iterable[Key]) -> tuple[Key, ...]:
    if isinstance(tags, str | bytes):
        raise TypeError("expected an iterable of tags, not one tag")
    if not isinstance(tags, Iterable):
        raise TypeError(f"tags must be an iterable, not {tags!r}")
    listed = tuple(tags)
    for tag in listed:
        if not isinstance(tag, str | bytes):
            raise TypeError(f"each of the tags must be str or bytes, not {tag!r}")
    return listed


class _Holder(NamedTuple):
    thread: int | None  # None for a task.
    lease: int
    outer: _Holder | None  # Whose loader this one was called from.


# Who in this process holds the lease on each key of each cache, and the
# innermost loader that the running code is in. A caller must not wait for itself.
_holders: dict[tuple[str, bytes], _Holder] = {}
_innermost: ContextVar[_Holder | None] = ContextVar("loader", default=None)


class Load:
    """Waits for a missing key, or loads it. Each object serves one call.

    It is for a caller whose get has just missed. That caller first waits. If
    that returns true, it runs the loader, and then calls finish() or falls_back().
    run() and arun() do all of that.

    The engine says how long to pause and when to give up. The sleeping is done
    here, so that Ctrl-C, other threads, tasks and greenlets all get their turn.
    """

    def __init__(
        self,
        cache: Cache,
        key: Key,
        options: LoadOptions,
        source: object,
        tolerated: tuple[type[Error], ...] = (CacheFullError,),
    ) -> None:
        """Warnings name `source`. After a `tolerated` error, it loads uncached."""
        self.value: Any = ABSENT  # With a lease, this is the stale one.
        self.was_overtaken = False  # Whether the key changed during the load.
        self._cache = cache
        self._key = key
        self._claim = cache._identity, _native.key_bytes(key)
        self._options = options
        self._source = source
        self._tolerated = tolerated
        self._holder: _Holder | None = None
        self._has_finished = False

    def run(self, loader: Callable[[], Any]) -> Any:
        return self.complete(loader) if self.wait() else self.value

    def complete(self, loader: Callable[[], Any]) -> Any:
        """What run() does once it is the caller's turn."""
        try:
            value = loader()
        except BaseException as error:
            if self.falls_back(error):
                return self.value
            raise
        return self.finish(value)

    async def arun(self, loader: Callable[[], Awaitable[Any]]) -> Any:
        return await self.acomplete(loader) if await self.wait_async() else self.value

    async def acomplete(self, loader: Callable[[], Awaitable[Any]]) -> Any:
        """What arun() does once it is the caller's turn."""
        try:
            value = await loader()
        except BaseException as error:
            if self.falls_back(error):
                return self.value
            raise
        return self.finish(value)

    def wait(self) -> bool:
        """Return whether the caller is to load. If not, `value` is the result."""
        must_load = False
        try:
            for pause in self._pauses(blocks_thread=True):
                time.sleep(pause)
            must_load = self._holder is not None or self.value is ABSENT
        finally:
            if not must_load:
                self.abandon()
        return must_load

    async def wait_async(self) -> bool:
        must_load = False
        try:
            for pause in self._pauses(blocks_thread=False):
                if (sleep := _async_sleep()) is None:
                    break
                await sleep(pause)
            must_load = self._holder is not None or self.value is ABSENT
        finally:
            if not must_load:
                self.abandon()
        return must_load

    def finish(self, value: object) -> object:
        """Store the loader's result if that can be done, and return it."""
        try:
            self.store(value)
        finally:
            self.abandon()
        return value

    def store(self, value: object) -> None:
        """The part of finish() that may run on another thread."""
        if (holder := self._holder) is not None:
            try:
                ttl = self._options.ttl
                is_stored = self._cache._load_finish(
                    self._key, value, ttl, holder.lease
                )
            except Error as error:
                self._warn("was not cached", error)
            else:
                self._has_finished = True
                self.was_overtaken = not is_stored

    def falls_back(self, error: BaseException) -> bool:
        """Take the loader's failure. Return whether `value` will do instead."""
        if not self.abandon() or self.value is ABSENT:
            return False
        if not isinstance(error, Exception):  # Such as a cancellation.
            return False
        logger.warning("A reload failed, so the stale value stays", exc_info=error)
        return True

    def abandon(self) -> bool:
        """Give up any lease, and return whether it still stood."""
        holder, self._holder = self._holder, None
        if holder is None:
            return False
        if _holders.get(self._claim) is holder:
            _holders.pop(self._claim, None)
        if _innermost.get() is holder:
            _innermost.set(holder.outer)
        try:
            return not self._has_finished and self._cache._load_abandon(
                self._key, holder.lease
            )
        except Error:  # The lease lapses by itself.
            return False

    def _pauses(self, *, blocks_thread: bool) -> Iterator[float]:
        """Yield seconds to sleep, while another caller is worth waiting for."""
        _, stale, tags, timeout = self._options
        start = time.monotonic()
        lease = _native.AFTER_MISS
        has_met_undecodable = False
        while True:
            try:
                self.value, lease, is_own = self._cache._load_begin(
                    self._key, timeout, stale, tags, lease, ABSENT
                )
            except SerializationError as error:
                # That deleted the value, unless it is stale and being replaced.
                self._warn("was computed again", error)
                if has_met_undecodable:
                    return
                has_met_undecodable = True
                continue
            except self._tolerated as error:
                self._warn("was not cached", error)
                return
            if is_own:
                self._hold(lease, threading.get_ident() if blocks_thread else None)
                return
            if self.value is not ABSENT or self._would_deadlock(blocks_thread):
                return
            pause = _native.load_pause(time.monotonic() - start, timeout)
            if pause == 0:
                return
            yield pause

    def _hold(self, lease: int, thread: int | None) -> None:
        self._holder = _Holder(thread, lease, _innermost.get())
        _holders[self._claim] = self._holder
        _innermost.set(self._holder)

    def _would_deadlock(self, blocks_thread: bool) -> bool:
        """Whether the lease's holder may be unable to go on until this caller does."""
        holder = _holders.get(self._claim)
        if holder is None:
            return False
        caller = _innermost.get()
        while caller is not None and caller is not holder:
            caller = caller.outer
        # A task may need any thread: its loop's, or one of a pool that waiters fill.
        needs_thread = holder.thread in (None, threading.get_ident())
        return caller is holder or (blocks_thread and needs_thread)

    def _warn(self, outcome: str, error: Error) -> None:
        warn_once(self._cache._warned, self._source, outcome, error)


def _async_sleep() -> Callable[[float], Awaitable[None]] | None:
    """Return the sleep() of the running loop. anyio runs on one of these two."""
    for module, probe in ("asyncio", "asyncio"), ("trio", "trio.lowlevel"):
        try:
            if module in sys.modules and sys.modules[probe].current_task():
                sleep: Callable[[float], Awaitable[None]] = sys.modules[module].sleep
                return sleep
        except RuntimeError:  # That library is not the one running.
            continue
    return None
