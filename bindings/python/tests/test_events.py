import multiprocessing
import threading

import pytest

import slabcache
from slabcache import Cache, Event, ManualClock


def test_a_listener_hears_calls_and_why_items_go():
    clock = ManualClock()
    cache = Cache(clock=clock)
    with cache.listen() as listener:
        cache.set("é", b"12", ttl=5)
        cache.set(b"\xff", b"", tags=["tenant"])
        clock.advance(6)
        cache.invalidate("tenant")
        cache.get_many(["é", b"\xff"])
        assert listener.get() == Event("store", "é", 2, 5.0, 1)
        assert [event[:4] for event in listener.drain()] == [
            ("store", b"\xff", 0, None),
            ("invalidate", "tenant", 0, None),
            ("expired", "é", 2, 0.0),
            ("miss", "é", 0, None),
            ("invalidated", b"\xff", 0, None),
            ("miss", b"\xff", 0, None),
        ]
        assert listener.get(timeout=0) is None
    with pytest.raises(slabcache.ClosedError):
        listener.get()


def overfill(cache):
    for number in range(3000):
        cache[f"{'page' if number % 2 else 'user'}:{number}"] = bytes(1000)


def test_another_process_evicts(tmp_path):
    cache = Cache(tmp_path / "cache", memory_mb=1)
    listener = cache.listen("evicted", prefix="user:")
    worker = multiprocessing.get_context("spawn").Process(target=overfill, args=[cache])
    worker.start()
    worker.join()
    gone = {event.key for event in listener.drain()}
    assert gone == {f"user:{n}" for n in range(0, 3000, 2)} - set(cache.keys())
    assert len(gone) > 500
    assert listener.lost == 0


def test_what_is_lost_is_counted():
    cache = Cache(memory_mb=1)
    listener = cache.listen("miss")
    cache.get_many(map(str, range(50_000)))
    assert len(listener.drain()) + listener.lost == 50_000
    assert listener.lost > 0


@pytest.mark.parametrize("closed", ["listener", "cache"])
def test_closing_ends_a_loop_in_another_thread(closed):
    cache = Cache()
    listener = cache.listen("removals")
    heard, has_heard = [], threading.Event()

    def listen():
        for event in listener:
            heard.append(event.kind)
            has_heard.set()

    thread = threading.Thread(target=listen)
    thread.start()
    cache["key"] = 1
    del cache["key"]
    has_heard.wait()
    {"listener": listener, "cache": cache}[closed].close()
    thread.join()
    assert heard == ["deleted"]


def hear_own_store(cache, listener):
    assert listener.drain() == []
    cache["child"] = 1
    assert listener.get().key == "child"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_while_a_thread_waits_starts_afresh():
    cache = Cache()
    listener = cache.listen("store")
    thread = threading.Thread(target=list, args=[listener])
    thread.start()
    cache["parent"] = 1
    child = multiprocessing.get_context("fork").Process(
        target=hear_own_store, args=[cache, listener], daemon=True
    )
    child.start()
    child.join(60)
    listener.close()
    thread.join()
    assert child.exitcode == 0


@pytest.mark.parametrize(
    ("kinds", "options", "cause"),
    [
        (["evict"], {}, "evicted"),
        ([["hit"]], {}, "no kind"),
        ([], {"max_rate": -1}, "max_rate"),
        ([], {"sample": "all"}, "sample"),
    ],
)
def test_bad_arguments_are_named(kinds, options, cause):
    with pytest.raises(slabcache.InvalidArgumentError, match=cause):
        Cache().listen(*kinds, **options)
