"""A cached function sees a change to the values that it uses."""

import argparse
import asyncio
import collections
import contextvars
import dataclasses
import functools
import heapq
import itertools
import os
import sqlite3
import sys
import threading
import time
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy
import pandas
import pytest

import slabcache
from slabcache import cached

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def program(monkeypatch):
    """program(source) runs it as a new module, and returns its variables."""

    def run(source):
        module = types.ModuleType("program")
        vars(module).update({**globals(), "__name__": "program"})
        monkeypatch.setitem(sys.modules, "program", module)
        exec(source, vars(module))
        return vars(module)

    return run


@pytest.fixture(params=["alone", "beside a thread"])
def company(request):
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    if request.param != "alone":
        thread.start()
    yield
    done.set()
    if thread.ident:
        thread.join()


# What is set up, what reads it, and what sets it to N.
CHANGES = [
    ("rate = 1", "rate", "rate = N"),
    ("rate = 1\ndef helper(): return rate", "helper()", "rate = N"),
    ("def helper(): return 1", "helper()", "def helper(): return N"),
    ("def helper(n=1): return n", "helper()", "helper.__defaults__ = (N,)"),
    ("def helper(): pass\nhelper.n = 1", "helper.n", "helper.n = N"),
    ("", "abs(1)", "abs = lambda _: N"),
    ("rate = 1", "globals()['rate']", "rate = N"),
    ("c = {'rate': 1}", "c['rate']", "c['rate'] = N"),
    ("c = {}", "c.get('rate', 1)", "c['rate'] = N"),
    (
        "c = {'a': [{'b': (0, [1])}]}",
        "c['a'][0]['b'][1][0]",
        "c['a'][0]['b'][1][0] = N",
    ),
    ("c = dict.fromkeys(range(10**5), 1)", "c[777]", "c[777] = N"),
    ("c = [1] * 10**5", "c[-1]", "c.append(N)"),
    ("c = [1] * 10**5", "c[777]", "c[777] = N"),
    ("c = {1, *range(-999, 0)}", "max(c)", "c.remove(max(c)); c.add(N)"),
    ("c = {1}", "max(c)", "c.clear(); c.add(N)"),
    ("c = collections.deque([1], 1)", "c[0]", "c.append(N)"),
    ("c = collections.ChainMap({'n': 1})", "c['n']", "c['n'] = N"),
    ("d = {0: 1}; c = types.MappingProxyType(d)", "c[0]", "d[0] = N"),
    ("c = bytearray([1])", "c[0]", "c[0] = N"),
    ("c = numpy.ones(9, int)", "int(c[4])", "c[4] = N"),
    ("c = numpy.ones(10**5, int)", "int(c[4])", "c[4] = N"),
    ("d = numpy.ones(9, int); c = d[::2]; c.setflags(False)", "int(c[2])", "d[4] = N"),
    ("c = numpy.ones(9); c.setflags(False)", "c[4]", "c.setflags(True); c[4] = N"),
    ("c = numpy.ones(9, 'M8[s]')", "c[4].astype(int)", "c[4] = numpy.int64(N)"),
    ("c = numpy.ones((1, 6))", "len(c)", "c.resize((N, 6 // N))"),
    ("c = argparse.ArgumentParser()", "getattr(c, 'n', 1)", "c.n = N"),
    ("c = mock.Mock(spec=[])", "getattr(c, 'n', 1)", "c.n = N"),
    ("c = numpy.ma.ones(9)", "c[4]", "c[4] = N"),
    ("c = pandas.DataFrame([[1]])", "int(c[0][0])", "c.loc[0, 0] = N"),
    ("c = [[1] for _ in range(999)]", "c[777][0]", "c[777][0] = N"),
    ("c = types.SimpleNamespace(n=1)", "c.n", "c.n = N"),
    ("c = argparse.Namespace(n=1)", "c.n", "c.n = N"),
    ("c = dataclasses.make_dataclass('C', 'n')(1)", "c.n", "c.n = N"),
    ("@dataclasses.dataclass\nclass C: n: int\nc = C(1)", "c.n", "c.n = N"),
    ("class C: n = 1", "C().n", "C.n = N"),
    ("class C: n = 1\nc = C()", "c.n", "c.n = N"),
    ("class C: n = 1\nc = C()", "c.n", "c.__dict__ = {'n': N}"),
    ("class C: n = 1\nc = C()", "c.n", "c.__class__ = type('D', (), {'n': N})"),
    ("c = argparse.Namespace(n=1)", "c.n", "c.__dict__ = {'n': N}"),
    ("c = argparse.Namespace(n=[[[[1]]]])", "c.n[0][0][0][0]", "c.n[0][0][0][0] = N"),
    ("c = argparse.Namespace(n={1})", "max(c.n)", "c.n.add(N)"),
    ("def helper(): pass\nhelper.n = 1", "helper.n", "helper.__dict__ = {'n': N}"),
    ("class C: __slots__ = 'n'\nc = C(); c.n = 1", "c.n", "c.n = N"),
    ("class C:\n def n(self): return 1", "C().n()", "C.n = lambda self: N"),
    ("class C:\n n = 1\n def __cache_key__(c): return c.n\nc = C()", "c.n", "c.n = N"),
    ("c = types.ModuleType('c'); c.n = 1", "c.n", "c.n = N"),
    ("c = types.ModuleType('c')", "getattr(c, 'n', 1)", "c.n = N"),
    ("c = contextvars.ContextVar('c', default=1)", "c.get()", "c.set(N)"),
    ("c = threading.local()", "getattr(c, 'n', 1)", "c.n = N"),
    ("c = mock.Mock(return_value=1)", "c()", "c.return_value = N"),
    ("c = mock.MagicMock(); c.a().b = 1", "c.a().b", "c.a().b = N"),
    (
        "c = functools.singledispatch(lambda _: 1)",
        "c(0)",
        "c.register(int, lambda _: N)",
    ),
    ("", "int(os.getenv('SLAB_RATE', 1))", "os.environ['SLAB_RATE'] = 'N'"),
    ("c = functools.cache(lambda: [1])", "c()[0]", "c()[0] = N"),
    ("", "int(os.getenv(f'SLAB_{_}', 1))", "os.environ['SLAB_0'] = 'N'"),
    ("K = 'SLAB_RATE'", "int(os.getenv(K, 1))", "os.environ[K] = 'N'"),
    (
        "",
        "sum(int(os.getenv(k, 1)) for k in ('SLAB_A',))",
        "os.environ['SLAB_A'] = 'N'",
    ),
    ("c = types.ModuleType('c'); c.n0 = 1", "getattr(c, f'n{_}')", "c.n0 = N"),
    ("c = collections.OrderedDict.fromkeys([3, 2, 1])", "[*c][-1]", "c.move_to_end(N)"),
    ("def helper(*, n=1): return n", "helper()", "helper.__kwdefaults__['n'] = N"),
    ("c = collections.defaultdict(lambda: 1)", "c[0]", "c[0] = N"),
    ("c = {}", "c.setdefault('a', 0) + c.get('b', 1)", "c['b'] = N"),
    ("c = [1, 0]", "c.sort() or c[-1]", "c.append(N)"),
    ("class C: n = 1\no = C(); c = {o}", "[*c][0].n", "o.n = N"),
    ("class C: n = 1\no = C(); c = frozenset([o])", "[*c][0].n", "o.n = N"),
    (
        "class C(int): pass\nc = C(); c.o = types.SimpleNamespace(n=1)",
        "c.o.n",
        "c.o.n = N",
    ),
    (
        "class C:\n def __init__(c, n): c.n = n\n def __eq__(c, _): return True\n"
        "c = contextvars.ContextVar('c'); c.set(C(1))",
        "c.get().n",
        "c.set(C(N))",
    ),
    (
        "k = [0, 0, True, 1.0]\nclass C:\n"
        " def __cache_key__(c): return (c.key,)\nc = C(); c.key = 1",
        "[int, bool, float].index(type(c.key)) + 1",
        "c.key = k[N]",
    ),
    ("rate = 1\ndef h0(): return rate", "globals()[f'h{_}']()", "rate = N"),
    (
        "rate = [[1]]\ndef h0(): return rate[0][0]",
        "getattr(sys.modules[__name__], f'h{_}')()",
        "rate[0][0] = N",
    ),
    ("class B: pass\nclass C(B): n = 1", "B.__subclasses__()[0].n", "C.n = N"),
    (
        "class B: pass\nc = [type('C', (B,), {})]",
        "len(B.__subclasses__())",
        "c.append(type('C', (B,), {}))",
    ),
]


