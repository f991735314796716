"""Cache: the extension's operations, and those that are built from them."""

from __future__ import annotations

import enum
import functools
import itertools
import os
import pickle
import shlex
import warnings
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from . import _native
from ._errors import CacheWarning, InvalidArgumentError
from ._loading import DEFAULT_TIMEOUT, Load, LoadOptions
from ._types import ABSENT, Duration, Key

_T = TypeVar("_T")
_K = TypeVar("_K", bound=Key)
_Self = TypeVar("_Self", bound="Cache")

# Keys for each release of the GIL. Ctrl-C is noticed between batches.
_LISTING_BATCH = 4096
_COUNTING_BATCH = 262144

# Values that set_many() takes from its iterable at a time.
_WRITING_BATCH = 256

_MIB_IN_64_BITS = 2**44


class Serializer(Protocol):
    """Has dumps() and loads(), as the pickle, json and msgpack modules do."""

    def dumps(self, value: Any, /) -> bytes | str: ...
    def loads(self, data: bytes, /) -> Any: ...


class Origin(enum.Enum):
    """What opening a cache found."""

    CREATED = 0  # The cache is new.
    JOINED = 1  # Others have the file open.
    REOPENED = 2  # The file was closed cleanly, or is a snapshot.
    RECOVERED = 3  # Its last user died; the items were kept.
    EMPTIED = 4  # It was open when the machine stopped; the items were dropped.


class Change(enum.Flag):
    """What opening a cache did to its settings, and what has happened since."""

    GREW = 1  # The open raised the file's limit.
    SHRANK = 2  # The open lowered it.
    RECONFIGURED = 4  # The open changed another setting.
    OPTIONS_UNMET = 8  # The file kept a setting against an option.
    MOVED = 16  # Another cache has since taken the path, and is now in use.
    REBOOTED = 32  # It was left open before a reboot; a power loss loses changes.


class Item(NamedTuple):
    """A value, with what the cache knows about it."""

    value: Any
    flags: int
    cas: int
    ttl: float | None  # Seconds left, or None if it never expires.


