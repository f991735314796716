"""Tells a function's own changes, such as a count of its calls, from all others.

A change is a function's own if it is made while the function runs, and only counts
in or adds to a place that the function's code writes. A version has the value that
the place held before the first such change, until other code changes it.
"""

from __future__ import annotations

import collections
import datetime
import enum
import numbers
import operator
import os
from collections.abc import Set

from ._bytecode import Writes
from ._native import MEMBERS, UNSET
from ._places import Address, Place
from ._walk import constant_text


class Change(enum.Enum):
    ADDED = enum.auto()  # The function's code could have counted or added there.
    INITIALIZED = enum.auto()  # It could have set what was None, empty or not set.
    FOREIGN = enum.auto()


def change_between(old: Place, new: Place, writes: Writes) -> Change:
    """Judge a change by the names that a function's code writes."""
    if old.route.is_in_library:
        return Change.ADDED
    before, after = old.variables(), new.variables()
    if before is None or after is None:
        return _change_of_contents(old, new, writes)
    change = Change.ADDED
    for name in before.keys() | after.keys():
        was, now = before.get(name, UNSET), after.get(name, UNSET)
        if was is now:
            continue
        if name not in writes.changed:
            return Change.FOREIGN
        is_overwritten = name in writes.overwritten
        if was is None or was is UNSET or (is_overwritten and _is_blank(was)):
            change = Change.INITIALIZED
        elif is_overwritten or not _is_scalar(now):
            return Change.FOREIGN
    return change


def _change_of_contents(old: Place, new: Place, writes: Writes) -> Change:
    has_only_grown = (
        old.kind == MEMBERS
        and UNSET is not old.value
        and UNSET is not new.value
        and len(old.value) <= len(new.value)
        and all(map(operator.is_, old.value, new.value))
    )
    if old.route.name not in writes.overwritten:
        # To read a defaultdict may add to it.
        has_defaults = isinstance(old.holder, collections.defaultdict)
        is_own = old.route.name in writes.changed or (has_defaults and has_only_grown)
        return Change.ADDED if is_own else Change.FOREIGN
    if not has_only_grown:
        return Change.FOREIGN
    return Change.ADDED if old.value else Change.INITIALIZED


def _is_scalar(value: object) -> bool:
    kinds = numbers.Number, datetime.date, datetime.timedelta, enum.Enum
    return issubclass(type(value), kinds) or constant_text((value,)) is not None


def _is_blank(value: object) -> bool:
    return type(value) in (bool, int, float, str, tuple, list, dict, set) and not value


class OwnWrites:
    """The places that one function has changed."""

    def __init__(self) -> None:
        self.values_before: dict[Address, object] = {}
        self.salt = b""  # A part of the version.
        self.run_count = 0  # Of those that have begun.
        # The process of each run in progress, since a fork copies no other thread.
        self._runs: list[int] = []

    def begin_run(self) -> int:
        """Return what to pass to end_run()."""
        self._runs.append(process := os.getpid())
        self.run_count += 1
        return process

    def end_run(self, process: int) -> None:
        self._runs.remove(process)

    def is_running(self) -> bool:
        return os.getpid() in self._runs

    def judge(self, old: Place, new: Place, writes: Writes) -> Change:
        """Note a change that was made during a run, and return its kind."""
        change = change_between(old, new, writes)
        if change is Change.ADDED:
            self.values_before.setdefault(old.address, old.value)
        elif change is Change.INITIALIZED:
            self.values_before.pop(old.address, None)
        return change

    def keep_only(self, addresses: Set[Address]) -> None:
        """Let go of the places that the function can no longer reach."""
        for address in self.values_before.copy().keys() - addresses:
            self.values_before.pop(address, None)

    def start_again(self) -> None:
        """Leave every result behind, since no digest says what it was computed from.

        Without the salt, emptying a table that the function fills would bring back
        the version under which it was filled.
        """
        self.values_before, self.salt = {}, os.urandom(16)