@pytest.mark.parametrize(("setup", "use", "change"), CHANGES)
def test_a_change_is_seen(cache, program, setup, use, change):
    variables = program(f"{setup}\ndef f(_): return {use}")
    f = variables["f"] = cached(cache)(variables["f"])
    results = [f(0), f(0)]
    with mock.patch.dict(os.environ):
        for number in "23":
            exec(change.replace("N", number), variables)
            results += f(0), f(0)
    assert results == [1, 1, 2, 2, 3, 3]
    assert f.cache_info().hits == 3


def test_a_changed_closure_stores_nothing_for_an_equal_one(cache):
    def make(rate):
        def change(new):
            nonlocal rate
            rate = new

        return cached(cache)(lambda number: number * rate), change

    times, change = make(1)
    assert times(1) == 1
    change(100)
    assert [times(1), times(2), make(1)[0](2)] == [100, 200, 2]
    times.invalidate(1)
    change(1)
    assert [times(1), times(2), times.cache_info().hits] == [1, 2, 1]


def fee():
    return 1


class Order:
    discount = 0

    def total(self):
        return 10 * fee() - self.discount


def test_a_patch_is_seen_and_so_is_its_end(cache):
    total = cached(cache)(lambda order: order.total())
    now = cached(cache)(lambda: time.time())
    opened = cached(cache)(lambda: open(os.devnull))  # noqa: SIM115
    assert total(Order()) == 10
    assert now() > 3
    for number in (2, 3):
        with mock.patch(f"{__name__}.fee", return_value=number):
            assert total(Order()) == total(Order()) == 10 * number
        with mock.patch.object(Order, "discount", number):
            assert total(Order()) == 10 - number
        with mock.patch("builtins.open", return_value=number):
            assert opened() == number
        with mock.patch("time.time", return_value=number):
            assert now() == number
    assert total(Order()) == 10
    assert now() > 3
    assert [total.cache_info().hits, now.cache_info().hits] == [3, 1]


