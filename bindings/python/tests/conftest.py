import multiprocessing
import subprocess
import sys
import textwrap

import pytest

import slabcache


@pytest.fixture
def clock():
    return slabcache.ManualClock()


@pytest.fixture
def cache(clock):
    with slabcache.Cache(memory_mb=16, clock=clock) as cache:
        yield cache


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def shared(path):
    with slabcache.Cache(path, memory_mb=16) as cache:
        yield cache


@pytest.fixture
def full():
    """A cache that may not evict, and has no room for the smallest item."""
    with slabcache.Cache(memory_mb=1, eviction="none") as cache:
        for size in (1000, 100, 30, 8, 0):
            with pytest.raises(slabcache.CacheFullError):
                cache.set_many((f"{size}:{i}", bytes(size)) for i in range(10**6))
        yield cache


@pytest.fixture
def fork():
    """fork(function, ...) starts a child. join() checks how it ended."""
    children = []

    class Child(multiprocessing.get_context("fork").Process):
        def join(self, expected=0):
            super().join(30)
            assert self.exitcode == expected

    def start(function, *arguments):
        children.append(Child(target=function, args=arguments))
        children[-1].start()
        return children[-1]

    yield start
    for child in children:
        child.kill()


@pytest.fixture
def python(tmp_path):
    """python(source, ...) runs a script that must succeed; returns its output."""

    def run(source, *arguments, name="script.py", env=None):
        script = tmp_path / name
        script.write_text(textwrap.dedent(source))
        command = [sys.executable, script, *arguments]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=60, env=env
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run
