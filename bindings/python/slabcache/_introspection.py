"""What functions, classes and objects are made of."""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import re
import sys
import types
from collections.abc import Iterator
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


def innermost(function: Any) -> Any:
    """Return the function under any decorators and partials."""
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    return function


def _with_inner(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from _with_inner(each)


def global_names(code: types.CodeType) -> list[str]:
    """Return the globals and attributes that code, or code within it, names."""
    return [name for each in _with_inner(code) for name in each.co_names]


def strings_of(code: types.CodeType) -> list[str]:
    """Return the literals that could be names, as for getattr() or os.environ."""
    constants = (value for each in _with_inner(code) for value in each.co_consts)
    return [each for each in constants if type(each) is str and each.isidentifier()]


def imports_of(code: types.CodeType) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each import statement's module, dots included, and what it takes."""
    for each in _with_inner(code):
        if dis.opmap["IMPORT_NAME"] in each.co_code[::2]:  # dis is slow.
            steps = [
                s for s in dis.get_instructions(each) if s.opname != "EXTENDED_ARG"
            ]
            for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
                if step.opname == "IMPORT_NAME":
                    yield "." * level.argval + step.argval, members.argval or ()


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
        return {"its cases": (*function.registry.items(),)}  # Of singledispatch.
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


def has_method(kind: type, *names: str) -> bool:
    """Whether the class has one of these, other than from `object`."""
    return any(name in vars(base) for base in kind.__mro__[:-1] for name in names)


def has_ordinary_method(kind: type) -> bool:
    return any(
        not name.startswith("__") and hasattr(member, "__get__")
        for base in kind.__mro__[:-1]
        for name, member in vars(base).items()
    )