class Gateway:
    def fetch(self):
        return 1


@pytest.mark.parametrize("patched", ["class", "instance"])
def test_an_arguments_only_method_may_be_mocked(cache, patched):
    fetch, gateway = cached(cache)(lambda gateway: gateway.fetch()), Gateway()
    assert fetch(gateway) == 1
    for number in 2, 3:
        target = Gateway if patched == "class" else gateway
        with mock.patch.object(target, "fetch", return_value=number) as method:
            assert [fetch(gateway), fetch(gateway), method.call_count] == [
                number
            ] * 2 + [1]
            method.return_value = 7
            assert fetch(gateway) == 7
    assert fetch(gateway) == 1


def test_mocks_as_arguments_are_told_apart(cache):
    less = cached(cache)(lambda a, b: a.get() - b.get())
    one, two = (mock.MagicMock(**{"get.return_value": n}) for n in (1, 2))
    assert [less(one, two), less(two, one), less(one, two)] == [-1, 1, -1]
    assert less.cache_info().hits == 1


def test_a_frameworks_settings_are_followed(python):
    source = """
        import django.test, flask, slabcache
        from django.conf import settings
        from django.utils import translation
        cached = slabcache.cached(slabcache.Cache())

        settings.configure(RATE=1)
        price = cached(lambda: settings.RATE + getattr(settings, "FEE", 0))
        print(price())
        for changes in {"RATE": 2}, {"FEE": 2}:
            with django.test.override_settings(**changes):
                print(price(), price())
        print(price())
        settings.RATE = 4
        print(price(), price.cache_info().hits)

        flag = cached(lambda name: getattr(settings, f"HAS_{name}", False))
        day = cached(lambda: translation.gettext("Monday"))
        django.setup()
        assert [flag("A"), day()] == [False, "Monday"]
        with django.test.override_settings(HAS_A=True), translation.override("de"):
            assert [flag("A"), day()] == [True, "Montag"]

        rate = cached(lambda: flask.current_app.config["RATE"])
        for number in 5, 6:
            with flask.Flask("shop").app_context():
                for flask.current_app.config["RATE"] in number, number + 2:
                    print(rate())
        """
    assert python(source).splitlines() == ["1", "2 2", "3 3", "1", "4 3", *"5768"]


