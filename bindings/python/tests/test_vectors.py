"""The cases in bindings/vectors.json, on which every package must agree."""

import json
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path

import pytest

import slabcache

VECTORS = json.loads((Path(__file__).parents[2] / "vectors.json").read_bytes())
PARSERS = {"bytes": bytes.fromhex, "text": str, "integer": int, "json": json.loads}


class CompactJson:
    loads = staticmethod(json.loads)

    @staticmethod
    def dumps(value):
        return json.dumps(value, separators=(",", ":"))


@pytest.fixture
def cache(clock):
    with slabcache.Cache(memory_mb=4, clock=clock, serializer=CompactJson) as cache:
        yield cache


def each(section):
    return pytest.mark.parametrize("case", VECTORS[section], ids=json.dumps)


def check_both_ways(cache, value, stored, flags):
    cache.set("written", value)
    item = cache.get_item("written", raw=True)
    assert (item.value.hex(), item.flags) == (stored, flags)
    cache.set_raw("read", bytes.fromhex(stored), flags=flags)
    assert (type(cache["read"]), cache["read"]) == (type(value), value)


@each("values")
def test_values(cache, case):
    value = PARSERS[case["type"]](case["value"])
    check_both_ways(cache, value, case["stored"], case["flags"])


@each("surrogates")
def test_surrogates(cache, case):
    units = b"".join(unit.to_bytes(2, "little") for unit in case["utf16"])
    text = units.decode("utf-16-le", "surrogatepass")
    cache.set(bytes.fromhex(case["stored"]), 1)
    assert dict(cache) == {text: 1}
    check_both_ways(cache, text, case["stored"], 16)


@each("foreign")
def test_foreign(cache, case):
    cache.set_raw("key", bytes.fromhex(case["stored"]), flags=case["flags"])
    assert cache["key"].hex() == case["stored"]


@each("malformed")
def test_malformed(cache, case):
    cache.set_raw("key", bytes.fromhex(case["stored"]), flags=case["flags"])
    with pytest.raises(slabcache.SerializationError):
        cache.get("key")


@each("keys")
def test_keys(cache, case):
    stored = bytes.fromhex(case["stored"])
    cache.set(stored, 1)
    assert dict(cache) == {case["text"] or stored: 1}


@each("ttls")
def test_ttls(cache, case):
    cache.set("key", 1, timedelta(microseconds=case["microseconds"]))
    item = cache.get_item("key")
    assert (item and round(item.ttl * 1000)) == case["milliseconds"]


@each("appends")
def test_appends(cache, case):
    more = {"bytes": b"2", "text": "2", "integer": 2}[case["type"]]
    cache.set_raw("key", b"1", flags=case["flags"])
    with nullcontext() if case["allowed"] else pytest.raises(TypeError):
        cache.append("key", more)
    assert cache.get_range("key", 0, 9) == (b"12" if case["allowed"] else b"1")


@each("counters")
def test_counters(cache, case):
    step = getattr(cache, case["step"])
    result = step("key", int(case["delta"]), initial=int(case["initial"]))
    assert result == cache["key"] == int(case["result"])
