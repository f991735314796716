import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import slabcache
from slabcache import Cache

LARGE = bytes(2**20)


def test_processes_lose_no_update(shared, fork):
    shared.update({"incr": 0, "cas": 0})

    def work():
        for _ in range(2000):
            shared.incr("incr")
            while True:
                value, token = shared.gets("cas")
                if shared.cas("cas", value + 1, token):
                    break

    for child in [fork(work) for _ in range(4)]:
        child.join()
    assert dict(shared) == {"incr": 8000, "cas": 8000}


def test_a_value_that_changes_size_is_never_torn(cache):
    values = [bytes([i]) * size for i, size in enumerate([9, 9000, 300_000, 600_000])]
    cache["key"] = values[0]
    with ThreadPoolExecutor(2) as pool:
        writer = pool.submit(cache.set_many, [("key", v) for v in values] * 300)
        while not writer.done():
            assert cache["key"] in values
        writer.result()


@pytest.mark.parametrize("busy_with", ["set", "get", "keys"])
def test_a_fork_amid_threads_gives_a_working_copy(cache, fork, busy_with):
    cache.update({"owner": "parent", "large": LARGE})
    stop = threading.Event()
    call = {
        "set": lambda: cache.set("large", LARGE),
        "get": lambda: cache["large"],
        "keys": lambda: list(cache),
    }[busy_with]

    def keep_busy():
        while not stop.is_set():
            call()

    def child():
        assert (cache["owner"], cache["large"]) == ("parent", LARGE)
        cache.update({"owner": "child", "large": LARGE})
        cache.check()
        cache.close()

    with ThreadPoolExecutor(2) as pool:
        threads = [pool.submit(keep_busy) for _ in range(2)]
        try:
            for _ in range(5):
                fork(child).join()
        finally:
            stop.set()
    assert [thread.result() for thread in threads] == [None, None]
    assert cache["owner"] == "parent"


@pytest.mark.skipif(sysconfig.get_config_var("Py_GIL_DISABLED") == 1, reason="no GIL")
@pytest.mark.parametrize(
    ("call", "releases"),
    [
        (lambda cache: cache.set("large", LARGE), True),
        (lambda cache: cache.get("large"), True),
        (lambda cache: cache.delete_prefix("absent"), True),
        (lambda cache: cache.set("small", b"a") and cache.get("small"), False),
    ],
)
def test_long_calls_release_the_gil(cache, call, releases):
    cache["large"] = LARGE
    gate, ran = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread runs only if a call lets it.
    try:
        other.start()
        gate.release()
        assert any((call(cache), ran)[1] for _ in range(50_000)) == releases
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_closing_under_other_threads_raises_in_them(path):
    def use(cache, call, started):
        started.wait()
        with pytest.raises(slabcache.ClosedError):  # noqa: PT012
            while True:
                call(cache)

    calls = [
        lambda cache: cache.set("large", LARGE),
        lambda cache: cache.get("large"),
        lambda cache: cache.get_many(["large", "a"]),
        lambda cache: list(cache.items()),
        lambda cache: cache.delete("a") or cache.get_or_load("a", list),
        lambda cache: cache.check(),
    ]
    for _ in range(10):
        cache = Cache(path, memory_mb=16)
        assert cache.origin in (slabcache.Origin.CREATED, slabcache.Origin.REOPENED)
        started = threading.Barrier(len(calls) + 1)
        with ThreadPoolExecutor(len(calls)) as pool:
            users = [pool.submit(use, cache, call, started) for call in calls]
            started.wait()
            for call in calls:
                call(cache)
            cache.close()
        for user in users:
            user.result()


def test_a_value_may_change_while_it_is_keyed(cache):
    # Without a GIL, nothing else keeps the extension's walk of it safe.
    value, stop = [{}], threading.Event()
    key = slabcache.cached(cache)(len).cache_key

    def change():
        while not stop.is_set():
            value[:] = [{str(i): [str(i)] * 3} for i in range(5)]
            value[2].clear()

    with ThreadPoolExecutor(1) as pool:
        changer = pool.submit(change)
        try:
            keys = {key(value) for _ in range(3000)}
        finally:
            stop.set()
        changer.result()
    assert all(each.startswith(b"len:") for each in keys)


def test_a_serializer_may_close_the_cache():
    def close(_):
        cache.close()
        return b""

    cache = Cache(serializer=SimpleNamespace(dumps=close, loads=close))
    with pytest.raises(slabcache.ClosedError):
        cache["a"] = []
    cache = Cache(serializer=SimpleNamespace(dumps=repr, loads=close))
    cache.update({"a": [], "b": LARGE})
    with pytest.raises(slabcache.ClosedError):
        cache.get_many(["a", *["b"] * 40])


def test_a_listing_does_not_outlive_its_cache(shared, path):
    shared.set_many((str(i), i) for i in range(5000))
    keys = iter(shared)
    next(keys)
    shared.close()
    shared.close()
    assert Cache(path).origin is slabcache.Origin.REOPENED
    with pytest.raises(slabcache.ClosedError):
        list(keys)


def test_a_cache_that_was_never_opened_raises():
    with pytest.raises(slabcache.ClosedError):
        Cache.__new__(Cache).get("a")


def test_daemon_threads_do_not_crash_the_exit(python):
    python(
        """
        import threading, time, slabcache
        cache = slabcache.Cache()
        class Slow:
            def __reduce__(self):
                time.sleep(0.0001)
                return time.sleep, (0.0001,)
        class Linger:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)  # Lets the threads ask for the GIL during the exit.
        time.linger = Linger()
        def use(key, value):
            while True:
                cache.add(key, value), cache.set(key, value), cache.gets(key)
        for job in [("large", bytes(2**20)), ("slow", Slow())] * 2:
            threading.Thread(target=use, args=job, daemon=True).start()
        while len(cache) < 2:
            pass
        """
    )
