"""The version of the code and values that a cached function may use.

It has two parts: the source files (_sources.py), and what the function reaches in
memory (_watched.py).
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import Any

from ._bytecode import Writes
from ._errors import UnstableKeyError
from ._fingerprint import Body, Fingerprint
from ._introspection import innermost
from ._sources import Sources, sources_of
from ._walk import Findings
from ._watched import Snapshot, WatchedCode, version_of

# The classes and functions among one function's arguments that are remembered.
_MOST_DEFINITIONS = 256

# So many calls in a row, each with a new version, are worth a warning.
_MOST_CHANGES_IN_A_ROW = 4

# The cached function comes first, then the classes and functions among its arguments.
Snapshots = list[tuple[WatchedCode, Snapshot]]


class Versions:
    """Makes the last part of one function's keys."""

    def __init__(self, function: Any) -> None:
        inner = innermost(function)
        self._package = str(getattr(inner, "__module__", None)).partition(".")[0]
        self._name = getattr(inner, "__name__", "")
        # The files are read now, before a deploy has had time to replace them.
        self._sources: Sources = sources_of(self._package)
        self._files = b""
        self._functions: list[WatchedCode] = []  # Of first calls that race, one wins.
        self._definitions: dict[object, WatchedCode] = {}
        self._checked_module_count = 0
        self._uncovered: str | None = None
        self._private_to = 0  # The process whose results no other is to read.
        self._last_miss = b"", 0  # Its version, and the count of hits by then.
        self._changes_in_a_row = 0

    def start(self, roots: list[object], is_shared: bool) -> None:
        """Take the first snapshot. Unless shared, the versions are its alone."""
        sources = sources_of(self._package)  # The import path may have grown.
        code = WatchedCode(self._package, roots, {self._name}, Writes())
        files = version_of(sources.digest if is_shared else os.urandom(16))
        self._sources, self._files = sources, self._files or files
        self._functions.append(code)

    def snapshots(self, arguments: Fingerprint | None, check: bool = True) -> Snapshots:
        """Return what a call's version rests on. Unchecked, it may be out of date."""

        def read(code: WatchedCode) -> tuple[WatchedCode, Snapshot]:
            return code, code.checked()[0] if check else code.latest

        function = read(self._functions[0])
        if arguments is None:
            return [function]
        findings = function[1].findings
        definitions = {self._watched(each, findings) for each in arguments.definitions}
        return [function, *map(read, definitions)]

    def version(self, snapshots: Snapshots, arguments: Fingerprint | None) -> bytes:
        function = snapshots[0][1]
        version = self._files + function.version
        if arguments is None or not arguments.definitions:
            return version
        parts = sorted({each.version for _, each in snapshots[1:]})
        for value in arguments.stateless:
            parts.append(b"%d," % function.findings.markers.get(id(value), (-1,))[0])
        return version_of(version, *parts)

    def note_miss(self, snapshots: Snapshots, hits: int) -> list[str]:
        """Return the names of any variables that change before every call."""
        code, snapshot = snapshots[0]
        last, self._last_miss = self._last_miss, (snapshot.version, hits)
        is_changed = last[0] not in (b"", snapshot.version) and last[1] == hits
        self._changes_in_a_row = self._changes_in_a_row + 1 if is_changed else 0
        is_too_many = self._changes_in_a_row >= _MOST_CHANGES_IN_A_ROW
        return sorted(code.changed_names) if is_too_many else []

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

    def _watched(self, definition: Any, function: Findings) -> WatchedCode:
        parts: Iterable[object] = (
            definition if type(definition) is Body else [definition]
        )
        # The entry holds them all, so no other object can take these ids.
        key = *map(id, parts), function.names, function.writes
        if (code := self._definitions.get(key)) is None:
            if len(self._definitions) >= _MOST_DEFINITIONS:
                self._definitions = {}
            code = WatchedCode(
                self._package, [definition], function.names, function.writes
            )
            code = self._definitions.setdefault(key, code)
        return code


class Run:
    """One run of a function, whose result is stored only if its version held."""

    def __init__(
        self, versions: Versions, snapshots: Snapshots, arguments: Fingerprint | None
    ) -> None:
        self._versions = versions
        self._snapshots = snapshots
        self._arguments = arguments
        self._was_private = versions.is_private()
        self._module_count = len(sys.modules)
        self._has_held = True
        self._processes = [code.own_writes.begin_run() for code, _ in snapshots]

    def check_seconds(self) -> float:
        return sum(code.check_seconds for code, _ in self._snapshots)

    def end(self) -> None:
        """Note what the function changed. Only the first call does anything."""
        processes, self._processes = self._processes, []
        try:
            for at, (code, old) in enumerate(self._snapshots if processes else ()):
                new, is_foreign = code.checked(old)
                self._snapshots[at] = code, new
                self._has_held &= new.version == old.version or not is_foreign
        finally:
            for (code, _), process in zip(self._snapshots, processes, strict=False):
                code.own_writes.end_run(process)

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
        return self._versions.version(self._snapshots, self._arguments)
