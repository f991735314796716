"""@cached: keeps a function's results in a Cache.

A call's key is LABEL:FUNCTION:ARGUMENTS:VERSION. The first three parts say
which call it is, and the last which code answered it. Each result is tagged
with the first three, so that invalidating a call reaches every version.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import (
    Any,
    Concatenate,
    NamedTuple,
    ParamSpec,
    Protocol,
    TypeVar,
    cast,
    overload,
)

from ._cache import Cache
from ._digests import digest
from ._errors import (
    CacheFullError,
    ClosedError,
    ConflictError,
    Error,
    FileError,
    InvalidArgumentError,
    UnstableKeyError,
)
from ._fingerprint import Fingerprint, fingerprint, function_fingerprint
from ._loading import DEFAULT_TIMEOUT, Load, LoadOptions, to_tags
from ._native import MAX_TAGS, plain_key
from ._signature import binder_for
from ._types import ABSENT, Duration, Key
from ._versions import Versions
from ._wrapper import Wrapper

_P = ParamSpec("_P")
_Bound = ParamSpec("_Bound")
_R = TypeVar("_R", covariant=True)

# These keep a key within the 250 bytes that are quickest.
_LONGEST_LABEL = 80
_LONGEST_ARGUMENTS = 112

# What keeps the cache from serving a call, but not the function from running.
_OUTAGES = CacheFullError, ClosedError, ConflictError, FileError


class CacheInfo(NamedTuple):
    """As functools.lru_cache reports. The counts of calls are this process's."""

    hits: int
    misses: int
    maxsize: None
    currsize: int


class CachedFunction(Protocol[_P, _R]):
    """A function that @cached has wrapped."""

    __name__: str
    cache: Cache

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

    @property
    def __wrapped__(self) -> Callable[_P, _R]: ...

    def cache_key(self, *args: Any, **kwargs: Any) -> bytes:
        """Return the key of a call."""

    def invalidate(self, *args: Any, **kwargs: Any) -> bool:
        """Forget a call's result, and return whether this code had one."""

    def cache_clear(self) -> int:
        """Forget all of this function's results, and return how many."""

    def cache_info(self) -> CacheInfo:
        """Count calls and results. It visits every key of the cache."""

    @overload
    def __get__(self, instance: None, owner: type, /) -> CachedFunction[_P, _R]: ...

    @overload
    def __get__(
        self: CachedFunction[Concatenate[Any, _Bound], _R],
        instance: object,
        owner: type,
        /,
    ) -> CachedFunction[_Bound, _R]: ...


def cached(
    cache: Cache,
    ttl: Duration | None = None,
    *,
    key: Callable[..., object] | None = None,
    name: str | None = None,
    stale: Duration | None = None,
    tags: Iterable[Key] | Callable[..., Iterable[Key]] = (),
    timeout: Duration = DEFAULT_TIMEOUT,
) -> Callable[[Callable[_P, _R]], CachedFunction[_P, _R]]:
    """Keep a plain or async function's results, as Cache.get_or_load() would.

    A result is known by the function (its name, its code and what it captures),
    by the application's source, and by the types and values of the arguments.
    `name` stands in for the first two, and key(*args, **kwargs) for the last.
    An object can stand in for itself with a __cache_key__() method. Where no
    sound key exists, a call raises UnstableKeyError. `tags` may be a function
    of the arguments.
    """
    if not isinstance(cache, Cache):
        raise TypeError("cached() takes a Cache first: @cached(cache, ttl=60)")
    options = LoadOptions.checked(ttl, stale, () if callable(tags) else tags, timeout)

    def decorate(function: Callable[_P, _R]) -> CachedFunction[_P, _R]:
        tags_of = tags if callable(tags) else None
        memo = _Memo(cache, function, key, name, options, tags_of)
        is_async = inspect.iscoroutinefunction(function) or (
            inspect.iscoroutinefunction(type(function).__call__)
        )
        wrapper = Wrapper(memo, memo.call_async if is_async else memo.look_up)
        vars(wrapper).update(
            cache=cache, cache_clear=memo.cache_clear, cache_info=memo.cache_info
        )
        return cast("CachedFunction[_P, _R]", wrapper)

    return decorate


