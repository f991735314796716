import asyncio
import collections
import dataclasses
import enum
import functools
import inspect
import os
import queue
import random
import sqlite3
import threading
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest

import slabcache
from slabcache import cached

Point = collections.namedtuple("Point", "x y")


class Level(enum.IntEnum):
    LOW = 1


@dataclasses.dataclass
class Account:
    number: int
    secret: str = dataclasses.field(default="", repr=False, compare=False)


def test_results_are_kept_for_their_ttl(cache, clock):
    calls = []

    @cached(cache, ttl=10)
    def find(number):
        """Documentation."""
        calls.append(number)

    assert [find(1), find(1), find(2)] == [None] * 3
    clock.advance(11)
    find(1)
    assert calls == [1, 2, 1]
    assert (find.__name__, find.__doc__) == ("find", "Documentation.")


def test_async_functions(cache):
    calls = []

    @cached(cache)
    async def double(number):
        calls.append(number)
        return await asyncio.sleep(0, number * 2)

    async def main():
        return await asyncio.gather(double(1), double(1), double(2))

    assert inspect.iscoroutinefunction(double)
    assert asyncio.run(main()) == asyncio.run(main()) == [2, 2, 4]
    assert calls == [1, 2]


def test_an_async_function_under_a_plain_decorator(cache):
    calls = []

    def run_unless_in_a_loop(function):
        @functools.wraps(function)
        def wrapper(number):
            try:
                asyncio.get_running_loop()
            except RuntimeError:
                return asyncio.run(function(number))
            return function(number)

        return wrapper

    @cached(cache)
    @run_unless_in_a_loop
    async def double(number):
        calls.append(number)
        return await asyncio.sleep(0, number * 2)

    async def main():
        return await asyncio.gather(double(1), double(1), double(2))

    assert asyncio.run(main()) == asyncio.run(main()) == [2, 2, 4]
    assert [calls, double.cache_info()[:2]] == [[1, 2], (4, 2)]
    assert double.invalidate(1) is True
    assert asyncio.run(main()) == [2, 2, 4]
    assert [double(3), double(3), calls] == [6, 6, [1, 2, 1, 3]]


def test_a_coroutine_is_not_cached_if_a_value_changed_before_the_await(cache):
    rate = 1

    async def times(number):
        return number * rate

    call = cached(cache)(lambda: times(rate))
    early = call()
    rate = 2
    assert [asyncio.run(early), asyncio.run(call())] == [2, 4]
    rate = 1
    assert asyncio.run(call()) == 1


def test_invalidation(cache):
    rows = {1: "old", 2: "old"}
    find = cached(cache, name="find")(lambda row, default=None: rows[row])
    other = cached(cache, name="find:other")(lambda: "other")
    assert (find(1), find(2), other()) == ("old", "old", "other")
    rows.update({1: "new", 2: "new"})
    assert find.invalidate(row=1, default=None) is True
    assert (find(1), find(2)) == ("new", "old")
    assert find.cache_clear() == 2
    assert list(cache) == [other.cache_key().decode()]


def test_invalidation_during_a_call_keeps_its_result_out(cache):
    @cached(cache)
    def find(row):
        find.invalidate(row)
        return "stale"

    assert find(1) == "stale"
    assert len(cache) == 0


def test_distinct_arguments_have_distinct_keys(cache):
    cycle = []
    cycle.append(cycle)
    long = "x" * 100_000
    values = [
        *(1, 1.0, True, "1", b"1", Level.LOW, Decimal(1), 1 + 0j, 0.0, -0.0),
        *(None, "None", (), [], {}, set(), frozenset(), (1,), [1], {1}, ((1,),)),
        *((1, 2), Point(1, 2), {1: 2}, {2: 1}, collections.OrderedDict({1: 2})),
        *({1: 2, 3: 4}, {3: 4, 1: 2}, ("list", 1), "é", "\\xe9", "\udcff", cycle),
        *(long + "a", long + "b", [long, "a"], 10**5000, 10**5000 + 1, range(3)),
        *(date(2020, 1, 1), datetime(2020, 1, 1), Path("1"), UUID(int=1)),
        *(datetime(2020, 1, 1, tzinfo=timezone.utc), int, float, len, os, ...),
        *(Account(1), Account(2), Account(1, "hidden"), lambda: 1, lambda: 2),
        *(cache, slabcache.Cache(), [1].count, [2].count),
    ]
    key = cached(cache)(lambda *args, **kwargs: None).cache_key
    keys = [key(value) for value in values]
    keys += [key(), key(1, 2), key("a", 1), key(a=1), key(b=1), key("1, 2")]
    assert len(set(keys)) == len(keys)
    assert max(map(len, keys)) <= 250


