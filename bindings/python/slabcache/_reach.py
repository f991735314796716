"""A walk through the code and values that a function can reach by name.

Source files do not show what a constant took from the environment or from a
settings file, or what the program has assigned since. So this reads the values
in memory. It refuses nothing: an object that it cannot describe is known by its
identity.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import functools
import gc
import importlib.util
import operator
import os
import sys
import types
from collections.abc import Iterable, Mapping
from typing import Any

from ._bytecode import usage_of
from ._fingerprint import Body, fingerprint
from ._introspection import (
    attributes_of,
    captured_by,
    is_built_in,
    is_machinery,
    is_proxy,
    is_special,
    namespace_of,
)
from ._names import is_application_file, is_known_by_name
from ._native import MEMBERS, UNSET, plain_text
from ._objects import Objects
from ._places import IN_LIBRARY, Address, Route
from ._sources import named_environment, program_identity
from ._walk import CONTAINERS, Findings, Identities, Walk

# With these, as with an import statement, a function may load a module late.
_IMPORTERS = {"__import__", "import_module", "import_string"}
# With these, code may use a global that it does not name.
_EVALUATORS = {"eval", "exec", "globals", "__globals__", "modules"}

# With these, code reads the command line.
_PARSERS = {"parse_args", "parse_intermixed_args", "parse_known_args"}

# A shell sets these for each command.
_OF_SHELL = {"_", "OLDPWD", "SHLVL"}

# What these modules' functions return follows the result of this one.
_ACTIVE = {
    "django.utils.timezone": "get_current_timezone_name",
    "django.utils.translation": "get_language",
}
_CALL = operator.methodcaller("__call__")

# Code that only adds to a value of one of these types learns nothing from it.
_COUNTERS = int, float, *CONTAINERS, collections.Counter, collections.defaultdict


class Reach(Walk):
    """Reads functions, classes and modules, and passes objects on to Objects."""

    def __init__(
        self,
        package: str,
        names: Iterable[str],
        earlier: Mapping[Address, object],
        identities: Identities,
    ) -> None:
        super().__init__(package, names, earlier, identities)
        self._objects = Objects(self)
        self._codes: list[types.CodeType] = []
        self._bases: list[type] = []  # Whose subclasses have not been added.
        # Each module's variables, and those that no code has named so far.
        self._modules: list[tuple[dict[str, Any], set[str]]] = []

    def run(self, roots: Iterable[object]) -> Findings:
        self.add(roots)
        while self.pending:
            self.visit(*self.pending.popleft())
            if not self.pending:
                self._follow_names()
                self._follow_subclasses()
                self._objects.add_deferred()
        del self._objects  # A cycle would keep all that was read until a collection.
        self._note_written()
        return self.findings()

    def add_parts(self, value: Any, route: Route) -> None:
        kind = type(value)
        if kind is Body:
            self._body(*value)
        elif kind is types.FunctionType:
            self._function(value)
        elif issubclass(kind, type):
            self._class(value)
        elif issubclass(kind, types.ModuleType):
            self.record(self._module(value))
        else:
            self._objects.add(value, route)

    def _note_written(self) -> None:
        # A class's setters and constructor are reached whether or not they are used.
        unused = {n for n in self.members.keys() - self.names if not is_special(n)}
        unused |= {"__init__", "__post_init__"}
        for name, kind in self.members.items():
            if "cached" in kind.__name__:  # As a cached_property stores its value.
                self.written.add(name)
        for code in self._codes:
            if code.co_name not in unused:
                self.written |= usage_of(code).writes.changed
                self.overwritten |= usage_of(code).writes.overwritten

    # ---- Functions ----

    def _function(self, function: types.FunctionType) -> None:
        self.record(function.__qualname__)
        if not self.is_application(function.__module__) and is_known_by_name(function):
            self.record(function.__module__)
            self._active(function.__module__)
            return
        self.add([Body(function.__code__, function.__globals__)])
        captured = captured_by(function)
        if self.is_application_namespace(function.__globals__):
            captured = self._watched(function, captured)
        elif "its cases" not in captured:
            # What is mutable in a library's decorator is its statistics or cache.
            captured = {
                k: v for k, v in captured.items() if type(v).__hash__ is not None
            }
        self.add_named(captured)

    def _watched(
        self, function: types.FunctionType, captured: dict[str, Any]
    ) -> dict[str, Any]:
        """Read again, as places, what a function captures. _body() has its globals."""
        code = function.__code__
        found = {k: v for k, v in captured.items() if not k.startswith("global ")}
        for name, cell in zip(
            code.co_freevars, function.__closure__ or (), strict=True
        ):
            if self._skips(code, name, found.get(name)):
                del found[name]
                continue
            held = self.reader.read(MEMBERS, cell, None, Route(name), True)
            if name in found:
                found[name] = held[0] if held else UNSET
        self.reader.members(function)
        if function.__kwdefaults__:
            self.reader.attributes(function.__kwdefaults__)
        attributes = self.reader.attributes(self.reader.namespace(function))
        for name in [name[1:] for name in found if name.startswith(".")]:
            del found[f".{name}"]
            self.add_named({name: attributes.get(name, UNSET)})
        return found

    def _body(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        if not self.is_application_namespace(namespace):
            return
        self._codes.append(code)
        self.record(_code_digest(code), program_identity(namespace))
        usage = usage_of(code)
        self.names.update(usage.names, usage.strings)
        if not _IMPORTERS.isdisjoint(usage.names):
            self.record(named_environment(self.package))
        for name, members in usage.imports:
            with contextlib.suppress(ImportError, ValueError):  # It would fail too.
                name = importlib.util.resolve_name(name, namespace.get("__package__"))
                self._import(name, members)
        self._environment(usage.strings)
        if usage.reads_any_variable or "expandvars" in usage.names:
            self._environment(["PATH", *sorted(os.environ.keys() - _OF_SHELL)])
        self.reads_any_attribute |= usage.reads_any_attribute
        names = [n for n in usage.globals if not self._skips(code, n, namespace.get(n))]
        if not _EVALUATORS.isdisjoint(usage.names):
            self.reads_any_attribute = True
            self._namespace(namespace)
        if not _PARSERS.isdisjoint(usage.names):
            self.add_named({"argv": self.reader.variable(vars(sys), "argv")})
        for name in dict.fromkeys(names):
            if not is_special(name):
                value = self.reader.variable(namespace, name)
                if value is UNSET and name in vars(builtins):  # It may be patched.
                    value = self.reader.variable(vars(builtins), name)
                self.add_named({name: value})

    def _skips(self, code: types.CodeType, name: str, value: object) -> bool:
        """Leave out a variable in which the code only counts or logs."""
        is_count = name not in usage_of(code).read and type(value) in _COUNTERS
        if is_count:
            self.note_alias(value, name)
        return is_count

    def _environment(self, names: Iterable[str]) -> None:
        for name in filter(str.isascii, names):
            if name.isupper() or name in os.environ:
                self.reader.members(vars(os.environ)["_data"])
                self.record(name, os.environ.get(name))

    # ---- Modules ----

    def _import(self, name: str, members: tuple[str, ...]) -> None:
        path = name.split(".")
        self.names.update(path)
        if self._is_loaded(name, members):
            self._module(sys.modules[path[0]])
            self._module(sys.modules[name])
        elif spec := importlib.util.find_spec(path[0]):
            places = [spec.origin, *(spec.submodule_search_locations or ())]
            # To import it now could run code that the function never would.
            if path[0] == self.package or any(map(is_application_file, places)):
                self.record(named_environment(self.package))

    def _is_loaded(self, name: str, members: tuple[str, ...]) -> bool:
        """The answer is watched, so that a module's variables are once it is loaded."""

        def loaded(name: str) -> object:
            return self.reader.variable(sys.modules, name, IN_LIBRARY)

        module = loaded(name)
        return module is not UNSET and all(
            loaded(f"{name}.{member}") is not UNSET
            or (f"{name}.{member}" not in sys.modules and member in vars(module))
            for member in members
        )

    def _module(self, module: object) -> str:
        return self._namespace(namespace_of(module))

    def _namespace(self, namespace: dict[str, Any]) -> str:
        if self.is_application_namespace(namespace):
            self.reader.result(len, namespace)
        self._active(namespace.get("__name__"))
        names = {name for name in list(namespace) if not is_special(name)}
        self._modules.append((namespace, names))
        return str(namespace.get("__name__"))

    def _active(self, module: object) -> None:
        """Add the language or time zone that a library keeps for each caller."""
        if name := _ACTIVE.get(str(module)):
            getter = getattr(sys.modules[str(module)], name)
            self.add([self.reader.result(_CALL, getter)])

    def _follow_names(self) -> None:
        for namespace, unnamed in self._modules:
            is_own = self.is_application_namespace(namespace)
            names = self.names & unnamed
            if is_own and self.reads_any_attribute:
                names.update(
                    name
                    for name in unnamed
                    if name.isupper()
                    or callable(namespace.get(name))
                    or plain_text((namespace.get(name),))
                )
            unnamed -= names
            for name in sorted(names):
                if is_own or self._is_setting_or_patch(namespace, name):
                    self.add_named({name: self.reader.variable(namespace, name)})

    def _is_setting_or_patch(self, library: dict[str, Any], name: str) -> bool:
        member = library.get(name)
        if name.isupper() or is_proxy(type(member)) or member is sys.argv:
            return True
        if callable(member):  # It may be patched later.
            self.reader.variable(library, name)
        return type(member) is types.FunctionType and is_application_file(
            member.__code__.co_filename
        )

    # ---- Classes ----

    def _class(self, kind: type) -> None:
        self.record(kind.__qualname__)
        if is_built_in(kind) or not self.is_application(kind.__module__):
            self.record(kind.__module__)
            return
        self.record(program_identity(attributes_of(sys.modules.get(kind.__module__))))
        (namespace,) = gc.get_referents(vars(kind))
        members = {
            name: member
            for name, member in self.reader.attributes(namespace).items()
            if not is_machinery(name, member)
            # Libraries keep addresses and the like under special names.
            and (
                not is_special(name)
                or hasattr(type(member), "__get__")
                or name.endswith("fields__")
            )
        }
        self.members |= {name: type(member) for name, member in members.items()}
        self.add([type(kind), *kind.__bases__])
        self.add_named(members)
        self._bases.append(kind)

    def _follow_subclasses(self) -> None:
        while self._bases and "__subclasses__" in self.names:
            self.add(self.reader.result(type.__subclasses__, self._bases.pop()))


@functools.lru_cache(maxsize=4096)
def _code_digest(code: types.CodeType) -> bytes:
    return fingerprint(code).digest
