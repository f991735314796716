"""The stream of events that Cache.listen() returns."""

from __future__ import annotations

import collections
import contextlib
import math
import os
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from . import _native
from ._errors import ClosedError, InvalidArgumentError
from ._types import Duration, Key

_NAMES = {bit: name for name, bit in _native.EVENT_KINDS.items()}
_BITS = {**_native.EVENT_KINDS, "removals": _native.REMOVALS}

# Events for each release of the GIL, and the longest wait for them. Ctrl-C and
# close() are noticed in between.
_BATCH = 4096
_LONGEST_WAIT_MS = 50


class Event(NamedTuple):
    """A call on a key, or the end of its item."""

    kind: str
    key: Key
    size: int  # Of the stored value, if there is one.
    ttl: float | None  # The seconds that were left, or None if it had no end.
    weight: int  # How many events it stands for: 1 unless it is sampled.


class Listener:
    """Iterating waits for each event, and ends when this or the cache is closed."""

    def __init__(
        self,
        cache: _native.Handle,
        kinds: Iterable[str],
        prefix: Key,
        max_rate: int,
        sample: Literal["keys", "events"],
    ) -> None:
        bits = 0
        for kind in kinds:
            if not isinstance(kind, str) or kind not in _BITS:
                raise InvalidArgumentError(
                    f"{kind!r} is no kind of event; the kinds are {', '.join(_BITS)}"
                )
            bits |= _BITS[kind]
        if sample not in ("keys", "events"):
            raise InvalidArgumentError('sample must be "keys" or "events"')
        if not isinstance(max_rate, int) or not 0 <= max_rate < 2**64:
            raise InvalidArgumentError("max_rate must be a whole number, 0 or more")
        self._cache = cache  # The stream ends if the cache is collected.
        self._stream: _native.Listener | None = _native.Listener(
            cache, bits, prefix, max_rate, sample == "keys"
        )
        self._taken: collections.deque[Event] = collections.deque()
        self._lost = 0
        self._process = os.getpid()
        self._lock = threading.Lock()

    @property
    def lost(self) -> int:
        """How many events were overwritten before they could be read."""
        return self._lost

    def get(self, timeout: Duration | None = None) -> Event | None:
        """Return the next event, or None if none comes within the timeout."""
        wait_ms = math.inf if timeout is None else _native.to_milliseconds(timeout)
        start = time.monotonic()
        while True:
            left_ms = max(wait_ms - 1000 * (time.monotonic() - start), 0)
            with self._own_lock():
                if not self._taken:
                    self._take(math.ceil(min(left_ms, _LONGEST_WAIT_MS)))
                if self._taken:
                    return self._taken.popleft()
            if left_ms == 0:
                return None

    def drain(self) -> list[Event]:
        """Return the events that are waiting now."""
        with self._own_lock():
            # Busy writers could keep it going for ever. The engine holds fewer.
            for _ in range(32):
                if self._take(0) < _BATCH:
                    break
            events = list(self._taken)
            self._taken.clear()
            return events

    def close(self) -> None:
        """Stop listening. Any thread may call this, at any moment."""
        self._stream = None

    def __iter__(self) -> Iterator[Event]:
        with contextlib.suppress(ClosedError):
            while event := self.get():
                yield event

    def __enter__(self) -> Listener:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _own_lock(self) -> threading.Lock:
        # A forked child starts afresh. A thread that it lacks may hold the lock.
        if self._process != os.getpid():
            self._lock, self._taken = threading.Lock(), collections.deque()
            self._process = os.getpid()
        return self._lock

    def _take(self, wait_ms: int) -> int:
        if (stream := self._stream) is None:
            raise ClosedError("the listener has been closed")
        batch = stream.take(_BATCH, wait_ms)
        self._lost = stream.lost
        self._taken += (
            Event(_NAMES[kind], key, size, max(ttl, 0) / 1000 if ttl else None, weight)
            for kind, key, size, ttl, weight in batch
        )
        return len(batch)