def test_random_nested_arguments_share_a_key_only_if_they_are_the_same(cache):
    draw = random.Random(1)
    atoms = [0, 1, 2**64, 1.0, True, None, "", "1", "1,", "s1:1", b"1", "\udcff", Level]

    def make(depth):
        if depth == 0 or draw.random() < 0.4:
            return draw.choice(atoms)
        members = [make(depth - 1) for _ in range(draw.randrange(3))]
        return draw.choice([list, tuple, lambda all: dict(enumerate(all))])(members)

    key = cached(cache)(lambda value: None).cache_key
    pairs = {(repr(value), key(value)) for value in (make(3) for _ in range(5000))}
    assert len(pairs) == len(dict(pairs)) == len({key for _, key in pairs}) > 1000


def test_the_ways_to_spell_a_call_share_a_key(cache):
    unset = object()

    @cached(cache)
    def call(a, /, b=2, *rest, c=3, self=unset, **more):
        return a

    key = call.cache_key
    assert key(1) == key(1, 2) == key(1, c=3, b=2) == key(1, self=unset)
    assert key(1, x=1, c=3, a=2) == key(1, c=3, x=1, a=2)
    assert len({key(1), key(1, 2, 3), key(1, self=None), key(1, c=2)}) == 4
    with pytest.raises(TypeError, match=r"call\(\) missing 1"):
        call()


@pytest.mark.parametrize("name", [None, "row"])
def test_the_order_of_keywords_counts_but_not_for_invalidate(cache, name):
    row = cached(cache, name=name)(lambda **columns: list(columns))
    assert [row(a=1, b=2), row(b=2, a=1)] == [["a", "b"], ["b", "a"]]
    row.invalidate(a=1, b=2)
    row(b=2, a=1)
    assert row.cache_info().hits == 0


def test_a_name_does_not_hide_reordered_parameters(cache):
    assert cached(cache, name="less")(lambda x, y: x - y)(x=5, y=1) == 4
    assert cached(cache, name="less")(lambda y, x: x - y)(x=1, y=5) == -4


def test_functions_with_one_name_share_nothing(cache):
    named = cached(cache, name="one")

    def double(number):
        return number * 2

    def triple(number):
        return number * 3

    def scale(factor, lock):
        return lambda number: lock and number * factor

    assert [named(double)(1), named(triple)(1), named(double)(1)] == [2, 3, 2]
    assert [named(scale(4, threading.Lock()))(1) for _ in "ab"] == [4, 4]

    def either(is_first):
        if is_first:

            def branch(number):
                return 1
        else:

            def branch(number):
                return 2

        return branch

    pairs = [
        (either(True), either(False)),
        (scale(4, None), scale(5, None)),
        (lambda number: 1, lambda number: 2),
        (functools.partial(pow, 2), functools.partial(pow, 3)),
        (Decimal(1).quantize, Decimal(2).quantize),
        (Path("a").with_name, Path("b").with_name),
    ]
    for number, (one, other) in enumerate(pairs):
        named = cached(cache, name=f"pair {number}")
        named(one).cache_key(1)
        with pytest.raises(slabcache.UnstableKeyError, match="a name of its own"):
            named(other)(1)


def test_closures_over_connections_are_told_apart(cache, tmp_path):
    def make(file, name=None):
        db = sqlite3.connect(tmp_path / file)
        query = "pragma database_list"
        return cached(cache, name=name)(lambda: db.execute(query).fetchone()[2][-1])

    a, b = make("a"), make("b")
    assert [a(), b(), a(), b(), len(cache)] == ["a", "b", "a", "b", 2]
    later = make("a")
    assert [later(), later.cache_info().hits] == ["a", 1]
    first, again, other = (make(file, "file") for file in "aab")
    assert [first(), again(), again.cache_info().hits] == ["a", "a", 1]
    with pytest.raises(slabcache.UnstableKeyError, match="differ in 'db'"):
        other()


