"""The version of the code and values that a cached function may use.

It has two parts: the source files, and what the function reaches in memory. The
second is checked on every call, in full before and after the function runs, and
read again when it has changed.

A walk (_reach.py) visits what the function can reach. Its reading is a digest, and
the places that it read: variables, attributes and containers. A place is the
function's own if the function changes it, as it does a count of its calls.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from ._digests import digest
from ._errors import UnstableKeyError
from ._fingerprint import Body, Fingerprint
from ._introspection import innermost
from ._native import Watch
from ._places import OwnPlaces, Place, is_another_functions_change, watch_of
from ._reach import Reach
from ._sources import Sources, sources_of

# 64 bits are enough, since only the application's authors choose this input.
_HEXADECIMAL_DIGITS = 16

# The classes and functions among one function's arguments that are remembered.
_MOST_DEFINITIONS = 256

NOTHING_TO_WATCH = Watch((), 0)

Check = Literal["none", "quick", "thorough"]


def version_of(*parts: bytes) -> bytes:
    return digest(b"".join(parts))[:_HEXADECIMAL_DIGITS]


def _unique_version() -> bytes:
    return version_of(os.urandom(16))


class Reading(NamedTuple):
    """What one walk found."""

    version: bytes
    digest: bytes  # Unlike the version, it changes with a lazy initialization.
    places: tuple[Place, ...]
    watch: Watch
    names: set[str]
    written: set[str]
    markers: dict[int, tuple[int, object]]
    # It is known to be out of date, but there was no time for another walk.
    is_outdated: bool = False


class _Budget:
    """Keeps checks and walks to a part of the time, however large a table is."""

    SHARE = 0.2
    BURST_SECONDS = 0.25
    FREE_SECONDS = 100e-6  # Of each check.

    def __init__(self) -> None:
        self._repaid_at = 0.0

    def has_time(self) -> bool:
        return self._repaid_at - time.monotonic() < self.BURST_SECONDS / self.SHARE

    def spend(self, seconds: float) -> None:
        if seconds > self.FREE_SECONDS:
            start = max(self._repaid_at, time.monotonic() - seconds)
            self._repaid_at = start + (seconds - self.FREE_SECONDS) / self.SHARE


class Subject:
    """A function, or a class or function among its arguments."""

    def __init__(
        self, versions: Versions, roots: list[object], names: set[str]
    ) -> None:
        # For each run in progress, its process (a fork copies this list) and
        # whether no other code can be running.
        self.runs: list[tuple[int, bool]] = []
        self._versions = versions
        self._roots = roots
        self._names = names
        self.latest = self._walk()

    def checked(self, reading: Reading, check: Check) -> Reading:
        """Return the reading if it still holds, and otherwise one that does."""
        if check == "none":
            return reading
        budget, is_thorough = self._versions.budget, check == "thorough"
        start = time.monotonic()
        changed = reading.watch.changed(is_thorough)
        if is_thorough:
            budget.spend(time.monotonic() - start)
        if not changed and not reading.is_outdated:
            return reading
        start = time.monotonic()
        self.latest = found = self._replacement(reading, changed)
        budget.spend(time.monotonic() - start)
        return found

    def _replacement(self, old: Reading, changed: list[Place]) -> Reading:
        """Return the reading that follows some changes.

        The function's own changes keep the version, and are no longer watched. An
        initialization keeps it, and is walked. Any other change gives a new version,
        which is one of no use if there is no time for a walk.
        """
        own = self._versions.own
        # A run that has ended has put its changes in `own` first.
        runs = [
            is_alone for process, is_alone in list(self.runs) if process == os.getpid()
        ]
        written = old.written | self._versions.written()
        is_foreign, is_initialized = old.is_outdated, False
        for place in changed:
            for part in [] if place in own else place.parts():
                if part in own or not part.has_changed():
                    continue
                if part.route.is_per_caller:
                    is_foreign = True
                    continue
                is_written = part.names() <= written
                if runs and _may_be_caused_by_run(part, is_written, all(runs)):
                    is_initialized |= own.note_change(part)
                    continue
                # Functions often keep their counts in one variable, dict or object.
                is_shared = part is not place and id(part.holder) in own.by_holder
                if (is_written or is_shared) and is_another_functions_change(part, own):
                    own.add(part)
                else:
                    is_foreign = True
        if not is_foreign and not is_initialized:
            places, watch = watch_of(own.left_out_of(old.places))
            return old._replace(places=places, watch=watch)
        if is_foreign and not self._versions.budget.has_time():
            version = _unique_version()
            return old._replace(
                version=version, watch=NOTHING_TO_WATCH, is_outdated=True
            )
        new = self._walk()
        for each in old, self.latest:
            if not each.is_outdated and each.digest == new.digest:
                return new._replace(version=each.version)
        return new if is_foreign else new._replace(version=old.version)

    def _walk(self) -> Reading:
        reach = Reach(self._versions.package, self._versions.own, self._names)
        found = reach.digest(self._roots)
        places, watch = watch_of(reach.reader.places.values())
        facts = reach.names, reach.written(), reach.markers
        return Reading(version_of(found), found, places, watch, *facts)


Readings = list[tuple[Subject, Reading]]


class Versions:
    """Makes the last part of one function's keys."""

    def __init__(self, function: Any) -> None:
        inner = innermost(function)
        self.package = str(getattr(inner, "__module__", None)).partition(".")[0]
        self.own = OwnPlaces()
        self.budget = _Budget()
        self._name = getattr(inner, "__name__", "")
        # The files are read now, before a deploy has had time to replace them.
        self._sources: Sources = sources_of(self.package)
        self._files = b""
        self._functions: list[Subject] = []  # Of first calls that race, one wins.
        self._definitions: dict[object, Subject] = {}
        self._checked_module_count = 0
        self._uncovered: str | None = None
        self._private_to = 0  # The process whose results no other is to read.

    def start(self, roots: list[object]) -> None:
        """Take the first reading."""
        sources = sources_of(self.package)  # The import path may have grown.
        subject = Subject(self, roots, {self._name})
        self._sources, self._files = sources, self._files or version_of(sources.digest)
        self._functions.append(subject)

    def of_call(
        self, arguments: Fingerprint | None, check: Check
    ) -> tuple[bytes, Readings]:
        """Return a version, and the readings that it rests on, the function's first."""
        function = self._functions[0]
        reading = function.checked(function.latest, check)
        version, readings = self._files + reading.version, [(function, reading)]
        if arguments is None or not arguments.definitions:
            return version, readings
        for subject in {self._subject(each, reading) for each in arguments.definitions}:
            readings.append((subject, subject.checked(subject.latest, check)))
        parts = sorted({each.version for _, each in readings[1:]})
        for value in arguments.stateless:
            parts.append(b"%d," % reading.markers.get(id(value), (-1,))[0])
        return version_of(version, *parts), readings

    def written(self) -> set[str]:
        return self._functions[0].latest.written

    def make_private(self) -> bool:
        """Hide later results from others. Return False if that was done already."""
        if self._private_to == os.getpid():
            return False
        self._files, self._private_to = _unique_version(), os.getpid()
        return True

    def is_private(self) -> bool:
        return self._private_to == os.getpid()

    def uncovered_file(self, earlier_module_count: int) -> str | None:
        """Return a module that a call may have run, and that its version misses."""
        module_count = len(sys.modules)
        if not self._uncovered and module_count != self._checked_module_count:
            self._uncovered = self._sources.first_uncovered(earlier_module_count)
            self._checked_module_count = module_count
        return self._uncovered

    def _subject(self, definition: Any, function: Reading) -> Subject:
        parts: Iterable[object] = (
            definition if type(definition) is Body else [definition]
        )
        # The subject holds them all, so no other object can take these ids.
        key = *map(id, parts), id(function.names)
        if (subject := self._definitions.get(key)) is None:
            if len(self._definitions) >= _MOST_DEFINITIONS:
                self._definitions = {}
            subject = Subject(self, [definition], function.names)
            subject = self._definitions.setdefault(key, subject)
        return subject


