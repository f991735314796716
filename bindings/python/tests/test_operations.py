import enum
import gc
import json
import math
import os
import pickle
import random
import re
import sys
import weakref
from collections.abc import MutableMapping
from datetime import timedelta
from decimal import Decimal

import pytest

import slabcache
from slabcache import Cache


class Colour(enum.IntEnum):
    RED = 1


class Text(str):
    pass


VALUES = [
    *(b"", b"\0\xff", bytes(4096), bytes(4097), b"x" * 2**20),
    *("", "text", "héllo ✓", "\udcff", "é" * 200_000),
    *(0, -5, 2**63 - 1, -(2**63), 2**64, -(10**100), 10**5000),
    *(None, True, 1.0, Colour.RED, Text("a"), bytearray(b"a"), {"a": [1, (2,)]}),
]


@pytest.mark.parametrize("index", range(len(VALUES)))
def test_values_come_back_with_their_type(cache, index):
    value = VALUES[index]
    assert cache.set("key", value) is True
    for found in (
        cache.get("key"),
        cache["key"],
        cache.gets("key")[0],
        cache.get_many(["key"])["key"],
        cache.get_and_touch("key", 5),
        cache.get_item("key").value,
        cache.pop("key"),
    ):
        assert type(found) is type(value)
        assert found == value


@pytest.mark.parametrize(
    ("value", "data", "flags"),
    [(b"a", b"a", 0), ("é", b"\xc3\xa9", 16), (-42, b"-42", 2)],
)
def test_plain_values_are_stored_plainly(cache, value, data, flags):
    cache["key"] = value
    assert cache.get_item("key", raw=True)[:2] == (data, flags)


def test_other_flags_give_bytes(cache):
    cache.set_raw("key", b"data", flags=2**32 - 1)
    assert cache["key"] == b"data"
    assert cache.get_item("key").flags == 2**32 - 1


@pytest.mark.parametrize("flags", [1, 2, 16])
def test_an_undecodable_value_is_named_and_kept(cache, flags):
    cache.set_raw("key", b"5\0\xff", flags=flags)
    with pytest.raises(slabcache.SerializationError, match=f"'key'.*flags {flags}"):
        cache.get("key")
    assert cache.get_item("key", raw=True).value == b"5\0\xff"


def test_a_stored_none_is_not_a_miss(cache):
    cache["none"] = None
    assert cache.get("none", "default") is None
    assert cache.get("absent", "default") == "default"
    assert "none" in cache
    assert cache.get_many(["none", "absent"]) == {"none": None}
    assert cache.setdefault("none", 1) is None


def test_a_serializer_can_be_replaced():
    cache = Cache(serializer=json)
    cache["key"] = {"a": [1]}
    assert cache["key"] == {"a": [1]}
    assert cache.get_item("key", raw=True).value == b'{"a": [1]}'


def test_no_serializer_means_nothing_is_unpickled():
    cache = Cache(serializer=None)
    cache["key"] = "text"
    with pytest.raises(slabcache.SerializationError, match="not list"):
        cache["key"] = [1]
    assert cache["key"] == "text"
    cache.set_raw("key", pickle.dumps([1]), flags=1)
    with pytest.raises(slabcache.SerializationError, match="no serializer"):
        cache["key"]


def test_an_unserializable_value_names_its_cause(cache):
    with pytest.raises(slabcache.SerializationError, match="generator") as raised:
        cache["key"] = (x for x in ())
    assert isinstance(raised.value.__cause__, TypeError)


def test_a_cycle_through_the_serializer_is_collected():
    class Owner:
        def dumps(self, value): ...
        def loads(self, data): ...

    owner = Owner()
    owner.cache = Cache(serializer=owner)
    alive = weakref.ref(owner.cache)
    del owner
    gc.collect()
    assert alive() is None


