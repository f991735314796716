"""Warnings that never fail the call that gives them."""

from __future__ import annotations

import logging
import warnings

from ._errors import CacheWarning, Error
from ._introspection import innermost

logger = logging.getLogger("slabcache")


def warn_once(warned: set[object], source: object, outcome: str, error: Error) -> None:
    """Warn of a function's result, unless `warned` has that function and cause."""
    function = innermost(source)
    name = getattr(function, "__qualname__", type(function).__qualname__)
    code = getattr(function, "__code__", None)
    place = (code.co_filename, code.co_firstlineno) if code else (__file__, 0)
    topic = name, place, outcome, type(error)
    if topic in warned:
        return
    warned.add(topic)
    message = f"A result of {name}() {outcome}: {error}"
    try:
        warnings.warn_explicit(message, CacheWarning, *place)
    except CacheWarning:  # A filter made it an error, but the call has worked.
        logger.warning("%s", message)
