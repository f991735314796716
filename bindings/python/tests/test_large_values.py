"""Arrays and other buffers: what comes back, and how much memory it takes."""

import array
import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy
import pandas
import pytest

import slabcache
from slabcache import Cache

SIZE = 8 << 20


@pytest.fixture(scope="module")
def cache():
    with Cache(memory_mb=128, max_value_size=32 << 20) as cache:
        yield cache


class Subclass(numpy.ndarray):
    pass


def numbers(size):
    return numpy.arange(size // 8)


def frame(size):
    column = numbers(size // 4)
    columns = {"int": column, "float": column / 2, "time": column.astype("M8[ns]")}
    return pandas.DataFrame(columns, index=column[::-1].copy())


def read_only(size):
    value = numbers(size)
    value.flags.writeable = False
    return value


MAKERS = {
    "bytes": lambda size: numbers(size).tobytes(),
    "str": lambda size: "x" * size,
    "bytearray": lambda size: bytearray(numbers(size).data),
    "array.array": lambda size: array.array("q", numbers(size).tobytes()),
    "memoryview": lambda size: numbers(size).reshape(4, -1).data,
    "array": numbers,
    "read-only": read_only,
    "Fortran order": lambda size: numbers(size).reshape(4, -1).T,
    "some columns": lambda size: numbers(2 * size).reshape(4, -1)[:, : size // 32],
    "dates": lambda size: numbers(size).view("M8[s]"),
    "records": lambda size: numbers(size).view([("a", ">i4"), ("b", "S4")]),
    "subclass": lambda size: numbers(size).view(Subclass),
    "masked": lambda size: numpy.ma.masked_less(numbers(size), 3),
    "in a dict": lambda size: {"a": numbers(size // 2), "b": [numbers(size // 2)]},
    "frame": frame,
    "some rows": lambda size: pandas.DataFrame(numbers(2 * size).reshape(-1, 4))[
        : size // 32
    ],
    "strided": lambda size: numbers(2 * size)[::-2],
}


def assert_same(found, value):
    assert type(found) is type(value)
    if isinstance(value, pandas.DataFrame):
        pandas.testing.assert_frame_equal(found, value)
    elif isinstance(value, numpy.ndarray):
        assert (found.dtype, found.shape) == (value.dtype, value.shape)
        assert (found.tobytes(), found.flags.writeable) == (value.tobytes(), True)
    else:
        numpy.testing.assert_equal(found, value)


def peak(call):
    """The most memory that the call holds at once, as a multiple of SIZE."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / SIZE
    finally:
        tracemalloc.stop()


def readers(cache):
    return [
        lambda: cache["key"],
        lambda: cache.gets("key")[0],
        lambda: cache.get_many(["key"])["key"],
        lambda: cache.get_and_touch("key", 100),
        lambda: cache.get_or_load("key", list),
    ]


@pytest.mark.parametrize("size", [128, 2**20])
@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_value_comes_back_whole(cache, make, size):
    value = make(size)
    cache.set_many([("key", "replaced"), ("key", value), ("next", 1)])
    for read in readers(cache):
        assert_same(read(), value)


@pytest.mark.parametrize("name", MAKERS)
def test_only_a_get_takes_memory_and_only_for_the_value(cache, name):
    value = MAKERS[name](SIZE)
    gathered = name == "strided"  # Its values are copied together to be stored.
    cache.clear()
    assert peak(lambda: cache.get_or_load("key", lambda: value)) < gathered + 0.2
    assert peak(lambda: cache.set("key", value)) < gathered + 0.2
    for read in readers(cache):
        assert 1 <= peak(read) < 1.3
    assert peak(lambda: slabcache.cached(cache)(len).cache_key(value)) < 0.3


def test_a_stale_value_is_copied_once(clock):
    cache = Cache(memory_mb=128, clock=clock)

    def get(loader):
        return cache.get_or_load("key", loader, 1, stale=100)

    get(lambda: numbers(SIZE))
    clock.advance(2)
    assert 1 <= peak(lambda: get(lambda: 1 / 0)) < 1.3


def test_changing_an_array_changes_no_other(cache):
    cache["key"] = value = numbers(2**20)
    value[0] = cache["key"][1] = -1
    assert cache["key"][:2].tolist() == [0, 1]


def test_a_small_array_is_an_ordinary_pickle(cache):
    cache["key"] = numbers(64)
    data, flags, *_ = cache.get_item("key", raw=True)
    assert (pickle.loads(data).tolist(), flags) == (list(range(8)), 1)


@pytest.mark.parametrize("serializer", [None, json])
def test_a_cache_without_pickle_unpickles_no_array(shared, serializer):
    shared["key"] = numbers(2**20)
    with pytest.raises(slabcache.SerializationError, match="'key'"):
        Cache(shared.path, serializer=serializer)["key"]
    with pytest.raises(TypeError, match="extended"):
        shared.append("key", b"more")


def test_a_value_that_changes_type_is_never_mixed_up(cache):
    size = 300_000
    values = [
        b"a" * size,
        "b" * size,
        bytearray(size),
        "é" * 9,
        array.array("b", b"c" * size),
    ]
    cache["key"] = values[0]
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(cache.set_many, [("key", v) for v in values] * 300)
        while not writer.done():
            found = cache["key"]
            assert (type(found), found) in [(type(each), each) for each in values]
        writer.result()


@pytest.fixture
def polars():
    pytest.importorskip("pyarrow")
    return pytest.importorskip("polars")


def test_a_polars_frame_takes_one_copy(cache, polars):
    value = polars.DataFrame({"a": numbers(SIZE // 2), "b": numbers(SIZE // 2) / 2})
    key = slabcache.cached(cache)(lambda frame: None).cache_key
    assert key(value) == key(value.clone()) != key(value.reverse())
    assert peak(lambda: cache.set("polars", value)) < 0.1
    assert peak(lambda: key(value)) < 0.1
    assert peak(lambda: cache["polars"]) < 1.1
    # Polars' own allocations are not traced, so see that the columns made none.
    first, second = (column.to_numpy().ctypes.data for column in cache["polars"])
    assert SIZE // 2 <= second - first <= SIZE // 2 + 64


def test_polars_types_come_back_exactly(cache, polars):
    whole = polars.int_range(40_000, eager=True)
    some = whole.clone().scatter([0, 9], None)
    types = [
        *(polars.Boolean, polars.Int32, polars.UInt16, polars.Int128, polars.Float32),
        *(polars.String, polars.Date, polars.Time, polars.Decimal(20, 3)),
        *(polars.Datetime("ms", "Europe/London"), polars.Duration("ns")),
    ]
    text = some.cast(polars.String)
    columns = {str(each): some.cast(each) for each in types} | {
        "": whole.sort(descending=True),
        "*": text.cast(polars.Binary),
        "category": text.cast(polars.Categorical),
        "enum": (some % 2).cast(polars.String).cast(polars.Enum(["1", "0", "unused"])),
        "array": polars.Series(numpy.ones((len(whole), 2, 3))),
        "list": text.str.split("1"),
        "struct": polars.DataFrame({"a": some, "b": text}).to_struct(),
        "nothing": polars.Series([None] * len(whole)),
    }
    table = polars.DataFrame(columns)
    chunked = polars.concat([table, table[7:]], rechunk=False)
    for value in table, table[3:-3], chunked, polars.concat([text] * 9).alias("text"):
        cache["polars"] = value
        found = cache["polars"]
        assert (type(found), found.flags) == (type(value), value.flags)
        assert polars.DataFrame(found).schema == polars.DataFrame(value).schema
        assert found.equals(value)
