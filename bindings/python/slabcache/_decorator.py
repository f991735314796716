"""@cached: keeps a function's results in a Cache."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Iterable
from inspect import Parameter
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

from ._cache import Cache
from ._errors import UnstableKeyError
from ._fingerprint import InFull, digest, fingerprint
from ._loading import DEFAULT_TIMEOUT, LoadOptions, to_tags, to_timeout
from ._native import plain_text
from ._types import ABSENT, Duration, Key

_P = ParamSpec("_P")
_Bound = ParamSpec("_Bound")
_R = TypeVar("_R", covariant=True)

# A key is LABEL:FUNCTION:ARGUMENTS. These limits keep it short.
_LONGEST_LABEL = 80
_LONGEST_ARGUMENTS = 128


class CachedFunction(Protocol[_P, _R]):
    """A function that @cached has wrapped."""

    __name__: str
    cache: Cache

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

    @property
    def __wrapped__(self) -> Callable[_P, _R]: ...

    def cache_key(self, *args: Any, **kwargs: Any) -> bytes:
        """Return the key of a call. For a method, pass the instance first."""

    def invalidate(self, *args: Any, **kwargs: Any) -> bool:
        """Forget a call's result. For a method, pass the instance first."""

    def cache_clear(self) -> int:
        """Forget all of this function's results, and return how many."""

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
    """Keep a plain or async function's results, through Cache.get_or_load().

    A result is known by the function (its name, its code and what it captures)
    and by the types and values of the arguments. `name` stands in for the
    first, and key(*args, **kwargs) for the second. An object can stand in for
    itself with a __cache_key__() method. Where no sound key exists, a call
    raises UnstableKeyError. `tags` may be a function of the arguments.
    """
    if not isinstance(cache, Cache):
        raise TypeError("cached() takes a Cache first: @cached(cache, ttl=60)")
    options = LoadOptions(
        ttl, stale, () if callable(tags) else to_tags(tags), to_timeout(timeout)
    )

    def decorate(function: Callable[_P, _R]) -> CachedFunction[_P, _R]:
        memo = _Memo(
            cache, function, key, name, options, tags if callable(tags) else None
        )
        wrapper = functools.wraps(function)(_wrap(memo))
        vars(wrapper).update(
            cache=cache,
            cache_key=memo.cache_key,
            invalidate=memo.invalidate,
            cache_clear=memo.cache_clear,
        )
        return cast("CachedFunction[_P, _R]", wrapper)

    return decorate


def _wrap(memo: _Memo) -> Callable[..., Any]:
    # Each captures `memo` alone, so that it has a fingerprint of its own.
    def call(*args: Any, **kwargs: Any) -> Any:
        key = memo.key_of(memo.bind(*args, **kwargs))
        value = memo.cache.get(key, ABSENT)
        if value is not ABSENT:
            return value
        loader = functools.partial(memo.function, *args, **kwargs)
        return memo.cache._new_load(key, memo.options_of(args, kwargs)).run(loader)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        key = memo.key_of(memo.bind(*args, **kwargs))
        value = memo.cache.get(key, ABSENT)
        if value is not ABSENT:
            return value
        loader = functools.partial(memo.function, *args, **kwargs)
        return await memo.cache._new_load(key, memo.options_of(args, kwargs)).arun(
            loader
        )

    return call_async if inspect.iscoroutinefunction(memo.function) else call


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
        if isinstance(function, staticmethod | classmethod | property):
            raise TypeError(f"put @cached below @{type(function).__name__}")
        self.cache = cache
        self.function = function
        self._options = options
        self._tags_of = tags_of
        self._label = name or getattr(function, "__qualname__", "callable")
        self._identity = name or (InFull(function), key)
        self.bind = _binder(function) if key is None else _single(key)
        self._prefixes: list[bytes] = []

    def __cache_key__(self) -> object:
        return self._identity

    def cache_key(self, /, *args: Any, **kwargs: Any) -> bytes:
        return self.key_of(self.bind(*args, **kwargs))

    def invalidate(self, /, *args: Any, **kwargs: Any) -> bool:
        return self.cache.delete(self.cache_key(*args, **kwargs))

    def cache_clear(self) -> int:
        return self.cache.delete_prefix(self._prefix())

    def options_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> LoadOptions:
        if self._tags_of is None:
            return self._options
        return self._options._replace(tags=self._tags_of(*args, **kwargs))

    def key_of(self, values: tuple[Any, ...]) -> bytes:
        prefix = self._prefixes[0] if self._prefixes else self._prefix()
        text = plain_text(values)
        if text is None:
            return prefix + self._fingerprint(values)
        return prefix + (text if len(text) <= _LONGEST_ARGUMENTS else digest(text))

    def _fingerprint(self, values: tuple[Any, ...]) -> bytes:
        try:
            return fingerprint(values)
        except UnstableKeyError as error:
            raise UnstableKeyError(
                f"the arguments of {self._label}() have no stable key: {error}. "
                "Give its class a __cache_key__() method, or give @cached a key="
            ) from error.__cause__

    def _prefix(self) -> bytes:
        # Not until the first call are a closure's variables all set. If first
        # calls race, the first to append wins.
        if not self._prefixes:
            try:
                identity = fingerprint(self._identity)
            except UnstableKeyError as error:
                raise UnstableKeyError(
                    f"{self._label}() has no stable key: {error}. "
                    "Give @cached a name= that is this function's alone"
                ) from None
            label = self._label.encode("ascii", "replace")[-_LONGEST_LABEL:]
            self._prefixes.append(b"%s:%s:" % (label, identity))
        return self._prefixes[0]


def _single(key: Callable[..., object]) -> Callable[..., tuple[Any, ...]]:
    return lambda *args, **kwargs: (key(*args, **kwargs),)


def _binder(function: Callable[..., Any]) -> Callable[..., tuple[Any, ...]]:
    """Return a function of the same parameters that lists their values.

    So f(1), f(x=1) and f() with a default of 1 share a key. It is compiled, as
    dataclasses do, because inspect.Signature.bind() would cost many lookups.
    """
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except ValueError:  # Some built-in functions have no signature.
        signature = inspect.signature(lambda *args, **kwargs: None)
    parameters = signature.parameters.values()
    head = str(inspect.Signature([Parameter(p.name, p.kind) for p in parameters]))
    body = "".join(f"{_listed(parameter)}, " for parameter in parameters)
    scope = {"__sorted": sorted, "__defaults": {p.name: p.default for p in parameters}}
    binder: types.FunctionType = eval(f"lambda {head[1:-1]}: ({body})", scope)
    optional = [p for p in parameters if p.default is not p.empty]
    binder.__defaults__ = tuple(p.default for p in optional if p.kind < p.KEYWORD_ONLY)
    binder.__kwdefaults__ = {p.name: p.default for p in optional}
    binder.__qualname__ = getattr(function, "__qualname__", "callable")  # For errors.
    return binder


def _listed(parameter: Parameter) -> str:
    """Return the expression that puts a parameter's value in the list."""
    name = parameter.name
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return f"{name}.__len__(), *{name}"
    if parameter.kind is Parameter.VAR_KEYWORD:
        return f"*[part for pair in __sorted({name}.items()) for part in pair]"
    if type(parameter.default) is object:  # It only marks an argument as left out.
        return f"None if {name} is __defaults[{name!r}] else ({name},)"
    return name
