"""Digests that tell values and functions apart, the same in every process.

hash() and id() differ between processes, a repr() may leave things out, and a
pickle depends on which equal objects are one object and on the order of sets.
So a value is described as nested tuples of strings, whose repr() is exact.
"""

from __future__ import annotations

import copyreg
import functools
import hashlib
import os
import sys
import types
import weakref
from typing import Any, NamedTuple

from ._errors import UnstableKeyError
from ._native import plain_text

_NEW_OBJECT = vars(copyreg)["__newobj__"]  # How pickle rebuilds most objects.

# An object on a cycle is described afresh on each path to it, and a small graph
# can have more paths than there is time for.
_MOST_CYCLES = 10_000

# A class is described once, as it then stood.
_classes: weakref.WeakKeyDictionary[type, bytes] = weakref.WeakKeyDictionary()


class InFull(NamedTuple):
    """Has a function described with what it captures, even if it is importable."""

    function: object


def fingerprint(value: object) -> bytes:
    """Return 128 bits in hexadecimal, or raise UnstableKeyError."""
    try:
        return _digest_of(_Describer().describe(value))
    except RecursionError:
        raise UnstableKeyError("a value is nested too deeply") from None


def digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16).hexdigest().encode()


def _digest_of(description: object) -> bytes:
    return digest(plain_text(description) or ascii(description).encode())


class _Describer:
    def __init__(self) -> None:
        self._depths: dict[int, int] = {}  # Of the objects being described.
        self._cycles = 0
        # Each entry holds its object, so that no other can take its id.
        self._finished: dict[int, tuple[object, object]] = {}

    def describe(self, value: Any) -> object:
        if text := plain_text(value):
            return text
        kind = type(value)
        if kind is int:
            return "int", hex(value)
        if kind is str:
            return "str", value
        if id(value) in self._finished:
            return self._finished[id(value)][1]
        if id(value) in self._depths:
            self._cycles += 1
            if self._cycles > _MOST_CYCLES:
                raise UnstableKeyError("a value refers back to itself in too many ways")
            return "cycle", len(self._depths) - self._depths[id(value)]
        cycles = self._cycles
        self._depths[id(value)] = len(self._depths)
        try:
            # A digest, or a part that many others share would be written for each.
            description = "digest", _digest_of(self._compound(value, kind))
        finally:
            del self._depths[id(value)]
        if self._cycles == cycles:  # So it does not depend on the path here.
            self._finished[id(value)] = value, description
        return description

    def _tagged(self, tag: str, *parts: object) -> object:
        return tag, *map(self.describe, parts)

    def _compound(self, value: Any, kind: type) -> object:
        if kind is tuple or kind is list:
            return self._tagged(kind.__name__, *value)
        if kind is dict:  # Order counts, since the function can see it.
            return self._tagged("dict", *value, *value.values())
        if kind is InFull:
            is_function = isinstance(value.function, types.FunctionType)
            return (self._function if is_function else self.describe)(value.function)
        if hasattr(kind, "__cache_key__"):
            return self._tagged("keyed", kind, value.__cache_key__())
        match value:
            case set() | frozenset():
                members = sorted(ascii(self.describe(member)) for member in value)
                return self._tagged(
                    "set", kind, getattr(value, "__dict__", {}), members
                )
            case type():
                return self._class(value)
            case types.FunctionType() if _is_importable(value):
                return _function_name(value), self._code(value.__code__)
            case types.FunctionType():
                return self._function(value)
            case types.MethodType():
                return self._tagged("method", value.__func__, value.__self__)
            case staticmethod() | classmethod():
                return self._tagged(kind.__name__, value.__func__)
            case property():
                return self._tagged("property", value.fget)
            case functools.cached_property():
                return self._tagged("property", value.func)
            case types.ModuleType():
                return "module", _module_name(value.__name__)
            case types.CodeType():
                return self._code(value)
        return self._reduced(value, kind)

    def _class(self, kind: type) -> object:
        if known := _classes.get(kind):
            return "class", known
        parts: list[object] = [_module_name(kind.__module__), kind.__qualname__]
        if not _is_importable(kind) and kind.__module__ != "builtins":
            # A function may make many classes of one name.
            members = {
                name: member
                for name, member in vars(kind).items()
                if not _is_machinery(name, member)
            }
            parts.append(self._tagged("body", kind.__bases__, members))
        return "class", _classes.setdefault(kind, _digest_of(parts))

    def _function(self, function: types.FunctionType) -> object:
        code = function.__code__
        captured = dict(function.__kwdefaults__ or {})
        parameters = code.co_varnames[: code.co_argcount]
        defaults = function.__defaults__ or ()
        captured.update(zip(parameters[::-1], defaults[::-1], strict=False))
        # A bare object() as a default only marks an argument as left out.
        captured = {k: v for k, v in captured.items() if type(v) is not object}
        cells = function.__closure__ or ()
        for variable, cell in zip(code.co_freevars, cells, strict=True):
            if cell != types.CellType():
                captured[variable] = cell.cell_contents
        # functools.wraps gives a wrapper the module of the function it wraps.
        home = _module_name(function.__globals__.get("__name__"))
        parts = [_function_name(function), home, self._code(code)]
        for variable, value in captured.items():
            try:
                parts.append((variable, self.describe(value)))
            except UnstableKeyError as error:
                raise UnstableKeyError(
                    f"{code.co_name}() captures {variable!r}, and {error}"
                ) from None
        return tuple(parts)

    def _code(self, code: types.CodeType) -> object:
        # Not the file or line, which a deploy may change to no effect.
        handlers = getattr(code, "co_exceptiontable", None)
        names = code.co_names, code.co_varnames
        return self._tagged("code", code.co_code, code.co_consts, names, handlers)

    def _reduced(self, value: Any, kind: type) -> object:
        """Describe an object by what pickle would rebuild it from."""
        reduce = copyreg.dispatch_table.get(kind)
        try:
            recipe = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception as error:
            raise _unstable(kind, "cannot be described by value") from error
        if isinstance(recipe, str):
            return self._tagged("global", getattr(value, "__module__", None), recipe)
        build, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        contents = state, list(items or ()), list(pairs or ())
        is_bare = arguments == (kind,) and contents == (None, [], [])
        compares_by_address = is_bare and not any(
            "__eq__" in vars(base) for base in kind.__mro__[:-1]
        )
        if compares_by_address:
            raise _unstable(kind, "has nothing but its address to tell it apart")
        if build is _NEW_OBJECT:
            return self._tagged("new", contents, arguments)
        return self._tagged("object", build, contents, arguments)


def _unstable(kind: type, reason: str) -> UnstableKeyError:
    return UnstableKeyError(f"an object of type {kind.__qualname__} {reason}")


def _function_name(function: types.FunctionType) -> object:
    return "function", _module_name(function.__module__), function.__qualname__


def _is_importable(value: type | types.FunctionType) -> bool:
    found: object = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def _is_machinery(name: str, member: object) -> bool:
    """Whether Python, and not the class's author, gave a class this member."""
    return (
        (name[0] == name[-1] == "_" and name != "__call__")
        or name == "_abc_impl"
        or isinstance(member, types.MemberDescriptorType)
    )


def _module_name(name: str | None) -> str | None:
    # Every script is __main__, and multiprocessing renames it in a worker.
    if name in ("__main__", "__mp_main__"):
        script = getattr(sys.modules.get(name), "__file__", None)
        return os.path.abspath(script) if script else "__main__"
    return name
