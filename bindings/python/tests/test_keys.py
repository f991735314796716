"""What @cached tells apart, and what it takes with no set-up."""

import array
import collections
import dataclasses
import datetime
import enum
import functools
import io
import pickle
import random
import runpy
import threading
import types
import typing

import numpy
import pandas
import pytest

import slabcache
from slabcache import cached


@pytest.fixture
def key(cache):
    return cached(cache)(lambda value: None).cache_key


def under_lru_cache(factor):
    @functools.cache
    def scale(number):
        return number * factor

    return scale


def under_singledispatch(factor):
    scale = functools.singledispatch(lambda number: None)
    scale.register(int, lambda number: number * factor)
    return scale


def with_attribute(factor):
    def scale(number):
        return number * scale.factor

    scale.factor = factor
    return scale


def with_globals(factor):
    return eval("lambda number: number * factor", {"factor": factor})


def by_constructor(factor):
    class Scaled(int):
        def __new__(cls, number):
            return number * factor

    return Scaled


def by_special_method(factor):
    class Scaler:
        def __getitem__(self, number):
            return number * factor

        def __call__(self, number):
            return self[number]

    return Scaler()


def by_private_attribute(factor):
    class Scaler:
        _factor_ = factor

        def scale(self, number):
            return number * self._factor_

    return Scaler().scale


def by_metaclass(factor):
    class Meta(type):
        def __call__(cls, number):
            return number * factor

    return Meta("Scaled", (), {})


def by_enum_value(factor):
    member = enum.Enum("Factor", {"ONLY": factor}).ONLY
    return lambda number: number * member.value


def by_field_default(factor):
    kind = dataclasses.make_dataclass("Scaler", [("factor", int, factor)])
    return lambda number: number * kind().factor


def by_field_order(factor):
    kind = collections.namedtuple("Row", "a b" if factor == 2 else "b a")
    return lambda number: number * kind(2, 3).a


def by_annotation(factor):
    def scale(number: typing.Literal[factor]):
        return number * typing.get_args(scale.__annotations__["number"])[0]

    return scale


def by_class_annotation(factor):
    class Scaler:
        size: typing.Literal[factor]

    return lambda number: number * Scaler.__annotations__["size"].__args__[0]


def by_slot(factor):
    unused = typing.TypeVar("unused")

    class Scaler(set, typing.Generic[unused]):
        __slots__ = ("factor",)

    scaler = Scaler()
    scaler.factor = factor
    return lambda number: number * scaler.factor


def by_rebinding_a_name(factor):
    kind = type("Rebound", (), {"__module__": __name__, "factor": factor})
    globals()["Rebound"] = kind
    return lambda number: number * kind.factor


@pytest.mark.parametrize(
    "make",
    [
        *(under_lru_cache, under_singledispatch, with_attribute, with_globals),
        *(by_constructor, by_special_method, by_private_attribute, by_metaclass),
        *(by_enum_value, by_field_default, by_field_order, by_rebinding_a_name),
        *(by_annotation, by_class_annotation, by_slot),
    ],
)
def test_what_a_factory_makes_is_told_apart(cache, make):
    apply = cached(cache)(lambda function, number: function(number))
    assert [cached(cache)(make(factor))(5) for factor in (2, 3)] == [10, 15]
    assert [apply(make(factor), 5) for factor in (2, 3, 3)] == [10, 15, 15]
    assert apply.cache_info().hits == 1


def test_what_is_known_only_in_part_is_refused(key):
    class Impostor:
        def __reduce__(self):
            return "key"

    class Secretive:
        def __init__(self):
            self.secret = 1

        def __getstate__(self):
            return None

    class Proxy:
        __class__ = types.FunctionType
        __reduce_ex__ = None

    class Locked:
        lock = threading.Lock()

    for value in (Impostor(), Secretive(), Proxy(), Locked, types.ModuleType("os")):
        with pytest.raises(slabcache.UnstableKeyError, match="key="):
            key(value)


def test_what_a_call_would_advance_is_refused(key):
    for value in iter([1]), io.StringIO(), random.Random(1), numpy.random.default_rng():
        with pytest.raises(slabcache.UnstableKeyError, match="advance"):
            key(value)


def test_what_an_object_keeps_from_pickle_counts(key):
    class Database:
        def __init__(self, address):
            self.address, self.timeout = address, 5

        def __getstate__(self):
            return {"timeout": self.timeout}

    assert key(Database("a")) == key(Database("a")) != key(Database("b"))
    with pytest.raises(slabcache.UnstableKeyError, match="__cache_key__"):
        key(Database(threading.Lock()))


@pytest.mark.parametrize("name", [None, "apply"])
def test_plug_ins_of_one_name_are_told_apart(cache, tmp_path, name):
    prices = []
    for rate in (2, 3):
        file = tmp_path / f"{rate}.py"
        file.write_text(f"rate = {rate}\ndef price(): return rate")
        prices.append(runpy.run_path(str(file), run_name="plugin")["price"])
    assert [cached(cache)(price)() for price in prices] == [2, 3]
    assert list(map(cached(cache, name=name)(lambda price: price()), prices)) == [2, 3]


class Labelled(numpy.ndarray):
    pass


class Holiday(datetime.date):
    pass


class Marker:
    pass


class Doubler:
    def apply(self, number):
        return number * 2


FIRST, SECOND = Marker(), Marker()
UP, DOWN, Doubler.USUAL = Doubler(), Doubler(), Doubler()


def labelled(value, label):
    value.label = label
    return value


