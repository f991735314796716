"""Digests that tell values and functions apart, the same in every process.

hash() and id() differ between processes, a repr() may leave things out, and a
pickle depends on which equal objects are one object and on the order of sets.
So a value is described as nested tuples of plain values, whose repr() is exact.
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

# The types whose repr() gives both the type and the whole value.
PLAIN_TYPES = frozenset({type(None), bool, int, float, str, bytes})

_LARGEST_DECIMAL = 10**600  # Python may refuse to write a longer number.

# A class that has no importable name is described once, as it then stood.
_local_classes: weakref.WeakKeyDictionary[type, str] = weakref.WeakKeyDictionary()


class InFull(NamedTuple):
    """Has a function described with what it captures, even if it is importable."""

    function: object


def fingerprint(value: object) -> str:
    """Return 128 bits in hexadecimal, or raise UnstableKeyError."""
    try:
        return digest(repr(_Describer().describe(value)))
    except RecursionError:
        raise UnstableKeyError("a value is nested too deeply") from None


def digest(text: str) -> str:
    data = text.encode(errors="surrogatepass")
    return hashlib.blake2b(data, digest_size=16).hexdigest()


class _Describer:
    def __init__(self) -> None:
        self._depths: dict[int, int] = {}  # Of the objects being described.

    def describe(self, value: Any) -> object:
        kind = type(value)
        if kind in PLAIN_TYPES:
            if kind is int and abs(value) > _LARGEST_DECIMAL:
                return "int", hex(value)
            return value
        if id(value) in self._depths:
            return "cycle", self._depths[id(value)]
        self._depths[id(value)] = len(self._depths)
        try:
            return self._compound(value, kind)
        finally:
            del self._depths[id(value)]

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
        if isinstance(value, set | frozenset):
            members = sorted(repr(self.describe(member)) for member in value)
            return self._tagged("set", kind, getattr(value, "__dict__", {}), *members)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, types.FunctionType):
            if _is_importable(value):
                return _function_name(value), self._code(value.__code__)
            return self._function(value)
        if isinstance(value, types.MethodType):
            return self._tagged("method", value.__func__, value.__self__)
        if isinstance(value, staticmethod | classmethod):
            return self._tagged(kind.__name__, value.__func__)
        if isinstance(value, property):
            return self._tagged("property", value.fget)
        if isinstance(value, functools.cached_property):
            return self._tagged("property", value.func)
        if isinstance(value, types.ModuleType):
            return "module", _module_name(value.__name__)
        if isinstance(value, types.CodeType):
            return self._code(value)
        return self._reduced(value, kind)

    def _class(self, kind: type) -> object:
        name = "class", _module_name(kind.__module__), kind.__qualname__
        if _is_importable(kind) or kind.__module__ == "builtins":
            return name
        if kind not in _local_classes:
            members = {
                key: member
                for key, member in vars(kind).items()
                if key == "__call__" or not _is_machinery(key, member)
            }
            body = self._tagged("body", kind.__bases__, members)
            _local_classes.setdefault(kind, digest(repr(body)))
        return name, _local_classes[kind]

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
        compares_by_address = not any(
            "__eq__" in vars(base) for base in kind.__mro__[:-1]
        )
        if is_bare and compares_by_address:
            raise _unstable(kind, "has nothing but its address to tell it apart")
        return self._tagged("object", build, arguments, *contents)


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
        name[0] == name[-1] == "_"
        or name == "_abc_impl"
        or isinstance(member, types.MemberDescriptorType)
    )


def _module_name(name: str | None) -> str | None:
    # Every script is __main__, and multiprocessing renames it in a worker.
    if name in ("__main__", "__mp_main__"):
        script = getattr(sys.modules.get(name), "__file__", None)
        return os.path.abspath(script) if script else "__main__"
    return name
