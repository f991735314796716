"""A cached function as an object: its methods, its warnings and its stack."""

import asyncio
import contextlib
import functools
import gc
import inspect
import os
import pickle
import threading
import traceback
import typing
import warnings
import weakref

import cloudpickle
import pytest

import slabcache
from slabcache import cached


def test_a_call_is_invalidated_through_its_instance_or_class(cache):
    prices = slabcache.Cache(memory_mb=1)  # As a database, it is in no key.
    prices["tea"] = 1

    class Shop:
        def __init__(self, town):
            self.town = town

        @cached(cache, name="price")
        def price(self, item="tea"):
            return prices[item]

        @classmethod
        @cached(cache)
        def listed(cls, item="tea"):
            return prices[item]

    leeds, york = Shop("Leeds"), Shop("York")
    assert (leeds.price(), york.price(), Shop.listed()) == (1, 1, 1)
    prices["tea"] = 2
    assert leeds.price.cache_key("tea") == Shop.price.cache_key(leeds)
    assert leeds.price.invalidate("tea") is True
    assert (leeds.price(), york.price()) == (2, 1)
    assert Shop.price.invalidate(york) is Shop.listed.invalidate(Shop) is True
    assert (york.price(), Shop.listed()) == (2, 2)
    assert york.price.invalidate(york) is leeds.price.invalidate(leeds, "tea") is True


def test_an_instance_may_be_its_own_argument(cache):
    class Town:
        @cached(cache)
        def distance(self, other, unit="km"):
            return 0

    town = Town()
    town.distance(town), town.distance(town, "mi")
    assert (
        town.distance.invalidate(town) is town.distance.invalidate(town, "mi") is True
    )
    assert len(cache) == 0


class Fares:
    @classmethod
    @cached(slabcache.Cache(memory_mb=1))
    def listed(kind, route="any"):
        return 1

    @staticmethod
    @cached(slabcache.Cache(memory_mb=1))
    def count(cls):
        return 1


def test_only_a_class_method_needs_its_class():
    with pytest.raises(TypeError, match="pass the class first"):
        Fares.listed.__func__.invalidate("north")
    assert Fares.count("economy") == 1
    assert Fares.count.invalidate("economy") is True


def test_cloudpickle_keeps_the_cache(shared):
    @cached(shared)
    def draw(size=8):
        return os.urandom(size)

    @cached(shared)
    async def draw_later():
        return os.urandom(8)

    plain, later = pickle.loads(cloudpickle.dumps((draw, draw_later)))
    assert plain() == plain(size=8)
    assert asyncio.run(later()) == asyncio.run(later())
    assert plain.invalidate() is True


@cached(slabcache.Cache(memory_mb=1))
def double(number: int = 1) -> int:
    return number * 2


class Client:
    @cached(slabcache.Cache(memory_mb=1))
    async def fetch(self, page):
        """Documentation."""
        return page


def test_it_passes_for_a_function_or_method():
    client = Client()
    assert inspect.isfunction(double)
    assert str(inspect.signature(double)) == "(number: int = 1) -> int"
    assert typing.get_type_hints(double) == {"number": int, "return": int}
    assert pickle.loads(pickle.dumps(double)) is double
    assert inspect.ismethod(client.fetch)
    assert inspect.iscoroutinefunction(client.fetch)
    assert not inspect.iscoroutinefunction(double)
    assert str(inspect.signature(client.fetch)) == "(page)"
    assert (client.fetch.__name__, client.fetch.__doc__) == ("fetch", "Documentation.")
    assert len({client.fetch, client.fetch, Client().fetch}) == 2
    assert asyncio.run(weakref.WeakMethod(client.fetch)()(3)) == 3
    assert asyncio.run(pickle.loads(pickle.dumps(client.fetch))(4)) == 4


def test_an_object_with_an_async_call_is_awaited(cache):
    class Fetcher:
        async def __call__(self, page):
            return page

    fetch = cached(cache)(Fetcher())
    assert inspect.iscoroutinefunction(fetch)
    assert [asyncio.run(fetch(1)), asyncio.run(fetch(1)), len(cache)] == [1, 1, 1]


