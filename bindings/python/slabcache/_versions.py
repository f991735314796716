"""The version of the code that a cached function may run.

It has two parts. The source files account for every edit, though not for what
is not in them: a constant from the environment, or code typed at a prompt. So
the functions and constants that can be reached in memory count as well.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import types
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from ._digests import digest
from ._fingerprint import Body, fingerprint
from ._introspection import global_names
from ._native import plain_text
from ._sources import THIS_PROCESS, is_library, source_digest

_LENGTH = 16  # Hexadecimal digits. Nobody who could forge code needs to.

# By the id of a definition or its code, for as long as that lives, and then by
# package. So a global that changes as the program runs changes no version.
_reached: dict[int, dict[str, bytes]] = {}


class Versions:
    """Makes the last part of one function's keys."""

    def __init__(self, function: Any) -> None:
        while isinstance(function := inspect.unwrap(function), functools.partial):
            function = function.func
        self._package = _package_of(getattr(function, "__module__", None))
        # The files are read now, before a deploy has had time to replace them.
        source_digest(self._package)

    def of_application(self, definitions: Iterable[Any]) -> bytes:
        """Cover the source files, and what the definitions use."""
        sources = digest(source_digest(self._package))[:_LENGTH]
        return self.extended(sources, definitions)

    def extended(self, version: bytes, definitions: Iterable[Any]) -> bytes:
        """Add what the definitions use to a version."""
        parts = sorted(set(map(self._reached_from, definitions)) - {b""})
        return digest(b"".join((version, *parts)))[:_LENGTH] if parts else version

    def _reached_from(self, definition: Any) -> bytes:
        anchor = definition.code if type(definition) is Body else definition
        if id(anchor) not in _reached:
            with contextlib.suppress(TypeError):  # It is built in, and never freed.
                weakref.finalize(anchor, _reached.pop, id(anchor), None).atexit = False
        by_package = _reached.setdefault(id(anchor), {})
        if self._package not in by_package:
            facts = b"".join(_Walk(self._package).facts(definition))
            by_package.setdefault(self._package, facts and digest(facts))
        return by_package[self._package]


class _Walk:
    """Follows names through the application's functions, classes and modules.

    It runs none of their code, and passes over any other kind of object.
    """

    def __init__(self, package: str) -> None:
        self._package = package
        self._seen: dict[int, object] = {}
        self._pending: list[object] = []

    def facts(self, start: object) -> Iterator[bytes]:
        self._pending.append(start)
        while self._pending:
            value: Any = self._pending.pop()
            if id(value) in self._seen:
                continue
            self._seen[id(value)] = value
            kind = type(value)
            if kind is Body:
                yield from self._body(*value)
            elif kind is types.FunctionType:
                yield from self._function(value)
            elif issubclass(kind, type) and self._is_ours(value.__module__):
                yield from self._members(vars(value), list(vars(value)))
                yield _unsaved_source(value.__module__)
                self._pending += value.__bases__
            elif kind is property:
                self._pending.append(value.fget)
            elif kind in (staticmethod, classmethod, types.MethodType):
                self._pending.append(value.__func__)
            elif callable(value):
                self._pending.append(inspect.getattr_static(value, "__wrapped__", None))

    def _function(self, function: types.FunctionType) -> Iterator[bytes]:
        self._pending.append(Body(function.__code__, function.__globals__))
        self._pending.append(vars(function).get("__wrapped__"))
        if not self._is_ours(function.__module__):
            return
        captured = [*(function.__defaults__ or ())]
        captured += (function.__kwdefaults__ or {}).values()
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is not set yet.
                captured.append(cell.cell_contents)
        self._pending += captured
        for value in captured:
            if type(value) not in (list, dict):  # Those are state.
                yield plain_text((value,)) or b""

    def _body(self, code: types.CodeType, namespace: dict[str, Any]) -> Iterator[bytes]:
        if not self._is_ours(namespace.get("__name__")):
            return
        yield fingerprint(code).digest + _unsaved_source(namespace.get("__name__"))
        names = list(dict.fromkeys(global_names(code)))
        namespaces = [namespace]
        for each in namespaces:  # It grows, as in settings.tax.RATE.
            yield from self._members(each, names)
            for module in map(each.get, names):
                if (
                    type(module) is types.ModuleType
                    and self._is_ours(module.__name__)
                    and not any(vars(module) is known for known in namespaces)
                ):
                    namespaces.append(vars(module))

    def _members(self, namespace: Any, names: list[str]) -> Iterator[bytes]:
        for name in filter(namespace.__contains__, names):
            self._pending.append(namespace[name])
            if name.isupper() or name == "__match_args__":
                yield plain_text((name, namespace[name])) or b""

    def _is_ours(self, module: object) -> bool:
        if _package_of(module) == self._package or module == "__main__":
            return True
        file = getattr(sys.modules.get(str(module)), "__file__", None)
        return isinstance(file, str) and not is_library(file)


def _package_of(module: object) -> str:
    return str(module).partition(".")[0]


def _unsaved_source(module: object) -> bytes:
    """Stand in for the file of a main program that has none."""
    file = getattr(sys.modules.get("__main__"), "__file__", "<stdin>")
    if module != "__main__" or file != "<stdin>":
        return b""
    if sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv):
        return ascii(sys.orig_argv[-len(sys.argv)]).encode()
    return THIS_PROCESS  # A prompt or a notebook.
