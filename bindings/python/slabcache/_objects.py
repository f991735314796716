"""How a walk reads the objects that it meets, apart from code."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import enum
import functools
import gc
import operator
import os
import sys
import threading
import types
from typing import Any

from . import _libraries, _pandas
from ._bytecode import parameters_of
from ._errors import UnstableKeyError
from ._fingerprint import Body, fingerprint
from ._introspection import (
    attributes_of,
    has_hidden_state,
    has_method,
    is_built_in,
    is_mock,
    is_proxy,
    is_special,
    namespace_of,
    slots_of,
)
from ._memory import array_checksum, is_flat_array, is_plain_array, is_read_only
from ._native import ATTRIBUTE, RESULT, ROWS, UNSET, Handle, checksum, plain_text
from ._places import IN_LIBRARY, Route
from ._walk import CONTAINERS, Walk, constant_text

# These hold a function, and arguments for it, outside their __dict__.
_BINDINGS = (
    *(functools.partial, functools.partialmethod, property, staticmethod),
    *(classmethod, types.MethodType, types.BuiltinMethodType),
)
_BOUND = "__name__", "__func__", "__self__", "func", "args", "keywords", "fget"

# What a mock does, as against what it has recorded.
_OF_MOCK = "_mock_children", "_mock_return_value", "_mock_side_effect", "_mock_wraps"

_LAYOUT = operator.attrgetter("dtype", "shape", "strides", "flags.writeable")

# These decide what a database connection returns.
_FACTORIES = "row_factory", "text_factory"

# The pretend variable that holds the result of a functools.cache function.
_KEPT = Route("<kept result>")


class Objects:
    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self._reader = walk.reader
        # Libraries' objects, with the attributes that no code has named so far.
        self._unnamed: list[tuple[object, set[str], Route]] = []
        # Proxies, with the names that they have been asked for.
        self._proxies: list[tuple[object, set[str]]] = []
        # Libraries' objects, whose settings come last, when all names are known.
        self._unread: collections.deque[tuple[object, Route]] = collections.deque()
        self._data: set[int] = set()

    def add(self, value: Any, route: Route) -> None:
        walk, kind = self._walk, type(value)
        if kind is tuple or kind in CONTAINERS:
            self._container(value, route)
            return
        if issubclass(kind, Handle) or value is os.environ:  # Their contents vary.
            return
        walk.add([kind], route)
        if is_mock(kind):
            walk.record_identity(value)
            self._follow(value, {*vars(value)} - {"method_calls"}, route)
            for name in _OF_MOCK:
                walk.add([self._attribute(value, name, IN_LIBRARY)], IN_LIBRARY)
        elif hasattr(kind, "__cache_key__"):
            is_fixed = str(kind.__module__).partition(".")[0] == __package__
            key: Any = UNSET if is_fixed else self._reader.result(_key_of, value, route)
            key = value.__cache_key__() if key is UNSET else key[1]
            walk.add([key, attributes_of(value).get("__wrapped__")], route)
        elif issubclass(kind, _BINDINGS):
            walk.add([getattr(value, name, None) for name in _BOUND], route)
        elif kind is functools._lru_cache_wrapper and walk.is_application(
            value.__module__
        ):
            # Settings are often kept as the result of a function with no arguments.
            walk.written.add(_KEPT.name)
            walk.overwritten.add(_KEPT.name)
            kept = self._reader.read(RESULT, value, _kept_result, _KEPT, True)
            walk.add(
                [value.__wrapped__, kept[1] if type(kept) is tuple else kept], route
            )
        elif kind is types.MappingProxyType:
            walk.add(gc.get_referents(value), route)
        elif kind is contextvars.ContextVar:
            walk.add([self._reader.result(_current_value, value)[1]], route)
        elif is_proxy(kind):
            self._proxies.append((value, set()))
        else:
            self._instance(value, kind, route)

    def add_deferred(self) -> None:
        """Add what depends on the names in the code, once the queue is empty."""
        walk = self._walk
        for holder, unnamed, route in self._unnamed:
            for name in sorted(walk.names & unnamed):
                unnamed.remove(name)
                walk.add_named({name: self._attribute(holder, name, route)}, route)
        for proxy, asked in self._proxies:
            names = walk.names
            if walk.reads_any_attribute and "_wrapped" in namespace_of(proxy):
                with contextlib.suppress(Exception):  # It may not be set up.
                    names = names.union(dir(proxy))
            for name in sorted(names - asked):
                self._ask(proxy, name)
            asked |= names
        while self._unread and not walk.pending:
            walk.guarded(self._settings, *self._unread.popleft())

    def _follow(self, value: object, names: set[str], route: Route) -> None:
        """Have an object's attributes count once code names them."""
        self._unnamed.append((value, names, route))
        if type(value).__dictoffset__:  # It may gain one, as when a method is patched.
            self._reader.result(len, self._reader.namespace(value), IN_LIBRARY)

    def _container(self, value: Any, route: Route) -> None:
        if isinstance(value, set):
            self._set(self._reader.members(value, route), route)
        elif isinstance(value, frozenset):
            self._set(tuple(value), route)
        else:
            members = tuple(value) if isinstance(value, tuple) else value
            self._walk.add_members(members, route)
        if isinstance(value, collections.defaultdict):
            self._walk.add([value.default_factory], route)
        elif isinstance(value, collections.OrderedDict):  # Its order is its own.
            self._walk.add([self._reader.result(tuple, value, route)], route)

    def _set(self, members: tuple[object, ...], route: Route) -> None:
        if constant_text(members):
            self._walk.record(_digest_of(frozenset(members)))
        else:
            self._walk.add(sorted(members, key=_rank), route)

    def _instance(self, value: Any, kind: type, route: Route) -> None:
        walk = self._walk
        is_own = kind is types.SimpleNamespace or (
            not is_built_in(kind) and walk.is_application(kind.__module__)
        )
        if issubclass(kind, (tuple, frozenset, *CONTAINERS)):
            self._container(value, route)
        elif has_method(kind, "__eq__") and not (is_own and self._is_transparent(kind)):
            with contextlib.suppress(UnstableKeyError):
                self._by_value(value, route)
                return
        elif has_hidden_state(kind):
            self._opaque(value, kind, route)
        names = {*attributes_of(value), *slots_of(kind)}
        if not names and not is_built_in(kind):
            walk.note_marker(value)
        if issubclass(kind, threading.local):  # Other threads may have other names.
            self._proxies.append((value, set()))
        elif is_own:
            state = {n: self._attribute(value, n, route) for n in slots_of(kind)}
            if kind.__dictoffset__:
                state |= self._reader.attributes(self._reader.namespace(value), route)
            walk.add_named(state, route)
            return
        elif not route.is_in_library:
            self._follow(value, names, route)
            functions = attributes_of(value).values()
            walk.add([f for f in functions if type(f) is types.FunctionType], route)
        # A descriptor is a part of its class, as a model's column is.
        if not _libraries.is_plumbing(kind) and not hasattr(kind, "__get__"):
            self._unread.append((value, route))

    def _is_transparent(self, kind: type) -> bool:
        """Whether an application's class with an __eq__ is all in its attributes."""
        owner = next(base for base in kind.__mro__ if "__eq__" in vars(base))
        return not (has_hidden_state(kind) or _pandas.is_pandas(kind)) and (
            kind.__hash__ is None or self._walk.is_application(owner.__module__)
        )

    def _by_value(self, value: Any, route: Route) -> None:
        walk, kind = self._walk, type(value)
        if kind is bytearray:
            walk.record(self._reader.result(checksum, value, route))
            return
        if is_plain_array(value):
            self._array(value, route)
            return
        digest, definitions, stateless = fingerprint(value)
        if _may_change(value):
            digest = self._reader.result(_digest_of, value, route)
        elif kind.__dictoffset__:  # This is many times as quick to check.
            namespace = self._reader.namespace(value)
            self._reader.attributes(namespace, route)
            self._reader.read(ROWS, namespace, None)
        walk.record(digest)
        # A set yields its members in another order in each process.
        walk.add(sorted(definitions + stateless, key=_sorting_name), route)

    def _array(self, array: Any, route: Route) -> None:
        read = self._reader.result
        if is_flat_array(array.base):
            read(_LAYOUT, array.base)
        contents = checksum if array.flags.c_contiguous else array_checksum
        found = contents(array) if is_read_only(array) else read(contents, array, route)
        self._walk.record(read(_LAYOUT, array), found)

    def _opaque(self, value: Any, kind: type, route: Route) -> None:
        """Describe an extension's object, which has no __eq__."""
        if address := _libraries.address_of(value):
            self._walk.record(address)
        for name in _FACTORIES:
            if hasattr(kind, name):
                self._walk.add([self._reader.read(ATTRIBUTE, value, name, Route(name))])
        if _libraries.is_plumbing(kind):
            return
        try:
            self._by_value(value, route)
        except UnstableKeyError:
            package = _libraries.package_of(kind)
            is_harmless = package in sys.stdlib_module_names and package != "sqlite3"
            if not (address or is_harmless or route.is_in_library):
                self._walk.record_identity(value)

    def _settings(self, value: object, route: Route) -> None:
        walk, is_named = self._walk, not route.is_in_library
        if is_named and route.name in walk.members and route.name not in walk.names:
            return  # A library put it in the class, as it does a model's metadata.
        state = {name: getattr(value, name, UNSET) for name in slots_of(type(value))}
        state |= attributes_of(value)
        for name in _libraries.settings_of(value, state, is_named, self._data):
            walk.add_named({name: self._attribute(value, name, IN_LIBRARY)}, IN_LIBRARY)

    def _attribute(self, value: object, name: str, route: Route) -> Any:
        if name in slots_of(type(value)):
            route = route._replace(name=name)
            return self._reader.read(ATTRIBUTE, value, name, route, True)
        return self._reader.variable(self._reader.namespace(value), name, route)

    def _ask(self, proxy: object, name: str) -> None:
        # To ask a proxy runs its code, so it is asked only for settings, by the
        # names that Django's and Flask's have.
        is_local = issubclass(type(proxy), threading.local)
        if not (is_local or name.isupper() or name == "config") or is_special(name):
            return
        setting = UNSET
        with contextlib.suppress(Exception):
            setting = getattr(proxy, name)
        namespace = {} if is_local else namespace_of(proxy)
        if "_wrapped" in namespace:  # Django's, which is slow to ask at each call.
            wrapped = self._reader.variable(namespace, "_wrapped")
            self._reader.attributes(attributes_of(wrapped))
        elif callable(setting):  # A method is a new object each time.
            return
        elif setting is not UNSET or not name.isupper():
            # Each thread or task may have its own, so no change is a function's.
            setting = self._reader.read(ATTRIBUTE, proxy, name)
        if not is_proxy(type(setting)):
            self._walk.add_named({name: setting})


