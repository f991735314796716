"""Keeps the version of what one piece of code reaches in memory up to date.

A walk (_reach.py) gives a snapshot: a digest, and the places that were read. Every
call checks all of those places, and a change to one leads to a new snapshot. Only
the function's own changes (_own_writes.py) keep the version.
"""

from __future__ import annotations

import itertools
import operator
import time
from collections.abc import Set
from typing import NamedTuple

from ._bytecode import Writes
from ._digests import digest
from ._native import MEMBERS, UNSET, Watch
from ._own_writes import Change, OwnWrites
from ._places import Address, Place
from ._reach import Reach
from ._walk import Findings, constant_text

# 64 bits are enough, since only the application's authors choose this input.
_HEXADECIMAL_DIGITS = 16

# Walking a container after each addition would take quadratic time, so additions
# to a longer one are not walked.
_LONGEST_WALKED_CONTAINER = 100


def version_of(*parts: bytes) -> bytes:
    return digest(b"".join(parts))[:_HEXADECIMAL_DIGITS]


class Snapshot(NamedTuple):
    version: bytes
    findings: Findings
    watch: Watch
    # The places within what the function has stored, which the version leaves out.
    stored: Set[Address]


class WatchedCode:
    """A function, or a class or function among its arguments."""

    def __init__(
        self, package: str, roots: list[object], names: Set[str], writes: Writes
    ) -> None:
        """`names` and `writes` are those of other code that runs with it."""
        self.own_writes = OwnWrites()
        self.check_seconds = 0.0  # Of processor time, for the last check.
        self.changed_names: set[str] = set()  # Of the last foreign change.
        self._package = package
        self._roots = roots
        self._names = names
        self._writes = writes
        self.latest = self._snapshot(self._walk(None, {}))

    def checked(self, of_run: Snapshot | None = None) -> tuple[Snapshot, bool]:
        """Return a snapshot that holds, and whether a foreign change called for it.

        A run that is ending passes the snapshot that it began with.
        """
        own_writes = self.own_writes
        run_count, was_running = own_writes.run_count, own_writes.is_running()
        old = of_run or self.latest  # Only now, since a run sets it as it ends.
        start = time.thread_time()
        changed: list[Place] = old.watch.changed()
        self.check_seconds = time.thread_time() - start
        if not changed:
            return old, False
        own: list[tuple[Place, Place]] = []
        foreign: set[Address] = set()
        names: set[str] = set()
        for place in changed:
            now, change = place.read_again(), Change.FOREIGN
            if was_running or own_writes.run_count != run_count:
                change = own_writes.judge(place, now, old.findings.writes)
            if change is Change.ADDED:
                own.append((place, now))
            elif change is Change.FOREIGN:
                foreign.add(place.address)
                names |= place.names_changed_in(now)
        if len(own) == len(changed) and not any(_needs_walk(*pair) for pair in own):
            places = old.findings.places | {now.address: now for _, now in own}
            findings = old.findings._replace(places=places)
            new = old._replace(findings=findings, watch=_watch_of(findings))
        else:
            findings = self._walk(old.findings, {})
            is_different = findings.digest != old.findings.digest
            # A run that overwrote one value may have done more than count in another.
            is_mixed = of_run and own and foreign
            if (
                is_mixed
                or not foreign.isdisjoint(own_writes.values_before.copy())
                or (is_different and not foreign.isdisjoint(old.stored))
            ):
                own_writes.start_again()
            new = self._snapshot(findings)
        if foreign:
            self.changed_names = names
        replaced = new
        if of_run or self.latest is old:  # Otherwise a run has set a later one.
            replaced, self.latest = self.latest, new
        replaced.watch.retire()
        return new, bool(foreign)

    def _snapshot(self, findings: Findings) -> Snapshot:
        """Watch the current values. Take the version from before its own writes."""
        values_before = self.own_writes.values_before.copy()
        keyed = self._walk(findings, values_before) if values_before else findings
        self.own_writes.keep_only(findings.places.keys() | keyed.places.keys())
        version = version_of(keyed.digest, self.own_writes.salt)
        stored = findings.places.keys() - keyed.places.keys()
        return Snapshot(version, findings, _watch_of(findings), stored)

    def _walk(self, last: Findings | None, values: dict[Address, object]) -> Findings:
        identities = last.identities if last else {}
        found = Reach(self._package, self._names, values, identities).run(self._roots)
        return found._replace(writes=found.writes.union(self._writes))


def _watch_of(findings: Findings) -> Watch:
    return Watch(tuple(findings.places.values()))


def _needs_walk(old: Place, new: Place) -> bool:
    """Whether a function's own change may have added places to watch."""
    if new.kind != MEMBERS or old.value is UNSET or new.value is UNSET:
        return constant_text((new.value,)) is None
    if len(new.value) > _LONGEST_WALKED_CONTAINER * (1 + isinstance(new.holder, dict)):
        return False
    earlier = itertools.chain(old.value, itertools.repeat(UNSET))
    added = itertools.compress(new.value, map(operator.is_not, new.value, earlier))
    return constant_text(tuple(added)) is None
