"""The part of a key that stands for arguments which are not short and plain."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ._errors import UnstableKeyError
from ._fingerprint import Fingerprint, fingerprint
from ._introspection import advances, is_built_in, state_of
from ._names import is_application

# A value may hold itself.
_LONGEST_PATH = 8


def arguments_fingerprint(
    label: str, names: Sequence[str], values: tuple[Any, ...]
) -> Fingerprint:
    """Describe a call of the function that `label` names.

    `names` are those of the first few values, for the message of a refusal.
    """
    try:
        for value in values:
            if advances(type(value)):  # type: ignore[arg-type]
                kind = type(value).__qualname__
                raise UnstableKeyError(f"a hit would not advance the {kind}")
        return fingerprint(values)
    except UnstableKeyError as error:
        raise UnstableKeyError(
            f"the arguments of {label}() have no stable key: {error}. "
            f"{_advice(names, values)}"
        ) from error.__cause__


def _advice(names: Sequence[str], values: tuple[Any, ...]) -> str:
    """Say where the value with no key is, and what to pass in its place."""
    key = "@cached a key= that returns the values on which the result depends"
    for at, argument in enumerate(values):
        if not _is_refused(argument):
            continue
        kind = type(argument).__qualname__
        path, value = names[at] if at < len(names) else kind, argument
        for _ in range(_LONGEST_PATH):
            part = next((each for each in _parts(value) if _is_refused(each[1])), None)
            if part is None:
                break
            path, value = path + part[0], part[1]
        where = f"See {path}, of type {_name_of(type(value))}"
        if value is not argument:
            where += f", in the argument of type {kind}"
        owner = kind if _is_own(type(argument)) else "its class"
        return (
            f"{where}. Give {owner} a __cache_key__() method that returns what tells "
            f"one from another, such as a URL or an ID, or give {key}"
        )
    return f"Give {key}"


def _parts(value: Any) -> Iterator[tuple[str, object]]:
    """Yield what a value holds, each with its accessor. A library's has no parts."""
    if type(value) in (list, tuple, dict):
        items = value.items() if type(value) is dict else enumerate(value)
        yield from ((f"[{key!r}]", item) for key, item in items)
    elif _is_own(type(value)) and not hasattr(value, "__cache_key__"):
        yield from ((f".{name}", part) for name, part in state_of(value).items())


def _is_refused(value: object) -> bool:
    try:
        fingerprint(value)
    except UnstableKeyError:
        return True
    return False


def _is_own(kind: type) -> bool:
    return not is_built_in(kind) and is_application(kind.__module__, "")


def _name_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
