"""The part of a key that stands for arguments which are not short and plain."""

from __future__ import annotations

from typing import Any

from ._errors import UnstableKeyError
from ._fingerprint import Fingerprint, fingerprint
from ._introspection import advances


def arguments_fingerprint(label: str, values: tuple[Any, ...]) -> Fingerprint:
    """Describe a call of the function that `label` names."""
    try:
        for value in values:
            if advances(type(value)):  # type: ignore[arg-type]
                kind = type(value).__qualname__
                raise UnstableKeyError(f"a hit would not advance the {kind}")
        return fingerprint(values)
    except UnstableKeyError as error:
        raise UnstableKeyError(
            f"the arguments of {label}() have no stable key: {error}"
            f"{_culprit(values)}. "
            "Give its class a __cache_key__() method, or give @cached a key="
        ) from error.__cause__


def _culprit(values: tuple[Any, ...]) -> str:
    for value in values:
        try:
            fingerprint(value)
        except UnstableKeyError:
            return f" (see the argument of type {type(value).__qualname__})"
    return ""
