"""Finds functions in this process that differ, but would have the same keys."""

from __future__ import annotations

import functools
import inspect
import sys
import types
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from ._bytecode import usage_of
from ._errors import UnstableKeyError
from ._fingerprint import fingerprint
from ._introspection import captured_by
from ._libraries import address_of, package_of
from ._names import module_name
from ._reach import Reach
from ._walk import Findings

_T = TypeVar("_T")

# A program may make names as it goes, so older claims are forgotten.
_MOST_CLAIMS = 1024


class _Claim(NamedTuple):
    home: str
    spec: object  # Its module's, which a reload replaces.
    code: types.CodeType | None
    # What it captures, with digests.
    values: dict[str, tuple[Callable[[], object], bytes]]


_claims: dict[object, _Claim] = {}
_first_holders: dict[object, list[Callable[[], object]]] = {}


def holds_first(identity: bytes, objects: list[object]) -> bool:
    """Whether these are the first objects with their settings that it has held.

    The first are compared with another process's as globals are. Later ones, such
    as a second queue, may differ from the first in what no walk can see.
    """
    found = _walk(objects)
    if found.identities:  # No other function can have its version.
        return True
    objects = [each for each in objects if not _is_database_file(each)]
    references = [*map(_reference, objects)]
    first = _set_default(_first_holders, (identity, found.digest), references)
    return all(old() is new for old, new in zip(first, objects, strict=False))


def claim(keys: object, name: str, function: Any, has_key: bool) -> None:
    """Raise if another function has stored its results under these `keys`.

    A definition that is run again with new code, as by a reload, is the same
    function. So are closures with a key=, which may cover what they capture.
    """
    new = _describe(function, has_key)
    if difference := _difference(_set_default(_claims, keys, new), new):
        raise UnstableKeyError(
            f"two functions have name={name!r}, and would share results: {difference}. "
            "Give each a name of its own, or pass what differs as an argument"
        )
    _claims[keys] = new


def _set_default(table: dict[object, _T], key: object, value: _T) -> _T:
    if key not in table and len(table) >= _MOST_CLAIMS:
        table.pop(next(iter(table.copy())), None)
    return table.setdefault(key, value)


def _walk(objects: list[object], names: Iterable[str] = ()) -> Findings:
    return Reach("", names, {}, {}).run(objects)


def _is_database_file(value: object) -> bool:
    """Its path says which it is, so it need not be kept open for comparison."""
    return package_of(type(value)) == "sqlite3" and bool(address_of(value))


def _difference(old: _Claim, new: _Claim) -> str | None:
    if old.home != new.home:
        return f"one is from {old.home} and one from {new.home}"
    if old.code and new.code and old.code != new.code and old.spec is new.spec:
        file = new.code.co_filename
        is_typed = (
            file.startswith("<") and new.code.co_name != "<lambda>"
        )  # At a prompt.
        if file == old.code.co_filename and not is_typed:
            return f"they are different definitions in {file}"
    for name in old.values.keys() & new.values.keys() if old.code == new.code else ():
        (one, its_digest), (other, digest) = old.values[name], new.values[name]
        if (one() is None or one() is not other()) and its_digest != digest:
            return f"they differ in {name!r}"
    return None


def _describe(function: Any, has_key: bool) -> _Claim:
    captured: dict[str, object] = {}
    while True:
        if inspect.ismethod(function):
            captured["self"], function = function.__self__, function.__func__
        elif isinstance(function, functools.partial):
            captured |= {f"argument {i}": arg for i, arg in enumerate(function.args)}
            captured |= function.keywords
            function = function.func
        elif function is not (function := inspect.unwrap(function)):
            continue
        else:
            break
    code = function.__code__ if type(function) is types.FunctionType else None
    if code is not None:
        # Its own counts and logs vary. A session that it adds to still counts.
        captured |= {
            name: value
            for name, value in captured_by(function).items()
            if name not in usage_of(code).writes.changed
            or package_of(type(value)) not in ("builtins", "collections", "numpy")
        }
    else:
        captured["itself"] = function
    values = {}
    for name, value in {} if has_key else captured.items():
        try:
            digest = fingerprint(value).digest
        except UnstableKeyError:  # Such as a connection.
            digest = _walk([value], usage_of(code).names if code else ()).digest
        values[name] = _reference(value), digest
    home = str(module_name(getattr(function, "__module__", None)))
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    return _Claim(home, getattr(module, "__spec__", None), code, values)


def _reference(value: object) -> Callable[[], object]:
    """Keep nothing alive that can be referred to weakly, as frames and models can."""
    try:
        return weakref.ref(value)
    except TypeError:
        return (lambda: None) if _is_database_file(value) else lambda: value