def distinct_values():
    grid = numpy.arange(24.0).reshape(4, 6)
    wide = numpy.arange(3 * 2**18).reshape(3, -1)
    nudged = wide.copy()
    nudged[-1, -2] += 1
    table = {"a": [1, 2], "b": ["x", "y"], "c": pandas.to_datetime([0, 1], utc=True)}
    frame = pandas.DataFrame(table)
    mapping = {"a": 1}
    return [
        *(grid, grid.T, grid[::2], grid[:, ::2], grid[::-1], grid.reshape(6, 4)),
        *(grid.reshape(6, 4).T, grid.astype(">f8"), grid.view("i8"), grid[0, 0, ...]),
        *(grid.view("M8[s]"), grid.view("M8[ms]"), grid.view("m8[s]"), grid[0, 0]),
        *(grid.view([("a", "f8")]), grid.view([("b", "f8")]), grid.astype(object)),
        *(grid[:0], grid[:, :0], numpy.broadcast_to(1.0, (4, 6)), numpy.array(["a"])),
        *(wide[:, 1:], nudged[:, 1:], wide[:, ::2], nudged[:, ::2], wide.T[::2]),
        *(numpy.ma.masked_less(grid, 1), numpy.ma.masked_less(grid, 2)),
        *(labelled(grid.view(Labelled), unit) for unit in ("m", "km")),
        *(labelled(Holiday(2020, 1, 1), name) for name in ("one", "two")),
        *(frame, frame[::-1], frame[["b", "a", "c"]], frame.set_index("a"), frame.a),
        *(frame.rename(columns=str.upper), frame.astype({"b": "category"})),
        *(frame.astype({"a": "Int64"}), frame.set_index(["a", "b"]), frame.T),
        *(frame.assign(b=["x", "z"]), frame.a.rename("z"), frame.index),
        frame.set_index(pandas.date_range("2020", periods=2)),
        *(b"ab", bytearray(b"ab"), memoryview(b"ab"), memoryview(b"abcd")[::2]),
        *(array.array("b", b"ab"), array.array("h", b"ab"), bytes(10**5), "\0" * 10**5),
        *(mapping, types.MappingProxyType(mapping), types.MappingProxyType({"a": 2})),
        *(mapping.keys(), mapping.values(), mapping.items(), {"b": 1}.keys()),
        *(collections.ChainMap(mapping), collections.ChainMap(mapping).keys()),
        *(collections.OrderedDict(mapping).items(), collections.UserDict(mapping)),
        *(FIRST, SECOND, UP, DOWN, Doubler.USUAL, Doubler(), Doubler().apply, UP.apply),
        *(dataclasses.MISSING, numpy.sin, numpy.mean, lambda a: a, lambda *a: a),
        *(lambda **a: a, lambda *, a: a, lambda a, /: a),
        *(list[int], list[str], int | None, typing.Any, type(None), NotImplemented),
    ]


def test_ordinary_values_have_keys_of_their_own(key):
    keys = list(map(key, distinct_values()))
    assert [i for i, each in enumerate(keys) if keys.count(each) > 1] == []
    assert list(map(key, distinct_values())) == keys


def test_a_copy_from_a_cache_or_another_process_has_the_same_key(cache, key):
    index = pandas.date_range("2020", periods=9000)
    numbers = numpy.arange(9000.0)
    for value in numbers, pandas.DataFrame({"a": numbers, "b": "x", "c": index}, index):
        cache["copy"] = value
        assert (
            key(cache["copy"]) == key(pickle.loads(pickle.dumps(value))) == key(value)
        )


def test_a_frame_keeps_its_key_as_it_is_used(key):
    index = pandas.date_range("2020", periods=3)
    frame = pandas.DataFrame({"a": [1, 2, 3], "b": list("xyx"), "c": index}, index)
    before = key(frame)
    frame.groupby("b").a.sum(), frame.loc["2020-01-02"], repr(frame), frame.c.dt.year
    assert key(frame) == before
    frame.iloc[0, 0] = 5
    assert key(frame) != before


def test_a_method_of_a_stateless_object(cache):
    class Service:
        @cached(cache)
        def _count(self, things):
            return len(things)

    assert [Service()._count("ab"), Service()._count("ab")] == [2, 2]
    assert Service._count.cache_info().hits == 1


def test_stateless_objects_that_a_function_can_tell_apart(cache):
    ways = {"up": Doubler(), "down": Doubler()}

    @cached(cache)
    def is_up(way):
        return way is ways["up"]

    values = *ways.values(), Doubler(), Doubler()
    assert list(map(is_up, values)) == [True, False, False, False]
    assert is_up.cache_info().hits == 1


def test_singledispatch_goes_above_or_below(cache):
    @cached(cache)
    @functools.singledispatch
    def below(value):
        return "other"

    @functools.singledispatch
    @cached(cache)
    def above(value):
        return "other"

    below.register(int, lambda value: "int")
    above.register(int, cached(cache)(lambda value: "int"))
    for function in (below, above):
        assert [function(value) for value in (1, "1", 1)] == ["int", "other", "int"]
    assert len(cache) == 4


def synchronized(function):
    lock = threading.Lock()

    @functools.wraps(function)
    def wrapper(*args):
        with lock:
            return function(*args)

    return wrapper


@cached(slabcache.Cache(memory_mb=1))
@synchronized
def guarded(number):
    return number + 1


def test_a_function_may_have_a_decorator_that_holds_a_lock(cache):
    assert [guarded(1), guarded(1), guarded.cache_info().hits] == [2, 2, 1]
    again = cached(cache)(synchronized(guarded))
    assert [again(1), again(1), again.cache_info().hits] == [2, 2, 1]
