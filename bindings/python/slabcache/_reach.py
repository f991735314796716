"""A digest of the code and values that a function can reach through names.

Source files do not show what a constant took from the environment or from a
settings file, so this reads the values in memory. It refuses nothing: an object
that cannot be described whole counts by its class and its attributes.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
import types
from collections.abc import Iterable
from typing import Any

from ._errors import UnstableKeyError
from ._fingerprint import Body, fingerprint
from ._introspection import (
    attributes_of,
    captured_by,
    global_names,
    has_method,
    imports_of,
    is_built_in,
    is_machinery,
    is_registered,
    state_of,
    strings_of,
)
from ._names import is_known_by_name
from ._native import Handle, plain_text
from ._sources import is_library, named_environment, program_identity

_SEQUENCES = list, tuple, collections.deque

# These hold a function, and arguments for it, outside their __dict__.
_BINDINGS = (
    *(functools.partial, functools.partialmethod, property, staticmethod),
    *(classmethod, types.MethodType, types.BuiltinMethodType),
)
_BOUND = "__name__", "__func__", "__self__", "func", "args", "keywords", "fget"

# With these, as with an import statement, a function may load a module late.
_IMPORTERS = {"__import__", "import_module", "import_string"}


class Reach:
    """One walk. `package` is the application's even if it is installed."""

    def __init__(self, package: str, names: Iterable[str] = ()) -> None:
        # Each name in the code that was reached. A field's default is used
        # without being named.
        self.names = {*names, "__wrapped__", "default"}
        # The stateless objects that the code could test with `is`, numbered, by id.
        self.markers: dict[int, tuple[int, object]] = {}
        self._package = package
        self._hash = hashlib.sha256()
        self._pending: collections.deque[object] = collections.deque()
        # Each entry holds its object, so that no other can take its id.
        self._seen: dict[int, tuple[int, object]] = {}
        # Of modules and of libraries' objects, only the named attributes count.
        self._namespaces: list[dict[str, Any]] = []
        self._proxies: list[tuple[object, set[str]]] = []

    def digest(self, roots: Iterable[object]) -> bytes:
        self._pending += roots
        while self._pending:
            self._visit(self._pending.popleft())
            if not self._pending:
                self._follow_names()
        return self._hash.digest()

    def _record(self, *facts: object) -> None:
        self._hash.update(ascii(facts).encode())

    def _visit(self, value: Any) -> None:
        if text := plain_text((value,)):
            self._hash.update(text)
        elif id(value) in self._seen:
            self._record("seen", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            try:
                parts = self._parts(value, type(value))
            except Exception:  # An object's own code failed, so its class must do.
                parts = [type(value)]
            self._record(len(parts))
            self._pending += parts

    def _parts(self, value: Any, kind: type) -> list[object]:
        if kind is Body:
            return self._body(*value)
        if kind is types.FunctionType:
            return self._function(value)
        if issubclass(kind, type):
            return self._class(value)
        if issubclass(kind, types.ModuleType):
            return [self._module(value)]
        if issubclass(kind, Handle) or value is os.environ:  # Neither is constant.
            return []
        return [kind, *self._object(value, kind)]

    def _function(self, function: types.FunctionType) -> list[object]:
        self._record(function.__qualname__)
        if not self._is_application(function.__module__) and is_known_by_name(function):
            return [function.__module__]
        captured = captured_by(function)
        if not self._is_application_namespace(function.__globals__):
            # What is mutable in a library's decorator is its statistics or cache.
            captured = {
                k: v for k, v in captured.items() if type(v).__hash__ is not None
            }
        return [Body(function.__code__, function.__globals__), captured]

    def _body(self, code: types.CodeType, namespace: dict[str, Any]) -> list[object]:
        if not self._is_application_namespace(namespace):
            return []
        self._record(fingerprint(code).digest, program_identity(namespace))
        names = dict.fromkeys([*global_names(code), *strings_of(code)])
        self.names.update(names)
        if not _IMPORTERS.isdisjoint(names):
            self._record(named_environment(self._package))
        for name, members in imports_of(code):
            with contextlib.suppress(ImportError, ValueError):  # It would fail too.
                name = importlib.util.resolve_name(name, namespace.get("__package__"))
                self._import(name, members)
        return [
            {name: os.environ.get(name) for name in strings_of(code) if name.isascii()},
            {n: namespace[n] for n in names if n in namespace and not _is_special(n)},
        ]

    def _import(self, name: str, members: tuple[str, ...]) -> None:
        path = name.split(".")
        self.names.update(path)
        found = vars(sys.modules[name]) if name in sys.modules else None
        if found is not None and found.keys() >= set(members):
            self._module(sys.modules[path[0]])
            self._module(sys.modules[name])
        elif spec := importlib.util.find_spec(path[0]):
            places = [spec.origin, *(spec.submodule_search_locations or ())]
            # To import it now could run code that the function never would.
            if path[0] == self._package or _has_application_file(places):
                self._record(named_environment(self._package))

    def _module(self, module: object) -> str:
        # Any other way to ask would run a module that is loaded lazily.
        namespace = object.__getattribute__(module, "__dict__")
        is_whole = self._is_application_namespace(namespace)
        self._namespaces.append(
            {
                key: member
                for key, member in list(namespace.items())
                if (is_whole and not _is_special(key))
                or key.isupper()
                or _is_proxy(type(member))
            }
        )
        return str(namespace.get("__name__"))

    def _class(self, kind: type) -> list[object]:
        self._record(kind.__qualname__)
        if is_built_in(kind) or not self._is_application(kind.__module__):
            return [kind.__module__]
        self._record(program_identity(attributes_of(sys.modules.get(kind.__module__))))
        members = {
            name: member
            for name, member in list(vars(kind).items())
            if not is_machinery(name, member)
            # Libraries keep addresses and the like under special names.
            and (
                not _is_special(name)
                or hasattr(type(member), "__get__")
                or name.endswith("fields__")
            )
        }
        return [type(kind), kind.__bases__, members]

    def _object(self, value: Any, kind: type) -> list[object]:
        parts: list[object] = []
        if hasattr(kind, "__cache_key__"):
            return [value.__cache_key__(), attributes_of(value).get("__wrapped__")]
        if issubclass(kind, _BINDINGS):
            return [getattr(value, name, None) for name in _BOUND]
        if _is_proxy(kind):
            self._proxies.append((value, set()))
            return []
        if issubclass(kind, dict | types.MappingProxyType):
            parts += list(value.items())
        elif issubclass(kind, _SEQUENCES):
            parts += value
        elif has_method(kind, "__eq__"):
            with contextlib.suppress(UnstableKeyError):
                digest, definitions, stateless = fingerprint(value)
                # A set yields its members in another order in each process.
                return [digest, *sorted(definitions + stateless, key=_sorting_name)]
        state = state_of(value)
        if not state and not is_built_in(kind):
            self.markers[id(value)] = self._seen[id(value)]
        if not is_built_in(kind) and self._is_application(kind.__module__):
            return [*parts, state] if state else parts
        # A library's client or pool has sockets and counters of each process's own.
        self._namespaces.append(state)
        return parts + [v for v in state.values() if type(v) is types.FunctionType]

    def _follow_names(self) -> None:
        for namespace in self._namespaces:
            for name in sorted(self.names.intersection(namespace)):
                self._pending += name, namespace.pop(name)
        for proxy, followed in self._proxies:
            # To ask a proxy runs its code, so it is asked only for settings, by
            # the names that Django's and Flask's have.
            for name in sorted(self.names - followed):
                if name.isupper() or name == "config":
                    with contextlib.suppress(Exception):
                        if not _is_proxy(type(setting := getattr(proxy, name))):
                            self._pending += name, setting
            followed |= self.names

    def _is_application_namespace(self, namespace: dict[str, Any]) -> bool:
        name = namespace.get("__name__")
        return not is_registered(namespace) or self._is_application(name)

    def _is_application(self, module: object) -> bool:
        package = str(module).partition(".")[0]
        if package == __package__:
            return False
        if module not in sys.modules or module in ("__main__", "__mp_main__"):
            return True
        if package == self._package and package not in sys.stdlib_module_names:
            return True
        namespace = attributes_of(sys.modules[str(module)])
        places = namespace.get("__path__") or [namespace.get("__file__")]
        return _has_application_file(places)


def _has_application_file(paths: Iterable[object]) -> bool:
    return any(
        isinstance(path, str) and os.path.exists(path) and not is_library(path)
        for path in paths
    )


def _is_proxy(kind: type) -> bool:
    return has_method(kind, "__class__")


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _sorting_name(definition: Any) -> str:
    if type(definition) is Body:
        return f"{definition.code.co_filename}:{definition.code.co_firstlineno}"
    names = "__module__", "__qualname__", "__name__"
    return ascii([type(definition), *(getattr(definition, n, None) for n in names)])