class _Memo:
    """One cached function, and the keys of its calls."""

    def __init__(
        self,
        cache: Cache,
        function: Callable[..., Any],
        key: Callable[..., object] | None,
        name: str | None,
        options: LoadOptions,
        tags_of: Callable[..., Iterable[Key]] | None,
    ) -> None:
        if not callable(function) or isinstance(function, staticmethod):
            if hasattr(type(function), "__get__"):
                raise TypeError(f"put @cached below @{type(function).__name__}")
            raise TypeError(f"@cached takes a function, not {function!r}")
        self.function = function
        self._cache = cache
        self._key = key
        self._name = name
        self._options = options
        self._tags_of = tags_of
        self._label = name or getattr(function, "__qualname__", "callable")
        self._bind = binder_for(function) if key is None else _single(key)
        self._versions = None if name else Versions(function)
        self._affixes: list[tuple[bytes, bytes]] = []
        self._hits = self._misses = 0

    def __cache_key__(self) -> object:
        return self._name or (self.function, self._key)

    def look_up(self, /, *args: Any, **kwargs: Any) -> Any:
        """Return a call's result, or a Load if the caller is to compute it."""
        key = self._key_of(self._bind(*args, **kwargs))
        try:
            value = self._cache.get(key, ABSENT)
        except Error:  # The load meets it again, and deals with it.
            value = ABSENT
        if value is ABSENT:
            load = self._new_load(key, args, kwargs)
            if load.wait():
                self._misses += 1
                return load
            value = load.value
        self._hits += 1
        return value

    async def call_async(self, /, *args: Any, **kwargs: Any) -> Any:
        key = self._key_of(self._bind(*args, **kwargs))
        try:
            value = self._cache.get(key, ABSENT)
        except Error:
            value = ABSENT
        if value is ABSENT:
            load = self._new_load(key, args, kwargs)
            if await load.wait_async():
                self._misses += 1
                return await load.acomplete(
                    functools.partial(self.function, *args, **kwargs)
                )
            value = load.value
        self._hits += 1
        return value

    def cache_key(self, /, *args: Any, **kwargs: Any) -> bytes:
        if _is_class_method(self.function) and not (args and isinstance(args[0], type)):
            raise TypeError(f"pass the class first, as {self._label}() receives it")
        return self._key_of(self._bind(*args, **kwargs))

    def invalidate(self, /, *args: Any, **kwargs: Any) -> bool:
        key = self.cache_key(*args, **kwargs)
        was_present = self._cache.delete(key)
        self._cache.invalidate(*self._own_tags(key))
        return was_present

    def cache_clear(self) -> int:
        self._hits = self._misses = 0
        return self._cache.delete_prefix(self._fix_affixes()[0])

    def cache_info(self) -> CacheInfo:
        size = len(self._cache.keys(self._fix_affixes()[0]))
        return CacheInfo(self._hits, self._misses, None, size)

    def _new_load(
        self, key: bytes, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Load:
        tags = self._options.tags
        if self._tags_of is not None:
            tags = to_tags(self._tags_of(*args, **kwargs))
        if len(tags) >= MAX_TAGS:
            raise InvalidArgumentError(
                f"{self._label}() has {len(tags)} tags, and the most is {MAX_TAGS - 1}"
            )
        options = self._options._replace(tags=tags + self._own_tags(key))
        return Load(self._cache, key, options, self.function, _OUTAGES)

    def _own_tags(self, key: bytes) -> tuple[bytes, ...]:
        return () if self._versions is None else (digest(key.rpartition(b":")[0]),)

    def _key_of(self, values: tuple[Any, ...]) -> bytes:
        prefix, suffix = self._affixes[0] if self._affixes else self._fix_affixes()
        if key := plain_key(prefix, values, suffix, _LONGEST_ARGUMENTS):
            return key
        arguments, definitions = self._fingerprint(values)
        if self._versions is not None:
            suffix = b":" + self._versions.extended(suffix[1:], definitions)
        return prefix + arguments + suffix

    def _fingerprint(self, values: tuple[Any, ...]) -> Fingerprint:
        try:
            return fingerprint(values)
        except UnstableKeyError as error:
            raise UnstableKeyError(
                f"the arguments of {self._label}() have no stable key: {error}. "
                "Give its class a __cache_key__() method, or give @cached a key="
            ) from error.__cause__

    def _fix_affixes(self) -> tuple[bytes, bytes]:
        """Return what goes before and after the arguments in a key."""
        # Not until the first call are a closure's variables all set. If first
        # calls race, the first to append wins.
        if not self._affixes:
            label = self._label.encode("ascii", "replace")[-_LONGEST_LABEL:]
            if self._versions is None:
                identity, suffix = fingerprint(self._name).digest, b""
            else:
                identity, definitions = self._identity()
                suffix = b":" + self._versions.of_application(definitions)
            self._affixes.append((b"%s:%s:" % (label, identity), suffix))
        return self._affixes[0]

    def _identity(self) -> Fingerprint:
        try:
            return function_fingerprint(self.function, self._key)
        except UnstableKeyError as error:
            raise UnstableKeyError(
                f"{self._label}() has no stable key: {error}. "
                "Give @cached a name= that is this function's alone"
            ) from None


def _single(key: Callable[..., object]) -> Callable[..., tuple[Any, ...]]:
    return lambda *args, **kwargs: (key(*args, **kwargs),)


def _is_class_method(function: Callable[..., Any]) -> bool:
    """By the name of its first parameter, since @classmethod leaves no trace."""
    code = getattr(function, "__code__", None)
    return (
        inspect.isfunction(function)
        and code is not None
        and code.co_varnames[: min(1, code.co_argcount)] == ("cls",)
        and not function.__qualname__.rpartition(".")[0].endswith(">")
        and "." in function.__qualname__
    )
