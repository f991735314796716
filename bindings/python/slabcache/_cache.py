"""Cache: the extension's operations, and those that are built from them."""

from __future__ import annotations

import contextlib
import enum
import functools
import itertools
import os
import pickle
import shlex
import warnings
from collections.abc import (
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
)
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

from . import _buffers, _native
from ._errors import FLAGS, CacheWarning, InvalidArgumentError, SerializationError
from ._events import Listener
from ._loading import DEFAULT_TIMEOUT, Load, LoadOptions
from ._types import ABSENT, Duration, Key
from ._views import Items, Keys, Values
from ._warning import logger

_T = TypeVar("_T")
_K = TypeVar("_K", bound=Key)
_Self = TypeVar("_Self", bound="Cache")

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


class _Opening(NamedTuple):
    file: bytes | None
    real_path: str | None
    memory_mb: float | None


# What pickled copies have warned of, by path, since each task of a pool gets one.
_warned: dict[str, set[object]] = {}


def _option(name: str, value: object) -> str:
    return "" if value is None else f" {FLAGS[name]} {shlex.quote(str(value))}"


def _open_copy(
    kind: type[Cache], path: str, memory_mb: float | None, **settings: Any
) -> Cache:
    """An existing file keeps its limit, so that a copy cannot undo a resize."""
    copy = kind(path, memory_mb=None if os.path.exists(path) else memory_mb, **settings)
    copy._warned = _warned.setdefault(path, copy._warned)
    return copy


if TYPE_CHECKING:

    class _Mapping(_native.Handle, MutableMapping[Any, Any]): ...  # type: ignore[misc]

else:  # The extension's types take one base, so Cache is registered instead.
    _Mapping = _native.Handle


