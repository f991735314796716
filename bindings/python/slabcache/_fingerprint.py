"""Digests that tell values and functions apart, the same in every process.

hash() and id() differ between processes, a repr() may leave things out, and a
pickle depends on which equal objects are one object and on the order of sets.
So a value is described as nested tuples of strings, whose repr() is exact.
"""

from __future__ import annotations

import array
import copyreg
import enum
import functools
import gc
import mmap
import os
import pickle
import sys
import types
import typing
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _pandas, _polars
from ._digests import digest, digest_of_pieces
from ._errors import UnstableKeyError
from ._introspection import (
    attributes_of,
    captured_by,
    has_method,
    has_ordinary_method,
    inherits_reduce,
    innermost,
    is_built_in,
    is_machinery,
    is_mock,
    state_of,
)
from ._memory import array_pieces, buffer_pieces, is_flat_array, is_simple_dtype
from ._names import is_known_by_name, look_up, module_name
from ._native import plain_text
from ._sources import is_library

_NEW_OBJECT = vars(copyreg)["__newobj__"]  # How pickle rebuilds most objects.
_WHICH_MODULE = vars(pickle)["whichmodule"]  # How it finds those that have a name.
_FUNCTIONS = types.FunctionType, functools._lru_cache_wrapper
_BUFFERS = bytes, bytearray, memoryview, array.array, mmap.mmap, pickle.PickleBuffer
_DICT_VIEWS = tuple(
    type(view)
    for mapping in (dict[None, None](), OrderedDict[None, None]())
    for view in (mapping.keys(), mapping.values(), mapping.items())
)
_PARAMETERS = "arg", "posonlyarg", "kwonlyarg"
_TEXT_PIECE = 2**18  # Characters.

# An object on a cycle is described afresh on each path to it, and a small graph
# can have more paths than there is time for.
_MOST_CYCLES = 10_000

# A class or a mock is described once. By id, for as long as it lives.
_descriptions: dict[int, object] = {}


class Body(NamedTuple):
    """A function without what it captures."""

    code: types.CodeType
    namespace: dict[str, Any]


class Fingerprint(NamedTuple):
    digest: bytes
    # The modules, classes, functions and Body objects that were met. The digest
    # does not cover the code that they go on to use.
    definitions: list[Any]
    # The objects that it knows only by their class.
    stateless: list[object]


def fingerprint(value: object) -> Fingerprint:
    """Describe a value, or raise UnstableKeyError."""
    return _fingerprint(lambda describer: describer.describe(value))


def function_identity(function: object, key: object) -> tuple[bytes, list[object]]:
    """Describe a callable, with what it captures even if it has a name.

    Also return what it holds that cannot be described, such as a lock or a
    connection. The digest has only the class of each.
    """
    left_out: list[object] = []

    def describe(it: _Describer) -> object:
        it.left_out = left_out
        name = getattr(innermost(function), "__qualname__", None)
        return name, it.or_class(it.in_full, function), it.or_class(it.describe, key)

    return _fingerprint(describe).digest, left_out


def _fingerprint(describe: Callable[[_Describer], object]) -> Fingerprint:
    describer = _Describer()
    try:
        found = _digest_of(describe(describer))
        return Fingerprint(found, describer.definitions, describer.stateless)
    except RecursionError:
        raise UnstableKeyError("a value is nested too deeply") from None


def _digest_of(description: object) -> bytes:
    return digest(plain_text(description) or ascii(description).encode())


def _remembered(value: object, describe: Callable[[], object]) -> object:
    if id(value) not in _descriptions:
        description = describe()
        weakref.finalize(value, _descriptions.pop, id(value), None).atexit = False
        _descriptions.setdefault(id(value), description)
    return _descriptions[id(value)]


