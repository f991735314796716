"""What @cached returns: an object that stands in for a function or a method."""

from __future__ import annotations

import contextlib
import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, Protocol

from . import _native
from ._miss import Miss

# What the inspect module reads of a function, and functools.wraps leaves out.
_OF_FUNCTION = {"__annotations__", "__builtins__", "__globals__"}
# cloudpickle rebuilds a function from these, so they must go through the cache.
_OF_STAND_IN = {"__closure__", "__code__", "__defaults__", "__kwdefaults__"}


class Memo(Protocol):
    """The cache's side of a wrapped function."""

    function: Callable[..., Any]
    is_async: bool
    shortcut: _native.Shortcut | None

    def look_up(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def call(self, /, *args: Any, **kwargs: Any) -> Any: ...
    async def call_async(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def cache_key(self, /, *args: Any, **kwargs: Any) -> bytes: ...
    def invalidate(self, /, *args: Any, **kwargs: Any) -> bool: ...


def _stand_in(memo: Memo) -> Callable[..., Any]:
    """Return a real function that does what a Wrapper does."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return memo.call(*args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await memo.call_async(*args, **kwargs)

    return call_async if memo.is_async else call


@_native.with_direct_calls
class Wrapper(_native.Wrapper):
    """A cached function.

    A real function could not pass `shop` on to shop.price.invalidate(), and
    would halve the depth that a recursion can reach. But much code asks
    inspect.isfunction(), so like a proxy this claims to be one.
    """

    __slots__ = ("__dict__", "__weakref__", "_memo", "_stand_in")

    def __new__(cls, memo: Memo) -> Wrapper:
        look_up = memo.call_async if memo.is_async else memo.look_up
        return super().__new__(cls, memo.function, memo.shortcut, look_up, Miss)

    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._stand_in = _stand_in(memo)
        self.__name__ = self.__qualname__ = "callable"
        functools.update_wrapper(self, memo.function)
        vars(self).update(cache_key=memo.cache_key, invalidate=memo.invalidate)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return types.FunctionType

    def __getattr__(self, name: str) -> Any:
        if name not in _OF_FUNCTION | _OF_STAND_IN:
            raise AttributeError(f"a cached function has no attribute {name!r}")
        function = self._memo.function
        is_own = name in _OF_FUNCTION and isinstance(function, types.FunctionType)
        return getattr(function if is_own else self._stand_in, name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else Method(self, instance)

    def __cache_key__(self) -> object:
        return self._memo

    def __reduce__(self) -> str:
        return self.__qualname__

    def __repr__(self) -> str:
        return f"<cached function {self.__qualname__}>"


class Method(functools.partial[Any]):
    """A Wrapper that is bound to an instance, or by @classmethod to a class."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return types.MethodType

    @property
    def __func__(self) -> Any:
        return self.func

    @property
    def __self__(self) -> Any:
        return self.args[0]

    def cache_key(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__func__.cache_key(*self._readings(args, kwargs)[0], **kwargs)

    def invalidate(self, /, *args: Any, **kwargs: Any) -> Any:
        readings = self._readings(args, kwargs)
        return sum(self.__func__.invalidate(*each, **kwargs) for each in readings) > 0

    def _readings(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """Return each list of arguments that the caller may mean.

        The receiver may be given or left out, since from Python 3.13 a class
        method cannot learn its class.
        """
        full = self.__self__, *args
        if not args or args[0] is not self.__self__:
            return [full]
        readings = []
        for each in args, full:
            with contextlib.suppress(TypeError):
                inspect.signature(self.__func__).bind(*each, **kwargs)
                readings.append(each)
        return readings or [full]

    def __getattribute__(self, name: str) -> Any:
        if name in ("__doc__", "__module__"):  # The class has these of its own.
            return getattr(self.func, name)
        return super().__getattribute__(name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.func, name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, types.MethodType):
            return NotImplemented
        return self.__func__ is other.__func__ and self.__self__ is other.__self__

    def __hash__(self) -> int:
        return hash((self.func, id(self.__self__)))

    def __reduce__(self) -> Any:
        return getattr, (self.__self__, self.__name__)

    def __repr__(self) -> str:
        return f"<cached method {self.__qualname__} of {self.__self__!r}>"
