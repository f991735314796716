"""A digest of the code and values that a function can reach through names.

Source files do not show what a constant took from the environment or from a
settings file, or what the program has assigned since. So this reads the values
in memory. It refuses nothing: an object that it cannot tell from others makes
the digest one that no other walk gives.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import contextvars
import functools
import gc
import hashlib
import importlib.util
import operator
import os
import sys
import threading
import types
from collections.abc import Iterable
from typing import Any

from . import _libraries, _pandas
from ._bytecode import parameters_of, usage_of
from ._errors import UnstableKeyError
from ._fingerprint import Body, fingerprint
from ._introspection import (
    attributes_of,
    captured_by,
    has_hidden_state,
    has_method,
    is_built_in,
    is_machinery,
    is_registered,
    slots_of,
)
from ._memory import is_flat_array
from ._names import is_application, is_application_file, is_known_by_name
from ._native import ATTRIBUTE, MEMBERS, ROWS, UNSET, Handle, plain_text
from ._places import SLOW, OwnPlaces, Reader, Route
from ._sources import named_environment, program_identity

_CONTAINERS = dict, list, set, collections.deque

# These hold a function, and arguments for it, outside their __dict__.
_BINDINGS = (
    *(functools.partial, functools.partialmethod, property, staticmethod),
    *(classmethod, types.MethodType, types.BuiltinMethodType),
)
_BOUND = "__name__", "__func__", "__self__", "func", "args", "keywords", "fget"

# With these, as with an import statement, a function may load a module late.
_IMPORTERS = {"__import__", "import_module", "import_string"}
# With these, a string may be the name of a global.
_EVALUATORS = {"eval", "exec", "globals", "__globals__", "modules"}

# A shell sets these for each command.
_OF_SHELL = {"_", "OLDPWD", "SHLVL"}

# What these modules' functions return follows the result of this one.
_ACTIVE = {
    "django.utils.timezone": "get_current_timezone_name",
    "django.utils.translation": "get_language",
}

# What a mock does, as against what it has recorded.
_OF_MOCK = "_mock_children", "_mock_return_value", "_mock_side_effect", "_mock_wraps"

_LARGEST_QUICK_ARRAY = 4096  # Bytes.
_START = Route()
_CACHE_KEY = operator.methodcaller("__cache_key__")
_GET = operator.methodcaller("get", None)
_CALL = operator.methodcaller("__call__")
_BYTES = operator.methodcaller("tobytes")


class Reach:
    """One walk. `package` is the application's even if it is installed."""

    def __init__(self, package: str, own: OwnPlaces, names: Iterable[str]) -> None:
        # Each name in the code that was reached. A field's default is used
        # without being named.
        self.names = {*names, "__wrapped__", "default"}
        # The stateless objects that the code could test with `is`, numbered, by id.
        self.markers: dict[int, tuple[int, object]] = {}
        self.reader = Reader(own)
        self._package = package
        self._hash = hashlib.sha256()
        self._pending: collections.deque[tuple[Any, Route]] = collections.deque()
        # Each entry holds its object, so that no other can take its id.
        self._seen: dict[int, tuple[int, object]] = {}
        self._aliases: set[tuple[str, str]] = set()  # Two names for one container.
        self._codes: list[types.CodeType] = []
        self._members: dict[str, type] = {}  # Of the application's classes.
        # Of modules, proxies and libraries' objects, the named attributes count.
        # Each has the names that it has not been asked for yet.
        self._namespaces: list[tuple[object, set[str], Route]] = []
        self._proxies: list[tuple[object, set[str]]] = []
        # Libraries' objects, whose settings come last, when all names are known.
        self._unread: collections.deque[tuple[object, Route]] = collections.deque()
        self._data: set[int] = set()
        self._reads_any_attribute = False  # As getattr(settings, name) does.

    def digest(self, roots: Iterable[object]) -> bytes:
        self._add(roots, _START)
        while self._pending:
            self._visit(*self._pending.popleft())
            if not self._pending:
                self._follow_names()
            while self._unread and not self._pending:
                self._guarded(self._settings, *self._unread.popleft())
        return self._hash.digest()

    def written(self) -> set[str]:
        """Return the variables and attributes that a call may change by name."""
        # A class's setters and constructor are reached whether or not they are used.
        unused = {n for n in self._members.keys() - self.names if not _is_special(n)}
        unused |= {"__init__", "__post_init__"}
        names = {n for n, kind in self._members.items() if "cached" in kind.__name__}
        for code in self._codes:
            if code.co_name not in unused:
                names |= usage_of(code).written
        return names | {first for first, other in self._aliases if other in names}

    def _record(self, *facts: object) -> None:
        self._hash.update(ascii(facts).encode())

    def _add(self, values: Iterable[object], route: Route) -> None:
        self._pending += ((value, route) for value in values)

    def _add_named(self, values: dict[str, Any], route: Route) -> None:
        for name, value in values.items():
            if value is not UNSET:
                self._record(name)
                self._pending.append((value, route._replace(name=name)))

    def _visit(self, value: Any, route: Route) -> None:
        kind = type(value)
        if kind is not dict and kind is not list and (text := _constant((value,))):
            self._hash.update(text)
        elif route.is_in_library and issubclass(kind, type | types.FunctionType):
            # A router or a registry would lead to all of the application.
            self._record(value.__qualname__)
        elif id(value) in self._seen:
            self._record("seen", self._seen[id(value)][0])
            if place := self.reader.places.get((id(value), MEMBERS, None)):
                self._aliases.add((place.route.name, route.name))
        else:
            self._seen[id(value)] = len(self._seen), value
            self._guarded(self._add_parts, value, route)

    def _guarded(self, add: Any, value: object, route: Route) -> None:
        count = len(self._pending)
        try:
            add(value, route)
        except Exception:  # The object's own code failed.
            self._record_unknown()
        self._hash.update(b"%d;" % (len(self._pending) - count))

    def _record_unknown(self) -> None:
        self._hash.update(os.urandom(16))

    def _add_parts(self, value: Any, route: Route) -> None:
        kind = type(value)
        if kind is tuple or kind in _CONTAINERS:
            self._container(value, route)
        elif kind is Body:
            self._body(*value)
        elif kind is types.FunctionType:
            self._function(value)
        elif issubclass(kind, type):
            self._class(value)
        elif issubclass(kind, types.ModuleType):
            self._record(self._module(value))
        elif (
            not issubclass(kind, Handle) and value is not os.environ
        ):  # Their contents vary.
            self._add([kind], route)
            self._object(value, kind, route)

    def _container(self, value: Any, route: Route) -> None:
        route = route._replace(name=route.name or "?")
        members = (
            value if isinstance(value, tuple) else self.reader.members(value, route)
        )
        self._hash.update(type(value).__name__.encode())
        if isinstance(value, collections.deque):
            self._record(value.maxlen)
        if isinstance(value, set):
            self._by_value(frozenset(members), route)
            return
        count = max(1, len(members) // (2 if isinstance(value, dict) else 1))
        inner = route._replace(rows=route.rows * count)
        if text := _constant(members):
            self._hash.update(text)
        elif count >= SLOW and (text := plain_text(members)):
            self._hash.update(text)  # Many times as fast as a visit to each row.
            self.reader.read(ROWS, value, None, inner)
        else:
            self._add(members, inner)

    # ---- Code ----

    def _function(self, function: types.FunctionType) -> None:
        self._record(function.__qualname__)
        if not self._is_application(function.__module__) and is_known_by_name(function):
            self._record(function.__module__)
            self._active(function.__module__)
            return
        code, namespace = function.__code__, function.__globals__
        self._add([Body(code, namespace)], _START)
        captured = captured_by(function)
        if self._is_application_namespace(namespace):
            captured = {
                k: v for k, v in captured.items() if not k.startswith("global ")
            }
            cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
            for name, cell in cells:
                held = self.reader.read(MEMBERS, cell, None, Route(name), True)
                if name in captured:
                    captured[name] = held[0] if held else UNSET
            self.reader.read(MEMBERS, function, None, _START, True)
            if function.__kwdefaults__:
                self.reader.attributes(function.__kwdefaults__, _START)
            attributes = self.reader.attributes(vars(function), _START)
            for name in [name[1:] for name in captured if name.startswith(".")]:
                del captured[f".{name}"]
                self._add_named({name: attributes.get(name, UNSET)}, _START)
        elif "its cases" not in captured:
            # What is mutable in a library's decorator is its statistics or cache.
            captured = {
                k: v for k, v in captured.items() if type(v).__hash__ is not None
            }
        self._add_named(captured, _START)

    def _body(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        if not self._is_application_namespace(namespace):
            return
        self._codes.append(code)
        self._record(_code_digest(code), program_identity(namespace))
        usage = usage_of(code)
        self.names.update(usage.names, usage.strings)
        if not _IMPORTERS.isdisjoint(usage.names):
            self._record(named_environment(self._package))
        for name, members in usage.imports:
            with contextlib.suppress(ImportError, ValueError):  # It would fail too.
                name = importlib.util.resolve_name(name, namespace.get("__package__"))
                self._import(name, members)
        self._environment(usage.strings)
        if usage.reads_any_variable:
            self._environment(["PATH", *sorted(os.environ.keys() - _OF_SHELL)])
        self._reads_any_attribute |= usage.reads_any_attribute
        names = usage.globals
        if not _EVALUATORS.isdisjoint(usage.names):
            names += usage.strings
        for name in dict.fromkeys(names):
            if not _is_special(name):
                value = self.reader.variable(namespace, name, _START)
                if value is UNSET and name in vars(builtins):  # It may be patched.
                    value = self.reader.variable(vars(builtins), name, _START)
                self._add_named({name: value}, _START)

    def _environment(self, names: Iterable[str]) -> None:
        for name in filter(str.isascii, names):
            if name.isupper() or name in os.environ:
                data = vars(os.environ)["_data"]
                self.reader.read(MEMBERS, data, None, Route("environ"))
                self._record(name, os.environ.get(name))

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
            if path[0] == self._package or any(map(is_application_file, places)):
                self._record(named_environment(self._package))
                # Once it is loaded, its variables can be watched.
                self.reader.variable(sys.modules, name, Route(is_in_library=True))

    def _module(self, module: object) -> str:
        namespace = _namespace_of(module)
        if self._is_application_namespace(namespace):
            self.reader.result(len, namespace, _START)
        self._active(namespace.get("__name__"))
        names = {name for name in list(namespace) if not _is_special(name)}
        self._namespaces.append((module, names, _START))
        return str(namespace.get("__name__"))

    def _active(self, module: object) -> None:
        """Add the language or time zone that a library keeps for each caller."""
        if name := _ACTIVE.get(str(module)):
            getter = getattr(sys.modules[str(module)], name)
            self._add(
                [self.reader.result(_CALL, getter, Route(is_per_caller=True))], _START
            )

    def _class(self, kind: type) -> None:
        self._record(kind.__qualname__)
        if is_built_in(kind) or not self._is_application(kind.__module__):
            self._record(kind.__module__)
            return
        self._record(program_identity(attributes_of(sys.modules.get(kind.__module__))))
        (namespace,) = gc.get_referents(vars(kind))
        members = {
            name: member
            for name, member in self.reader.attributes(namespace, _START).items()
            if not is_machinery(name, member)
            # Libraries keep addresses and the like under special names.
            and (
                not _is_special(name)
                or hasattr(type(member), "__get__")
                or name.endswith("fields__")
            )
        }
        self._members |= {name: type(member) for name, member in members.items()}
        self._add([type(kind), *kind.__bases__], _START)
        self._add_named(members, _START)

    # ---- Objects ----

    def _object(self, value: Any, kind: type, route: Route) -> None:
        if _is_mock(kind):
            self._record_unknown()
            self._namespaces.append((value, {*vars(value)} - {"method_calls"}, route))
            inside = route._replace(name="", is_in_library=True)
            for name in _OF_MOCK:
                self._add([self.reader.variable(vars(value), name, inside)], inside)
        elif hasattr(kind, "__cache_key__"):
            is_fixed = str(kind.__module__).partition(".")[0] == __package__
            key = UNSET if is_fixed else self.reader.result(_CACHE_KEY, value, route)
            key = value.__cache_key__() if key is UNSET else key
            self._add([key, attributes_of(value).get("__wrapped__")], route)
        elif issubclass(kind, _BINDINGS):
            self._add([getattr(value, name, None) for name in _BOUND], route)
        elif kind is functools._lru_cache_wrapper and self._is_application(
            value.__module__
        ):
            # Settings are often kept as the result of a function with no arguments.
            kept = self.reader.result(_kept_result, value, Route(is_in_library=True))
            self._add([value.__wrapped__, kept], route)
        elif kind is types.MappingProxyType:
            self._add(gc.get_referents(value), route)
        elif kind is contextvars.ContextVar:
            self._add(
                [self.reader.result(_GET, value, route._replace(is_per_caller=True))],
                route,
            )
        elif _is_proxy(kind):
            self._proxies.append((value, set()))
        else:
            self._instance(value, kind, route)

    def _instance(self, value: Any, kind: type, route: Route) -> None:
        is_own = kind is types.SimpleNamespace or (
            not is_built_in(kind) and self._is_application(kind.__module__)
        )
        if issubclass(kind, (tuple, *_CONTAINERS)):
            self._container(tuple(value) if issubclass(kind, tuple) else value, route)
            if isinstance(value, collections.defaultdict):
                self._add([value.default_factory], route)
            elif isinstance(value, collections.OrderedDict):  # Its order is its own.
                rows = route._replace(rows=route.rows * max(1, len(value)))
                self._add([self.reader.result(tuple, value, rows)], rows)
        elif has_method(kind, "__eq__") and not (is_own and self._is_transparent(kind)):
            with contextlib.suppress(UnstableKeyError):
                self._by_value(value, route)
                return
        elif has_hidden_state(kind):
            self._opaque(value, kind, route)
        names = {*attributes_of(value), *slots_of(kind)}
        if not names and not is_built_in(kind):
            self.markers[id(value)] = self._seen[id(value)]
        if is_own and not issubclass(kind, threading.local):
            state = {
                name: self._attribute(value, name, route) for name in slots_of(kind)
            }
            if kind.__dictoffset__:
                state |= self.reader.attributes(vars(value), route)
            self._add_named(state, route)
            return
        if issubclass(kind, threading.local):  # Other threads may have other names.
            self._proxies.append((value, set()))
        elif not route.is_in_library:
            self._namespaces.append((value, names, route))
            functions = attributes_of(value).values()
            self._add([f for f in functions if type(f) is types.FunctionType], route)
        # A descriptor is a part of its class, as a model's column is.
        if not _libraries.is_plumbing(kind) and not hasattr(kind, "__get__"):
            self._unread.append((value, route))

    def _is_transparent(self, kind: type) -> bool:
        """Whether an application's class with an __eq__ is all in its attributes."""
        owner = next(base for base in kind.__mro__ if "__eq__" in vars(base))
        return not (has_hidden_state(kind) or _pandas.is_pandas(kind)) and (
            kind.__hash__ is None or self._is_application(owner.__module__)
        )

    def _by_value(self, value: Any, route: Route) -> None:
        digest, definitions, stateless = fingerprint(value)
        kind = type(value)
        if kind.__hash__ is None:
            is_array = is_flat_array(value) or kind is bytearray
            if (
                is_array
                and (len(value) if kind is bytearray else value.nbytes)
                <= _LARGEST_QUICK_ARRAY
            ):
                self.reader.result(bytes if kind is bytearray else _BYTES, value, route)
            else:
                digest = self.reader.result(
                    _digest_of, value, route._replace(rows=SLOW)
                )
        if not _pandas.is_pandas(kind):  # Its objects change as they are read.
            self._watch_inside(attributes_of(value), route, depth=3)
        self._record(digest)
        # A set yields its members in another order in each process.
        self._add(sorted(definitions + stateless, key=_sorting_name), route)

    def _watch_inside(self, value: Any, route: Route, depth: int) -> None:
        if value and (members := self.reader.members(value, route)) and depth > 1:
            inner = route._replace(rows=route.rows * len(value))
            for member in members:
                if issubclass(type(member), _CONTAINERS):
                    self._watch_inside(member, inner, depth - 1)

    def _opaque(self, value: Any, kind: type, route: Route) -> None:
        """Describe an extension's object, which has no __eq__."""
        if address := _libraries.address_of(value):
            self._record(address)
        if _libraries.is_plumbing(kind):
            return
        try:
            self._by_value(value, route)
        except UnstableKeyError:
            package = _libraries.package_of(kind)
            is_harmless = package in sys.stdlib_module_names and package != "sqlite3"
            if not (address or is_harmless or route.is_in_library):
                self._record_unknown()

    def _settings(self, value: object, route: Route) -> None:
        if (
            not route.is_in_library
            and route.name in self._members
            and route.name not in self.names
        ):
            return  # A library put it in the class, as it does a model's metadata.
        state = {name: getattr(value, name, UNSET) for name in slots_of(type(value))}
        state |= attributes_of(value)
        is_named = not route.is_in_library
        inside = route._replace(is_in_library=True)
        for name in _libraries.settings_of(value, state, is_named, self._data):
            self._add_named({name: self._attribute(value, name, inside)}, inside)

    def _attribute(self, value: object, name: str, route: Route) -> Any:
        route = route._replace(name=name)
        if name in slots_of(type(value)):
            return self.reader.read(ATTRIBUTE, value, name, route, True)
        return self.reader.variable(_namespace_of(value), name, route)

    def _follow_names(self) -> None:
        for holder, names, route in self._namespaces:
            for name in sorted((self.names | self._computed_names(holder)) & names):
                names.remove(name)
                if self._counts(holder, name):
                    self._add_named({name: self._attribute(holder, name, route)}, route)
        for proxy, followed in self._proxies:
            names = self.names
            if self._reads_any_attribute and "_wrapped" in _namespace_of(proxy):
                with contextlib.suppress(Exception):  # It may not be set up.
                    names = names.union(dir(proxy))
            for name in sorted(names - followed):
                self._ask(proxy, name)
            followed |= names

    def _computed_names(self, holder: object) -> set[str]:
        """Return a module's constants, if getattr() could ask for any of them."""
        if not self._reads_any_attribute or not issubclass(
            type(holder), types.ModuleType
        ):
            return set()
        namespace = _namespace_of(holder)
        if not self._is_application_namespace(namespace):
            return set()
        return {
            name
            for name, member in list(namespace.items())
            if name.isupper() or plain_text((member,))
        }

    def _counts(self, holder: object, name: str) -> bool:
        """Of a library's module, only the settings and what is patched count."""
        if not issubclass(type(holder), types.ModuleType):
            return True
        namespace = _namespace_of(holder)
        member = namespace.get(name)
        if (
            self._is_application_namespace(namespace)
            or name.isupper()
            or _is_proxy(type(member))
        ):
            return True
        if callable(member):
            self.reader.variable(namespace, name, _START)
        return type(member) is types.FunctionType and is_application_file(
            member.__code__.co_filename
        )

    def _ask(self, proxy: object, name: str) -> None:
        # To ask a proxy runs its code, so it is asked only for settings, by the
        # names that Django's and Flask's have.
        is_local = issubclass(type(proxy), threading.local)
        if not (is_local or name.isupper() or name == "config") or _is_special(name):
            return
        setting = UNSET
        with contextlib.suppress(Exception):
            setting = getattr(proxy, name)
        namespace = {} if is_local else _namespace_of(proxy)
        if "_wrapped" in namespace:  # Django's, which is slow to ask at each call.
            wrapped = self.reader.variable(namespace, "_wrapped", _START)
            self.reader.attributes(attributes_of(wrapped), _START)
        elif callable(setting):  # A method is a new object each time.
            return
        elif setting is not UNSET or not name.isupper():
            setting = self.reader.read(
                ATTRIBUTE, proxy, name, Route(name, is_per_caller=True), True
            )
        if not _is_proxy(type(setting)):
            self._add_named({name: setting}, _START)

    def _is_application_namespace(self, namespace: dict[str, Any]) -> bool:
        name = namespace.get("__name__")
        return not is_registered(namespace) or self._is_application(name)

    def _is_application(self, module: object) -> bool:
        return is_application(str(module), self._package)


def _constant(values: tuple[Any, ...]) -> bytes | None:
    """Return the text of plain values that have no list or dict among them."""
    if text := plain_text(values):
        try:
            hash(values)
        except TypeError:
            return None
    return text


@functools.lru_cache(maxsize=4096)
def _code_digest(code: types.CodeType) -> bytes:
    return fingerprint(code).digest


def _kept_result(function: Any) -> object:
    code = function.__wrapped__.__code__
    is_kept = not parameters_of(code) and function.cache_info().currsize
    return function() if is_kept else None


def _digest_of(value: object) -> bytes:
    return fingerprint(value).digest


def _namespace_of(value: object) -> dict[str, Any]:
    """Any other way to ask would run a proxy, or a module that is loaded lazily."""
    try:
        namespace = object.__getattribute__(value, "__dict__")
    except Exception:  # It has slots, or a proxy has no target.
        return {}
    return namespace if type(namespace) is dict else {}


def _is_proxy(kind: type) -> bool:
    return has_method(kind, "__class__")


def _is_mock(kind: type) -> bool:
    mock = sys.modules.get("unittest.mock")
    return issubclass(kind, getattr(mock, "NonCallableMock", ()))


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _sorting_name(definition: Any) -> str:
    if type(definition) is Body:
        return f"{definition.code.co_filename}:{definition.code.co_firstlineno}"
    names = "__module__", "__qualname__", "__name__"
    return ascii([type(definition), *(getattr(definition, n, None) for n in names)])
