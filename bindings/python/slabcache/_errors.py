"""What slabcache raises. The extension finds what it needs here by name."""

import pickle
import re

# Tracebacks and pickles should give the name that users import.
__name__ = "slabcache"

# Each argument of Cache that the engine knows by one of the command's flags.
FLAGS = {
    "memory_mb": "-m",
    "eviction": "--eviction",
    "max_value_size": "-I",
    "growth_factor": "-f",
    "min_chunk_size": "-n",
    "page_size": "--page-size",
}
_ARGUMENTS = {
    **{flag: name for name, flag in FLAGS.items()},
    "-M": 'eviction="none"',
    "--allow-other-users": "allow_other_users=True",
}


def with_argument_names(message: str) -> str:
    """Put Python's arguments for the flags in a message of the engine's."""
    return re.sub(
        r"(?<![^ (])--?[A-Za-z][a-z-]*(?=[ ):,]|$)",
        lambda flag: _ARGUMENTS.get(flag[0], flag[0]),
        message,
    )


class Error(Exception):
    """The base of slabcache's own exceptions."""


class InvalidArgumentError(Error, ValueError):
    """A bad key, option, duration or node."""


class ClosedError(Error, ValueError):
    """The cache has been closed."""


class ReenteredError(Error, RuntimeError):
    """A native signal handler made this call while it interrupted another."""


class CacheFullError(Error):
    """There is no room, and the cache may not evict."""


class ValueTooLargeError(Error, ValueError):
    """The value is larger than max_value_size."""


class NotANumberError(Error, ValueError):
    """incr() or decr() met a value that is not an unsigned 64-bit number."""


class SerializationError(Error, TypeError, pickle.PickleError):
    """A value could not be turned into bytes, or back."""


class UnstableKeyError(Error, TypeError):
    """@cached cannot tell this call from others in every process."""


class FileError(Error, OSError):
    """The cache's file or memory could not be used."""


class BadFileError(FileError):
    """The file is foreign, truncated, damaged or from a newer release."""


class UnsafeFileError(FileError):
    """Another user owns the file, or can write to it."""


class ConflictError(Error, ValueError):
    """The file has other settings than those asked for."""


class CacheWarning(RuntimeWarning):
    """The call worked, but the cache lost or could not keep something."""