def test_closures_over_objects_that_look_alike_are_told_apart(cache):
    def size(jobs):
        return cached(cache)(lambda: jobs.qsize())()

    empty, busy = queue.Queue(), queue.Queue()
    busy.put(1)
    assert [size(empty), size(busy), size(empty), len(cache)] == [0, 1, 0, 2]
    partials = (functools.partial(queue.Queue.qsize, each) for each in (empty, busy))
    assert [cached(cache)(each)() for each in partials] == [0, 1]


def test_workers_share_the_results_of_an_app_factory(python, path):
    source = """
        import flask, slabcache, sys, threading
        def create_app(rate):
            app, lock = flask.Flask("shop"), threading.Lock()
            app.config["RATE"] = rate
            @app.route("/")
            @slabcache.cached(slabcache.Cache(sys.argv[1], memory_mb=2))
            def price():
                with lock: return app.config["RATE"]
            return app
        for app in map(create_app, sys.argv[2:]):
            text = app.test_client().get("/").text
            print(text, app.view_functions["price"].cache_info().hits)
        """
    assert python(source, path, "1", "2").splitlines() == ["1 0", "2 0"]
    assert python(source, path, "3", "2").splitlines() == ["3 0", "2 1"]


def test_closures_with_one_name_may_be_told_apart_by_a_key(cache):
    def load(user):
        return cached(cache, name="user", key=lambda: user)(lambda: user)()

    assert [load(1), load(2), load(1), len(cache)] == [1, 2, 1, 2]


def test_a_result_is_not_served_on_other_terms(cache, clock):
    def draw():
        return os.urandom(8)

    lasting = cached(cache, 3600)(draw)
    brief, tagged = cached(cache, 1)(draw), cached(cache, 3600, tags=["t"])(draw)
    first = lasting()
    clock.advance(2)
    cache.invalidate("t")
    assert lasting() == first not in (brief(), tagged())


def test_a_bound_method_follows_its_object(cache):
    @dataclasses.dataclass
    class Scaler:
        factor: int

        def times(self, number):
            return self.factor * number

    scaler = Scaler(7)
    times = cached(cache)(scaler.times)
    assert times(1) == 7
    scaler.factor = 8
    assert [times(1), times(5), cached(cache)(Scaler(7).times)(5)] == [8, 40, 35]


def test_each_decoration_reads_the_globals_afresh(cache, monkeypatch):
    results = []
    for factor in (1, 2, 3):
        monkeypatch.setitem(globals(), "scale", factor)
        results.append(cached(cache)(lambda number: number * scale)(10))  # noqa: F821
    assert results == [10, 20, 30]


def test_distinct_functions_have_distinct_keys(cache):
    def scale(factor):
        @cached(cache)
        def apply(number):
            return number * late

        late = factor
        return apply

    def logged(function):
        return functools.wraps(function)(lambda *args: function(*args))

    def negated(function):
        return functools.wraps(function)(lambda *args: -function(*args))

    double = scale(2)
    functions = [
        *(lambda n: n + 1, lambda n: n + 2, lambda n: n - 2),
        *(lambda n, step=step: n + step for step in (7, 8)),
        *(functools.partial(pow, 2), functools.partial(pow, 3), abs, (9).__sub__),
        *(logged(double), negated(double), logged(scale(5))),
    ]
    assert [cached(cache)(f)(10) for f in functions] == [f(10) for f in functions]
    assert [scale(3)(10), scale(4)(10), scale(4.0)(10)] == [30, 40, 40.0]
    assert scale(3).cache_key(1) == scale(3).cache_key(1)


def test_recursive_functions(cache):
    @cached(cache)
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    assert fibonacci(80) == 23416728348467685


def test_methods(cache):
    def make_class(rate):
        class Price:
            def __init__(self, amount):
                self.amount = amount

            @property
            def rate(self):
                return rate

            @cached(cache)
            def total(self, count):
                return self.amount * self.rate * count

            @classmethod
            @cached(cache)
            def unit(cls):
                return cls(1).rate

        return Price

    one, ten = make_class(1), make_class(10)
    assert [one(2).total(3), one(5).total(3), ten(2).total(3)] == [6, 15, 60]
    assert [one.unit(), ten.unit()] == [1, 10]
    assert one.total.invalidate(one(2), 3) is True


