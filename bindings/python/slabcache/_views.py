"""The views that Cache.keys(), items() and values() return."""

from __future__ import annotations

import abc
from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from typing import Any

from . import _native
from ._errors import InvalidArgumentError
from ._types import ABSENT, Key

# Keys for each release of the GIL. Ctrl-C is noticed between batches.
_LISTING_BATCH = 4096
_COUNTING_BATCH = 262144


class _View(abc.ABC):
    """The part of a cache whose keys start with a prefix."""

    def __init__(self, cache: _native.Handle, prefix: Key) -> None:
        self._cache = cache
        self._prefix = prefix
        self._rest: Iterator[Any] | None = None

    def __iter__(self) -> Iterator[Any]:
        return self._rest or self._start()

    def __next__(self) -> Any:
        """From its first next(), a view is an iterator that goes on from there."""
        self._rest = iter(self)
        return next(self._rest)

    @abc.abstractmethod
    def _start(self) -> Iterator[Any]: ...

    def __len__(self) -> int:
        # The engine's own count includes expired items that it has yet to meet.
        listing, total = self._cache._open_listing(self._prefix), 0
        while count := self._cache._skip_keys(listing, _COUNTING_BATCH):
            total += count
        return total

    def __bool__(self) -> bool:
        return self._cache._skip_keys(self._cache._open_listing(self._prefix), 1) > 0

    def __repr__(self) -> str:
        part = f" under {self._prefix!r}" if self._prefix else ""
        return f"<{type(self).__name__.lower()} of {self._cache!r}{part}>"

    def _keys(self) -> Iterator[Key]:
        listing = self._cache._open_listing(self._prefix)
        while batch := self._cache._next_keys(listing, _LISTING_BATCH):
            yield from batch

    def _items(self) -> Iterator[tuple[Key, Any]]:
        for key in self._keys():
            if (value := self._cache.get(key, ABSENT)) is not ABSENT:
                yield key, value

    def _has(self, key: Any) -> bool:
        try:
            start = _native.key_bytes(self._prefix) if self._prefix else b""
            return _native.key_bytes(key).startswith(start) and key in self._cache
        except (TypeError, InvalidArgumentError):  # Set operations pass anything.
            return False


class Keys(_View, KeysView[Key]):
    def _start(self) -> Iterator[Key]:
        return self._keys()

    def __contains__(self, key: object) -> bool:
        return self._has(key)


class Items(_View, ItemsView[Key, Any]):
    def _start(self) -> Iterator[tuple[Key, Any]]:
        return self._items()

    def __contains__(self, item: object) -> bool:
        if not isinstance(item, tuple) or len(item) != 2 or not self._has(item[0]):
            return False
        return bool(self._cache.get(item[0], ABSENT) == item[1])


class Values(_View, ValuesView[Any]):
    def _start(self) -> Iterator[Any]:
        return (value for _, value in self._items())

    def __contains__(self, value: object) -> bool:
        return value in self._start()