class Run:
    """One run of a function, whose result is stored only if its version held."""

    def __init__(
        self, versions: Versions, readings: Readings, check: Check, is_async: bool
    ) -> None:
        self._versions = versions
        self._readings = readings
        self._check: Check = check
        self._entry = os.getpid(), not is_async and _is_only_thread()
        self._was_private = versions.is_private()
        self._module_count = len(sys.modules)
        for subject, _ in readings:
            subject.runs.append(self._entry)

    def end(self) -> bool:
        """Note what the function changed. Return whether the version still holds."""
        readings, self._readings = self._readings, []
        try:
            after = [each.checked(old, self._check) for each, old in readings]
        finally:
            for subject, _ in readings:
                subject.runs.remove(self._entry)
        return [new.version for new in after] == [old.version for _, old in readings]

    def check(self) -> None:
        """End the run, and raise if its result must not be stored."""
        if not self.end():
            raise UnstableKeyError(
                "a variable or table that it uses changed as it ran, or changes too "
                "often. If that does not affect the result, give @cached a name="
            )
        if not self._was_private and (
            file := self._versions.uncovered_file(self._module_count)
        ):
            self._versions.make_private()
            raise UnstableKeyError(
                f"{file} has changed since the sources were read, or was not under "
                "sys.path then. Later results will be kept for this process alone"
            )


def _may_be_caused_by_run(place: Place, is_written: bool, is_alone: bool) -> bool:
    """Whether a change during a run is its work, and not that of other code."""
    # The code may have a container under another name.
    return (
        is_written or place.route.is_in_library or (is_alone and not place.is_variable)
    )


def _is_only_thread() -> bool:
    return (
        threading.active_count() == 1
        and threading.current_thread() is threading.main_thread()
        and sys.modules.keys().isdisjoint(("eventlet", "gevent"))
    )