def _kept_result(function: Any) -> object:
    code = function.__wrapped__.__code__
    is_kept = not parameters_of(code) and function.cache_info().currsize
    return _exactly(function()) if is_kept else None


def _current_value(variable: contextvars.ContextVar[object]) -> object:
    return _exactly(variable.get(None))


def _exactly(value: object) -> tuple[int, object]:
    """Results are compared with ==, but equal objects may differ, as two rows do."""
    return 0 if type(value) in (str, int) else id(value), value


def _key_of(value: Any) -> tuple[object, object]:
    """A key is often a new object each time, so its digest tells 1 from True."""
    key = value.__cache_key__()
    try:
        return plain_text((key,)) or _digest_of(key), key
    except UnstableKeyError:
        return _exactly(key)


def _rank(member: object) -> bytes:
    """Order a set's members in the same way in every process, where that can be."""
    try:
        return _digest_of(member)
    except UnstableKeyError:
        return type(member).__qualname__.encode()


def _may_change(value: object) -> bool:
    """Whether a value may change in a way that a check of its __dict__ would miss."""
    kind = type(value)
    is_plain = not slots_of(kind) and plain_text(attributes_of(value))
    if kind.__hash__ is None:
        return not is_plain or has_hidden_state(kind)
    is_standard = _libraries.package_of(kind) in sys.stdlib_module_names
    return not (is_plain or is_standard or isinstance(value, enum.Enum))


def _digest_of(value: object) -> bytes:
    return fingerprint(value).digest


def _sorting_name(definition: Any) -> str:
    if type(definition) is Body:
        return f"{definition.code.co_filename}:{definition.code.co_firstlineno}"
    names = "__module__", "__qualname__", "__name__"
    return ascii([type(definition), *(getattr(definition, n, None) for n in names)])
