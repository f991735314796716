"""The two places where pandas' own pickling will not do."""

from __future__ import annotations

import sys
from typing import Any


def reduce_block(value: Any) -> Any:
    """Reduce a block of columns as pandas does, or return None for anything else.

    pandas would first copy the block if its frame is a slice of another. The
    private function is safe to call, since old pickles oblige pandas to keep it.
    """
    internals = sys.modules.get("pandas._libs.internals")
    if not issubclass(type(value), getattr(internals, "Block", ())):
        return None
    build = getattr(internals, "_unpickle_block", None)
    return build and (build, (value.values, value.mgr_locs.indexer, value.ndim))


def is_pandas(kind: type) -> bool:
    return any(
        str(base.__module__).partition(".")[0] == "pandas" for base in kind.__mro__
    )


def without_caches(kind: type, *states: object) -> tuple[object, ...]:
    """Leave out the properties that an object happens to have worked out so far."""
    return tuple(map(_without_cache, states)) if is_pandas(kind) else states


def _without_cache(state: Any) -> object:
    if type(state) is tuple:
        parts = map(_without_cache, state)
        return [part for part in parts if type(part) is not dict or part]
    if type(state) is dict:
        return {name: part for name, part in state.items() if name != "_cache"}
    return state
