import flask
import flask_caching
import pytest

import slabcache


@pytest.fixture
def configure(tmp_path, clock):
    def make(**config):
        config = {
            "CACHE_TYPE": "slabcache.flask.SlabCache",
            "CACHE_DIR": tmp_path / "folder",
            "CACHE_OPTIONS": {"memory_mb": 4, "clock": clock},
            **config,
        }
        return flask_caching.Cache(flask.Flask(__name__), config=config)

    return make


def test_it_behaves_as_the_librarys_own_backend_does(configure):
    def story(cache):
        yield cache.set("a", None), cache.has("a"), cache.has("b"), cache.get("b")
        yield cache.add("a", 1), cache.add("b", [1]), cache.get_many("b", "c", "b")
        yield cache.set_many({"c": "é", "d": b"\xff"}), cache.get_dict("c", "d", "e")
        yield cache.delete("a"), cache.delete("a"), cache.delete_many("b", "z")
        yield cache.inc("n"), cache.inc("n", 4), cache.dec("n", 9), cache.dec("m")
        yield cache.clear(), cache.get("n"), cache.add("n", 1)

    reference = configure(CACHE_TYPE="SimpleCache", CACHE_OPTIONS=None)
    assert list(story(configure().cache)) == list(story(reference.cache))


def test_a_value_that_cannot_be_pickled_is_logged(configure, caplog):
    cache = configure().cache
    assert cache.set("a", lambda: 1) is cache.add("a", lambda: 1) is False
    assert caplog.text.count("was not cached") == 2


def test_timeouts(configure, clock):
    cache = configure(CACHE_DEFAULT_TIMEOUT=10).cache
    cache.set("default", 1), cache.set("never", 1, 0), cache.set("long", 1, 100)
    cache.inc("counter")
    clock.advance(9)
    assert cache.inc("counter") == 2
    clock.advance(2)
    assert cache.get_many("default", "never", "long", "counter") == [None, 1, 1, None]


def test_memoize(configure):
    cache, calls = configure(), []

    @cache.memoize()
    def square(number):
        calls.append(number)
        return number**2

    with cache.app.app_context():
        assert [square(2), square(2)] == [4, 4]
        cache.delete_memoized(square)
        assert (square(2), calls) == (4, [2, 2])


def test_clearing_keeps_to_the_prefix(configure):
    one, two = (configure(CACHE_KEY_PREFIX=prefix).cache for prefix in ("1:", "2:"))
    one.set("a", 1), two.set("a", 2), one.clear()
    assert (one.get("a"), two.get("a")) == (None, 2)


def test_counting_is_atomic(configure, fork):
    cache = configure().cache
    for child in [fork(lambda: [cache.dec("n") for _ in range(2000)]) for _ in "123"]:
        child.join()
    assert cache.get("n") == -6000


def test_what_cannot_be_read_or_kept_is_a_miss(configure):
    cache = configure(CACHE_KEY_PREFIX="").cache
    cache.cache.set_raw("old", b"no pickle", flags=1)
    assert [cache.get("old"), *cache.get_many("old"), cache.has("old")] == [
        None,
        None,
        0,
    ]
    assert cache.inc("old") == 1
    assert cache.set("old", bytes(2**21)) is cache.has("old") is False


def test_the_file_is_made_by_the_first_use(configure, tmp_path):
    cache = configure().cache
    assert not (tmp_path / "folder").exists()
    cache.get("a")
    assert (tmp_path / "folder" / "flask.cache").exists()
    with pytest.raises(slabcache.InvalidArgumentError, match="CACHE_DIR"):
        configure(CACHE_DIR=None)
