import asyncio
import gc
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

import slabcache

# A caller that waited this out would hang the test run, and so be seen.
FOREVER = 10**6


def unexpected():
    raise AssertionError("this caller should not have loaded")


@pytest.fixture
def holder(shared, fork):
    """Another process, which is loading "key" and never finishes."""
    loading = multiprocessing.Event()
    child = fork(shared.get_or_load, "key", lambda: loading.set() or signal.pause())
    assert loading.wait(30)
    return child


def test_one_of_many_processes_and_threads_loads(shared, fork):
    shared.update({"loads": 0, "callers": 0})

    def load():
        shared.incr("loads")
        while shared["callers"] < 12:
            os.sched_yield()
        return ["row"]

    def call(_):
        shared.incr("callers")
        return shared.get_or_load("key", load)

    def work():
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(call, range(3))) == [["row"]] * 3

    for child in [fork(work) for _ in range(4)]:
        child.join()
    assert shared["loads"] == 1


@pytest.mark.parametrize(
    ("interfere", "left"),
    [
        (lambda cache: cache.delete("key"), {}),
        (lambda cache: cache.delete_prefix("k"), {}),
        (lambda cache: cache.clear(), {}),
        (lambda cache: cache.set("key", "fresh"), {"key": "fresh"}),
    ],
)
def test_a_stale_result_is_not_stored(cache, interfere, left):
    assert cache.get_or_load("key", lambda: (interfere(cache), "stale")[1]) == "stale"
    assert dict(cache) == left


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_loader_that_raises_lets_the_next_one_load(shared, fork, error):
    def load():
        raise error

    with pytest.raises(error):
        shared.get_or_load("key", load, timeout=FOREVER)
    fork(shared.get_or_load, "key", lambda: 1).join()
    assert shared["key"] == 1


def test_an_unserializable_result_ends_the_lease(cache):
    with pytest.warns(slabcache.CacheWarning, match="cannot pickle"):
        assert cache.get_or_load("key", threading.Lock, timeout=FOREVER).acquire()
    assert cache.get_or_load("key", lambda: 1, timeout=FOREVER) == cache["key"]


def test_a_loader_that_dies_lets_a_waiter_load(shared, holder):
    with ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(shared.get_or_load, "key", lambda: "mine")
        holder.kill()  # It stays a zombie, as under a busy parent.
        assert waiter.result(30) == "mine"
    assert shared["key"] == "mine"


def test_a_wait_runs_out(shared, holder):
    assert shared.get_or_load("key", lambda: "mine", timeout=0.01) == "mine"
    assert "key" not in shared


def test_a_waiter_sleeps_in_python_for_its_whole_timeout(shared, holder, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "monotonic", lambda: sum(pauses))
    monkeypatch.setattr(time, "sleep", pauses.append)
    assert shared.get_or_load("key", lambda: "mine", timeout=5) == "mine"
    assert sum(pauses) == pytest.approx(5, abs=0.05)
    assert pauses[0] < 0.001 < pauses[-1] < 0.05


def test_ctrl_c_interrupts_a_wait(shared, holder):
    interrupt = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            interrupt.start()
            shared.get_or_load("key", unexpected)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_closing_ends_a_wait(shared, holder):
    threading.Timer(0.05, shared.close).start()
    with pytest.raises(slabcache.ClosedError):
        shared.get_or_load("key", unexpected)


def test_a_loader_may_reenter_its_key_through_any_handle(shared, path):
    def outer():
        inner = slabcache.Cache(path)
        return inner.get_or_load(b"key", lambda: 1, timeout=FOREVER) + 1

    assert shared.get_or_load("key", outer, timeout=FOREVER) == shared["key"] == 2


def test_a_loader_may_run_finalizers_that_use_the_cache(cache):
    class Garbage:
        def __del__(self):
            cache["seen"] = cache.get_or_load("key", lambda: 1, timeout=FOREVER)

    def load():
        garbage = Garbage()
        garbage.cycle = garbage
        del garbage
        gc.collect()
        return 2

    assert cache.get_or_load("key", load, timeout=FOREVER) == 2
    assert dict(cache) == {"seen": 1, "key": 2}


