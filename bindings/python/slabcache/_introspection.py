"""What functions, classes and objects are made of."""

from __future__ import annotations

import contextlib
import re
import sys
import types
from typing import Any

# Members that say nothing of what a class does, or that appear once it is used.
_CLASS_MACHINERY = frozenset(
    ("__abstractmethods__", "__annotations_cache__", "__firstlineno__")
) | {"__slotnames__", "_abc_impl", "_value2member_map_"}


def attributes_of(value: object) -> dict[str, Any]:
    attributes: dict[str, Any] = getattr(value, "__dict__", {})
    return attributes


def state_of(value: object) -> dict[str, Any]:
    """Return an object's attributes, with those that its class keeps in slots."""
    state = dict(attributes_of(value))
    for base in type(value).__mro__:
        for name, slot in vars(base).items() if "__slots__" in vars(base) else ():
            if isinstance(slot, types.MemberDescriptorType):
                with contextlib.suppress(AttributeError):  # It is not set.
                    state[name] = slot.__get__(value)
    return state


def global_names(code: types.CodeType) -> list[str]:
    """Return the globals and attributes that code, or code within it, names."""
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [*code.co_names, *(name for each in inner for name in global_names(each))]


def captured_by(function: types.FunctionType) -> dict[str, object]:
    """Return all that two functions with the same code may differ in."""
    code, namespace = function.__code__, function.__globals__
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
    module = sys.modules.get(namespace.get("__name__", ""))
    if namespace is not attributes_of(module) and "__file__" not in namespace:
        names = filter(namespace.__contains__, global_names(code))  # As from exec().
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


def has_method(kind: type, name: str | None) -> bool:
    """Whether the class has that method, or with None any that is not special."""
    return any(
        each == name
        if name
        else not each.startswith("__") and hasattr(member, "__get__")
        for base in kind.__mro__[:-1]
        for each, member in vars(base).items()
    )
