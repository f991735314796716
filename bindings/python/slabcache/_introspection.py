"""What functions, classes and objects are made of."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import sys
import types
from typing import Any

from ._bytecode import usage_of

# Members that say nothing of what a class does, or that appear once it is used.
_CLASS_MACHINERY = frozenset(
    ("__abstractmethods__", "__annotations_cache__", "__firstlineno__")
) | {"__slotnames__", "_abc_impl", "_value2member_map_"}

_RANDOM = (
    "random.Random",
    "numpy.random._generator.Generator",
    "numpy.random.mtrand.RandomState",
)


def attributes_of(value: object) -> dict[str, Any]:
    attributes: dict[str, Any] = getattr(value, "__dict__", {})
    return attributes


def namespace_of(value: object) -> dict[str, Any]:
    """Any other way to ask would run a proxy, or a module that is loaded lazily."""
    try:
        namespace = object.__getattribute__(value, "__dict__")
    except Exception:  # It has slots, or a proxy has no target.
        return {}
    return namespace if type(namespace) is dict else {}


def state_of(value: object) -> dict[str, Any]:
    """Return an object's attributes, with those that its class keeps in slots."""
    state = dict(attributes_of(value))
    for name, slot in slots_of(type(value)).items():
        with contextlib.suppress(AttributeError):  # It is not set.
            state[name] = slot.__get__(value)
    return state


def slots_of(kind: type) -> dict[str, types.MemberDescriptorType]:
    return {
        name: slot
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, slot in vars(base).items()
        if isinstance(slot, types.MemberDescriptorType)
    }


def innermost(function: Any) -> Any:
    """Return the function under any decorators and partials."""
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    return function


def is_registered(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of the imported module of their name."""
    module = attributes_of(sys.modules.get(namespace.get("__name__", "")))
    file = namespace.get("__file__")
    # A spawned worker's main module is a copy of its functions' globals.
    return namespace is module or (file is not None and file == module.get("__file__"))


def captured_by(function: types.FunctionType) -> dict[str, object]:
    """Return all that two functions with the same code may differ in."""
    code, namespace = function.__code__, function.__globals__
    if namespace is vars(functools) and hasattr(function, "registry"):
        return {"its cases": function.registry}  # Of singledispatch.
    captured = dict(function.__kwdefaults__ or {})
    parameters = code.co_varnames[: code.co_argcount]
    defaults = function.__defaults__ or ()
    captured.update(zip(parameters[::-1], defaults[::-1], strict=False))
    # A bare object() as a default only marks an argument as left out.
    captured = {k: v for k, v in captured.items() if type(v) is not object}
    for variable, cell in zip(
        code.co_freevars, function.__closure__ or (), strict=True
    ):
        with contextlib.suppress(ValueError):  # It is not set yet.
            captured[variable] = cell.cell_contents
    # From Python 3.14 a class's annotations capture the class's own members.
    captured.pop("__classdict__", None)
    if not is_registered(namespace) and "__file__" in namespace:  # As a plug-in's.
        captured["its file"] = namespace["__file__"]
    elif not is_registered(namespace):
        names = filter(namespace.__contains__, usage_of(code).names)  # As from exec().
        captured.update({f"global {name}": namespace[name] for name in names})
    if "<locals>" in function.__qualname__:
        # As text, since an annotation may hold anything and seldom matters.
        with contextlib.suppress(NameError):  # It refers to what is not yet defined.
            text = re.sub("0x[0-9a-f]+", "", repr(function.__annotations__))
            captured["its annotations"] = text
    # functools.wraps copies attributes, which the wrapped function accounts for.
    copied = attributes_of(getattr(function, "__wrapped__", None))
    for name, value in vars(function).items():
        if name not in copied or copied[name] is not value:
            captured[f".{name}"] = value
    return captured


def is_built_in(kind: type) -> bool:
    heap_type, immutable_type = 1 << 9, 1 << 8
    return bool(not kind.__flags__ & heap_type or kind.__flags__ & immutable_type)


def has_hidden_state(kind: type) -> bool:
    """Whether its objects hold more than their attributes, as an extension's do."""
    return any(
        is_built_in(base)
        or type(vars(base).get("__new__")) is types.BuiltinFunctionType
        for base in kind.__mro__[:-1]
        if base is not types.SimpleNamespace and base.__module__ != "typing"
    )


@functools.lru_cache(maxsize=256)
def advances(kind: type) -> bool:
    """Whether it is an iterator, a stream or a generator of random numbers."""
    names = {f"{base.__module__}.{base.__name__}" for base in kind.__mro__}
    return not (hasattr(kind, "__cache_key__") or is_mock(kind)) and (
        hasattr(kind, "__next__") or not names.isdisjoint(_RANDOM)
    )


def is_machinery(name: str, member: object) -> bool:
    """Whether Python, and not the class's author, gave a class this member."""
    slots = types.MemberDescriptorType, types.GetSetDescriptorType
    return name in _CLASS_MACHINERY or isinstance(member, slots)


def inherits_reduce(kind: type) -> bool:
    """Whether a class of Python's is pickled by the extension type it extends."""
    methods = kind.__reduce__, kind.__reduce_ex__
    return not is_built_in(kind) and not any(
        isinstance(method, types.FunctionType) for method in methods
    )


def has_method(kind: type, *names: str) -> bool:
    """Whether the class has one of these, other than from `object`."""
    return any(name in vars(base) for base in kind.__mro__[:-1] for name in names)


def has_ordinary_method(kind: type) -> bool:
    """A mock that has replaced a method is callable, but is no descriptor."""
    return any(
        not name.startswith("__") and (callable(member) or hasattr(member, "__get__"))
        for base in kind.__mro__[:-1]
        for name, member in vars(base).items()
    )


def is_proxy(kind: type) -> bool:
    return has_method(kind, "__class__")


def is_mock(kind: type) -> bool:
    return issubclass(
        kind, getattr(sys.modules.get("unittest.mock"), "NonCallableMock", ())
    )


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