# What is set up, what counts a call, and what reads the count.
COUNTS = [
    ("n = 0", "global n; n += 1", "n"),
    ("n = []", "n.append(x)", "len(n)"),
    ("n = []; other = n", "len(other), n.append(x)", "len(n)"),
    ("n = 0", "global n; n += 1; assert n", "n"),
    ("n = []", "n.append([len(n)])", "len(n)"),
    ("n = {}", "n[x] = n.get(x, 0) + 1", "sum(n.values())"),
    ("n = [0]", "n[0] += 1", "n[0]"),
    ("n = set()", "n.add(len(n))", "len(n)"),
    ("n = collections.Counter()", "n[x] += 1", "n.total()"),
    ("n = {'a': {'b': []}}", "n['a']['b'] += [x]", "len(n['a']['b'])"),
    ("n = {'calls': 0}", "n['calls'] = n['calls'] + 1", "n['calls']"),
    ("n = types.SimpleNamespace(calls=0)", "n.calls += 1", "n.calls"),
    ("class C: calls = 0", "C.calls += 1", "C.calls"),
    ("class C:\n n = 0\n def add(c): c.n += 1\nc = C()", "c.add()", "c.n"),
    ("def g(): g.n += 1\ng.n = 0", "g()", "g.n"),
    ("def g(n=[]): n.append(1); return n", "g()", "len(g.__defaults__[0])"),
    ("n = mock.Mock()", "n.fetch(x)", "n.fetch.call_count"),
    ("n = numpy.zeros(1)", "n[0] += 1", "n[0]"),
]


@pytest.mark.parametrize(("setup", "count", "read"), COUNTS)
def test_a_function_that_counts_its_calls_gets_hits(
    cache, program, company, setup, count, read
):
    source = f"{setup}\nrate = 1\ndef f(x, _):\n {count}\n return x * rate"
    variables = program(source)
    f = functools.partial(cached(cache)(variables["f"]), _=0)
    assert [f(1), f(1), f(3), f(2), f(1), f(3), f(2)] == [1, 1, 3, 2, 1, 3, 2]
    assert eval(read, variables) == 3
    variables["rate"] = 5
    assert [f(1), f(1), eval(read, variables)] == [5, 5, 4]


def test_a_count_hides_nothing_beside_it(cache, company):
    state = {"calls": 0, "rate": 1}

    @cached(cache)
    def price():
        state["calls"] += 1
        return state["rate"] - state.get("discount", 0)

    assert price() == price() == 1
    state["rate"] = 5
    assert price() == price() == 5
    state["discount"] = 2
    assert price() == price() == state["calls"] == 3
    state["rate"] = state.pop("discount") - 1
    assert [price(), price(), state["calls"]] == [1, 1, 4]


@pytest.mark.parametrize("calls", ["collections.Counter()", "{'f': 0, 'g': 0}"])
def test_functions_may_share_a_table_of_counts(cache, program, company, calls):
    source = "".join(f"\ndef {name}(x): calls['{name}'] += 1" for name in "fg")
    variables = program(f"calls = {calls}{source}")
    f, g = (cached(cache)(variables[name]) for name in "fg")
    for number in 1, 2, 3, 1, 2:
        f(number), g(number)
    assert variables["calls"] == {"f": 3, "g": 3}


def test_a_count_that_is_never_read_may_be_changed_by_any_code(cache, program):
    variables = program(
        "calls, total, by_name = [], 0, collections.Counter()\n"
        "def f(x):\n global total\n calls.append(x); total += 1; by_name['f'] += 1"
    )
    f = cached(cache)(variables["f"])
    f(1)
    exec("f(2); calls.clear(); total = 7", variables)
    f(1)
    assert [variables["calls"], f.cache_info().hits] == [[], 1]


# What is set up, how the function changes it, what it reads, and a later change
# that makes that 7.
SHARED_WITH_OTHER_CODE = [
    ("n = 0", "global n; n += 1", "n", "n = 6"),
    ("n = []", "n.append(x)", "len(n)", "n += [0] * 4"),
    ("n = [0]", "n[0] += 1", "n[0]", "n[0] = 6"),
    ("n = {'a': 0}", "n['a'] += 1", "n['a']", "n['a'] = 6"),
    ("class C: n = 0\nc = C()", "c.n += 1", "c.n", "c.n = 6"),
    ("n = {}", "n.setdefault(x, [0])", "n[x][0]", "n[2][0] = 7"),
    ("n = []", "n.append({'a': 0})", "n[1 % len(n)]['a']", "n[1]['a'] = 7"),
    (
        "n = mock.Mock()",
        "n.a().b()",
        "n.a().b() == 7 and 7",
        "n.a().b.return_value = 7",
    ),
]


