import contextlib
import http.client
import http.cookiejar
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import slabcache


@contextlib.contextmanager
def gunicorn(listener, path, *flags):
    command = [sys.executable, "-m", "gunicorn", "session_site", "--workers=4"]
    server = subprocess.Popen(
        [*command, f"--bind=fd://{listener.fileno()}", "--no-control-socket", *flags],
        cwd=Path(__file__).parent,
        env={**os.environ, "CACHE_FILE": str(path)},
        pass_fds=[listener.fileno()],
    )
    try:
        yield
    finally:
        server.terminate()
        server.wait(60)


class Visitor:
    """A browser with one session, which checks that no visit is forgotten."""

    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/"
        self.browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        self.visits = self.answered = self.dropped = 0
        self.workers = set()

    def visit(self):
        for dropped in range(2):
            try:
                with self.browser.open(self.url, timeout=60) as response:
                    reply = json.load(response)
            except urllib.error.HTTPError:
                raise
            except (OSError, http.client.HTTPException, json.JSONDecodeError):
                self.dropped += 1
                continue
            # A killed worker may or may not have saved the visit it dropped.
            assert 1 <= reply["visits"] - self.visits <= 1 + dropped
            self.visits = reply["visits"]
            self.answered += 1
            self.workers.add(reply["worker"])
            return
        pytest.fail("two requests in a row were dropped")

    def browse(self, stop):
        while not stop.is_set():
            self.visit()


@pytest.mark.parametrize("flags", [[], ["--preload"]], ids=["plain", "preload"])
def test_sessions_survive_a_killed_worker_and_a_restart(path, flags):
    def workers():
        return set().union(*(visitor.workers.copy() for visitor in visitors))

    def wait_for_workers(count):
        deadline = time.monotonic() + 60
        while len(workers()) < count and not any(job.done() for job in jobs):
            assert time.monotonic() < deadline
            time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        visitors = [Visitor(listener.getsockname()[1]) for _ in range(8)]
        stop = threading.Event()
        with gunicorn(listener, path, *flags), ThreadPoolExecutor(8) as pool:
            jobs = [pool.submit(visitor.browse, stop) for visitor in visitors]
            try:
                wait_for_workers(4)
                os.kill(min(workers()), signal.SIGKILL)
                wait_for_workers(5)
            finally:
                stop.set()
            for job in jobs:
                job.result()
        assert any(len(visitor.workers) > 1 for visitor in visitors)

        with gunicorn(listener, path, *flags, "--workers=1"):
            for visitor in visitors:
                visitor.visit()

    dropped = sum(visitor.dropped for visitor in visitors)
    answered = sum(visitor.answered for visitor in visitors)
    with slabcache.Cache(path) as cache:
        assert cache.origin is slabcache.Origin.REOPENED
        assert dropped <= 1
        assert answered <= cache[":1:requests"] <= answered + dropped
        cache.check()
