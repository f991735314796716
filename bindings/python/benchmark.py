"""Races slabcache against the caches that Python programs use. See ./bench."""

import argparse
import contextlib
import functools
import random
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import cachebox
import cachetools
import diskcache
import joblib
import numpy
import pymemcache

import slabcache

TTL = 3600
MEMORY_MB = 256
BATCH = 32
ROW = {"id": 7, "name": "Ada", "roles": ["admin", "editor"], "balance": 12.5}
SIZES = {
    "100 B": 100,
    "10 KB": 10_000,
    "100 KB": 100_000,
    "1 MiB": 2**20,
    "10 MiB": 10 * 2**20,
    "50 MiB": 50 * 2**20,
}

# Makes a number of calls, and returns how many keys they covered.
Pass = Callable[[], int]


@contextlib.contextmanager
def memcached() -> Iterator[tuple[str, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    flags = ["-l", host, "-p", str(port), "-m", str(MEMORY_MB), "-u", "nobody"]
    with subprocess.Popen(["memcached", *flags]) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(ConnectionRefusedError):
                    socket.create_connection((host, port)).close()
                    break
                time.sleep(0.01)
            yield host, port
        finally:
            server.terminate()


def loop(statement: str, keys: list[Any], **scope: object) -> Pass:
    """Compile a loop for one cache, so that Python specialises it for that one."""
    source = f"""
def run({", ".join(scope)}, keys):
    for key in keys:
        {statement}
    return len(keys)
"""
    namespace: dict[str, Any] = {}
    exec(source, namespace)
    return functools.partial(namespace["run"], *scope.values(), keys)


def race(title: str, passes: dict[str, Pass], rounds: int, batch: int = 1) -> None:
    """Interleave the passes, and print each one's median time for a key."""
    samples: dict[str, list[float]] = {name: [] for name in passes}
    for _ in range(rounds):
        for name, run in passes.items():
            run()  # Warms the CPU's caches, which the last pass took over.
            start = time.perf_counter_ns()
            count = run() * batch
            samples[name].append((time.perf_counter_ns() - start) / count)
    print(f"\n{title:34}{'ns':>12}{'quartiles':>26}{'slabcache is':>15}")
    ours = statistics.median(samples["slabcache"])
    for name, times in samples.items():
        low, median, high = statistics.quantiles(times)
        spread = f"{low:,.0f} - {high:,.0f}"
        print(f"  {name:32}{median:12,.0f}{spread:>26}{median / ours:14.2f}x")


def race_values(
    title: str, caches: dict[str, Any], value: object, key_count: int, rounds: int
) -> None:
    keys = [f"user:session:{i:07}" for i in range(key_count)]
    random.Random(1).shuffle(keys)
    # Each cache's fastest way to store with a TTL, and be told that it did.
    stores = {
        "pymemcache": f"cache.set(key, value, {TTL})",
        "diskcache": f"cache.set(key, value, {TTL})",
        "cachetools": "cache[key] = value",
        "cachebox": "cache[key] = value",
    }
    sets, gets, batches = {}, {}, {}
    for name, cache in caches.items():
        store = stores.get(name, f"cache.set(key, value, {TTL})")
        loop(store, keys, cache=cache, value=value)()
        if any(cache.get(key) != value for key in keys):
            raise SystemExit(f"{name} lost a value")
        # The two that leave the process take long enough over fewer keys.
        share = keys[:320] if name in ("pymemcache", "diskcache") else keys
        sets[name] = loop(store, share, cache=cache, value=value)
        gets[name] = loop("cache.get(key)", share, cache=cache)
        groups = [share[i : i + BATCH] for i in range(0, len(share), BATCH)]
        fetch = "cache.get_many(key)"
        if not hasattr(cache, "get_many"):
            fetch = "{each: cache.get(each) for each in key}"
        batches[name] = loop(fetch, groups, cache=cache)
    race(f"get, {title}", gets, rounds)
    race(f"set, {title}", sets, rounds)
    race(f"get_many of {BATCH}, {title}", batches, rounds, BATCH)
    for cache in caches.values():
        cache.flush_all() if hasattr(cache, "flush_all") else cache.clear()


def race_sizes(folder: str, rounds: int) -> None:
    """Against diskcache, with both in files, from 100 B to 50 MiB."""
    ours = slabcache.Cache(f"{folder}/sizes", memory_mb=1024)
    theirs = diskcache.Cache(f"{folder}/sizes.diskcache", size_limit=2**30)
    draw = numpy.random.default_rng(1)
    for label, size in SIZES.items():
        numbers = draw.random(size // 8)
        keys = [f"value:{i}" for i in range(min(max(2, 2**23 // size), 96))]
        for kind, value in ("bytes", draw.bytes(size)), ("array", numbers):
            sets, gets = {}, {}
            for name, cache in ("slabcache", ours), ("diskcache", theirs):
                store = f"cache.set(key, value, {TTL})"
                sets[name] = loop(store, keys, cache=cache, value=value)
                gets[name] = loop("cache.get(key)", keys, cache=cache)
                sets[name]()
                if any(bytes(cache.get(key)) != bytes(value) for key in keys):
                    raise SystemExit(f"{name} lost a value")
            race(f"get, {label} {kind}", gets, rounds)
            race(f"set, {label} {kind}", sets, rounds)
            ours.clear()
            theirs.clear()


def total(numbers: Any) -> float:
    return float(numbers.sum())


def ramp(size: int) -> Any:
    return numpy.arange(size // 8, dtype=float)


def race_arrays(folder: str, rounds: int) -> None:
    """Hits against joblib.Memory, without memory mapping."""
    decorators = {
        "slabcache": slabcache.cached(
            slabcache.Cache(f"{folder}/arrays", memory_mb=1024)
        ),
        "joblib": joblib.Memory(f"{folder}/joblib", verbose=0).cache,
    }
    for label, size in SIZES.items():
        calls = min(max(1, 2**22 // size), 32)
        cases = ("argument", total, ramp(size)), ("result", ramp, size)
        for role, function, argument in cases:
            passes = {
                name: loop("hit(key)", [argument] * calls, hit=decorate(function))
                for name, decorate in decorators.items()
            }
            race(f"@cached hit, {label} {role}", passes, rounds)


def lookup(user: object, page: int = 1) -> str:
    return "x" * 100


def race_decorators(caches: dict[str, Any], key_count: int, rounds: int) -> None:
    decorators = {
        "slabcache": slabcache.cached(caches["slabcache"], TTL),
        "diskcache": caches["diskcache"].memoize(expire=TTL),
        "cachetools": cachetools.cached(caches["cachetools"]),
        "cachebox": cachebox.cached(caches["cachebox"]),
    }
    for title, argument in (("an int", int), ("a tuple", lambda i: (i, "eu"))):
        arguments = [argument(i) for i in range(key_count)]
        passes = {
            name: loop(
                "function(key)",
                arguments[:320] if name == "diskcache" else arguments,
                function=decorate(lookup),
            )
            for name, decorate in decorators.items()
        }
        race(f"@cached hit, {title}", passes, rounds)


def race_small(folder: str, key_count: int, rounds: int) -> None:
    with memcached() as server:
        caches = {
            "slabcache": slabcache.Cache(memory_mb=MEMORY_MB),
            "slabcache, file": slabcache.Cache(f"{folder}/cache", memory_mb=MEMORY_MB),
            "pymemcache": pymemcache.Client(
                server,
                serde=pymemcache.serde.pickle_serde,
                no_delay=True,
                default_noreply=False,
            ),
            "diskcache": diskcache.Cache(folder),
            "cachetools": cachetools.TTLCache(2 * key_count, TTL),
            "cachebox": cachebox.TTLCache(2 * key_count, TTL),
        }
        race_values("100 B", caches, bytes(100), key_count, rounds)
        race_values("100 KB", caches, bytes(100_000), 96, rounds)
        race_values("a dict", caches, ROW, key_count, rounds)
        race_decorators(caches, key_count, rounds)


def main() -> None:
    suites: dict[str, Callable[[str], None]] = {
        "small": lambda folder: race_small(folder, options.keys, options.rounds),
        "sizes": lambda folder: race_sizes(folder, options.rounds),
        "arrays": lambda folder: race_arrays(folder, options.rounds),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=suites, action="append", help="or all")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--keys", type=int, default=9600, help="a multiple of 32")
    options = parser.parse_args()
    for name in options.suite or suites:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            suites[name](folder)


if __name__ == "__main__":
    main()