@pytest.mark.parametrize(("setup", "own", "read", "change"), SHARED_WITH_OTHER_CODE)
def test_a_change_to_what_the_function_also_changes_is_seen(
    cache, program, setup, own, read, change
):
    variables = program(f"{setup}\ndef f(x):\n {own}\n return {read}")
    f = cached(cache)(variables["f"])
    assert [f(1), f(2)] == [f(1), f(2)]
    assert f.cache_info().hits == 2
    exec(change, variables)
    assert [f(2), f(2), f.cache_info().hits] == [7, 7, 3]


def test_another_functions_run_hides_no_change(cache, program):
    body = "():\n global n\n n += 1\n return n\n"
    variables = program(f"n = 0\ndef f{body}def g{body}def h{body}")
    f, g, h = (cached(cache)(variables[name]) for name in "fgh")
    assert [f(), f(), g(), f()] == [1, 1, 2, 3]
    variables["n"] = 10
    assert [g(), g(), f()] == [11, 11, 12]
    variables["n"] = 20
    assert [h(), f()] == [21, 22]


def test_what_a_function_has_changed_and_dropped_is_freed(cache, program):
    variables = program(
        "class Log(list): pass\nlogs = [Log(), Log()]\n"
        "def f(x): logs[-1].append(x); logs.append(Log()); logs.pop(0)"
    )
    f = cached(cache)(variables["f"])
    f(0)
    alive = weakref.ref(variables["logs"][-1])
    for number in 1, 2, 3, 4, 0:
        f(number)
    assert [alive(), f.cache_info().hits] == [None, 1]


def test_what_a_cached_callee_counts_is_the_callers_own(cache, program):
    variables = program(
        "n = []\ndef inner(x): n.append(len(n))\n"
        "def outer(x): n.append(len(n)); inner(0); inner(x)"
    )
    for name in "inner", "outer":
        variables[name] = cached(cache)(variables[name])
    exec("outer(1); outer(2); outer(1); outer(2)", variables)
    assert variables["outer"].cache_info()[:2] == (2, 2)


def test_another_cached_functions_write_is_seen(cache):
    rates = {"eur": 2}
    convert = cached(cache)(lambda currency: rates.setdefault(currency, 1))
    refresh = cached(cache)(lambda rate: rates.update(eur=rate))
    assert [convert("eur"), convert("usd")] == [2, 1]
    with pytest.warns(slabcache.CacheWarning, match="changed as it ran"):
        refresh(3)
    assert convert("eur") == 3


@pytest.mark.parametrize(
    ("setup", "reload", "read"),
    [
        ("n = {'tea': 2}", "n['tea'] = 5", "n['tea']"),
        ("n = {'tea': 2}", "n.pop('tea')", "n.get('tea', 5)"),
        ("n = 2", "global n; n = 5", "n"),
        ("n = types.SimpleNamespace(tea=2)", "n.tea = 5", "n.tea"),
    ],
)
def test_a_functions_own_overwrite_is_seen(cache, program, setup, reload, read):
    source = f"def reload(): {reload}\ndef f(force): force and reload(); return {read}"
    f = cached(cache)(program(f"{setup}\n{source}")["f"])
    assert f(False) == 2
    with pytest.warns(slabcache.CacheWarning, match="changed as it ran"):
        assert f(True) == 5
    assert [f(False), f(False), f.cache_info().hits] == [5, 5, 1]


def test_a_sum_beside_an_overwrite_is_no_count(cache, program):
    variables = program(
        "rate, due = 1, False\n"
        "def f():\n global rate, due\n if due: rate += 1; due = False\n return rate"
    )
    f = cached(cache)(variables["f"])
    assert f() == 1
    variables["due"] = True
    with pytest.warns(slabcache.CacheWarning, match="changed as it ran"):
        assert [f(), f()] == [2, 2]


def test_a_variable_that_changes_before_every_call_is_named(cache):
    state = types.SimpleNamespace(rate=2, requests=0)
    rate = cached(cache)(lambda: state.rate)
    with pytest.warns(slabcache.CacheWarning, match="change in 'requests'") as given:
        assert [rate() for state.requests in range(9)] == [2] * 9
    assert len(given) == 1