@_native.with_fast_methods
class Cache(_native.Handle):
    """A cache in private memory, or in a file that other processes may open.

    An option left out is the file's, or the default. Sizes are in bytes, apart
    from memory_mb. Any number of threads may share one Cache.

    Keys are str or bytes, of 1 to 8,192 bytes. A TTL is seconds or a timedelta:
    None means default_ttl, 0 is never, and a negative one has already passed.

    bytes, str and int values are stored plainly, and others go through the
    serializer. With pickle, whoever can write to the file can run code here.
    """

    __module__ = "slabcache"
    __slots__ = ("__weakref__", "_identity", "_path", "_settings")

    def __init__(
        self,
        path: str | bytes | os.PathLike[str] | os.PathLike[bytes] | None = None,
        *,
        memory_mb: float | None = None,
        eviction: Literal["segmented", "lru", "none"] | None = None,
        max_value_size: int | None = None,
        growth_factor: float | None = None,
        min_chunk_size: int | None = None,
        page_size: int | None = None,
        allow_other_users: bool = False,
        options: str = "",
        default_ttl: Duration | None = None,
        serializer: Serializer | None = pickle,
        clock: _native.ManualClock | None = None,
    ) -> None:
        flags = {
            "-m": memory_mb,
            "--eviction": eviction,
            "-I": max_value_size,
            "-f": growth_factor,
            "-n": min_chunk_size,
            "--page-size": page_size,
        }
        for flag, value in flags.items():
            if value is not None:
                options += f" {flag} {shlex.quote(str(value))}"
        if allow_other_users:
            options += " --allow-other-users"
        dumps = None if serializer is None else serializer.dumps
        loads = None if serializer is None else serializer.loads
        file = None if path is None else os.path.expanduser(os.fsencode(path))
        super().__init__(file, options, clock, dumps, loads, default_ttl)

        self._path = None if file is None else os.fsdecode(os.path.realpath(file))
        self._identity = self._path or os.urandom(16).hex()
        self._settings: dict[str, Any] = {
            "options": options,
            "default_ttl": default_ttl,
            # A module cannot be pickled, though its functions can.
            "serializer": dumps and SimpleNamespace(dumps=dumps, loads=loads),
            "clock": clock,
        }
        if isinstance(memory_mb, (int, float)) and Change.OPTIONS_UNMET in self.changes:
            limit_mb = self.stats()["limit_maxbytes"] / 2**20
            if limit_mb + 1 <= memory_mb:
                warnings.warn(
                    f"{self._path} could not grow to {memory_mb} MiB, so it has "
                    f"{limit_mb:g}; is its file system full?",
                    CacheWarning,
                    stacklevel=2,
                )
        if self.origin is Origin.EMPTIED:
            warnings.warn(
                f"{self._path} was open when the machine stopped, so its items "
                "could not be trusted and were dropped",
                CacheWarning,
                stacklevel=2,
            )

    @property
    def path(self) -> str | None:
        """The file's absolute path, or None for private memory."""
        return self._path

    @property
    def origin(self) -> Origin:
        """What opening the cache found."""
        return Origin(self._origin())

    @property
    def changes(self) -> Change:
        """What was done about options that were not the file's."""
        return Change(self._changes())

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        place = "in private memory" if self._path is None else repr(self._path)
        return f"<slabcache.Cache {place}{', closed' if self.closed else ''}>"

    def __reduce__(self) -> tuple[Callable[[], Cache], tuple[()]]:
        if self._path is None:
            raise TypeError("a private cache cannot be pickled; give it a path")
        return functools.partial(type(self), self._path, **self._settings), ()

    def __cache_key__(self) -> str:
        return self._identity

    # ---- Items ----

    def get_item(self, key: Key, *, raw: bool = False) -> Item | None:
        """Return the value with its flags, token and TTL; if `raw`, as bytes."""
        found = self._get_item(key, raw)
        if found is None:
            return None
        value, flags, cas, ttl_ms = found
        return Item(value, flags, cas, ttl_ms / 1000 if ttl_ms else None)

    def pop(self, key: Key, default: object = ABSENT) -> Any:
        """Delete the key and return its value. Of racing callers, one gets it."""
        while True:
            value, token = self.gets(key, default)
            if value is ABSENT:
                raise KeyError(key)
            if token is None or self.delete(key, cas=token):
                return value

    def setdefault(
        self, key: Key, default: object = None, ttl: Duration | None = None
    ) -> Any:
        """Return the key's value, first storing `default` if it is absent."""
        while (value := self.get(key, ABSENT)) is ABSENT:
            if self.add(key, default, ttl):
                return default
        return value

    def set_many(
        self,
        values: Mapping[_K, object] | Iterable[tuple[_K, object]],
        ttl: Duration | None = None,
    ) -> None:
        """set() each value in order, but faster.

        A refusal raises. Values shortly before or after it may or may not be stored.
        """
        pairs = map(tuple, values.items() if hasattr(values, "items") else values)
        while batch := list(itertools.islice(pairs, _WRITING_BATCH)):
            self._set_many(batch, ttl)

    def delete_many(self, keys: Iterable[Key]) -> int:
        """Delete each key, and return how many were present."""
        if isinstance(keys, str | bytes):
            raise TypeError("expected an iterable of keys, not one key")
        return sum(map(self.delete, keys))

    def clear(self) -> None:
        """Drop every item, for every process."""
        self.flush_all()

    update = set_many
    set_multi = set_many
    delete_multi = delete_many
    get_multi = _native.Handle.get_many
    gat = _native.Handle.get_and_touch

    # ---- Loading ----

    def get_or_load(
        self,
        key: Key,
        loader: Callable[[], _T],
        ttl: Duration | None = None,
        *,
        stale: Duration | None = None,
        tags: Iterable[Key] = (),
        timeout: Duration = DEFAULT_TIMEOUT,
    ) -> _T:
        """Return the key's value, storing loader()'s result if it is absent.

        Of the threads and processes that miss together, one loads and the rest
        wait, for up to `timeout`. A result that does not fit, or whose key or
        tags changed meanwhile, is returned but not stored. For `stale` seconds
        past the TTL, callers get the old value while one reloads, or if it fails.
        """
        value: _T = self.get(key, ABSENT)
        if value is ABSENT:
            value = self._new_load(key, LoadOptions(ttl, stale, tags, timeout)).run(
                loader
            )
        return value

    async def aget_or_load(
        self,
        key: Key,
        loader: Callable[[], Awaitable[_T]],
        ttl: Duration | None = None,
        *,
        stale: Duration | None = None,
        tags: Iterable[Key] = (),
        timeout: Duration = DEFAULT_TIMEOUT,
    ) -> _T:
        """get_or_load() for an async loader. Waiting does not block the loop."""
        value: _T = self.get(key, ABSENT)
        if value is ABSENT:
            value = await self._new_load(
                key, LoadOptions(ttl, stale, tags, timeout)
            ).arun(loader)
        return value

    def _new_load(self, key: Key, options: LoadOptions) -> Load:
        return Load(self, self._identity, key, options)

    # ---- Listing ----

    def keys(self, prefix: Key = "") -> Iterator[Key]:
        """Yield each key, as str if it is UTF-8. Others may write meanwhile."""
        listing = self._open_listing(prefix)
        while batch := self._next_keys(listing, _LISTING_BATCH):
            yield from batch

    def items(self, prefix: Key = "") -> Iterator[tuple[Key, Any]]:
        """Yield each key with its value."""
        for key in self.keys(prefix):
            if (value := self.get(key, ABSENT)) is not ABSENT:
                yield key, value

    def values(self, prefix: Key = "") -> Iterator[Any]:
        """Yield each value."""
        return (value for _, value in self.items(prefix))

    def __iter__(self) -> Iterator[Key]:
        return self.keys()

    def __len__(self) -> int:
        # The engine's own count includes expired items that it has yet to meet.
        listing, total = self._open_listing(""), 0
        while count := self._skip_keys(listing, _COUNTING_BATCH):
            total += count
        return total

    def __bool__(self) -> bool:
        return self._skip_keys(self._open_listing(""), 1) > 0

    # ---- Statistics and upkeep ----

    def stats(
        self, group: Literal["", "items", "slabs", "sizes", "settings"] = ""
    ) -> dict[str, Any]:
        """Return statistics under memcached's names, with numbers as numbers."""
        lines = (line.partition(" ") for line in self._stats(group).splitlines())
        return {name: _number_or_text(value) for name, _, value in lines}

    def resize(self, memory_mb: float) -> None:
        """Change the memory limit, for every user of the cache.

        With eviction="none", it raises CacheFullError if the items would not fit.
        """
        if isinstance(memory_mb, bool) or not hasattr(memory_mb, "__float__"):
            raise TypeError(f"memory_mb must be a number, not {memory_mb!r}")
        if not 0 <= memory_mb < _MIB_IN_64_BITS:
            raise InvalidArgumentError(f"memory_mb is {memory_mb}, which is no size")
        self._resize(int(memory_mb * 2**20))

    def snapshot(
        self, path: str | bytes | os.PathLike[str] | os.PathLike[bytes]
    ) -> None:
        """Write a file with this cache's items, which Cache(path) opens."""
        self._snapshot(os.path.expanduser(os.fsencode(path)))


def _number_or_text(text: str) -> float | str:
    if text.isdecimal():
        return int(text)
    try:
        return float(text)
    except ValueError:
        return text