def test_a_forked_copy_does_not_wait_for_the_parents_loader(cache, fork):
    def child():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(cache.get_or_load, "key", lambda: "child").result()
        assert cache["key"] == "child"

    assert cache.get_or_load("key", lambda: fork(child).join() or "parent") == "parent"
    assert cache["key"] == "parent"


def test_a_result_that_does_not_fit_is_still_returned(cache, full):
    with pytest.warns(slabcache.CacheWarning, match="max_value_size"):
        assert cache.get_or_load("key", lambda: bytes(2**22)) == bytes(2**22)
    with pytest.warns(slabcache.CacheWarning, match='eviction="none"'):
        assert full.get_or_load("key", lambda: bytes(5000)) == bytes(5000)


def test_a_loader_that_outlasts_its_timeout_is_stored(cache, clock):
    assert cache.get_or_load("key", lambda: clock.advance(3600) or "slow") == "slow"
    assert cache["key"] == "slow"


def test_a_warning_that_is_made_an_error_is_logged_instead(cache, caplog):
    assert len(cache.get_or_load("key", lambda: bytes(3 << 20))) == 3 << 20
    assert "not cached" in caplog.text


def test_a_stale_value_is_served_during_a_reload_and_after_a_failure(
    cache, clock, caplog
):
    def get(loader):
        return cache.get_or_load("key", loader, 10, stale=100, tags=["tag"])

    async def fail():
        raise OSError("down")

    assert get(lambda: ["old"]) == ["old"]
    clock.advance(11)
    assert "key" not in cache
    assert get(lambda: 1 / 0) == ["old"]
    assert "ZeroDivisionError" in caplog.text
    assert asyncio.run(cache.aget_or_load("key", fail, stale=100, tags=["tag"])) == [
        "old"
    ]
    assert get(lambda: [*get(lambda: ["inner"]), "new"]) == ["old", "new"]
    clock.advance(11)
    with pytest.raises(ZeroDivisionError):
        get(lambda: cache.invalidate("tag") or 1 / 0)


def test_waiters_for_a_failed_load_do_not_take_turns(cache):
    async def main():
        loading = []

        async def load():
            loading.append(1)
            if len(loading) == 1:
                await asyncio.sleep(0)  # The others now start to wait.
                raise OSError("down")
            while len(loading) < 4:
                await asyncio.sleep(0)
            return "value"

        calls = [cache.aget_or_load("key", load, timeout=FOREVER) for _ in range(4)]
        return await asyncio.gather(*calls, return_exceptions=True)

    assert asyncio.run(main())[1:] == ["value"] * 3


def test_a_cached_function_takes_its_tags_from_its_arguments(cache):
    @slabcache.cached(cache, tags=lambda tenant, row: [f"tenant:{tenant}"])
    def read(tenant, row):
        return os.urandom(8)

    first, second = read(1, row=0), read(2, row=0)
    cache.invalidate("tenant:1")
    assert read(1, row=0) != first
    assert read(2, row=0) == second


def test_a_thread_does_not_wait_for_a_task_that_may_need_it(cache):
    async def load():
        return await asyncio.to_thread(cache.get_or_load, "key", lambda: "thread")

    async def main():
        loading = asyncio.create_task(cache.aget_or_load("key", wait_for_thread))
        await started.wait()
        answer = await asyncio.wait_for(load(), 10)
        finished.set()
        return answer, await loading

    async def wait_for_thread():
        started.set()
        await finished.wait()
        return "task"

    started, finished = asyncio.Event(), asyncio.Event()
    assert asyncio.run(main()) == ("thread", "task")


def test_one_of_many_tasks_loads_while_the_loop_runs(cache):
    loads = []

    async def load():
        loads.append(1)
        await asyncio.sleep(0.01)
        return None

    async def main():
        calls = (cache.aget_or_load("key", load) for _ in range(50))
        return await asyncio.gather(*calls)

    assert asyncio.run(main()) == [None] * 50
    assert loads == [1]


