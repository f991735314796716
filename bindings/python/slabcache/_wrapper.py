"""What @cached returns: an object that stands in for a function or a method."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any, Protocol

from . import _native
from ._loading import Load

# What the inspect module reads of a function, and functools.wraps leaves out.
_FUNCTION_ATTRIBUTES = {
    "__annotations__",
    "__builtins__",
    "__closure__",
    "__code__",
    "__defaults__",
    "__globals__",
    "__kwdefaults__",
}


class Memo(Protocol):
    """The cache's side of a wrapped function."""

    function: Callable[..., Any]

    def cache_key(self, /, *args: Any, **kwargs: Any) -> bytes: ...
    def invalidate(self, /, *args: Any, **kwargs: Any) -> bool: ...


@_native.with_direct_calls
class Wrapper(_native.Wrapper):
    """A cached function.

    A real function could not pass `shop` on to shop.price.invalidate(), and
    would halve the depth that a recursion can reach. But much code asks
    inspect.isfunction(), so like a proxy this claims to be one.
    """

    __slots__ = ("__dict__", "__weakref__", "_look_up", "_memo")

    def __new__(cls, memo: Memo, look_up: Callable[..., Any]) -> Wrapper:
        return super().__new__(cls, memo.function, look_up, Load)

    def __init__(self, memo: Memo, look_up: Callable[..., Any]) -> None:
        """look_up() returns the result, or a Load if the function has to run."""
        self._memo = memo
        self._look_up = look_up
        self.__name__ = self.__qualname__ = "callable"
        functools.update_wrapper(self, memo.function)
        vars(self).update(cache_key=memo.cache_key, invalidate=memo.invalidate)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return types.FunctionType

    def __getattr__(self, name: str) -> Any:
        if name not in _FUNCTION_ATTRIBUTES:
            raise AttributeError(f"a cached function has no attribute {name!r}")
        # The code's flags say whether calls are async, which look_up() decides.
        function = self._memo.function
        is_plain = isinstance(function, types.FunctionType)
        return getattr(function if is_plain else self._look_up, name)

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
        return self.__func__.cache_key(*self._with_receiver(args), **kwargs)

    def invalidate(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__func__.invalidate(*self._with_receiver(args), **kwargs)

    def _with_receiver(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        # From Python 3.13 a class method cannot learn its class, so on every
        # version the class may be given.
        is_given = isinstance(self.__self__, type) and args and args[0] is self.__self__
        return args if is_given else (self.__self__, *args)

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
