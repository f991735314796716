"""@cached: keeps a function's results in a Cache.

A call's key is LABEL:FUNCTION:ARGUMENTS:VERSION. The first three parts say
which call it is, and the last which code answered it. Each result is tagged
with the first three, so that invalidating a call reaches every version. The last
also has what may change a result but should not hide it from invalidate(), such
as the order of keywords.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterable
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
from ._claims import claim, holds_first
from ._digests import digest
from ._errors import Error, InvalidArgumentError, UnstableKeyError
from ._fingerprint import Fingerprint, fingerprint, function_identity
from ._introspection import innermost
from ._loading import DEFAULT_TIMEOUT, LoadOptions, to_tags
from ._miss import Miss
from ._names import look_up
from ._native import MAX_TAGS, Shortcut, Watch, plain_key
from ._signature import binder_for, keyword_order, named_parameters
from ._types import ABSENT, Duration, Key
from ._versions import Run, Snapshots, Versions
from ._warning import warn_once
from ._watched import version_of
from ._wrapper import Wrapper

_P = ParamSpec("_P")
_Bound = ParamSpec("_Bound")
_R = TypeVar("_R", covariant=True)

# This keeps a key within the 250 bytes that are quickest.
_LONGEST_LABEL = 80

# Ends the key of what a plain function's coroutine returned.
_AWAITED = b"a"

_NOTHING_TO_WATCH = Watch(())


class _Call(NamedTuple):
    start: bytes  # The key up to its version.
    arguments: Fingerprint | None  # None if they are short and plain.
    variant: bytes  # What goes after the version.

    def key(self, version: bytes) -> bytes:
        return self.start + version + self.variant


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

    A result is known by the function (its name, its code and the values it uses),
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
        code = self._bind.__code__
        self._names = ("key(...)",) if key else code.co_varnames[: code.co_argcount]
        if inspect.ismethod(function) and not (name or key):
            self._unbound, self._values = function.__func__, self._with_receiver
            self._names = "self", *self._names
        self._prefixes: list[bytes] = []  # Of first calls that race, one wins.
        self._named_version = b""
        self._misses = 0
        is_ordered = not key and code.co_flags & inspect.CO_VARKEYWORDS
        self._most_keywords = 1 if is_ordered else sys.maxsize
        self._shortcut = Shortcut(cache, self._values, self._most_keywords)
        # A call that it cannot serve goes to look_up(), which would run key= again.
        self.shortcut = None if key or self.is_async else self._shortcut

    def __reduce__(self) -> Any:
        """Another process may have other code, so it works out its own version."""
        options = self._options, self._tags_of
        return _Memo, (self._cache, self.function, self._key, self._name, *options)

    def __cache_key__(self) -> object:
        return self._name or (self.function, self._key)

    def look_up(self, /, *args: Any, **kwargs: Any) -> Any:
        """Return a call's result, or a Miss if the caller is to compute it."""
        values = self._values(*args, **kwargs)
        if self.shortcut is None and len(kwargs) <= self._most_keywords:
            value = self._shortcut.get(values, ABSENT)
            if value is not ABSENT:
                return value
        call = self._describe(values, kwargs)
        found = self._find(call, args, kwargs)
        if type(found) is not Miss or self.is_async:
            return found
        found.on_coroutine = functools.partial(self._defer, call, args, kwargs)
        return found if self._is_miss(found.wait()) else found.value

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        found = self.look_up(*args, **kwargs)
        if type(found) is not Miss:
            return found
        return found.complete(functools.partial(self.function, *args, **kwargs))

    async def call_async(self, /, *args: Any, **kwargs: Any) -> Any:
        loader = functools.partial(self.function, *args, **kwargs)
        return await self._awaited(self.look_up(*args, **kwargs), loader)

    async def _awaited(self, found: Any, loader: Callable[[], Awaitable[Any]]) -> Any:
        if type(found) is not Miss:
            return found
        if not self._is_miss(await found.wait_async()):
            return found.value
        return await found.acomplete(loader)

    def _defer(
        self,
        call: _Call,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        coroutine: Coroutine[Any, Any, Any],
    ) -> Coroutine[Any, Any, Any]:
        """Cache what a plain function's coroutine returns, as under a decorator.

        The function itself is called each time, since only that shows whether this
        caller is to get a coroutine.
        """
        self._misses -= 1  # The await decides which it is.
        call = call._replace(variant=call.variant + _AWAITED)
        key = self._key_of(call)[0]

        async def cached_coroutine() -> Any:
            with contextlib.closing(coroutine):
                # Do not cache if the arguments or values changed since the call.
                now = self._describe(self._values(*args, **kwargs), kwargs)
                if now.start != call.start or self._key_of(call)[0] != key:
                    return await coroutine
                found = self._find(call, args, kwargs)
                return await self._awaited(found, lambda: coroutine)

        return cached_coroutine()

    def _find(self, call: _Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        key, snapshots = self._key_of(call)
        try:
            value = self._cache.get(key, ABSENT)
        except Error:  # The load meets it again, and deals with it.
            value = ABSENT
        if value is not ABSENT:
            self._shortcut.hits += 1
            return value
        tags = self._options.tags
        if self._tags_of is not None:
            tags = to_tags(self._tags_of(*args, **kwargs))
        options = self._options._replace(tags=(*tags, _own_tag(key)))
        versions = self._versions
        if versions and (names := versions.note_miss(snapshots, self._shortcut.hits)):
            advice = Error(
                f"each call finds a change in {', '.join(map(repr, names))}. If that "
                "does not affect the result, keep it in an object with a "
                "__cache_key__(), or give @cached a name="
            )
            warn_once(self._cache._warned, self.function, "is never reused", advice)
        run = Run(versions, snapshots, call.arguments) if versions else None
        return Miss(self._cache, key, options, self.function, run, call.key)

    def _is_miss(self, must_load: bool) -> bool:
        if must_load:
            self._misses += 1
        else:
            self._shortcut.hits += 1
        return must_load

    def cache_key(self, /, *args: Any, **kwargs: Any) -> bytes:
        return self._key_of(self._given(args, kwargs))[0]

    def invalidate(self, /, *args: Any, **kwargs: Any) -> bool:
        call = self._given(args, kwargs)
        # The caller may just have changed a value that the function uses.
        earlier, key = self._key_of(call, check=False)[0], self._key_of(call)[0]
        keys = {each + end for each in (earlier, key) for end in (b"", _AWAITED)}
        count = self._cache.delete_many(keys)
        self._cache.invalidate(_own_tag(key))
        return count > 0

    def cache_clear(self) -> int:
        self._shortcut.hits = self._misses = 0
        return self._cache.delete_prefix(self._prefix())

    def cache_info(self) -> CacheInfo:
        size = len(self._cache.keys(self._prefix()))
        return CacheInfo(self._shortcut.hits, self._misses, None, size)

    def _given(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call:
        if _is_class_method(self.function) and not (args and isinstance(args[0], type)):
            raise TypeError(f"pass the class first, as {self._label}() receives it")
        return self._describe(self._values(*args, **kwargs), kwargs)

    def _with_receiver(self, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        method: Any = self.function
        return method.__self__, *self._bind(*args, **kwargs)

    def _describe(self, values: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call:
        prefix = self._prefixes[0] if self._prefixes else self._prefix()
        variant = b""
        if len(kwargs) > self._most_keywords:
            order = keyword_order(self._bind, kwargs)
            if order != sorted(order):
                variant = version_of(ascii(order).encode())
        if start := plain_key(prefix, values, b":"):
            return _Call(start, None, variant)
        arguments = arguments_fingerprint(self._label, self._names, values)
        return _Call(prefix + arguments.digest + b":", arguments, variant)

    def _key_of(self, call: _Call, check: bool = True) -> tuple[bytes, Snapshots]:
        version, snapshots = self._named_version, Snapshots()
        if self._versions is not None:
            snapshots = self._versions.snapshots(call.arguments, check)
            version = self._versions.version(snapshots, call.arguments)
        if call.arguments is None:
            watch = snapshots[0][1].watch if snapshots else _NOTHING_TO_WATCH
            self._shortcut.open(self._prefixes[0], b":" + version, watch)
        return call.key(version), snapshots

    def _prefix(self) -> bytes:
        """Return what goes before the arguments in a key.

        It never changes, so that invalidate() reaches the results of every version.
        """
        # Not until the first call are a closure's variables all set.
        if not self._prefixes:
            name = self._name or self._label
            if self._versions is None:
                identity = fingerprint(name).digest
                inner = innermost(self.function)
                own_name = getattr(inner, "__qualname__", type(inner).__qualname__)
                parts = own_name, named_parameters(self._bind)
                self._named_version = version_of(ascii(parts).encode())
                keys = self._cache._identity, name, parts
                claim(keys, name, self.function, self._key is not None)
            else:
                identity, held = self._identity()
                # A result that was kept on other terms would outlast these.
                ttl, stale, tags, _ = self._options
                terms = ttl, stale, tuple(sorted(map(ascii, tags))), self._tags_of
                is_shared = not held or holds_first(identity, held)
                roots = [self._unbound, self._key, terms, *held]
                self._versions.start(roots, is_shared)
            label = name.encode("ascii", "replace")[-_LONGEST_LABEL:]
            self._prefixes.append(b"%s:%s:" % (label, identity))
        return self._prefixes[0]

    def _identity(self) -> tuple[bytes, list[object]]:
        try:
            return function_identity(self._unbound, self._key)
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
