"""The version of the code and values that a cached function may use.

It has two parts: the source files (_sources.py), and what the function reaches in
memory (_reach.py). A walk of the second gives a reading: a digest, and the places
that were read. Every call checks all of those places, and a change to one leads to
a new reading. Only the function's own changes (_tallies.py) keep the version.
"""

from __future__ import annotations

import itertools
import operator
import os
import sys
import time
from collections.abc import Iterable, Set
from typing import Any, NamedTuple

from ._digests import digest
from ._errors import UnstableKeyError
from ._fingerprint import Body, Fingerprint
from ._introspection import innermost
from ._native import MEMBERS, UNSET, Watch
from ._places import Address, Place
from ._reach import Reach
from ._sources import Sources, sources_of
from ._tallies import Change, Tallies, drop_broken_tallies
from ._walk import Findings, constant_text

# 64 bits are enough, since only the application's authors choose this input.
_HEXADECIMAL_DIGITS = 16

# The classes and functions among one function's arguments that are remembered.
_MOST_DEFINITIONS = 256

# What a function adds to a longer container is not walked, or to fill one would
# take quadratic time.
_LONGEST_WALKED_TALLY = 100


def version_of(*parts: bytes) -> bytes:
    return digest(b"".join(parts))[:_HEXADECIMAL_DIGITS]


class Reading(NamedTuple):
    version: bytes
    findings: Findings
    watch: Watch
    # The places within what the function has stored, which the version leaves out.
    stored: Set[Address]


class Subject:
    """A function, or a class or function among its arguments."""

    def __init__(
        self, package: str, roots: list[object], names: Set[str], written: Set[str]
    ) -> None:
        """`names` and `written` are those of other code that runs with it."""
        self.tallies = Tallies()
        self.check_seconds = 0.0  # Of processor time, for the last check.
        self._package = package
        self._roots = roots
        self._names = names
        self._written = written
        self.latest = self._read(self._walk(None, {}))

    def checked(self, old: Reading) -> tuple[Reading, bool]:
        """Return a reading that holds, and whether a foreign change called for it."""
        was_running = self.tallies.is_running()
        start = time.thread_time()
        changed: list[Place] = old.watch.changed()
        self.check_seconds = time.thread_time() - start
        if not changed:
            return old, False
        own: list[tuple[Place, Place]] = []
        foreign: set[Address] = set()
        for place in changed:
            now = place.read_again()
            change = self.tallies.judge(place, now, old.findings.written, was_running)
            if change is Change.WRITTEN:
                own.append((place, now))
            elif change is Change.FOREIGN:
                foreign.add(place.address)
        if len(own) == len(changed) and not any(_needs_walk(*pair) for pair in own):
            places = old.findings.places | {now.address: now for _, now in own}
            findings = old.findings._replace(places=places)
            new = old._replace(findings=findings, watch=_watch_of(findings))
        else:
            findings = self._walk(old.findings, {})
            is_different = findings.digest != old.findings.digest
            if not foreign.isdisjoint(self.tallies.first_values.copy()) or (
                is_different and not foreign.isdisjoint(old.stored)
            ):
                self.tallies.start_again()
            new = self._read(findings)
        replaced, self.latest = self.latest, new
        replaced.watch.retire()
        return new, bool(foreign)

    def _read(self, findings: Findings) -> Reading:
        """The watch has each tally as it is now, and the version as it first was."""
        drop_broken_tallies(findings.places)
        first_values = self.tallies.first_values.copy()
        keyed = self._walk(findings, first_values) if first_values else findings
        self.tallies.keep_only(findings.places.keys() | keyed.places.keys())
        version = version_of(keyed.digest, self.tallies.salt)
        stored = findings.places.keys() - keyed.places.keys()
        return Reading(version, findings, _watch_of(findings), stored)

    def _walk(self, last: Findings | None, values: dict[Address, object]) -> Findings:
        identities = last.identities if last else {}
        found = Reach(self._package, self._names, values, identities).run(self._roots)
        return found._replace(written=found.written | self._written)


def _watch_of(findings: Findings) -> Watch:
    return Watch(tuple(findings.places.values()))


def _needs_walk(old: Place, new: Place) -> bool:
    """Whether a function's own change may have added places to watch."""
    if new.kind != MEMBERS or old.value is UNSET or new.value is UNSET:
        return constant_text((new.value,)) is None
    if len(new.value) > _LONGEST_WALKED_TALLY * (1 + isinstance(new.holder, dict)):
        return False
    earlier = itertools.chain(old.value, itertools.repeat(UNSET))
    added = itertools.compress(new.value, map(operator.is_not, new.value, earlier))
    return constant_text(tuple(added)) is None


# The function's is the first.
Readings = list[tuple[Subject, Reading]]


