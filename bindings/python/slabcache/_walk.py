"""The queue and the digest of a walk, and how it reads containers and plain values.

_reach.py adds code to the walk, and _objects.py adds objects.
"""

from __future__ import annotations

import abc
import collections
import hashlib
import os
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ._bytecode import Writes
from ._introspection import is_registered
from ._names import is_application
from ._native import MEMBERS, ROWS, UNSET, plain_text
from ._places import UNNAMED, Address, Place, Reader, Route

CONTAINERS = dict, list, set, collections.deque

# The rows of a longer table of plain values are read by the extension, in bulk.
_MOST_VISITED_MEMBERS = 512

# By id. Each entry holds its object, so that no other can take that id.
Identities = dict[int, tuple[bytes, object]]


class Findings(NamedTuple):
    """What one walk found."""

    digest: bytes
    places: dict[Address, Place]
    names: frozenset[str]  # Each name in the code that was reached.
    writes: Writes  # That code's.
    # The stateless objects that the code could test with `is`, numbered, by id.
    markers: dict[int, tuple[int, object]]
    identities: Identities  # Of the objects that are known by nothing else.


class Walk(abc.ABC):
    def __init__(
        self,
        package: str,
        names: Iterable[str],
        earlier: Mapping[Address, object],
        identities: Identities,
    ) -> None:
        """`package` is the application's even if it is installed.

        The places in `earlier` are read as having those values, and `identities`
        are the last walk's.
        """
        self.package = package
        # A field's default is used without being named.
        self.names = {*names, "__wrapped__", "default"}
        self.written: set[str] = set()
        self.overwritten: set[str] = set()
        self.members: dict[str, type] = {}  # Of the application's classes.
        self.reads_any_attribute = False  # As getattr(settings, name) does.
        self.reader = Reader(earlier)
        self.pending: collections.deque[tuple[Any, Route]] = collections.deque()
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}
        self._markers: dict[int, tuple[int, object]] = {}
        self._earlier_identities = identities
        self._identities: Identities = {}
        self._aliases: set[tuple[int, str]] = set()  # Ids, with their other names.

    @abc.abstractmethod
    def add_parts(self, value: Any, route: Route) -> None:
        """Record a value that is met for the first time, and add what it holds."""

    def findings(self) -> Findings:
        return Findings(
            self._hash.digest(),
            self.reader.places,
            frozenset(self.names),
            Writes(
                self._with_aliases(self.written), self._with_aliases(self.overwritten)
            ),
            self._markers,
            self._identities,
        )

    def _with_aliases(self, names: set[str]) -> frozenset[str]:
        aliases = set()
        for holder, name in self._aliases:
            place = self.reader.places.get((holder, MEMBERS, None))
            if place and name in names:
                aliases.add(place.route.name)
        return frozenset(names | aliases) - {UNNAMED.name}

    def record(self, *facts: object) -> None:
        self._hash.update(ascii(facts).encode())

    def record_identity(self, value: object) -> None:
        """Make the digest one that no other object, function or process has."""
        entry = self._earlier_identities.get(id(value)) or (os.urandom(16), value)
        self._hash.update(self._identities.setdefault(id(value), entry)[0])

    def note_alias(self, value: object, name: str) -> None:
        """Code that writes this name changes the value under its first name too."""
        self._aliases.add((id(value), name))

    def note_marker(self, value: object) -> None:
        self._markers[id(value)] = self._seen[id(value)]

    def add(self, values: Iterable[object], route: Route = UNNAMED) -> None:
        self.pending += ((value, route) for value in values)

    def add_named(self, values: dict[str, Any], route: Route = UNNAMED) -> None:
        for name, value in values.items():
            if value is not UNSET:
                self.record(name)
                self.pending.append((value, route._replace(name=name)))

    def visit(self, value: Any, route: Route) -> None:
        kind = type(value)
        if kind is not dict and kind is not list and (text := constant_text((value,))):
            self._hash.update(text)
        elif route.is_in_library and issubclass(kind, type | types.FunctionType):
            # A router or a registry would lead to all of the application.
            self.record(value.__qualname__)
        elif id(value) in self._seen:
            self.record("seen", self._seen[id(value)][0])
            self.note_alias(value, route.name)
        else:
            self._seen[id(value)] = len(self._seen), value
            self.guarded(self.add_parts, value, route)

    def guarded(
        self, add: Callable[[Any, Route], None], value: object, route: Route
    ) -> None:
        count = len(self.pending)
        try:
            add(value, route)
        except Exception:  # The object's own code failed.
            self.record(os.urandom(16))
        self._hash.update(b"%d;" % (len(self.pending) - count))

    def add_members(self, value: Any, route: Route) -> None:
        """Add what a tuple, dict, list or deque holds."""
        route = route._replace(name=route.name or "?")
        members = value if type(value) is tuple else self.reader.members(value, route)
        self.record(type(value).__name__)
        if isinstance(value, collections.deque):
            self.record(value.maxlen)
        if text := constant_text(members):
            self._hash.update(text)
        elif len(members) > _MOST_VISITED_MEMBERS and (text := plain_text(members)):
            self._hash.update(text)
            self.reader.read(ROWS, value, None)
        else:
            self.add(members, route)

    def is_application(self, module: object) -> bool:
        return is_application(str(module), self.package)

    def is_application_namespace(self, namespace: dict[str, Any]) -> bool:
        name = namespace.get("__name__")
        return not is_registered(namespace) or self.is_application(name)


def constant_text(values: tuple[Any, ...]) -> bytes | None:
    """Return the text of plain values that have no list or dict among them."""
    if text := plain_text(values):
        try:
            hash(values)
        except TypeError:
            return None
    return text
