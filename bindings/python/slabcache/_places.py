"""The variables, attributes and containers that a version was read from.

The extension compares each with what it held, mostly by identity. That says only
that the version may be out of date, and a new digest decides.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from ._native import ITEM, MEMBERS, RESULT, UNSET, Watch, read_place

# Every call checks this many places at most, and none that is one of more than
# so many rows. The others are checked when the function runs.
_MOST_QUICK_PLACES = 4096
_MOST_QUICK_ROWS = 256
SLOW = _MOST_QUICK_ROWS + 1

# If a function changes a larger dict, all of the dict is left out.
_LARGEST_SPLIT_DICT = 1000


class Route(NamedTuple):
    """How the walk came to a value."""

    # The last variable or attribute on the way. An object's dict has none.
    name: str = ""
    rows: int = 1  # The product of the lengths of the containers on the way.
    is_in_library: bool = False  # It is a library's state, which no code names.
    is_per_caller: bool = False  # Each thread or task has a value of its own.


class Place(NamedTuple):
    kind: int
    holder: Any
    key: Any
    value: Any
    route: Route
    is_variable: bool = False  # True of attributes too. Only assignment changes one.

    def has_changed(self) -> bool:
        return bool(Watch((self,), 1).changed(True))

    def parts(self) -> Iterable[Place]:
        """Split a dict, so that a counter in it does not hide the other items."""
        _, holder, _, members, route, _ = self
        is_dict = self.kind == MEMBERS and issubclass(type(holder), dict)
        if not is_dict or len(members) > 2 * _LARGEST_SPLIT_DICT:
            return [self]
        parts = [Place(RESULT, holder, _keys, members[::2], route, not route.name)]
        for key, value in zip(members[::2], members[1::2], strict=True):
            item = _route_to(key, route)
            parts.append(Place(ITEM, holder, key, value, item, not route.name))
        return parts

    def is_first_assignment(self) -> bool:
        """Whether its change is a lazy initialization."""
        if self.key is _keys:  # As by setdefault(), or a read of a defaultdict.
            return bool(_keys(self.holder)[: len(self.value)] == self.value)
        is_cell = self.kind == MEMBERS and self.is_variable
        values = self.value if is_cell else [self.value]
        return all(value is None or value is UNSET for value in values)

    def names(self) -> set[str]:
        """Return the names that a function must write, to have made the change."""
        if self.key is _keys and self.is_variable:
            return set(self.value).symmetric_difference(_keys(self.holder))
        return {self.route.name}


class OwnPlaces:
    """What a function changes by itself, such as a count of its calls.

    Each counts as it stood before the first such change, and is not watched.
    """

    def __init__(self) -> None:
        self.by_holder: dict[int, dict[tuple[int, object], Place]] = {}
        self._changed_once: dict[tuple[int, int, object], object] = {}

    def note_change(self, place: Place) -> bool:
        """Take a run's change. Return whether the place is still to be watched.

        It is after an initialization, such as the first change to a list or set.
        """
        address = id(place.holder), place.kind, place.key
        is_table = place.kind == MEMBERS and not place.is_variable
        if place.is_first_assignment() or (
            is_table and address not in self._changed_once
        ):
            if not place.is_variable or place.key is _keys:
                self._changed_once[address] = place.holder
                _initializers[address] = self
            return True
        self.add(place)
        return False

    def add(self, place: Place) -> None:
        places = self.by_holder.setdefault(id(place.holder), {})
        places.setdefault((place.kind, place.key), place)
        _owners[id(place.holder), place.kind, place.key] = self

    def __contains__(self, place: Place) -> bool:
        return (place.kind, place.key) in self.by_holder.get(id(place.holder), ())

    def left_out_of(self, places: Iterable[Place]) -> Iterator[Place]:
        for place in places:
            if id(place.holder) not in self.by_holder:
                yield place
            elif place not in self:
                yield from (part for part in place.parts() if part not in self)


# A function that changes each place, by the place's address.
_owners = weakref.WeakValueDictionary[tuple[int, int, object], OwnPlaces]()
# The last that changed each of the places which are still watched.
_initializers = weakref.WeakValueDictionary[tuple[int, int, object], OwnPlaces]()


def is_another_functions_change(place: Place, own: OwnPlaces) -> bool:
    holder = id(place.holder)
    address = holder, place.kind, place.key
    if address in _owners or _initializers.get(address, own) is not own:
        return True
    owner = _owners.get((holder, RESULT, _keys)) if place.kind == ITEM else None
    keys = owner.by_holder.get(holder, {}).get((RESULT, _keys)) if owner else None
    return keys is not None and place.key not in keys.value


class Reader:
    """Reads values for one walk, and notes where each came from."""

    def __init__(self, own: OwnPlaces) -> None:
        self.places: dict[tuple[int, int, object], Place] = {}
        self._own = own.by_holder

    def read(
        self,
        kind: int,
        holder: object,
        key: object,
        route: Route,
        is_variable: bool = False,
    ) -> Any:
        """Return UNSET for what is missing, or cannot be read."""
        if id(holder) in self._own and (kind, key) in self._own[id(holder)]:
            return self._own[id(holder)][kind, key].value
        address = id(holder), kind, key
        if (place := self.places.get(address)) is None:
            value = read_place(kind, holder, key)
            place = Place(kind, holder, key, value, route, is_variable)
            self.places[address] = place
        return place.value

    def variable(self, namespace: dict[str, Any], name: str, route: Route) -> Any:
        return self.read(ITEM, namespace, name, _route_to(name, route), True)

    def result(
        self, function: Callable[[Any], object], of: object, route: Route
    ) -> Any:
        return self.read(RESULT, of, function, route)

    def members(self, holder: Any, route: Route) -> Any:
        """Return a tuple. A dict's has each key and then its value."""
        own = self._own.get(id(holder))
        if own is None or (MEMBERS, None) in own or not isinstance(holder, dict):
            return self.read(MEMBERS, holder, None, route)
        members: list[object] = []
        for key in self.read(RESULT, holder, _keys, route, not route.name):
            item = _route_to(key, route)
            members += key, self.read(ITEM, holder, key, item, not route.name)
        return tuple(members)

    def attributes(self, namespace: dict[str, Any], route: Route) -> dict[str, Any]:
        members = self.members(namespace, route._replace(name=""))
        return dict(zip(members[::2], members[1::2], strict=True))


def watch_of(places: Iterable[Place]) -> tuple[tuple[Place, ...], Watch]:
    ordered = tuple(sorted(places, key=lambda place: place.route.rows >= SLOW))
    quick = sum(place.route.rows < SLOW for place in ordered[:_MOST_QUICK_PLACES])
    return ordered, Watch(ordered, quick)


def _route_to(key: object, route: Route) -> Route:
    return route if route.name else route._replace(name=str(key))


def _keys(mapping: dict[Any, Any]) -> tuple[Any, ...]:
    return tuple(dict.keys(mapping))
