"""Lists the arguments of a call, in the same way however it is spelled."""

from __future__ import annotations

import inspect
import types
from collections.abc import Callable, Iterable
from inspect import Parameter
from typing import Any


def binder_for(function: Callable[..., Any]) -> Callable[..., tuple[Any, ...]]:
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


def named_parameters(binder: Callable[..., object]) -> tuple[str, ...]:
    code = binder.__code__
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def keyword_order(binder: Callable[..., object], keywords: Iterable[str]) -> list[str]:
    """Return the names that go to **kwargs, which the binder sorts, as given."""
    named = named_parameters(binder)[binder.__code__.co_posonlyargcount :]
    return [name for name in keywords if name not in named]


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