def test_a_cancelled_task_lets_the_next_one_load(cache):
    async def main():
        first, second = (
            asyncio.create_task(cache.aget_or_load("key", load, timeout=FOREVER))
            for load in (asyncio.Event().wait, lambda: asyncio.sleep(0, "second"))
        )
        await asyncio.sleep(0)
        first.cancel()
        return await second

    assert asyncio.run(main()) == cache["key"] == "second"


def test_an_async_loader_may_reenter_its_key(cache):
    def plain():
        return cache.get_or_load("key", lambda: 1, timeout=FOREVER)

    async def outer():
        inner = cache.aget_or_load("key", lambda: asyncio.sleep(0, 1), timeout=FOREVER)
        return await asyncio.create_task(inner) + await asyncio.to_thread(plain)

    assert asyncio.run(cache.aget_or_load("key", outer, timeout=FOREVER)) == 2


def test_a_plain_call_does_not_block_the_task_that_it_would_wait_for(cache):
    async def main():
        load = cache.aget_or_load("key", lambda: asyncio.sleep(0, 1), timeout=FOREVER)
        task = asyncio.create_task(load)
        await asyncio.sleep(0)
        return cache.get_or_load("key", lambda: 2, timeout=FOREVER), await task

    assert asyncio.run(main()) == (2, 1)


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_tasks_wait_under_either_loop(cache, backend):
    loads, results = [], []

    @slabcache.cached(cache, name="square", timeout=FOREVER)
    async def square(number):
        loads.append(number)
        await anyio.wait_all_tasks_blocked()
        return number * number

    async def ask():
        results.append(await square(3))

    async def main():
        async with anyio.create_task_group() as tasks:
            for _ in range(4):
                tasks.start_soon(ask)

    anyio.run(main, backend=backend)
    assert (results, loads) == ([9] * 4, [3])


def test_a_value_that_no_longer_decodes_is_loaded_again(cache):
    async def load():
        return "new"

    cache.set_raw("plain", b"no pickle", flags=1)
    cache.set_raw("async", b"no pickle", flags=1)
    with pytest.warns(slabcache.CacheWarning, match="'plain'"):
        assert cache.get_or_load("plain", lambda: "new") == "new"
    with pytest.warns(slabcache.CacheWarning, match="'async'"):
        assert asyncio.run(cache.aget_or_load("async", load)) == "new"
    assert cache == {"plain": "new", "async": "new"}


class Undecodable:
    def __reduce__(self):
        return int, ("not a number",)


def test_a_stale_value_that_no_longer_decodes_is_none(cache, clock):
    def get(loader):
        return cache.get_or_load("key", loader, 10, stale=100, timeout=FOREVER)

    get(Undecodable)
    clock.advance(11)
    with pytest.raises(ZeroDivisionError):
        get(lambda: 1 / 0)
    with pytest.warns(slabcache.CacheWarning):
        assert get(lambda: [get(lambda: "inner"), "outer"]) == ["inner", "outer"]


@pytest.mark.parametrize(
    "options", [{"ttl": "60"}, {"stale": -1}, {"tags": "one"}, {"timeout": 0}]
)
def test_a_bad_option_is_refused_before_the_loader_runs(cache, options):
    with pytest.raises((TypeError, slabcache.InvalidArgumentError)):
        cache.get_or_load("key", unexpected, **options)


@pytest.mark.parametrize("stale", [None, 60])
def test_each_call_counts_as_one_hit_or_one_miss(cache, stale):
    decorated = slabcache.cached(cache, ttl=9, stale=stale)(lambda number: number)
    for _ in range(3):
        cache.get_or_load("key", lambda: 1, ttl=9, stale=stale)
        decorated(1)
    assert [cache.stats()[name] for name in ("get_misses", "get_hits")] == [2, 4]
