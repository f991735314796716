"""Which parts of a library's object say what it is.

A client, engine or pool also has sockets, counters and caches of each process's
own. If those counted, no two workers would share a result.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import sys
import types
from typing import Any, NamedTuple

from ._bytecode import assignments_of, parameters_of
from ._introspection import advances, has_method
from ._memory import is_flat_array
from ._sources import is_library

# Their objects organize a program's work, and hold none of its settings.
_PLUMBING = frozenset(
    ("anyio", "asyncio", "concurrent", "ctypes", "gevent", "logging", "mmap", "queue")
) | {"multiprocessing", "thread", "threading", "trio", "weakref", "weakrefset"}
_RESOURCES = "socket", "sqlite3", "ssl"

# What these return differs in each process.
_VOLATILE = frozenset(
    ("get_ident", "getpid", "monotonic", "now", "perf_counter", "time", "token_hex")
) | {"urandom", "utcnow", "uuid1", "uuid4"}

# The attributes by which an extension's object may say what it is connected to.
_ADDRESS = "db", "dsn", "format", "host", "name", "port", "user"

_CONTAINERS = dict, list, tuple, set, frozenset


class Attributes(NamedTuple):
    given: frozenset[str]  # Set from the constructor's arguments.
    volatile: frozenset[str]  # Set from the clock or the like.
    counted: frozenset[str]  # Changed by an augmented assignment.


@functools.lru_cache(maxsize=1024)
def is_plumbing(kind: type) -> bool:
    is_weak = kind.__name__.startswith("weak")  # Before 3.11, `builtins` has them.
    return package_of(kind) in _PLUMBING or is_weak or advances(kind)


def package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0].lstrip("_")


def is_data(value: object, known: set[int]) -> bool:
    """Whether it holds no lock, connection or callback, as a loaded model does not.

    `known` has the ids of objects that hold none.
    """
    seen = set()
    pending = [value]
    while pending:
        each: Any = pending.pop()
        kind = type(each)
        if id(each) in seen or id(each) in known:
            continue
        if is_plumbing(kind) or package_of(kind) in _RESOURCES:  # type: ignore[arg-type]
            return False
        if kind is types.FunctionType:
            if not is_library(each.__code__.co_filename):
                return False
        elif issubclass(kind, (*_CONTAINERS, types.MethodType)) or not (
            issubclass(kind, type | types.ModuleType)
            or (kind.__hash__ is not None and has_method(kind, "__eq__"))
        ):
            seen.add(id(each))
            pending += gc.get_referents(each)
    known |= seen
    return True


def settings_of(
    value: object, state: dict[str, Any], is_named: bool, known: set[int]
) -> list[str]:
    """Return the attributes that count.

    Of data, they all do. Of anything else, those that its constructor was given,
    and if the application has it by name, those that the application may have set.
    """
    kind = type(value)
    given, volatile, counted = _attributes_of(kind)  # type: ignore[arg-type]
    is_whole = is_data(value, known) if is_named else id(value) in known

    def counts(name: str, member: object) -> bool:
        if name in volatile or (name in counted and type(member) in (int, float)):
            return False
        if _is_computed(kind, name):
            return False
        if is_whole or name in given or name.lstrip("_") in given:
            return True
        if not is_named or name.startswith("_"):
            return is_flat_array(member) or (is_named and type(member) is str)
        is_value = (
            has_method(type(member), "__eq__") and type(member) not in _CONTAINERS
        )
        return is_value or is_data(member, known)

    return sorted(name for name, member in state.items() if counts(name, member))


def address_of(value: Any) -> list[object]:
    """Return what an object with no visible state says of its file or server."""
    sqlite = sys.modules.get("sqlite3")
    address: list[object] = []
    with contextlib.suppress(Exception):  # It is closed, or another thread's.
        if sqlite and isinstance(value, sqlite.Connection | sqlite.Cursor):
            cursor = sqlite.Cursor(getattr(value, "connection", value))
            files = [row[2] for row in cursor.execute("PRAGMA database_list")]
            return files if files[0] else []  # The first may be in memory.
        if package_of(type(value)) in _RESOURCES and hasattr(value, "getpeername"):
            return [value.getpeername()]
        for name in _ADDRESS:
            if type(part := getattr(value, name, None)) in (str, bytes):
                address.append(part)
    return address


def _is_computed(kind: type, name: str) -> bool:
    """Whether it is a cached property's value, which only some processes have."""
    for base in kind.__mro__:
        if name in vars(base):
            member = type(vars(base)[name])
            return hasattr(member, "__get__") and not (
                hasattr(member, "__set__") or member is types.FunctionType
            )
    return False


@functools.lru_cache(maxsize=1024)
def _attributes_of(kind: type) -> Attributes:
    methods = [
        (name, member.__code__)
        for base in kind.__mro__
        for name, outer in list(vars(base).items())
        if type(outer) is types.FunctionType
        and type(member := _unwrapped(outer)) is types.FunctionType
    ]
    constructors = [code for name, code in methods if name == "__init__"]
    parameters = {name for code in constructors for name in parameters_of(code)[1:]}
    helpers = {name for code in constructors for name in code.co_names} | {"__init__"}
    given, volatile, counted = set(parameters), set(), set()
    for name, code in methods:
        for each in assignments_of(code):
            if each.attribute.lstrip("_") in parameters:
                continue
            if each.is_augmented:
                counted.add(each.attribute)
            elif not _VOLATILE.isdisjoint(each.names):
                volatile.add(each.attribute)
            elif each.is_from_argument and name in helpers:
                given.add(each.attribute)
    return Attributes(*map(frozenset, (given, volatile, counted)))


def _unwrapped(function: Any) -> object:
    while type(function) is types.FunctionType and "__wrapped__" in vars(function):
        function = vars(function)["__wrapped__"]
    return function