def test_keys_are_their_utf8(cache):
    cache.update({"é": 1, b"\xff\0 ": 2, "k" * 8192: 3})
    assert cache["é".encode()] == 1
    assert dict(cache) == {"é": 1, b"\xff\0 ": 2, "k" * 8192: 3}


@pytest.mark.parametrize(
    ("key", "error"),
    [
        *((key, slabcache.InvalidArgumentError) for key in (b"", b"k" * 8193)),
        *((key, TypeError) for key in (1, None, ("a",))),
    ],
)
def test_bad_keys_are_refused_everywhere(cache, key, error):
    reads = "get gets gat get_item touch delete incr decr pop __contains__"
    for name in reads.split():
        with pytest.raises(error):
            getattr(cache, name)(key)
    for name in ["set", "add", "replace", "append", "set_raw", "__setitem__"]:
        with pytest.raises(error):
            getattr(cache, name)(key, b"value")
    with pytest.raises(error):
        cache.get_many(["good", key])


def test_any_str_is_a_key_and_a_tag(cache):
    short = ["", "\0", "é", "\udcc3\udca9", "\ud800", os.fsdecode(b"caf\xe9.txt")]
    long = ["k" * 8192, "k" * 8193, "k" * 8194, "é" * 10**5 + "a", "é" * 10**5 + "b"]
    values = {key: number for number, key in enumerate(short + long)}
    cache.set_many(values)
    assert cache.get_many(values) == values
    assert set(short) < set(cache)
    assert sorted(cache.values()) == list(values.values())
    assert cache.delete_prefix("kk") == 3
    for key in values:
        assert cache.get_or_load(key, lambda: 0) == cache[key]
        cache.set(key, 1, tags=[key])
        assert cache.incr(key) == 2
        cache.invalidate(key)
        assert key not in cache


def test_arguments_go_by_name_or_position(cache):
    cache.set(value=1, ttl=5, key="a")
    assert cache.get(default=0, key="a") == 1
    assert cache.get("b", default=0) == 0
    for call, message in [
        (lambda: cache.get(), "missing key"),
        (lambda: cache.get("a", 1, 2), "too many"),
        (lambda: cache.get("a", key="a"), "two values for key"),
        (lambda: cache.set("a", ttl=1), "missing value"),
        (lambda: cache.set("a", 1, tll=1), "no parameter tll"),
        (lambda: cache.get_many("abc"), "not one key"),
        (lambda: cache.delete_many("abc"), "not one key"),
    ]:
        with pytest.raises(TypeError, match=message):
            call()


def test_mapping_syntax(cache):
    assert not cache
    cache["a"] = 1
    assert cache
    del cache["a"]
    for operation in (cache.__getitem__, cache.__delitem__, cache.pop):
        with pytest.raises(KeyError, match="a"):
            operation("a")
    assert cache.pop("a", None) is None
    assert cache.setdefault("a", 2) == 2
    assert list(cache.items()) == [("a", 2)]
    assert list(cache.values()) == [2]
    cache.clear()
    assert len(cache) == 0


def test_it_is_a_mutable_mapping(cache):
    def story(mapping):
        yield isinstance(mapping, MutableMapping), mapping == {}, mapping != []
        keys, items, values = mapping.keys(), mapping.items(), mapping.values()
        yield mapping.update(), mapping.update({"a": 1}, b=2), mapping.update(c=[3])
        yield len(keys), len(items), len(values), sorted(keys), sorted(keys)
        yield keys & {"a", 1}, keys - {"a"}, keys == {"a", "b", "c"}, "z" in keys
        yield ("c", [3]) in items, ("c", 3) in items, [3] in values, 4 in values
        yield mapping == {"a": 1, "b": 2, "c": [3]}, {**mapping}, mapping != {"a": 1}
        match mapping:
            case {"a": found}:
                yield found
        yield sorted(mapping.popitem() for _ in range(3)), len(keys)
        with pytest.raises(KeyError):
            mapping.popitem()

    assert list(story(cache)) == list(story({}))
    assert len({cache, cache, Cache(memory_mb=1)}) == 2