def test_what_has_no_sound_key_says_so(cache):
    class Stateless:
        pass

    lock = threading.Lock()
    identity = cached(cache)(lambda value: 1)
    for value in (object(), Stateless(), [lock], (x for x in ())):
        with pytest.raises(slabcache.UnstableKeyError, match="__cache_key__"):
            identity(value)
    with pytest.raises(slabcache.UnstableKeyError, match="captures 'lock'"):
        identity(lambda: lock.locked())
    assert len(cache) == 0


class Api:
    def __init__(self):
        self.url, self.pools = "/", {"main": [queue.Queue()]}


def test_a_refusal_names_the_attribute_and_what_to_pass(cache):
    with pytest.raises(slabcache.UnstableKeyError) as raised:
        cached(cache)(lambda page, self: None)(1, Api())
    assert "self.pools['main'][0], of type queue.Queue" in str(raised.value)
    assert "Give Api a __cache_key__() method" in str(raised.value)


@dataclasses.dataclass
class Vertex:
    name: int
    edges: list


def test_a_part_that_is_shared_is_described_once(cache):
    def diamonds(depth, bottom, shared=True):
        if depth == 0:
            return Vertex(bottom, [])
        left = diamonds(depth - 1, bottom, shared)
        right = left if shared else diamonds(depth - 1, bottom, shared)
        return Vertex(depth, [left, right])

    key = cached(cache)(lambda vertex: None).cache_key
    assert key(diamonds(40, 0)) == key(diamonds(40, 0)) != key(diamonds(40, 1))
    assert key(diamonds(4, 0)) == key(diamonds(4, 0, shared=False))


def test_a_graph_with_too_many_paths_is_refused(cache):
    def clique(size):
        vertices = [Vertex(name, []) for name in range(size)]
        for vertex in vertices:
            vertex.edges.extend(vertices)
        return vertices[0]

    key = cached(cache)(lambda vertex: None).cache_key
    assert key(clique(3)) == key(clique(3)) != key(clique(4))
    with pytest.raises(slabcache.UnstableKeyError, match="too many ways"):
        key(clique(30))


def test_the_ways_to_supply_a_key(cache):
    class Database:
        def __init__(self, name):
            self.name, self.lock = name, threading.Lock()

        def __cache_key__(self):
            return self.name

    lock = threading.Lock()
    name = cached(cache)(lambda database: database.name)
    assert [name(Database("a")), name(Database("b"))] == ["a", "b"]
    find = cached(cache, key=lambda _, row: row)(lambda connection, row: row)
    assert [find(lock, 1), find(object(), 1), find(lock, 2)] == [1, 1, 2]
    assert cached(cache, name="locked")(lambda: lock.locked())() is False
    assert len(cache) == 5


def test_misuse_is_named(cache):
    with pytest.raises(TypeError, match="takes a Cache first"):
        cached(len)
    with pytest.raises(TypeError, match="below @classmethod"):
        cached(cache)(classmethod(len))
    with pytest.raises(slabcache.InvalidArgumentError, match="timeout"):
        cached(cache, timeout=0)
    with pytest.raises(slabcache.InvalidArgumentError, match="at most 15 tags"):
        cached(cache, tags=map(str, range(16)))
    for tags in (lambda row: [row], lambda row: None):
        with pytest.raises(TypeError, match="tags must be"):
            cached(cache, tags=tags)(lambda row: row)(1)
    with pytest.raises(slabcache.UnstableKeyError, match="argument of type Account"):
        cached(cache)(lambda *values: 0)(1, Account(threading.Lock()))


SCRIPT = """
    import dataclasses, os, sys, slabcache
    cache = slabcache.Cache(sys.argv[1])

    @dataclasses.dataclass(frozen=True)
    class Tag:
        name: str

    def make(names):
        @slabcache.cached(cache)
        def loader(*values):
            return os.getpid() if names and values[0] in {"a", "b", "c"} else 0
        return loader

    tags = {Tag(name) for name in "abcdefgh"}
    print(make(set("abcdefgh"))("a", tags, {"k": frozenset("xyz")}, Tag))
"""


def test_keys_are_the_same_in_every_process_of_a_script(python, path):
    def run(seed, name):
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        return python(SCRIPT, path, name=name, env=environment)

    assert run("1", "one.py") == run("2", "one.py") != run("1", "other.py")
