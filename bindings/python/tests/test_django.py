import asyncio
import os
import pickle
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from django.core.cache import CacheHandler, CacheKeyWarning
from django.utils.functional import lazy

import slabcache


@pytest.fixture
def configure(path, clock):
    """configure(...) returns a new backend, as Django makes for each thread."""

    def make(options=(), **settings):
        settings = {
            "BACKEND": "slabcache.django.SlabCache",
            "LOCATION": path,
            "OPTIONS": {"memory_mb": 4, "clock": clock, **dict(options)},
            **settings,
        }
        return CacheHandler({"default": settings})["default"]

    return make


@pytest.fixture
def backend(configure):
    return configure()


def test_it_behaves_as_djangos_own_backend_does(backend, path):
    def story(cache):
        yield cache.set("a", None), cache.get("a", 1), cache.get("b", 1), "a" in cache
        yield cache.add("a", 1), cache.add("b", [1]), cache.get_many(["a", "b", "c"])
        yield cache.set_many({1: "é", "d": b"\xff"}), cache.get_many([1, "d"])
        yield cache.delete("a"), cache.delete("a"), cache.delete_many(["b", "z"])
        yield cache.touch("d"), cache.touch("z"), cache.touch("d", 0), cache.get("d")
        yield cache.set("e", 1, 0), cache.add("f", 1, 0), cache.get_many("ef")
        yield cache.get_or_set("g", None), cache.get_or_set("g", 1)
        yield cache.get_or_set("h", lambda: 1), cache.get_or_set("h", lambda: 2)
        yield cache.get_or_set("i", lambda: cache.set("i", "first") or "second")
        yield cache.get_or_set("j", lambda: 1, 0), cache.has_key("j")
        yield cache.incr_version("h"), cache.get("h"), cache.get("h", version=2)
        for start in (0, -3, 2**64 - 2, 1.5, Decimal(1), True):
            cache.set("n", start)
            yield cache.incr("n"), cache.incr("n", 5), cache.decr("n", 20)
            yield cache.incr("n", -1), cache.decr("n", -100), cache.get("n")
        yield cache.clear(), cache.get("n"), cache.close(), cache.add("k", 1)

    settings = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
    reference = CacheHandler({"default": settings})["default"]
    assert repr(list(story(backend))) == repr(list(story(reference)))


def test_timeouts(configure, clock):
    backend = configure(TIMEOUT=10)
    backend.set("default", 1)
    backend.set("never", 1, None)
    backend.set("month", 1, 31 * 86400)
    backend.set("touched", 1)
    backend.touch("touched", None)
    clock.advance(11)
    keys = ["default", "never", "month", "touched"]
    assert list(backend.get_many(keys)) == keys[1:]
    clock.advance(31 * 86400)
    assert list(backend.get_many(keys)) == ["never", "touched"]


def test_counting_keeps_the_timeout(backend, clock):
    backend.set("n", 0, 10)
    for _ in range(990):
        clock.advance(0.01)
        backend.incr("n", 2)
        backend.decr("n", 3)
    assert backend.get("n") == -990
    clock.advance(0.2)
    with pytest.raises(ValueError, match="not found"):
        backend.incr("n")


def test_counting_through_zero_is_atomic(backend, fork):
    backend.set("n", 0)

    async def count(delta):
        for _ in range(2000):
            backend.incr("n", delta)
            await backend.aincr("n", delta)

    for child in [fork(lambda d=d: asyncio.run(count(d))) for d in (3, -2, 1, -3)]:
        child.join()
    assert backend.get("n") == -4000


def test_async_calls(backend):
    async def main():
        assert await backend.aset_many({"a": 1, "b": bytes(2**21)}) == ["b"]
        assert await backend.adecr("a", 3) == await backend.aget("a") == -2
        assert await backend.ahas_key("a")
        assert await backend.aget_or_set("c", lambda: 3) == 3

    asyncio.run(main())


def test_backends_share_one_open_cache(configure):
    one, two = configure(KEY_PREFIX="one"), configure(KEY_PREFIX="two")
    one.set("a", 1)
    one.close()
    assert one.cache is two.cache
    assert (two.get("a"), two.cache["one:1:a"]) == (None, 1)


def test_an_unpicklable_value_raises_as_in_other_backends(backend):
    with pytest.raises(pickle.PickleError):
        backend.set("a", lambda: None)


