"""memcached's engine as a library: one fast cache for all of a host's workers."""

from ._cache import Cache, Change, Item, Origin, Serializer
from ._decorator import CachedFunction, CacheInfo, cached
from ._errors import (
    BadFileError,
    CacheFullError,
    CacheWarning,
    ClosedError,
    ConflictError,
    Error,
    FileError,
    InvalidArgumentError,
    NotANumberError,
    ReenteredError,
    SerializationError,
    UnsafeFileError,
    UnstableKeyError,
    ValueTooLargeError,
)
from ._events import Event, Listener
from ._native import ManualClock
from ._native import version as __version__
from ._router import Router

__all__ = [
    "BadFileError",
    "Cache",
    "CacheFullError",
    "CacheInfo",
    "CacheWarning",
    "CachedFunction",
    "Change",
    "ClosedError",
    "ConflictError",
    "Error",
    "Event",
    "FileError",
    "InvalidArgumentError",
    "Item",
    "Listener",
    "ManualClock",
    "NotANumberError",
    "Origin",
    "ReenteredError",
    "Router",
    "SerializationError",
    "Serializer",
    "UnsafeFileError",
    "UnstableKeyError",
    "ValueTooLargeError",
    "__version__",
    "cached",
]