def test_a_view_keeps_to_its_prefix(cache):
    cache.update({"a:1": 1, "a:2": 2, "b:1": 3})
    assert cache.keys("a:") == {"a:1", "a:2"}
    assert "b:1" not in cache.keys("a:")
    assert ("b:1", 3) not in cache.items("a:")
    assert (len(cache.values("b")), bool(cache.values("c"))) == (1, False)


def test_conditional_writes(cache):
    assert cache.replace("a", 1) is False
    assert cache.add("a", None) is True
    assert cache.add("a", 2) is False
    assert cache.replace("a", 3) is True
    assert cache["a"] == 3


def test_append_and_prepend_keep_the_type(cache):
    assert cache.append("text", "a") is False
    cache.update({"text": "b", "bytes": b"b", "list": [], "int": 1})
    assert cache.append("text", "ç")
    assert cache.prepend("text", "a")
    assert cache.append("bytes", b"\xff")
    for key in ("text", "list", "int"):
        with pytest.raises(TypeError, match="extended"):
            cache.append(key, b"\xff")
    assert dict(cache) == {"text": "abç", "bytes": b"b\xff", "list": [], "int": 1}


def test_counters(cache):
    assert cache.incr("n") is None
    cache["n"] = 100
    assert cache.decr("n") == cache["n"] == 99
    assert cache.decr("n", 1000) == 0
    assert cache.incr("n", 2**64 - 1) == cache["n"] == 2**64 - 1
    assert cache.incr("n", 5) == 4
    for delta in (-1, 2**64):
        with pytest.raises(slabcache.InvalidArgumentError, match="unsigned"):
            cache.incr("n", delta)


@pytest.mark.parametrize("value", [-5, 2**64, "  ", "5a", 1.0, True])
def test_a_non_number_is_refused_and_kept(cache, value):
    cache["n"] = value
    with pytest.raises(slabcache.NotANumberError):
        cache.incr("n")
    assert cache["n"] == value


def test_cas(cache):
    assert cache.gets("a", "default") == ("default", None)
    assert cache.cas("a", 1, 1) is None
    cache["a"] = 1
    _, token = cache.gets("a")
    assert cache.cas("a", 2, token) is True
    assert cache.cas("a", 3, token) is False
    assert cache.delete("a", cas=token) is False
    assert cache.delete("a", cas=cache.gets("a")[1]) is True


def test_cas_can_keep_the_ttl(cache, clock):
    cache.set("a", 1, ttl=10)
    clock.advance(6)
    assert cache.cas("a", 2, cache.gets("a")[1], keep_ttl=True)
    assert cache.get_item("a").ttl == 4
    with pytest.raises(slabcache.InvalidArgumentError, match="not both"):
        cache.cas("a", 3, cache.gets("a")[1], 5, keep_ttl=True)


def test_an_old_token_is_refused_after_the_key_is_recreated(cache):
    cache["a"] = 1
    _, token = cache.gets("a")
    del cache["a"]
    cache["a"] = 1
    assert cache.cas("a", 2, token) is False


@pytest.mark.parametrize("bit", [31, 32, 53, 63])
def test_every_bit_of_a_token_counts(cache, bit):
    cache["a"] = 1
    _, token = cache.gets("a")
    assert cache.cas("a", 2, token ^ 1 << bit) is False
    assert cache.delete("a", cas=token ^ 1 << bit) is False
    with pytest.raises(TypeError):
        cache.cas("a", 2, token + 2**64)
    assert cache.cas("a", 2, token) is True