def test_a_bare_object_is_returned_and_not_stored(cache):
    missing = object()
    find = cached(cache)(lambda: missing)
    with pytest.warns(slabcache.CacheWarning, match="bare object"):
        assert [find(), find(), len(cache)] == [missing, missing, 0]


def test_a_connections_row_factory_counts(cache, tmp_path):
    db = sqlite3.connect(tmp_path / "db")
    row = cached(cache)(lambda: db.execute("select 1").fetchone())
    assert row() == (1,)
    db.row_factory = lambda _, values: list(values)
    assert [row(), row(), row.cache_info().hits] == [[1], [1], 1]


def test_a_change_under_another_name_is_not_the_functions_own(cache):
    calls = []
    f = cached(cache)(lambda x: heapq.heappush(calls, x))
    with pytest.warns(slabcache.CacheWarning, match="changed as it ran"):
        assert [f(1), f(2), f(1), calls] == [None, None, None, [1, 2, 1]]


def test_a_count_by_a_call_that_fails_or_recurses(cache, company):
    calls = 0

    @cached(cache)
    def fibonacci(n):
        nonlocal calls
        calls += 1
        return 1 // (n + 1) if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    key = fibonacci.cache_key(20)
    with pytest.raises(ZeroDivisionError):
        fibonacci(-1)
    assert (fibonacci(20), calls, fibonacci.cache_key(20)) == (4181, 22, key)


def test_threads_that_miss_together_make_one_counted_call(cache):
    calls, ready = [], threading.Barrier(8)
    slow = cached(cache)(lambda: calls.append(1) or time.sleep(0.05))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: (ready.wait(), slow()), range(8)))
    assert calls == [1]


def test_what_a_function_initializes_is_then_watched(cache, company):
    table = None

    @cached(cache)
    def rate():
        nonlocal table
        if table is None:
            table = {"rate": 1}
        return table["rate"]

    assert [rate(), rate(), rate.cache_info().hits] == [1, 1, 1]
    table["rate"] = 2
    assert rate() == 2
    table = {"rate": 3}
    assert rate() == 3


# What is set up, how the function gets a value from load(), and what discards it.
LAZY_VALUES = [
    ("n = None", "global n; n = n or load(); return n", "n = None"),
    ("get = functools.cache(lambda: load())", "return get()", "get.cache_clear()"),
    (
        "class C:\n @functools.cached_property\n def n(c): return load()\nc = C()",
        "return c.n",
        "del c.n",
    ),
    ("n = {}", "n or n.update(a=load()); return n['a']", "n.clear()"),
    ("n = 0", "global n; n = n or load(); return n", "n = 0"),
    ("n = []", "n or n.append(load()); return n[0]", "n.clear()"),
]


@pytest.fixture
def lazy(cache, program, path):
    """lazy(setup, body) returns a function that loads `path`, and its globals."""

    def start(setup, body):
        load = f"def load():\n with open({str(path)!r}) as f: return int(f.read())"
        variables = program(f"{load}\n{setup}\ndef f(x):\n {body}")
        return cached(cache)(variables["f"]), variables

    return start


@pytest.mark.parametrize(("setup", "body", "discard"), LAZY_VALUES)
def test_a_value_that_is_loaded_again_is_seen(lazy, path, setup, body, discard):
    f, variables = lazy(setup, body)
    for number in 1, 2, 3:
        path.write_text(str(number))
        assert [f(0), f(1), f(0), f.cache_info().hits] == [number] * 4
        exec(discard, variables)


@pytest.mark.parametrize(("setup", "body", "_"), LAZY_VALUES[:-1])
def test_workers_share_results_only_if_they_load_the_same(lazy, path, setup, body, _):
    for number, hits in (1, 0), (1, 1), (2, 0):
        path.write_text(str(number))
        f = lazy(setup, body)[0]
        assert [f(0), f(1), f.cache_info().hits] == [number, number, hits]


@pytest.mark.parametrize("how", ["call", "tag"])
def test_an_invalidation_keeps_out_the_result_of_an_initialization(cache, how):
    table = None

    @cached(cache, tags=["rates"])
    def rate():
        nonlocal table
        rate.invalidate() if how == "call" else cache.invalidate("rates")
        table = {"rate": 1}
        return table["rate"]

    assert [rate(), len(cache)] == [1, 0]


