"""The variables, attributes and containers that a version was read from.

The extension compares each with what it held, mostly by identity. That says only
that the version may be out of date, and a new digest decides.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ._native import ITEM, MEMBERS, NAMESPACE, RESULT, read_place

Address = tuple[int, int, object]  # The holder's id, the kind and the key.

# The name of a place that is all of an object's attributes.
ATTRIBUTES = "__dict__"


class Route(NamedTuple):
    """How the walk came to a value."""

    name: str = ""  # The last variable or attribute on the way.
    is_in_library: bool = False  # It is a library's state, which no code names.


UNNAMED = Route()
IN_LIBRARY = Route(is_in_library=True)


class Place(NamedTuple):
    kind: int
    holder: Any
    key: Any
    value: Any
    route: Route
    is_variable: bool  # Only assignment changes it.

    @property
    def address(self) -> Address:
        return id(self.holder), self.kind, self.key

    def read_again(self) -> Place:
        return self._replace(value=read_place(self.kind, self.holder, self.key))

    def names_changed_in(self, later: Place) -> set[str]:
        """Return the variables or attributes to name in a warning."""
        before, after = self.variables(), later.variables()
        if before is None or after is None:
            return {self.route.name} - {"", "?"}
        return {n for n in before | after if before.get(n) is not after.get(n)}

    def variables(self) -> dict[str, Any] | None:
        """Return the variables or attributes that it has. A container has None."""
        if self.route.name == ATTRIBUTES and self.kind == MEMBERS:
            return dict(zip(self.value[::2], self.value[1::2], strict=True))
        if not self.is_variable:
            return None
        values = self.value if self.kind == MEMBERS else [self.value]  # Of a cell.
        return {self.route.name: values[0]} if values else {}


class Reader:
    """Reads values for one walk, and notes where each came from."""

    def __init__(self, earlier: Mapping[Address, object]) -> None:
        """The places in `earlier` are read as having those values."""
        self.places: dict[Address, Place] = {}
        self._earlier = earlier

    def read(
        self,
        kind: int,
        holder: object,
        key: object,
        route: Route = UNNAMED,
        is_variable: bool = False,
    ) -> Any:
        """Return UNSET for what is missing, or cannot be read."""
        address = id(holder), kind, key
        if (place := self.places.get(address)) is None:
            is_earlier = address in self._earlier
            value = (
                self._earlier[address] if is_earlier else read_place(kind, holder, key)
            )
            place = Place(kind, holder, key, value, route, is_variable)
            self.places[address] = place
        return place.value

    def variable(
        self, namespace: dict[str, Any], name: str, route: Route = UNNAMED
    ) -> Any:
        return self.read(ITEM, namespace, name, route._replace(name=name), True)

    def result(
        self, function: Callable[[Any], object], of: object, route: Route = UNNAMED
    ) -> Any:
        return self.read(RESULT, of, function, route)

    def members(self, holder: object, route: Route = UNNAMED) -> Any:
        """Return a tuple. A dict's has each key and then its value."""
        return self.read(MEMBERS, holder, None, route)

    def attributes(
        self, namespace: dict[str, Any], route: Route = UNNAMED
    ) -> dict[str, Any]:
        members = self.members(namespace, route._replace(name=ATTRIBUTES))
        return dict(zip(members[::2], members[1::2], strict=True))

    def namespace(self, holder: object) -> dict[str, Any]:
        """Return an object's __dict__, which like its __class__ may be replaced."""
        kind = type(holder)
        found = self.read(NAMESPACE, holder, kind) if kind.__dictoffset__ else None
        return found if isinstance(found, dict) else {}
