"""@cached: keeps a function's results in a Cache.

A call's key is LABEL:FUNCTION:ARGUMENTS:VERSION. The first three parts say
which call it is, and the last which code answered it. Each result is tagged
with the first three, so that invalidating a call reaches every version. The last
also has what may change a result but should not hide it from invalidate(), such
as the order of keywords.
"""

from __future__ import annotations

import functools
import inspect
import sys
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

from ._arguments import arguments_fingerprint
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
from ._fingerprint import fingerprint, function_fingerprint
from ._loading import DEFAULT_TIMEOUT, Load, LoadOptions, to_tags
from ._names import look_up
from ._native import MAX_TAGS, plain_key
from ._signature import binder_for, keyword_order, named_parameters
from ._sources import THIS_PROCESS
from ._types import ABSENT, Duration, Key
from ._versions import Versions, version_of
from ._wrapper import Wrapper

_P = ParamSpec("_P")
_Bound = ParamSpec("_Bound")
_R = TypeVar("_R", covariant=True)

# These keep a key within the 250 bytes that are quickest.
_LONGEST_LABEL = 80
_LONGEST_ARGUMENTS = 112

_OWN_VERSION = version_of(THIS_PROCESS)

# What keeps the cache from serving a call, but not the function from running.
_OUTAGES = CacheFullError, ClosedError, ConflictError, FileError, InvalidArgumentError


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
        raise TypeError(
            f"cached() takes a Cache first, not a {type(cache).__name__}: write "
            "@cached(cache, ttl=60). A framework's backend has its Cache as .cache"
        )
    options = LoadOptions.checked(ttl, stale, () if callable(tags) else tags, timeout)
    if len(options.tags) >= MAX_TAGS:  # Each result has one tag of its own.
        raise InvalidArgumentError(f"@cached takes at most {MAX_TAGS - 1} tags")

    def decorate(function: Callable[_P, _R]) -> CachedFunction[_P, _R]:
        tags_of = tags if callable(tags) else None
        memo = _Memo(cache, function, key, name, options, tags_of)
        wrapper = Wrapper(memo)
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
        self._label = getattr(function, "__qualname__", "callable")
        self._bind = binder_for(function) if key is None else _single(key)
        self._versions = None if name else Versions(function)
        self.is_async = inspect.iscoroutinefunction(function) or (
            inspect.iscoroutinefunction(type(function).__call__)
        )
        # A bound method's object may change, so it is an argument of each call.
        self._unbound: object = function
        self._values = self._bind
        if inspect.ismethod(function) and not (name or key):
            self._unbound, self._values = function.__func__, self._with_receiver
        self._prefix_and_version: tuple[bytes, bytes] | None = None
        self._hits = self._misses = 0

    def __reduce__(self) -> Any:
        """Another process may have other code, so it works out its own version."""
        options = self._options, self._tags_of
        return _Memo, (self._cache, self.function, self._key, self._name, *options)

    def __cache_key__(self) -> object:
        return self._name or (self.function, self._key)

    def look_up(self, /, *args: Any, **kwargs: Any) -> Any:
        """Return a call's result, or a Load if the caller is to compute it."""
        key = self._key_of(args, kwargs)
        try:
            value = self._cache.get(key, ABSENT)
        except Error:  # The load meets it again, and deals with it.
            value = ABSENT
        if value is ABSENT:
            load = self._new_load(key, args, kwargs)
            if self.is_async or self._is_miss(load.wait()):
                return load
            return load.value
        self._hits += 1
        return value

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        found = self.look_up(*args, **kwargs)
        if type(found) is not Load:
            return found
        return found.complete(functools.partial(self.function, *args, **kwargs))

    async def call_async(self, /, *args: Any, **kwargs: Any) -> Any:
        found = self.look_up(*args, **kwargs)
        if type(found) is not Load:
            return found
        if not self._is_miss(await found.wait_async()):
            return found.value
        return await found.acomplete(functools.partial(self.function, *args, **kwargs))

    def _is_miss(self, must_load: bool) -> bool:
        self._misses += must_load
        self._hits += not must_load
        return must_load

    def cache_key(self, /, *args: Any, **kwargs: Any) -> bytes:
        if _is_class_method(self.function) and not (args and isinstance(args[0], type)):
            raise TypeError(f"pass the class first, as {self._label}() receives it")
        return self._key_of(args, kwargs)

    def invalidate(self, /, *args: Any, **kwargs: Any) -> bool:
        key = self.cache_key(*args, **kwargs)
        was_present = self._cache.delete(key)
        self._cache.invalidate(_own_tag(key))
        return was_present

    def cache_clear(self) -> int:
        self._hits = self._misses = 0
        return self._cache.delete_prefix(self._settled()[0])

    def cache_info(self) -> CacheInfo:
        size = len(self._cache.keys(self._settled()[0]))
        return CacheInfo(self._hits, self._misses, None, size)

    def _new_load(
        self, key: bytes, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Load:
        tags = self._options.tags
        if self._tags_of is not None:
            tags = to_tags(self._tags_of(*args, **kwargs))
        options = self._options._replace(tags=(*tags, _own_tag(key)))
        check = functools.partial(self._check_imports, key, len(sys.modules))
        return Load(self._cache, key, options, self.function, _OUTAGES, check)

    def _check_imports(self, key: bytes, earlier_module_count: int) -> None:
        """Keep a result from other processes if its version misses some code."""
        if self._versions is None or _OWN_VERSION in key:
            return
        if file := self._versions.uncovered_file(earlier_module_count):
            prefix, version = self._settled()
            if _OWN_VERSION not in version:
                self._prefix_and_version = prefix, version + _OWN_VERSION
            raise UnstableKeyError(
                f"{file} has changed since the sources were read, or was not under "
                "sys.path then. Later results will be kept for this process alone"
            )

    def _with_receiver(self, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        method: Any = self.function
        return method.__self__, *self._bind(*args, **kwargs)

    def _key_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bytes:
        values = self._values(*args, **kwargs) if kwargs else self._values(*args)
        prefix, version = self._prefix_and_version or self._settled()
        if len(kwargs) > 1 and self._key is None:
            order = keyword_order(self._bind, kwargs)
            if order != sorted(order):
                version += version_of(ascii(order).encode())
        if key := plain_key(prefix, values, version, _LONGEST_ARGUMENTS):
            return key
        arguments = arguments_fingerprint(self._label, values)
        if self._versions is not None and arguments.definitions:
            version += self._versions.of_arguments(arguments)
        return prefix + arguments.digest + version

    def _settled(self) -> tuple[bytes, bytes]:
        """Return what goes before and after the arguments in a key."""
        # Not until the first call are a closure's variables all set.
        if self._prefix_and_version is None:
            name = self._name or self._label
            label = name.encode("ascii", "replace")[-_LONGEST_LABEL:]
            if self._versions is None:
                identity = fingerprint(self._name).digest
                version = version_of(ascii(named_parameters(self._bind)).encode())
            else:
                identity = self._identity()
                # A result that was kept on other terms would outlast these.
                ttl, stale, tags, _ = self._options
                terms = ttl, stale, sorted(map(ascii, tags)), self._tags_of
                version = self._versions.of_function([self._unbound, self._key, terms])
            if self._prefix_and_version is None:  # Another thread may have won.
                self._prefix_and_version = b"%s:%s:" % (label, identity), b":" + version
        return self._prefix_and_version

    def _identity(self) -> bytes:
        try:
            return function_fingerprint(self._unbound, self._key).digest
        except UnstableKeyError as error:
            raise UnstableKeyError(
                f"{self._label}() has no stable key: {error}. "
                "Give @cached a name= that is this function's alone"
            ) from None


def _own_tag(key: bytes) -> bytes:
    return digest(key.rpartition(b":")[0])


def _single(key: Callable[..., object]) -> Callable[..., tuple[Any, ...]]:
    return lambda *args, **kwargs: (key(*args, **kwargs),)


def _is_class_method(function: Callable[..., Any]) -> bool:
    """Ask its class, since @classmethod leaves no trace on the function."""
    return not inspect.ismethod(function) and inspect.ismethod(
        look_up(
            getattr(function, "__module__", None), getattr(function, "__qualname__", "")
        )
    )