class Versions:
    """Makes the last part of one function's keys."""

    def __init__(self, function: Any) -> None:
        inner = innermost(function)
        self._package = str(getattr(inner, "__module__", None)).partition(".")[0]
        self._name = getattr(inner, "__name__", "")
        # The files are read now, before a deploy has had time to replace them.
        self._sources: Sources = sources_of(self._package)
        self._files = b""
        self._functions: list[Subject] = []  # Of first calls that race, one wins.
        self._definitions: dict[object, Subject] = {}
        self._checked_module_count = 0
        self._uncovered: str | None = None
        self._private_to = 0  # The process whose results no other is to read.

    def start(self, roots: list[object], is_shared: bool) -> None:
        """Take the first reading. Unless shared, no other function has its versions."""
        sources = sources_of(self._package)  # The import path may have grown.
        subject = Subject(self._package, roots, {self._name}, set())
        files = version_of(sources.digest if is_shared else os.urandom(16))
        self._sources, self._files = sources, self._files or files
        self._functions.append(subject)

    def readings(self, arguments: Fingerprint | None, check: bool = True) -> Readings:
        """Return what a call's version rests on. Unchecked, it may be out of date."""

        def read(subject: Subject) -> tuple[Subject, Reading]:
            latest = subject.latest
            return subject, subject.checked(latest)[0] if check else latest

        function = read(self._functions[0])
        if arguments is None:
            return [function]
        findings = function[1].findings
        subjects = {self._subject(each, findings) for each in arguments.definitions}
        return [function, *map(read, subjects)]

    def version(self, readings: Readings, arguments: Fingerprint | None) -> bytes:
        function = readings[0][1]
        version = self._files + function.version
        if arguments is None or not arguments.definitions:
            return version
        parts = sorted({each.version for _, each in readings[1:]})
        for value in arguments.stateless:
            parts.append(b"%d," % function.findings.markers.get(id(value), (-1,))[0])
        return version_of(version, *parts)

    def is_private(self) -> bool:
        return self._private_to == os.getpid()

    def check_imports(self, earlier_module_count: int) -> None:
        """Raise if a call may have run a module that its version does not cover."""
        module_count = len(sys.modules)
        if not self._uncovered and module_count != self._checked_module_count:
            self._uncovered = self._sources.first_uncovered(earlier_module_count)
            self._checked_module_count = module_count
        if not self._uncovered:
            return
        if not self.is_private():
            self._files, self._private_to = version_of(os.urandom(16)), os.getpid()
        raise UnstableKeyError(
            f"{self._uncovered} has changed since the sources were read, or was not "
            "under sys.path then. Later results will be kept for this process alone"
        )

    def _subject(self, definition: Any, function: Findings) -> Subject:
        parts: Iterable[object] = (
            definition if type(definition) is Body else [definition]
        )
        # The subject holds them all, so no other object can take these ids.
        key = *map(id, parts), function.names, function.written
        if (subject := self._definitions.get(key)) is None:
            if len(self._definitions) >= _MOST_DEFINITIONS:
                self._definitions = {}
            subject = Subject(
                self._package, [definition], function.names, function.written
            )
            subject = self._definitions.setdefault(key, subject)
        return subject


class Run:
    """One run of a function, whose result is stored only if its version held."""

    def __init__(
        self, versions: Versions, readings: Readings, arguments: Fingerprint | None
    ) -> None:
        self._versions = versions
        self._readings = readings
        self._arguments = arguments
        self._was_private = versions.is_private()
        self._module_count = len(sys.modules)
        self._has_held = True
        self._writers = [
            subject.tallies.begin_run(each.findings.places, each.findings.written)
            for subject, each in readings
        ]

    def check_seconds(self) -> float:
        return sum(subject.check_seconds for subject, _ in self._readings)

    def end(self) -> None:
        """Note what the function changed. Only the first call does anything."""
        writers, self._writers = self._writers, []
        try:
            for at, (subject, old) in enumerate(self._readings if writers else ()):
                new, is_foreign = subject.checked(old)
                self._readings[at] = subject, new
                self._has_held &= new.version == old.version or not is_foreign
        finally:
            for (subject, _), writer in zip(self._readings, writers, strict=False):
                subject.tallies.end_run(writer)

    def final_version(self) -> bytes:
        """End the run. Return its result's version, or raise if it has none.

        That is not the one it began with if the run initialized a variable.
        """
        self.end()
        if not self._has_held:
            raise UnstableKeyError(
                "a variable or table that it uses changed as it ran. If that does not "
                "affect the result, give @cached a name="
            )
        if not self._was_private:
            self._versions.check_imports(self._module_count)
        return self._versions.version(self._readings, self._arguments)