def test_a_wrapper_is_freed(cache):
    def make():
        @cached(cache)
        def count(number):
            return number and count(number - 1)

        count(2)
        return weakref.ref(count)

    alive = make()
    gc.collect()
    assert alive() is None


def test_cache_info(cache):
    square = cached(cache)(lambda number: number**2)
    cache["other"] = [square(number) for number in (1, 2, 1, 1)]
    assert square.cache_info() == (2, 2, None, 2)
    square.cache_clear()
    assert square.cache_info() == slabcache.CacheInfo(0, 0, None, 0)


def test_an_exception_arrives_as_it_was_raised(cache):
    @cached(cache)
    def fail():
        raise KeyError("inner") from OSError()

    with pytest.raises(KeyError) as raised:
        fail()
    assert isinstance(raised.value.__cause__, OSError)
    assert [frame.name for frame in traceback.extract_tb(raised.tb)][1:] == ["fail"]


def test_a_stale_result_is_served_if_the_function_fails(cache, clock):
    answers = [1, 0, 2]
    invert = cached(cache, 10, stale=100)(lambda: 1 / answers.pop(0))
    assert invert() == 1
    clock.advance(11)
    assert [invert(), invert(), invert(), answers] == [1, 0.5, 0.5, []]


@pytest.mark.parametrize("shape", ["function", "method"])
def test_recursion_goes_as_deep_as_under_functools_cache(cache, shape):
    def reach(decorate, depths):
        @decorate
        def function(depth):
            return depth and function(depth - 1) + 1

        class Counter:
            @decorate
            def method(self, depth):
                return depth and self.method(depth - 1) + 1

        call = function if shape == "function" else Counter().method
        for depth in depths:
            with contextlib.suppress(RecursionError):
                return call(depth)

    limit = reach(functools.cache, range(1000, 0, -1))
    assert reach(cached(cache, timeout=10**6), [2000, limit]) == limit > 300
    assert len(cache) == limit + 1


def test_an_endless_recursion_through_a_key_is_stopped(cache):
    function = cached(cache, name="endless", key=lambda: function())(list)
    with pytest.raises(RecursionError):
        function()


def test_a_result_that_cannot_be_stored_warns_once_for_each_cause(cache):
    def decorate():
        return cached(cache)(lambda make: make())

    other = cached(cache)(lambda: threading.Lock())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            assert decorate()(threading.Lock).acquire()
            assert len(decorate()(functools.partial(bytes, 2**22))) == 2**22
            assert other().acquire()
    causes = ["cannot pickle", "max_value_size", "cannot pickle"]
    for warning, cause in zip(caught, causes, strict=True):
        assert (warning.category, warning.filename) == (
            slabcache.CacheWarning,
            __file__,
        )
        assert cause in str(warning.message)


def test_too_many_tags_fail_no_call(cache):
    square = cached(cache, tags=lambda size: map(str, range(size)))(
        lambda size: size**2
    )
    with pytest.warns(slabcache.CacheWarning, match="tags"):
        assert square(16) == 256
    assert [square(15), len(cache)] == [225, 1]


def test_an_interruption_while_a_failure_is_handled_is_not_lost(cache, monkeypatch):
    def interrupt(load, error):
        load.abandon()
        raise KeyboardInterrupt

    monkeypatch.setattr("slabcache._loading.Load.falls_back", interrupt)
    with pytest.raises(KeyboardInterrupt) as raised:
        cached(cache)(lambda: 1 / 0)()
    assert isinstance(raised.value.__context__, ZeroDivisionError)


def test_a_cache_that_cannot_serve_fails_no_call(cache, full, tmp_path):
    cache.close()
    unopenable = slabcache.Cache(tmp_path, lazy=True)
    for broken, cause in (cache, "closed"), (full, "full"), (unopenable, "directory"):
        with pytest.warns(slabcache.CacheWarning, match=cause):
            assert cached(broken)(abs)(-2) == 2
