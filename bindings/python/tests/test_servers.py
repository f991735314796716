"""Each framework under a real server with several workers."""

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

SITES = Path(__file__).parent / "sites"
EXAMPLE = Path(__file__).parents[3] / "examples" / "fastapi"


@contextlib.contextmanager
def serving(listener, path, *command, **environment):
    server = subprocess.Popen(
        [sys.executable, "-m", *command],
        cwd=SITES,
        env={**os.environ, "CACHE_FILE": str(path), **environment},
        pass_fds=[listener.fileno()],
    )
    try:
        yield
    finally:
        server.terminate()
        server.wait(60)


def gunicorn(listener, path, site, *flags):
    flags = "--workers=4", f"--bind=fd://{listener.fileno()}", *flags
    return serving(listener, path, "gunicorn", site, "--no-control-socket", *flags)


def uvicorn(listener, path, site, **environment):
    flags = "--workers=2", f"--fd={listener.fileno()}", "--log-level=critical"
    flags += "--timeout-worker-healthcheck=60", f"--app-dir={EXAMPLE}"
    return serving(listener, path, "uvicorn", site, *flags, **environment)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def request(listener, target, method="GET"):
    """Return the reply's JSON, or else its status."""
    with contextlib.closing(
        http.client.HTTPConnection(*listener.getsockname(), timeout=60)
    ) as connection:
        connection.request(method, target)
        response = connection.getresponse()
        return json.load(response) if response.status == 200 else response.status


def together(listener, target, count=40):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda _: request(listener, target), range(count)))


def wait_for_two_workers(listener):
    deadline = time.monotonic() + 60
    while len({reply["worker"] for reply in together(listener, "/worker", 8)}) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.02)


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
        with (
            gunicorn(listener, path, "django_site", *flags),
            ThreadPoolExecutor(8) as pool,
        ):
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

        with gunicorn(listener, path, "django_site", *flags, "--workers=1"):
            for visitor in visitors:
                visitor.visit()

    dropped = sum(visitor.dropped for visitor in visitors)
    answered = sum(visitor.answered for visitor in visitors)
    with slabcache.Cache(path) as cache:
        assert cache.origin is slabcache.Origin.REOPENED
        assert dropped <= 1
        assert answered <= cache[":1:requests"] <= answered + dropped
        cache.check()


def test_django_workers_that_miss_together_load_once(listener, path):
    with gunicorn(listener, path, "django_site", "--preload"):
        wait_for_two_workers(listener)
        assert together(listener, "/page") == [{"renders": 1}] * 40


def test_flask_workers_share_pages_and_a_limit(listener, path):
    with gunicorn(listener, path, "flask_site", "--preload"):
        wait_for_two_workers(listener)
        assert request(listener, "/page") == {"renders": 1}
        assert together(listener, "/page") == [{"renders": 1}] * 40
        replies = together(listener, "/limited")
        assert (replies.count({}), replies.count(429)) == (25, 15)


def test_the_fastapi_example_and_slowapi(listener, path, tmp_path):
    def set_price(shop, price):
        target = f"/shops/{shop}/products/tea?price={price}"
        assert request(listener, target, "PUT") is None

    database = tmp_path / "shop.sqlite"
    with uvicorn(listener, path, "fastapi_site:app", DATABASE=str(database)):
        wait_for_two_workers(listener)
        set_price("leeds", 1)
        first, *rest = together(listener, "/shops/leeds")
        assert first["prices"] == {"tea": 1}
        assert rest == [first] * 39
        york = request(listener, "/shops/york")
        set_price("leeds", 2)
        assert all(
            r["prices"] == {"tea": 2} for r in together(listener, "/shops/leeds")
        )
        assert request(listener, "/shops/york") == york
        replies = together(listener, "/limited")
        assert (replies.count({}), replies.count(429)) == (25, 15)


def test_the_fastapi_example_outlasts_its_database(listener, path, tmp_path):
    database = tmp_path / "shop.sqlite"
    settings = {"DATABASE": str(database), "FRESH_SECONDS": "0.001"}
    with uvicorn(listener, path, "app:app", **settings):
        first = request(listener, "/shops/leeds")
        while (last := request(listener, "/shops/leeds")) == first:
            continue
        database.write_text("no longer a database")
        with slabcache.Cache(path) as cache:
            while cache:  # A stale value is not listed.
                continue
        assert together(listener, "/shops/leeds", 8) == [last] * 8
        assert request(listener, "/shops/york") == 500