@_native.with_fast_methods
class Cache(_Mapping):
    """A cache in private memory, or in a file that other processes may open.

    An option left out is the file's, or the default. Sizes are in bytes, apart
    from memory_mb. Any number of threads may share one Cache. With `lazy`, it is
    opened by its first use.

    A key is any str, or 1 to 8,192 bytes. A TTL is seconds or a timedelta:
    None means default_ttl, 0 is never, and a negative one has already passed.

    bytes, str and int values are stored plainly, and others go through the
    serializer. With pickle, whoever can write to the file can run code here.
    """

    __module__ = "slabcache"
    __slots__ = ("__weakref__", "_identity", "_opening", "_settings", "_warned")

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
        lazy: bool = False,
    ) -> None:
        given = {
            "eviction": eviction,
            "max_value_size": max_value_size,
            "growth_factor": growth_factor,
            "min_chunk_size": min_chunk_size,
            "page_size": page_size,
        }
        options += "".join(itertools.starmap(_option, given.items()))
        if allow_other_users:
            options += " --allow-other-users"
        if serializer is not None and not hasattr(serializer, "dumps"):
            raise TypeError(f"serializer must have dumps() and loads(): {serializer!r}")
        dumps = None if serializer is None else serializer.dumps
        loads = None if serializer is None else serializer.loads
        is_pickle = dumps is pickle.dumps and loads is pickle.loads
        buffers = _buffers if is_pickle else None
        super().__init__(clock, dumps, loads, buffers, default_ttl)

        file = None if path is None else _absolute(path)
        real_path = None if file is None else os.fsdecode(os.path.realpath(file))
        self._opening = _Opening(file, real_path, memory_mb)
        self._identity = real_path or os.urandom(16).hex()
        self._warned: set[object] = set()
        self._settings: dict[str, Any] = {
            "options": options,
            "default_ttl": default_ttl,
            # A module cannot be pickled, though its functions can.
            "serializer": dumps and SimpleNamespace(dumps=dumps, loads=loads),
            "clock": clock,
            "lazy": lazy,
        }
        if not lazy:
            self._open()

    def _open(self) -> None:
        """The extension calls this when a lazy cache is first used."""
        file, _, memory_mb = self._opening
        options = self._settings["options"] + _option("memory_mb", memory_mb)
        if not self._connect(file, options):
            return
        if isinstance(memory_mb, (int, float)) and Change.OPTIONS_UNMET in self.changes:
            limit_mb = self.stats()["limit_maxbytes"] / 2**20
            if limit_mb + 1 <= memory_mb:
                self._warn(
                    f"{self.path} could not grow to {memory_mb} MiB, so it has "
                    f"{limit_mb:g}; is its file system full?"
                )
        if self.origin is Origin.EMPTIED:
            self._warn(
                f"{self.path} was open when the machine stopped, so its items "
                "could not be trusted and were dropped"
            )

    def _warn(self, message: str) -> None:
        try:
            warnings.warn(message, CacheWarning, stacklevel=4)
        except CacheWarning:
            if not self._settings["lazy"]:
                raise
            logger.warning("%s", message)  # The call that opened it must not fail.

    @property
    def path(self) -> str | None:
        """The file's absolute path, or None for private memory."""
        return self._opening.real_path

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
        place = "in private memory" if self.path is None else repr(self.path)
        return f"<slabcache.Cache {place}{', closed' if self.closed else ''}>"

    def __reduce__(self) -> tuple[Callable[[], Cache], tuple[()]]:
        if self.path is None:
            raise TypeError("a private cache cannot be pickled; give it a path")
        place = type(self), self.path, self._opening.memory_mb
        return functools.partial(_open_copy, *place, **self._settings), ()

    def __eq__(self, other: object) -> bool:
        """Two caches are compared by identity, since a cache is hashable."""
        if isinstance(other, Cache) or not isinstance(other, Mapping):
            return NotImplemented
        return dict(iter(self.items())) == dict(other.items())

    __hash__ = object.__hash__
    __reversed__ = None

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

    def popitem(self) -> tuple[Key, Any]:
        """Delete some key, and return it with its value."""
        for key in self:
            with contextlib.suppress(KeyError):  # Another caller took it.
                return key, self.pop(key)
        raise KeyError("popitem(): the cache is empty")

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
        pairs = map(tuple, _pairs(values))
        while batch := list(itertools.islice(pairs, _WRITING_BATCH)):
            self._set_many(batch, ttl)

    def update(  # type: ignore[override]
        self,
        values: Mapping[_K, object] | Iterable[tuple[_K, object]] = (),
        ttl: Duration | None = None,
        **more: object,
    ) -> None:
        """set_many(), with keywords as a dict's update() takes them."""
        self.set_many(itertools.chain(_pairs(values), more.items()), ttl)

    def delete_many(self, keys: Iterable[Key]) -> int:
        """Delete each key, and return how many were present."""
        if isinstance(keys, str | bytes):
            raise TypeError("expected an iterable of keys, not one key")
        return sum(map(self.delete, keys))

    def clear(self) -> None:
        """Drop every item, for every process."""
        self.flush_all()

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
        wait, for up to `timeout`. A result that cannot be stored, or whose key
        or tags changed meanwhile, is still returned. For `stale` seconds past
        the TTL, callers get the old value while one reloads, or if it fails.
        """
        value: _T = self._get_if_decodable(key)
        if value is ABSENT:
            options = LoadOptions.checked(ttl, stale, tags, timeout)
            value = Load(self, key, options, loader).run(loader)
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
        value: _T = self._get_if_decodable(key)
        if value is ABSENT:
            options = LoadOptions.checked(ttl, stale, tags, timeout)
            value = await Load(self, key, options, loader).arun(loader)
        return value

    def _get_if_decodable(self, key: Key, default: object = ABSENT) -> Any:
        try:
            return self.get(key, default)
        except SerializationError:
            return default

    # ---- Listing ----

    def keys(self, prefix: Key = "") -> Keys:
        """Return a view of the keys. Others may write while it is iterated."""
        return Keys(self, prefix)

    def items(self, prefix: Key = "") -> Items:
        """Return a view of the keys with their values."""
        return Items(self, prefix)

    def values(self, prefix: Key = "") -> Values:
        """Return a view of the values."""
        return Values(self, prefix)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.keys())

    def __bool__(self) -> bool:
        return bool(self.keys())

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

    def listen(
        self,
        *kinds: str,
        prefix: Key = "",
        max_rate: int = 0,
        sample: Literal["keys", "events"] = "keys",
    ) -> Listener:
        """Collect events of these kinds, or all, from every user of the cache."""
        return Listener(self, kinds, prefix, max_rate, sample)

    def snapshot(
        self, path: str | bytes | os.PathLike[str] | os.PathLike[bytes]
    ) -> None:
        """Write a file with this cache's items, which Cache(path) opens."""
        self._snapshot(_absolute(path))


MutableMapping.register(Cache)


def _absolute(path: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> bytes:
    file = os.path.expanduser(os.fsencode(path))
    if not file:
        raise InvalidArgumentError("the path is empty; a private cache takes None")
    if b"\0" in file:
        raise InvalidArgumentError("a path cannot hold a NUL")
    # Not abspath(), which takes ".." after a symbolic link to the wrong folder.
    return file if os.path.isabs(file) else os.path.join(os.getcwdb(), file)


def _pairs(values: Any) -> Iterable[Any]:
    """Take what a dict's update() takes."""
    pairs: Iterable[Any] = values
    if hasattr(values, "items"):
        pairs = values.items()
    elif hasattr(values, "keys"):
        pairs = ((key, values[key]) for key in values.keys())  # noqa: SIM118
    return pairs


def _number_or_text(text: str) -> float | str:
    if text.isdecimal():
        return int(text)
    try:
        return float(text)
    except ValueError:
        return text
