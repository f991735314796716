"""The version of the code that a cached function may run.

It has two parts: the source files, and what the function reaches in memory.
"""

from __future__ import annotations

import contextlib
import sys
import weakref
from collections.abc import Iterable
from typing import Any

from ._digests import digest
from ._fingerprint import Body, Fingerprint
from ._introspection import innermost
from ._reach import Reach
from ._sources import Sources, sources_of

# 64 bits are enough, since only the application's authors choose this input.
_HEXADECIMAL_DIGITS = 16


def version_of(*parts: bytes) -> bytes:
    return digest(b"".join(parts))[:_HEXADECIMAL_DIGITS]


class Versions:
    """Makes the last part of one function's keys."""

    def __init__(self, function: Any) -> None:
        module = getattr(innermost(function), "__module__", None)
        self._package = str(module).partition(".")[0]
        # The files are read now, before a deploy has had time to replace them.
        self._sources: Sources = sources_of(self._package)
        self._names: set[str] = set()
        self._markers: dict[int, tuple[int, object]] = {}
        self._checked_module_count = 0
        self._uncovered: str | None = None
        # By id, for as long as the definition lives. So a global that changes as
        # the program runs changes no version.
        self._reached: dict[object, tuple[bytes, object]] = {}

    def of_function(self, roots: Iterable[object]) -> bytes:
        """Cover the source files, and what the function's parts use."""
        self._sources = sources_of(self._package)  # The import path may have grown.
        reach = Reach(self._package)
        reached = reach.digest(roots)
        self._names, self._markers = reach.names, reach.markers
        return version_of(self._sources.digest, reached)

    def of_arguments(self, arguments: Fingerprint) -> bytes:
        """Cover what the arguments' classes and functions use, and any markers."""
        parts = sorted(set(map(self._reached_from, arguments.definitions)))
        for value in arguments.stateless:
            parts.append(b"%d," % self._markers.get(id(value), (-1,))[0])
        return version_of(*parts)

    def uncovered_file(self, earlier_module_count: int) -> str | None:
        """Return a module that a call may have run, and that its version misses."""
        module_count = len(sys.modules)
        if not self._uncovered and module_count != self._checked_module_count:
            self._uncovered = self._sources.first_uncovered(earlier_module_count)
            self._checked_module_count = module_count
        return self._uncovered

    def _reached_from(self, definition: Any) -> bytes:
        is_body = type(definition) is Body
        key = tuple(map(id, definition)) if is_body else id(definition)
        reached = self._reached
        if key not in reached:
            found = Reach(self._package, self._names).digest([definition])
            watch: object = definition
            with contextlib.suppress(TypeError):  # It is built in, and never freed.
                anchor = definition.code if is_body else definition
                watch = weakref.ref(anchor, lambda _: reached.pop(key, None))
            reached.setdefault(key, (found, watch))
        return reached[key][0]
