"""The part of a key that stands for arguments which are not short and plain."""

from __future__ import annotations

import functools
from typing import Any

from ._errors import UnstableKeyError
from ._fingerprint import Fingerprint, fingerprint

_RANDOM = (
    "random.Random",
    "numpy.random._generator.Generator",
    "numpy.random.mtrand.RandomState",
)


def arguments_fingerprint(label: str, values: tuple[Any, ...]) -> Fingerprint:
    """Describe a call of the function that `label` names."""
    try:
        for value in values:
            if _advances(type(value)):  # type: ignore[arg-type]
                kind = type(value).__qualname__
                raise UnstableKeyError(f"a hit would not advance the {kind}")
        return fingerprint(values)
    except UnstableKeyError as error:
        raise UnstableKeyError(
            f"the arguments of {label}() have no stable key: {error}"
            f"{_culprit(values)}. "
            "Give its class a __cache_key__() method, or give @cached a key="
        ) from error.__cause__


@functools.lru_cache(maxsize=256)
def _advances(kind: type) -> bool:
    """Whether it is an iterator, a stream or a generator of random numbers."""
    names = {f"{base.__module__}.{base.__name__}" for base in kind.__mro__}
    return not hasattr(kind, "__cache_key__") and (
        hasattr(kind, "__next__") or not names.isdisjoint(_RANDOM)
    )


def _culprit(values: tuple[Any, ...]) -> str:
    for value in values:
        try:
            fingerprint(value)
        except UnstableKeyError:
            return f" (see the argument of type {type(value).__qualname__})"
    return ""
