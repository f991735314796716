"""Tells a function's own changes, such as a count of its calls, from all others.

A change is a function's own if it is made while the function runs, to a place that
the function's code writes. Such a place is a tally. A version has the value that it
held before the first such change, for as long as no other code changes it.
"""

from __future__ import annotations

import collections
import datetime
import enum
import numbers
import os
import weakref
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

from ._native import UNSET
from ._places import Address, Place
from ._walk import constant_text


class Change(enum.Enum):
    WRITTEN = enum.auto()  # The function's code could have made it.
    INITIALIZED = enum.auto()  # The same, to a variable that was None or not set.
    FOREIGN = enum.auto()


def change_between(old: Place, new: Place, written: Set[str]) -> Change:
    """Judge a change by the names that a function's code writes."""
    if old.route.is_in_library:
        return Change.WRITTEN
    before, after = old.variables(), new.variables()
    if before is None or after is None:
        is_written = old.route.name in written or _has_gained_defaults(old, new)
        return Change.WRITTEN if is_written else Change.FOREIGN
    change = Change.WRITTEN
    for name in before.keys() | after.keys():
        was, now = before.get(name, UNSET), after.get(name, UNSET)
        if was is now:
            continue
        if name not in written:
            return Change.FOREIGN
        if was is None or was is UNSET:
            change = Change.INITIALIZED
        elif not _is_scalar(now):  # A table or a client was replaced.
            return Change.FOREIGN
    return change


def _has_gained_defaults(old: Place, new: Place) -> bool:
    """To read a defaultdict may add to it."""
    count = len(old.value) if isinstance(old.holder, collections.defaultdict) else None
    return count is not None and [*map(id, new.value[:count])] == [*map(id, old.value)]


def _is_scalar(value: object) -> bool:
    kinds = numbers.Number, datetime.date, datetime.timedelta, enum.Enum
    return issubclass(type(value), kinds) or constant_text((value,)) is not None


class Writer(NamedTuple):
    """A run that is in progress."""

    process: int  # A fork copies the list of writers, but not their threads.
    places: Mapping[Address, Place]  # As they were when it began.
    written: Set[str]


# By id, since a run removes its own.
_writers: dict[int, Writer] = {}


def _running() -> list[Writer]:
    process = os.getpid()
    return [each for each in _writers.copy().values() if each.process == process]


class _Tally:
    """A place as the last run left it. Functions that count in one place share it."""

    def __init__(self, place: Place) -> None:
        self.place = place


_tallies = weakref.WeakValueDictionary[Address, _Tally]()


def _unbroken_tally(address: Address) -> _Tally | None:
    """Return a place's tally, unless code other than a run has changed it."""
    if (tally := _tallies.get(address)) is None:
        return None
    running = _running()  # First, since a run records its changes before it ends.
    if not tally.place.has_changed():
        return tally
    now = tally.place.read_again()
    for _, places, written in running + _running():
        place = places.get(address)
        if place and change_between(place, now, written) is not Change.FOREIGN:
            tally.place = now
            return tally
    _tallies.pop(address, None)
    return None


def drop_broken_tallies(addresses: Iterable[Address]) -> None:
    """A walk calls this, or its function's next run would hide another's change."""
    for address in filter(_tallies.__contains__, addresses):
        _unbroken_tally(address)


class Tallies:
    """The places that one function has changed."""

    def __init__(self) -> None:
        self.first_values: dict[Address, object] = {}
        self.salt = b""  # A part of the version.
        self._joined: dict[Address, _Tally] = {}
        self._runs: list[int] = []  # The process of each that is in progress.

    def begin_run(self, places: Mapping[Address, Place], written: Set[str]) -> Writer:
        writer = Writer(os.getpid(), places, written)
        _writers[id(writer)] = writer
        self._runs.append(writer.process)
        return writer

    def end_run(self, writer: Writer) -> None:
        self._runs.remove(writer.process)
        del _writers[id(writer)]

    def is_running(self) -> bool:
        return os.getpid() in self._runs

    def judge(
        self, old: Place, new: Place, written: Set[str], was_running: bool
    ) -> Change:
        """Note a change, and return its kind. It is WRITTEN only if a run made it."""
        change, address = change_between(old, new, written), old.address
        tally = _unbroken_tally(address)
        if change is not Change.FOREIGN and (was_running or self.is_running()):
            self._joined[address] = tally or _tallies.setdefault(address, _Tally(new))
        elif tally is None or tally is not self._joined.get(address):
            change = Change.FOREIGN
        if change is Change.WRITTEN:
            self.first_values.setdefault(address, old.value)
        elif change is Change.INITIALIZED:
            self.first_values.pop(address, None)
        else:
            self._joined.pop(address, None)
        return change

    def keep_only(self, addresses: Set[Address]) -> None:
        """Let go of the places that the function can no longer reach."""
        for address in self._joined.copy().keys() - addresses:
            self.first_values.pop(address, None)
            self._joined.pop(address, None)

    def start_again(self) -> None:
        """Leave every result behind, since no digest says what it was computed from.

        Without the salt, emptying a table that the function fills would bring back
        the version under which it was filled.
        """
        self.first_values, self.salt = {}, os.urandom(16)
