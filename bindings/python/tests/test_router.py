import collections
import pickle
import subprocess
import sysconfig
from pathlib import Path

import pytest

import slabcache
from slabcache import Router

NODES = ["a:11211", "b:11212", "c:11211"]
KEYS = [f"key:{i}" for i in range(5000)]


@pytest.mark.parametrize("scheme", ["ring", "ketama", "modulo"])
def test_it_agrees_with_the_command(scheme):
    command = Path(sysconfig.get_path("scripts"), "slabcache")
    nodes = ["a:11211:3", "b:11212", "[::1]:11211"]
    lines = subprocess.check_output(
        [command, "route", "--nodes", ",".join(nodes), "--scheme", scheme],
        input="\n".join(KEYS),
        text=True,
    )
    router = Router(nodes, scheme)
    assert lines.splitlines() == [f"{key}\t{router.route(key)}" for key in KEYS]


def test_failover_gives_where_a_key_goes_once_its_node_is_removed():
    router = Router(NODES)
    without = {gone: Router(set(NODES) - {gone}) for gone in NODES}
    for key in KEYS:
        first, second, third = router.failover(key)
        assert first == router.route(key.encode())
        assert second == without[first].route(key)
        assert router.failover(key, 2) == [first, second]
        assert router.failover(key, 10**9) == [first, second, third]


def test_a_mapping_gives_weights():
    router = Router({"a": 3, "b:1": 1}, virtual_nodes=500)
    assert router.nodes == ("a:11211", "b:1")
    shares = collections.Counter(map(router.route, KEYS))
    assert shares["a:11211"] / len(KEYS) == pytest.approx(0.75, abs=0.05)
    copy = pickle.loads(pickle.dumps(router))
    assert list(map(copy.route, KEYS)) == list(map(router.route, KEYS))


@pytest.mark.parametrize(
    "arguments",
    [
        ([],),
        (["a", "a:11211"],),
        (["a:1:0"],),
        (["a\0b"],),
        ({"a": 1.5},),
        (NODES, "random"),
        (NODES, "ring", 0),
        (NODES, "ketama", 10),
    ],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(slabcache.InvalidArgumentError):
        Router(*arguments)
