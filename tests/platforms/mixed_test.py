"""A glibc process and a musl one share a cache, and survive each other's kills.

The environment names the builds of worker.c.
"""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

BUILDS = ("glibc", "musl", "posix")
WORKERS = {name: os.environ[f"{name.upper()}_WORKER"] for name in BUILDS}


def recoveries_after_work(worker):
    worker.stdin.write(b"\n")
    return int(worker.stdout.readline())


@contextmanager
def running(library, cache):
    command = [WORKERS[library], cache]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as worker:
        try:
            recoveries_after_work(worker)
            mapped = Path(f"/proc/{worker.pid}/maps").read_text()
            assert ("musl/libc.so" in mapped) == (library == "musl")
            yield worker
        finally:
            worker.kill()


@pytest.mark.parametrize(("survivor", "victim"), [("glibc", "musl"), ("musl", "glibc")])
def test_one_survives_the_kills_of_the_other(survivor, victim, tmp_path):
    cache = tmp_path / "cache"
    with running(survivor, cache) as worker:
        # A recovery shows that a victim died while it held a lock.
        for _ in range(500):
            with running(victim, cache):
                pass
            if recoveries_after_work(worker) >= 10:
                break
        else:
            pytest.fail("too few victims died holding a lock")
        worker.stdin.close()
        assert worker.wait() == 0


def test_the_posix_variant_cannot_join_the_linux_one(tmp_path):
    cache = tmp_path / "cache"
    command = [WORKERS["posix"], cache]
    with running("glibc", cache):
        refused = subprocess.run(command, input="", capture_output=True, text=True)
    assert refused.returncode == 1
    assert "another runtime layout" in refused.stderr
    subprocess.run(command, input=b"\n", check=True)
