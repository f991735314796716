import multiprocessing
import os
import pickle
import subprocess
import sysconfig
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import slabcache
from slabcache import Cache, Origin

COMMAND = Path(sysconfig.get_path("scripts"), "slabcache")


def test_items_and_settings_outlast_the_handle(path):
    with Cache(path, memory_mb=8) as first, Cache(path) as second:
        assert (first.origin, second.origin) == (Origin.CREATED, Origin.JOINED)
        first.set("a", [1], ttl=1000)
        assert second["a"] == [1]
    with Cache(path) as cache:
        assert cache.origin is Origin.REOPENED
        assert cache.path == str(path)
        assert 900 < cache.get_item("a").ttl < 1001
        assert cache.stats("settings")["maxbytes"] == 8 * 2**20


def test_an_old_token_is_refused_after_a_restart(path):
    with Cache(path) as cache:
        cache["a"] = 1
        _, token = cache.gets("a")
        del cache["a"]
    with Cache(path) as cache:
        cache["a"] = 1
        assert cache.cas("a", 2, token) is False


def test_a_path_may_be_in_new_folders_under_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with Cache("~/var/app.cache", memory_mb=2) as cache:
        cache.snapshot("~/saved/app.cache")
    assert (tmp_path / "var" / "app.cache").is_file()
    assert (tmp_path / "saved" / "app.cache").is_file()


def test_a_lazy_cache_is_opened_by_its_first_use(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    cache, unused = Cache(path.name, memory_mb=2, lazy=True), Cache(path, lazy=True)
    monkeypatch.chdir("/")
    unused.close()
    with pytest.raises(slabcache.ClosedError):
        unused.get("a")
    slabcache.cached(cache)(abs)
    assert not path.exists()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cache.incr("n", initial=0), "1234")) == {
            1,
            2,
            3,
            4,
        }
    cache.close()
    assert Cache(path).origin is Origin.REOPENED


def test_a_new_limit_is_applied_and_reported(path):
    with Cache(path, memory_mb=2) as old:
        old["key"] = "value"
        with Cache(path, memory_mb=4, eviction="lru") as new:
            assert new.changes == slabcache.Change.GREW | slabcache.Change.OPTIONS_UNMET
        assert old.stats()["limit_maxbytes"] == 4 << 20
        assert not old.changes
    with Cache(path, memory_mb=1) as alone:
        assert alone.changes == slabcache.Change.SHRANK
        assert alone["key"] == "value"


def test_resize_takes_megabytes_and_names_what_it_refuses():
    with Cache(memory_mb=1, eviction="none") as cache:
        cache.resize(2.5)
        assert cache.stats()["limit_maxbytes"] == 5 << 19
        cache["large"] = bytes(1 << 20)
        with pytest.raises(slabcache.CacheFullError):
            cache.resize(1)
        for size in (0, -1, 1e6, float("inf"), float("nan")):
            with pytest.raises(slabcache.InvalidArgumentError):
                cache.resize(size)


def test_refusals_are_named(shared, path, tmp_path):
    with pytest.raises(slabcache.ConflictError):
        Cache(path, eviction="none")
    with pytest.raises(slabcache.FileError, match="Not a directory"):
        Cache(path / "absent\udcff" / "cache")
    (tmp_path / "notes").write_text("not a cache")
    with pytest.raises(slabcache.BadFileError):
        Cache(tmp_path / "notes")
    path.chmod(0o666)
    with pytest.raises(slabcache.UnsafeFileError, match="allow_other_users=True"):
        Cache(path)
    Cache(path, allow_other_users=True).close()


def test_snapshot(cache, path):
    cache["a"] = {1}
    cache.snapshot(path)
    cache["b"] = 2
    assert dict(Cache(path)) == {"a": {1}}


@pytest.mark.parametrize(
    ("ending", "origin"),
    [("", Origin.REOPENED), ("os._exit(0)", Origin.RECOVERED)],
)
def test_a_leaked_cache_is_closed_at_exit(python, path, ending, origin):
    python(
        f"""
        import atexit, ctypes, os, sys
        atexit.register(lambda: cache.set("late", 1))
        import slabcache
        cache = slabcache.Cache(sys.argv[1], memory_mb=2)
        cache["a"] = 1
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(cache))
        {ending}
        """,
        path,
    )
    with Cache(path) as cache:
        assert cache.origin is origin
        assert dict(cache) == ({"a": 1} if ending else {"a": 1, "late": 1})


def test_closing_spares_a_file_that_reused_the_descriptor(python, path, tmp_path):
    # As a daemon does. The log takes every number that the cache may have had.
    python(
        """
        import os, sys
        import slabcache
        cache = slabcache.Cache(sys.argv[1], memory_mb=2)
        end = max(map(int, os.listdir("/proc/self/fd"))) + 1
        os.closerange(3, end)
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        logs = [os.open(sys.argv[2], flags) for _ in range(3, end)]
        cache["a"] = 1
        cache.close()
        for log in logs:
            os.write(log, b".")
        """,
        path,
        tmp_path / "log",
    )
    assert set((tmp_path / "log").read_text()) == {"."}
    with Cache(path) as cache:
        assert cache["a"] == 1


def test_a_file_cache_can_be_sent_to_a_new_process(shared):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(Cache.update, (shared, {"a": [1]}))
    assert shared["a"] == [1]
    with pytest.raises(TypeError, match="private"):
        pickle.dumps(Cache())


def test_the_command_shares_plain_values(shared, path):
    shared.update({"text": "héllo", "count": 41})
    replies = subprocess.check_output(
        [COMMAND, "shell", path],
        input=b"get text\nincr count 1\nset bytes 0 0 2\n\0\xff\n",
    )
    assert replies.decode() == "VALUE text 16 6\r\nhéllo\r\nEND\r\n42\r\nSTORED\r\n"
    assert (shared["count"], shared["bytes"]) == (42, b"\0\xff")


def test_a_warning_from_a_late_opening_fails_no_call(path, fork, caplog):
    def die_with_it_open():
        cache = slabcache.Cache(path, memory_mb=2)
        cache["old"] = 1
        os._exit(0)

    fork(die_with_it_open).join()
    with open(path, "r+b") as file:
        file.seek(80)  # Which boot the file was open in.
        file.write(bytes(8))
    with warnings.catch_warnings(), slabcache.Cache(path, lazy=True) as cache:
        warnings.simplefilter("error")
        assert slabcache.cached(cache)(abs)(-2) == 2
    assert "machine stopped" in caplog.text


def test_a_pickled_copy_keeps_the_limit_that_the_file_now_has(path):
    with Cache(path, memory_mb=16) as cache:
        pickled = pickle.dumps(cache)
        cache.resize(4)
        with pickle.loads(pickled) as copy:
            assert copy.stats()["limit_maxbytes"] == 4 << 20
    os.remove(path)
    assert pickle.loads(pickled).stats()["limit_maxbytes"] == 16 << 20


def test_pickled_copies_do_not_repeat_a_warning(path):
    pickled = pickle.dumps(Cache(path, memory_mb=1))
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        for _ in range(3):
            pickle.loads(pickled).get_or_load("key", lambda: bytes(1 << 20))
    assert [warning.category for warning in given] == [slabcache.CacheWarning]
