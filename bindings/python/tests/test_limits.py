import asyncio
import random
import time

import limits
import limits.aio.strategies
import pytest
from limits.storage import storage_from_string
from limits.strategies import STRATEGIES

import slabcache.limits  # noqa: F401

TEN_A_MINUTE = limits.parse("10/minute")
each_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


@each_strategy
def test_it_decides_as_the_librarys_own_storage_does(
    path, clock, monkeypatch, strategy
):
    now = 1_000_000.0
    monkeypatch.setattr(time, "time", lambda: now)
    storages = [
        storage_from_string(f"slabcache://{path}?memory_mb=2", clock=clock),
        storage_from_string("memory://"),
    ]
    ours, theirs = map(STRATEGIES[strategy], storages)
    draw, outcomes = random.Random(1), set()
    for _ in range(1500):
        # No sum of these steps lands on the very end of a window.
        step = draw.choice([0, 0, 0, 1.0001, 7.0001, 70.0001][: draw.randrange(4, 7)])
        now += step
        clock.advance(step)
        call, cost = (TEN_A_MINUTE, draw.choice("ab")), draw.choice([1, 1, 3, 11])
        assert ours.test(*call, cost=cost) == theirs.test(*call, cost=cost)
        outcome = ours.hit(*call, cost=cost)
        assert outcome == theirs.hit(*call, cost=cost)
        outcomes.add((outcome, cost))
        found, expected = ours.get_window_stats(*call), theirs.get_window_stats(*call)
        assert found.remaining == expected.remaining
        if found.remaining < 10:  # An empty window has no end.
            assert found.reset_time == pytest.approx(expected.reset_time, abs=0.1)
        if draw.random() < 0.01:
            ours.clear(*call), theirs.clear(*call)
    assert len(outcomes) == 5


@each_strategy
def test_processes_take_no_more_than_the_limit(shared, fork, monkeypatch, strategy):
    monkeypatch.setattr(time, "time", lambda: 1_000_000.0)
    limiter = STRATEGIES[strategy](storage_from_string(f"slabcache://{shared.path}"))

    def work():
        taken = sum(limiter.hit(limits.parse("1500/day")) for _ in range(1000))
        shared.incr("taken", taken, initial=0)

    for child in [fork(work) for _ in range(3)]:
        child.join()
    assert shared["taken"] == 1500


@each_strategy
def test_async_calls(shared, monkeypatch, strategy):
    async def main():
        storage = storage_from_string(f"async+slabcache://{shared.path}")
        limiter = limits.aio.strategies.STRATEGIES[strategy](storage)
        assert sum([await limiter.hit(TEN_A_MINUTE) for _ in range(12)]) == 10
        assert (await limiter.get_window_stats(TEN_A_MINUTE)).remaining == 0
        assert (await storage.check(), await storage.reset()) == (True, 1)
        assert await limiter.test(TEN_A_MINUTE)

    monkeypatch.setattr(time, "time", lambda: 1_000_000.0)
    shared["other"] = 1
    asyncio.run(main())
    assert shared == {"other": 1}


def test_faults_are_reported_as_the_library_expects(tmp_path):
    with pytest.raises(limits.errors.ConfigurationError, match="no file"):
        storage_from_string("slabcache://")
    with pytest.raises(limits.errors.ConfigurationError, match="storage_options"):
        storage_from_string(f"slabcache://{tmp_path}/a?allow_other_users=false")
    storage = storage_from_string(f"slabcache://{tmp_path}", wrap_exceptions=True)
    assert storage.check() is False
    with pytest.raises(limits.errors.StorageError):
        storage.incr("key", 60)