def test_a_table_that_is_replaced_during_a_run_is_seen(cache):
    table = None

    @cached(cache, key=lambda number, meanwhile=None: number)
    def rate(number, meanwhile=int):
        nonlocal table
        table = table or {"rate": 1}
        meanwhile()
        return table["rate"]

    def reload():
        nonlocal table
        table = {"rate": 2}

    assert rate(0) == 1
    with pytest.warns(slabcache.CacheWarning, match="changed as it ran"):
        rate(1, reload)
    assert rate(0) == 2


@dataclasses.dataclass
class Settings:
    rate: int

    def set_rate(self, rate):
        self.rate = rate


@pytest.mark.parametrize("holder", ["dict", "object"])
@pytest.mark.parametrize("other", ["thread", "task"])
def test_a_result_is_not_stored_if_a_value_changed_meanwhile(cache, other, holder):
    table, settings = {"rate": 1}, Settings(1)

    def change(rate):
        table.update(rate=rate) if holder == "dict" else settings.set_rate(rate)

    def read():
        rates = []
        rates.append(table["rate"] * settings.rate)
        return rates[0]

    @cached(cache, key=lambda _: 0)
    def plain(meanwhile):
        meanwhile()
        return read()

    @cached(cache)
    async def later():
        await asyncio.sleep(0)
        return read()

    async def with_task(rate):
        asyncio.get_running_loop().call_soon(change, rate)
        return await later()

    def call(rate):
        if other == "task":
            return asyncio.run(with_task(rate))
        with ThreadPoolExecutor(1) as pool:
            pool.submit(int).result()
            return plain(lambda: pool.submit(change, rate).result())

    with pytest.warns(slabcache.CacheWarning, match="changed as it ran"):
        assert call(2) == 2
    assert [call(2), len(cache)] == [2, 1]
    change(1)
    assert call(1) == 1


tenant = contextvars.ContextVar("tenant")
started, done = threading.Event(), threading.Event()


def test_tasks_with_different_context_values_share_nothing(cache):
    @cached(cache)
    async def whose():
        self = types.SimpleNamespace()
        self.tenant = tenant.get()
        await asyncio.sleep(0)
        return self.tenant

    async def ask(name):
        tenant.set(name)
        return await whose()

    async def main():
        return [*await asyncio.gather(ask("a"), ask("b")), await ask("c")]

    assert asyncio.run(main()) == ["a", "b", "c"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Of a fork with threads.
def test_a_forked_child_takes_no_change_for_that_of_a_parents_run(cache, fork):
    rate = 1

    @cached(cache)
    def price(waits):
        nonlocal rate
        if waits:
            started.set()
            done.wait()
            rate += 0
        return rate

    def child():
        nonlocal rate
        rate = 2
        assert price(False) == 2

    assert price(False) == 1
    with ThreadPoolExecutor(1) as pool:
        pool.submit(price, True)
        started.wait()
        process = fork(child)
        done.set()
    process.join()


def test_a_check_that_is_slower_than_the_function_warns(cache, monkeypatch):
    rows = [[1] for _ in range(999)]
    first = cached(cache)(lambda: rows[0][0])
    seconds = itertools.count(step=100)
    monkeypatch.setattr("time.thread_time", lambda: next(seconds))
    with pytest.warns(slabcache.CacheWarning, match="make them read-only"):
        assert first() == 1
    assert [first(), first.cache_info().hits] == [1, 1]


def test_a_global_with_an_attributes_name_is_not_used(cache, program):
    variables = program("real = price = 0\ndef f(): return (1).real, 'price'")
    f = cached(cache)(variables["f"])
    for variables["real"] in range(3):
        variables["price"] += 1
        f()
    assert f.cache_info().hits == 2


def test_connections_are_told_apart(cache, program, tmp_path):
    variables = program("def f(): return db.execute('select n from t').fetchone()[0]")
    f = cached(cache)(variables["f"])
    for number, file in enumerate([tmp_path / "a", tmp_path / "b", "", ":memory:"]):
        db = variables["db"] = sqlite3.connect(file)
        db.execute(f"create table t as select {number} n")
        assert f() == f() == number
        db.close()
    assert f.cache_info().hits == 4


# The programs above use these.
_ = argparse, collections, contextvars, numpy, pandas