class _Describer:
    def __init__(self, *, is_in_class: bool = False) -> None:
        self.definitions: list[Any] = []
        self.stateless: list[object] = []
        self.left_out: list[object] | None = None  # None if nothing may be.
        self._is_in_class = is_in_class
        self._depths: dict[int, int] = {}  # Of the objects being described.
        self._cycles = 0
        # Each entry holds its object, so that no other can take its id.
        self._finished: dict[int, tuple[object, object]] = {}

    def describe(self, value: Any) -> object:
        if text := plain_text(value):
            return text
        kind = type(value)
        if kind is int:
            return "int", hex(value)
        if id(value) in self._finished:
            return self._finished[id(value)][1]
        if id(value) in self._depths:
            self._cycles += 1
            if self._cycles > _MOST_CYCLES:
                raise UnstableKeyError("a value refers back to itself in too many ways")
            return "cycle", len(self._depths) - self._depths[id(value)]
        cycles = self._cycles
        self._depths[id(value)] = len(self._depths)
        try:
            # A digest, or a part that many others share would be written for each.
            description = "digest", _digest_of(self._compound(value, kind))
        finally:
            del self._depths[id(value)]
        if self._cycles == cycles:  # So it does not depend on the path here.
            self._finished[id(value)] = value, description
        return description

    def in_full(self, value: Any) -> object:
        if type(value) is types.FunctionType:
            return self._function(value)
        if type(value) is functools._lru_cache_wrapper:
            return "lru_cache", self.in_full(value.__wrapped__)
        return self.describe(value)

    def or_class(self, describe: Callable[[Any], object], value: object) -> object:
        """Describe a value, or only its class if it must and may be left out."""
        if self.left_out is None:
            return describe(value)
        count = len(self.left_out)
        try:
            return describe(value)
        except UnstableKeyError:
            self.left_out[count:] = [value]
            return "left out", _name_of(type(value))

    def _tagged(self, tag: str, *parts: object) -> object:
        return tag, *map(self.describe, parts)

    def _compound(self, value: Any, kind: type) -> object:
        if kind is tuple or kind is list:
            return self._tagged(kind.__name__, *value)
        if kind is dict:  # Order counts, since the function can see it.
            return self._tagged("dict", *value, *value.values())
        if kind is str:
            starts = range(0, len(value), _TEXT_PIECE)
            pieces = (value[start : start + _TEXT_PIECE] for start in starts)
            encoded = (piece.encode(errors="surrogatepass") for piece in pieces)
            return "str", digest_of_pieces(map(memoryview, encoded))
        if kind in _BUFFERS:
            with memoryview(value) as view:
                content = digest_of_pieces(buffer_pieces(view))
                return kind.__name__, view.format, view.shape, content
        if kind is types.MappingProxyType:
            # The mapping behind it may have a default for missing keys.
            return self._tagged("proxy", *gc.get_referents(value))
        if kind in _DICT_VIEWS:
            return self._tagged(kind.__name__, list(value))
        if is_mock(kind):  # Its state changes with each call that it records.
            self.definitions.append(value)
            return "mock", _remembered(value, lambda: os.urandom(16))
        if hasattr(kind, "__cache_key__"):
            return self._tagged("keyed", kind, value.__cache_key__())
        if _is_lazy_text(value):  # What it says follows the active language.
            return self._reduced(value, kind), self.describe(str(value))
        if is_simple_dtype(value):  # Its pickle changes with each round trip.
            return "dtype", value.type.__name__, value.str
        if is_flat_array(value):
            return self._array(value, kind)
        if isinstance(value, _FUNCTIONS) and is_known_by_name(value):
            self.definitions.append(value)
            return _name_of(value), self.describe(getattr(value, "__code__", None))
        # A proxy passes for its target, but may act otherwise. A bound
        # cached method is a partial, and acts as the method that it passes for.
        if value.__class__ is not kind and not issubclass(kind, functools.partial):
            return self._reduced(value, kind)
        return self._by_type(value, kind)

    def _by_type(self, value: Any, kind: type) -> object:
        match value:
            case set() | frozenset():
                members = sorted(ascii(self.describe(member)) for member in value)
                return self._tagged("set", kind, state_of(value), members)
            case type():
                return self._class(value)
            case enum.Enum():
                return self._tagged("member", kind, value._name_, *_own_state(value))
            case types.FunctionType() | functools._lru_cache_wrapper():
                return self.in_full(value)
            case typing.TypeVar() | typing.ParamSpec():
                return "type variable", value.__name__
            case types.MethodType():
                return self._tagged("method", value.__func__, value.__self__)
            case staticmethod() | classmethod():
                return self._tagged(kind.__name__, value.__func__)
            case property():
                return self._tagged("property", kind, value.fget, value.fset)
            case functools.cached_property():
                return self._tagged("cached_property", value.func)
            case functools.singledispatchmethod():
                return self._tagged("dispatch", value.dispatcher)
            case types.ModuleType() if sys.modules.get(value.__name__) is value:
                self.definitions.append(value)
                return "module", module_name(value.__name__)
            case types.CodeType():
                # Not the file or line, which a deploy may change to no effect.
                handlers = getattr(value, "co_exceptiontable", None)
                names = value.co_names, value.co_varnames, value.co_freevars
                counts = [getattr(value, f"co_{each}count") for each in _PARAMETERS]
                code = value.co_code, value.co_consts, value.co_flags, value.co_cellvars
                return self._tagged("code", *code, names, counts, handlers)
        return self._reduced(value, kind)

    def _array(self, value: Any, kind: type) -> object:
        order, pieces = array_pieces(value)
        # Which file a mapped array lies in makes no difference to its values.
        is_mapped = kind is sys.modules["numpy"].memmap
        attributes = {} if is_mapped else state_of(value)
        layout = value.shape, order, digest_of_pieces(pieces)
        return self._tagged("array", kind, value.dtype, layout, attributes)

    def _class(self, kind: type) -> object:
        self.definitions.append(kind)
        if is_known_by_name(kind) or is_built_in(kind):
            return "class", _name_of(kind)
        # A function may make many classes of one name.
        if self._is_in_class:
            bases = self._tagged("bases", type(kind), kind.__bases__)
            return (
                _name_of(kind),
                bases,
                *(
                    self._part(f"{kind.__name__} has", name, member)
                    for name, member in list(vars(kind).items())
                    if not is_machinery(name, member)
                ),
            )
        # On its own, since what is remembered must not depend on the path here.
        return _remembered(kind, lambda: _Describer(is_in_class=True).describe(kind))

    def _function(self, function: types.FunctionType) -> object:
        code, namespace = function.__code__, function.__globals__
        if namespace is vars(functools) and hasattr(function, "registry"):
            cases = function.registry.items()  # Of functools.singledispatch.
            return "dispatch", *((self.describe(k), self.in_full(f)) for k, f in cases)
        self.definitions.append(Body(code, namespace))
        # functools.wraps gives a wrapper the module of the function it wraps.
        home = module_name(namespace.get("__name__"))
        parts = [_name_of(function), home, self.describe(code)]
        for name, value in captured_by(function).items():
            parts.append(self._part(f"{code.co_name}() captures", name, value))
        return tuple(parts)

    def _part(self, owner: str, name: str, value: object) -> object:
        try:
            return name, self.or_class(self.describe, value)
        except UnstableKeyError as error:
            raise UnstableKeyError(f"{owner} {name!r}, and {error}") from None

    def _reduced(self, value: Any, kind: type) -> object:
        """Describe an object by what pickle would rebuild it from."""
        if frame := _polars.reduce_frame(value):
            return self._tagged("polars", *frame[1])
        reduce = copyreg.dispatch_table.get(kind)
        try:
            recipe = _pandas.reduce_block(value) or (
                reduce(value) if reduce else value.__reduce_ex__(5)
            )
            module = _WHICH_MODULE(value, recipe) if isinstance(recipe, str) else None
        except Exception as error:
            raise _unstable(kind, "cannot be described by value") from error
        if isinstance(recipe, str):
            if look_up(module, recipe) is not value:
                raise _unstable(kind, f"is known only by the name {recipe!r}")
            self.definitions.append(value)
            return self._tagged("global", module_name(module), recipe)
        build, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        # An extension's type, such as date, leaves out what a subclass adds.
        is_inherited = build is not _NEW_OBJECT and inherits_reduce(kind)
        is_partial = is_inherited or _chooses_what_to_pickle(kind)
        added: object = state_of(value) if is_partial else {}
        state, added = _pandas.without_caches(kind, state, added)
        contents = state, list(items or ()), list(pairs or ())
        if build is not _NEW_OBJECT:
            return self._tagged("object", build, contents, arguments, added)
        if arguments == (kind,) and state is None and not any(contents[1:]):
            return self._stateless(value, kind)
        return self._tagged("new", contents, arguments, added)

    def _stateless(self, value: object, kind: type) -> object:
        if has_method(kind, "__eq__"):
            return self._tagged("stateless", kind, state_of(value))
        if state_of(value):
            raise _unstable(kind, "keeps its attributes from pickle")
        # It may be a marker, and then which one it is matters.
        for home in sys.modules.get(kind.__module__), kind:
            for name, member in list(attributes_of(home).items()):
                if member is value:
                    return self._tagged("marker", kind, home is kind, name)
        if has_method(kind, "__call__") or has_ordinary_method(kind):
            self.stateless.append(value)
            return self._tagged("stateless", kind)
        raise _unstable(kind, "has nothing but its address to tell it apart")


def _chooses_what_to_pickle(kind: type) -> bool:
    """Whether a class of the application's may keep attributes from pickle.

    A library's class is trusted to leave out only what it can work out again.
    """
    if kind not in copyreg.dispatch_table and not has_method(
        kind, "__getstate__", "__reduce__", "__reduce_ex__"
    ):
        return False
    if is_built_in(kind) or _pandas.is_pandas(kind):
        return False
    file = attributes_of(sys.modules.get(kind.__module__)).get("__file__")
    return not (isinstance(file, str) and is_library(file))


def _is_lazy_text(value: object) -> bool:
    django = sys.modules.get("django.utils.functional")
    return django is not None and issubclass(type(value), django.Promise)


def _unstable(kind: type, reason: str) -> UnstableKeyError:
    return UnstableKeyError(f"an object of type {kind.__qualname__} {reason}")


def _name_of(definition: Any) -> object:
    return module_name(definition.__module__), definition.__qualname__


def _own_state(member: enum.Enum) -> tuple[object, ...]:
    """A class that is known by name fixes its members, whatever their values."""
    if is_known_by_name(type(member)) and member._name_ is not None:
        return (plain_text(member._value_),)
    return (member._value_,)