@pytest.mark.parametrize(
    ("ttl", "seconds"),
    [
        (0.5, 0.5),
        (31 * 86400, 31 * 86400),
        (2**31, 2**31),
        (Decimal("1.5"), 1.5),
        (timedelta(days=1, milliseconds=250), 86400.25),
    ],
)
def test_a_ttl_is_never_early(cache, clock, ttl, seconds):
    cache.set("a", 1, ttl)
    clock.advance(seconds - 0.01)
    assert "a" in cache
    clock.advance(0.1)
    assert len(cache) == 0
    assert "a" not in cache


def test_extreme_ttls(cache, clock):
    lasting = [None, 0, math.inf, 10**400, 2**63, timedelta.max]
    for ttl in [*lasting, 1e-9, -1e-9, -1, -(10**400), timedelta.min]:
        cache.set(repr(ttl)[:99], 1, ttl)
    assert len(cache) == len(lasting) + 1
    clock.advance(timedelta(days=3650))
    assert set(cache) == {repr(ttl)[:99] for ttl in lasting}


def test_a_bad_ttl_changes_nothing(cache):
    cache["a"] = 1
    with pytest.raises(slabcache.InvalidArgumentError, match="NaN"):
        cache.set("a", 2, math.nan)
    with pytest.raises(TypeError, match="not str"):
        cache.set("a", 2, "60")
    assert cache["a"] == 1


def test_default_ttl(clock):
    cache = Cache(default_ttl=10, clock=clock)
    cache["default"] = 1
    cache.set("never", 1, ttl=0)
    assert cache.get_item("default").ttl == pytest.approx(10, abs=0.1)
    assert cache.get_item("never").ttl is None
    clock.advance(11)
    assert list(cache) == ["never"]


def test_touch_and_delayed_flush(cache, clock):
    cache.set_many({"a": 1, "b": bytes(9000), "c": 3}, ttl=1)
    assert cache.touch("a", 100)
    assert not cache.touch("absent", 100)
    assert cache.gat("b", 100) == bytes(9000)
    assert cache.gat("absent", 100, default=0) == 0
    cache.flush_all(delay=10)
    clock.advance(5)
    assert sorted(cache) == ["a", "b"]
    clock.advance(6)
    assert list(cache) == []


def test_batches_and_listings_agree_with_a_dict(cache):
    draw = random.Random(1)
    model = {f"k{i}": draw.randbytes(draw.randrange(1000)) for i in range(9000)}
    cache.set_many(model)
    assert cache.get_many(f"k{i}" for i in range(9100)) == model
    assert len(cache) == len(model)
    assert sorted(cache) == sorted(model)
    assert cache.delete_many(["k0", "absent"]) == 1
    assert len(list(cache.keys("k1"))) == cache.delete_prefix("k1") == 1111
    cache.check()


def test_a_value_that_is_too_large(cache):
    cache["a"] = "stale"
    with pytest.raises(slabcache.ValueTooLargeError, match="max_value_size"):
        cache["a"] = bytes(2**21 + 1)
    assert "a" not in cache


def test_a_full_cache_refuses_and_loses_nothing(full):
    count = len(full)
    with pytest.raises(slabcache.CacheFullError):
        full["1000:0"] = bytes(5000)
    assert full["1000:0"] == bytes(1000)
    assert len(full) == count


def test_stats_count_each_call_once(cache):
    cache.update({"small": b"a", "large": bytes(9000)})
    cache.reset_stats()
    for key in ("small", "large", "absent"):
        cache.get(key)
    stats = cache.stats()
    assert (stats["get_hits"], stats["get_misses"], stats["curr_items"]) == (2, 1, 2)
    metrics = cache.prometheus().splitlines()
    (hits,) = (line for line in metrics if line.startswith("slabcache_hits_total{"))
    assert hits.endswith("} 2")
    assert cache.stats("slabs")["active_slabs"] == 2
    with pytest.raises(slabcache.InvalidArgumentError):
        cache.stats("nonsense")


def test_options_reach_the_engine():
    cache = Cache(memory_mb=8, growth_factor=1.5, max_value_size=5000, options="-M")
    settings = cache.stats("settings")
    assert settings["maxbytes"] == 8 * 2**20
    assert settings["growth_factor"] == 1.5
    assert settings["item_size_max"] == 5000
    assert settings["evictions"] == "off"