def test_long_keys_warn_and_work(backend):
    keys = {"é" * 5000 + "a": 1, "é" * 5000 + "b": 2}
    with pytest.warns(CacheKeyWarning):
        backend.set_many(keys)
    with pytest.warns(CacheKeyWarning):
        assert backend.get_many(keys) == keys


def test_a_value_that_is_too_large_becomes_a_miss(backend, caplog):
    backend.set("a", "stale")
    backend.set("a", bytes(2**21))
    assert backend.get("a") is None
    assert "not cached" in caplog.text


def test_without_eviction_a_refusal_raises(configure):
    backend = configure({"eviction": "none"})
    backend.set("a", "kept")
    with pytest.raises(slabcache.ValueTooLargeError):
        backend.set("a", bytes(2**21))
    failed = backend.set_many({i: bytes(10_000) for i in range(500)})
    with pytest.raises(slabcache.CacheFullError):
        backend.set(failed[0], bytes(10_000))
    assert backend.get("a") == "kept"


def test_a_command_that_never_uses_the_cache_creates_no_file(python, path):
    python(
        """
        import sys, django, slabcache
        from django.conf import settings
        from django.core.cache import caches
        from django.core.management import call_command
        backend = {"BACKEND": "slabcache.django.SlabCache", "LOCATION": sys.argv[1]}
        settings.configure(CACHES={"default": backend})
        django.setup()
        view = slabcache.cached(caches["default"].cache)(lambda: None)
        call_command("check")
        caches.close_all()
        """,
        path,
    )
    assert not path.exists()


def test_of_the_tasks_that_miss_together_one_loads(backend):
    loads = []

    async def awaited():
        return loads.append("awaited") or await asyncio.sleep(0, 2)

    async def main():
        loaders = {"a": lambda: loads.append("plain") or 1, "b": awaited}
        calls = [backend.aget_or_set(key, loaders[key]) for key in "ab" * 4]
        return await asyncio.gather(*calls)

    assert asyncio.run(main()) == [1, 2] * 4
    assert loads == ["plain", "awaited"]


@pytest.mark.filterwarnings("ignore::slabcache.CacheWarning")
@pytest.mark.parametrize(
    ("call", "result"),
    [
        (lambda cache: cache.get("old", "default"), "default"),
        (lambda cache: cache.get_many(["old", "good"]), {"good": 1}),
        (lambda cache: cache.has_key("old"), False),
        (lambda cache: (cache.add("old", 2), cache.get("old")), (True, 2)),
        (lambda cache: (cache.get_or_set("old", 2), cache.get("old")), (2, 2)),
        (lambda cache: (cache.get_or_set("old", list), cache.get("old")), ([], [])),
        (lambda cache: asyncio.run(cache.aget_or_set("old", list)), []),
    ],
)
def test_a_value_that_no_longer_decodes_is_a_miss(backend, call, result):
    backend.set("good", 1)
    backend.cache.set_raw(backend.make_key("old"), b"cgone\nOrder\n.", flags=1)
    with pytest.raises(ValueError, match="not found"):
        backend.incr("old")
    assert call(backend) == result


def greeting():
    return os.environ["GREETING"]


def test_a_lazy_translation_is_keyed_by_what_it_says_now(backend, monkeypatch):
    shout = slabcache.cached(backend.cache)(lambda text: text.upper())
    text = lazy(greeting, str)()
    for word in "hello", "hallo":
        monkeypatch.setenv("GREETING", word)
        assert shout(text) == word.upper()


@pytest.mark.skipif(
    "DJANGO_TESTS" not in os.environ, reason="../check fetches Django's tests"
)
def test_djangos_own_tests(path):
    done = subprocess.run(
        [sys.executable, "-m", "django", "test", "django_suite.tests"],
        cwd=Path(__file__).parent,
        env={
            **os.environ,
            "CACHE_FILE": str(path),
            "DJANGO_SETTINGS_MODULE": "django_suite.settings",
            "PYTHONPATH": os.environ["DJANGO_TESTS"],
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"Ran (\d+) tests", done.stderr)[1]) > 50


def test_get_or_set_counts_as_one_hit_or_one_miss(backend):
    for _ in range(3):
        backend.get_or_set("plain", lambda: 1)
        asyncio.run(backend.aget_or_set("async", lambda: 1))
    stats = backend.cache.stats()
    assert [stats["get_misses"], stats["get_hits"]] == [2, 4]