@pytest.mark.parametrize(
    "options",
    [
        {"memory_mb": 0},
        {"memory_mb": "8 -M"},
        {"eviction": "fifo"},
        {"growth_factor": math.nan},
        {"options": "-m 8\0 -M"},
        {"path": "a\0b"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(slabcache.InvalidArgumentError):
        Cache(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"memory_mb": 0},
        {"memory_mb": "much"},
        {"eviction": "fifo"},
        {"growth_factor": 1},
        {"max_value_size": 2**40},
        {"min_chunk_size": 1},
        {"page_size": 5},
    ],
)
def test_errors_name_the_argument_and_no_flag(options):
    with pytest.raises(
        slabcache.InvalidArgumentError, match=next(iter(options))
    ) as raised:
        Cache(**options)
    assert not re.search(r"(^|[ (])--?[a-zA-Z]", str(raised.value))


def test_calls_leak_no_reference(cache):
    key, default = "".join(["k", "ey"]), object()
    values = [bytes(9), bytes(9000), "é" * len(key), [key], bytearray(40_000), {key}]
    before = [sys.getrefcount(each) for each in (key, default, *values)]
    blocks = sys.getallocatedblocks()
    for _ in range(2000):
        for i in range(len(values)):
            cache.set(key, values[i])
            cache.get(key), cache.gets(key), cache.get_many([key]), cache.pop(key)
            cache.get(key, default), cache.gat(key, 1, default)
    assert [sys.getrefcount(each) for each in (key, default, *values)] == before
    assert sys.getallocatedblocks() - blocks < 1000


def test_tags(cache):
    cache.set("a", 1, tags=["x", b"y"])
    cache.add("b", 2, tags=iter(["z"]))
    cache.set("c", 3, 60, tags=())
    cache.replace("c", 4, tags={"z"})
    assert cache.cas("c", 4, cache.gets("c")[1], tags=["w"])
    assert cache.cas("c", 4, cache.gets("c")[1], keep_ttl=True)
    cache.invalidate("y", "z")
    assert dict(cache) == {"c": 4}
    with pytest.raises(TypeError, match="not one tag"):
        cache.set("c", 5, tags="tag")
    cache.invalidate("w")
    assert not cache


def test_a_counter_starts_itself(cache, clock):
    assert cache.incr("n", 2, initial=10, ttl=60) == 12
    clock.advance(59)
    assert cache.decr("n", initial=50, ttl=60) == 11 == cache["n"]
    clock.advance(1)
    assert cache.incr("n") is None
    with pytest.raises(slabcache.InvalidArgumentError, match="initial"):
        cache.incr("n", ttl=60)


@pytest.mark.parametrize("size", [0, 1, 5000, 300_000, 2**63])
def test_ranges(cache, size):
    value = bytes(range(251)) * 4000
    cache.set_many({"bytes": value, "text": "é!"})
    assert cache.get_range("bytes", 70_000, size) == value[70_000:][:size]
    assert cache.get_range("text", 1, size) == b"\xa9!"[:size]
    assert cache.get_range("absent", 0, size) is None
    with pytest.raises(slabcache.InvalidArgumentError, match="offset"):
        cache.get_range("bytes", -1, size)


def test_a_view_is_also_an_iterator(cache):
    cache.update(a=1, b=1, c=1)
    keys = cache.keys()
    assert list(keys) == list(keys)
    assert sorted([next(keys), *keys]) == ["a", "b", "c"]
    assert (next(cache.values()), next(cache.items("b"))) == (1, ("b", 1))
    assert next(cache.keys("z"), None) is None


def test_a_serializer_without_its_methods_is_named():
    with pytest.raises(TypeError, match="serializer must have"):
        slabcache.Cache(serializer="json")
