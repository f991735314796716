"""A cached function is run again after any edit to what it uses."""

import os
import subprocess
import sys
import textwrap

import pytest

HEAD = """
import functools, importlib, os, sys, slabcache
cache = slabcache.Cache(os.environ["CACHE_FILE"], memory_mb=2)
cached = slabcache.cached(cache)
def report(function, *arguments):
    print(function(*arguments), "hit" if function.cache_info().hits else "miss")
"""


@pytest.fixture
def deploy(tmp_path, path):
    """deploy(files, rate) writes them with that RATE, and runs main.py."""

    def run(files, rate, command=("main.py",), **more):
        for name, source in files.items():
            file = tmp_path / "app" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            head = HEAD if name == "main.py" else ""
            text = head + textwrap.dedent(source).replace("RATE", str(rate))
            if not file.exists() or file.read_text() != text:
                file.write_text(text)
        environment = {
            **os.environ,
            "CACHE_FILE": str(path),
            "FACTOR": str(rate),
            "PYTHONPATH": f"{tmp_path}/app/other-root:{tmp_path}/app/v.1/site-packages",
        }
        return subprocess.check_output(
            [sys.executable, "-B", *command],
            cwd=tmp_path / "app",
            env=environment,
            text=True,
            **more,
        ).strip()

    return run


def calling(body):
    return f"@cached\ndef price():\n    {body}\nreport(price)"


EDITS = {
    "a constant": {"main.py": "fee = RATE\n" + calling("return fee")},
    "a constant from the environment": {
        "main.py": "import conf\n" + calling("return conf.read()"),
        "conf.py": "import os\nFEE = int(os.environ['FACTOR'])\nread = lambda: FEE",
    },
    "a module that is imported late": {
        "main.py": calling("from shop.tax import rate; return rate"),
        "shop/__init__.py": "",
        "shop/tax.py": "rate = RATE",
    },
    "a namespace package": {
        "main.py": calling("import src.shop.tax as tax; return tax.rate"),
        "src/shop/tax.py": "rate = RATE",
    },
    "a plug-in": {
        "main.py": calling("return importlib.import_module('plug' + 'ins.a').rate"),
        "plugins/a.py": "rate = RATE",
    },
    "another folder of the import path": {
        "main.py": calling("import tax; return tax.rate"),
        "other-root/tax.py": "rate = RATE",
    },
    "a module that imports the function's": {
        "main.py": "import shop; shop.rates.append(RATE); report(cached(shop.price))",
        "shop.py": "rates = []\ndef price(): return rates[0]",
    },
    "an argument's class": {
        "main.py": "import m; report(cached(lambda item: item.price()), m.Item())",
        "m.py": "class Item:\n def price(self): return RATE",
    },
    "an installed application": {
        "main.py": "import shop; report(cached(shop.price))",
        "v.1/site-packages/shop/__init__.py": """
            def price():
                from . import tax
                return tax.rate
            """,
        "v.1/site-packages/shop/tax.py": "rate = RATE",
    },
    "a patched library": {
        "main.py": calling("import tax; return tax.rate"),
        "v.1/site-packages/tax.py": "rate = RATE",
        "v.1/site-packages/tax-1.0.dist-info/RECORD": "tax.py,,",
    },
    "a plug-in deep in folders with no module": {
        "main.py": calling("return importlib.import_module('plugins.pay.card').rate"),
        "plugins/pay/card.py": "rate = RATE",
    },
    "the second module of an import": {
        "main.py": calling("import os, src.shop.tax as tax; return tax.rate"),
        "src/shop/tax.py": "rate = RATE",
    },
    "an upgraded library": {
        "main.py": calling("import tax; return tax.rate"),
        "v.1/site-packages/tax.py": "rate = RATE",
        "v.1/site-packages/tax-1.0.dist-info/RECORD": "tax.py,sha256=RATE,8",
    },
}


@pytest.mark.parametrize("files", EDITS.values(), ids=EDITS)
def test_an_edit_is_a_miss_and_a_plain_restart_a_hit(deploy, files):
    assert [deploy(files, rate) for rate in (2, 2, 3)] == ["2 miss", "2 hit", "3 miss"]


SETTINGS = """
    import dataclasses, decimal, enum, functools, logging, os, threading, time
    from random import random
    import django.conf, pydantic
    FEE = fee = int(os.environ["FACTOR"])
    amount, allowed = decimal.Decimal(FEE), frozenset({FEE, "a", "b", None})
    mixed = {"lock": threading.Lock(), "fee": FEE, "log": logging.getLogger("shop")}
    Level = enum.Enum("Level", {"GOLD": FEE})
    django.conf.settings.configure(FEE=FEE)
    settings = django.conf.settings
    started = time.time()  # No function uses it.
    def read(): return FEE + int(random())
    handlers, bound = {"read": read}, functools.partial(max, FEE)
    dispatch = functools.singledispatch(lambda value: 0)
    dispatch.register(int, lambda value: FEE)
    class Service:
        def __init__(self): self.lock, self.fee = threading.Lock(), FEE
        def own(self): return self.fee
    class Lazy:
        @functools.cached_property
        def value(self): return FEE
    class Model(pydantic.BaseModel):
        cost: int = FEE
    service = Service()
    def scaled(factor):
        lock = threading.Lock()
        def decorate(function):
            @functools.wraps(function)
            def wrapper():
                with lock: return function() * factor
            return wrapper
        return decorate
    """
USES = [
    *("fee", "int(amount)", "len(allowed & {3}) + 2", "mixed['fee']", "bound(0)"),
    *("Level.GOLD.value", "settings.FEE", "handlers['read']()", "dispatch(1)"),
    *("service.own()", "Lazy().value", "Model().cost", "getattr(conf, 'FEE')"),
    *("int(os.environ['FACTOR'])", "loaded()", "unloaded()", "decorated()"),
    *("max([], default=fee)", "int(os.path.expandvars('$FACTOR'))"),
]


def test_a_constant_from_the_environment_counts_however_it_is_reached(deploy):
    main = """
import conf
from conf import *
def loaded():
    from conf import fee
    return fee
def unloaded():
    from late import fee
    return fee
@cached
@scaled(amount)
def decorated(): return 1
"""
    main += "".join(f"report(cached(lambda: {use}))\n" for use in USES)
    late = "import os\nfee = int(os.environ['FACTOR'])"
    files = {"main.py": main, "conf.py": SETTINGS, "late.py": late}
    for rate, expected in (2, "2 miss"), (2, "2 hit"), (3, "3 miss"):
        results = dict(zip(USES, deploy(files, rate).splitlines(), strict=True))
        assert results == dict.fromkeys(USES, expected)


@pytest.mark.parametrize("use", ["sys.argv[1]", "parser().parse_known_args()[1][0]"])
def test_the_command_line_counts(deploy, use):
    main = "from argparse import ArgumentParser as parser\n" + calling(f"return {use}")
    results = [deploy({"main.py": main}, 0, ["main.py", rate]) for rate in "223"]
    assert results == ["2 miss", "2 hit", "3 miss"]


def test_what_a_library_keeps_for_each_process_does_not_split_the_results(deploy):
    files = {
        "main.py": """
            import retrying
            client = retrying.Client()
            helper = retrying.retry(lambda: RATE)
            helper()
            report(cached(lambda: client.send(helper())))
            """,
        "v.1/site-packages/retrying.py": """
            import os
            class Client:
                def __init__(self): self.process = os.getpid()
                def send(self, value): return value
            def retry(function):
                def wrapper():
                    wrapper.statistics["process"] = os.getpid()
                    return function()
                wrapper.statistics = {}
                return wrapper
            """,
    }
    assert [deploy(files, 2), deploy(files, 2)] == ["2 miss", "2 hit"]


CLIENTS = {
    "an engine": "sqlalchemy.create_engine('sqlite:///' + N)",
    "a session": "sqlalchemy.orm.Session(sqlalchemy.create_engine('sqlite:///' + N))",
    "a connection": "sqlite3.connect(N + '.db')",
    "a client": "library.Client(N)",
    "a client that is set up later": "library.Client(''); client.headers['user'] = N",
    "a model": "library.Model(); client.fit(int(N))",
}
LIBRARY = """
    import numpy, os, threading, time
    class Pool:
        def __init__(self, address):
            self._where, self._lock, self._idle = address.lower(), threading.Lock(), []
    class Client:
        def __init__(self, address):
            self._pool, self.headers = Pool(address), {}
            self.started, self.sent = time.time(), 0
        def send(self):
            self.sent += 1
            self._pool._idle.append(os.getpid())
    class Model:
        def fit(self, number): self._layers = [{"weights": numpy.full(9, number)}]
    """


@pytest.mark.parametrize("client", CLIENTS.values(), ids=CLIENTS)
def test_a_librarys_objects_are_told_apart_by_their_settings(deploy, client):
    main = f"""
        import library, sqlite3, sqlalchemy.orm
        N = os.environ["FACTOR"]
        client = {client}
        if sys.argv[1:] and hasattr(client, "send"):
            client.send()
        report(cached(lambda: client and 0))
        """
    files = {"main.py": main, "v.1/site-packages/library.py": LIBRARY}
    runs = (2, ["main.py"]), (2, ["main.py", "used"]), (3, ["main.py"])
    assert [deploy(files, *run) for run in runs] == ["0 miss", "0 hit", "0 miss"]


def test_a_name_keeps_results_across_deploys(deploy):
    files = {"main.py": "report(slabcache.cached(cache, name='price')(lambda: RATE))"}
    assert [deploy(files, rate) for rate in (2, 3)] == ["2 miss", "2 hit"]


def test_a_program_with_no_file(deploy):
    def source(rate):
        return f"{HEAD}fee = {rate}\n{calling('return fee')}"

    files = {"unused.py": ""}
    commands = [deploy(files, 0, ["-c", source(rate)]) for rate in (2, 2, 3)]
    assert commands == ["2 miss", "2 hit", "3 miss"]
    typed = [deploy(files, 0, ["-"], input=source(rate)) for rate in (2, 3)]
    assert typed == ["2 miss", "3 miss"]


def test_entry_points_that_import_different_modules_share_results(deploy):
    files = {
        "main.py": "import shop; report(cached(shop.price))",
        "jobs/nightly.py": f"{HEAD}sys.path.append(os.getcwd())\n"
        "import shop, extra, decimal; report(cached(shop.price))",
        "shop.py": "def price(): return RATE",
        "extra.py": "",
    }
    assert [deploy(files, 2), deploy(files, 2, ["jobs/nightly.py"])] == [
        "2 miss",
        "2 hit",
    ]


def test_a_spawned_worker_shares_its_parents_results(deploy):
    files = {
        "main.py": """
            import dataclasses, multiprocessing
            @dataclasses.dataclass
            class Item:
                price: int = RATE
            @cached
            def price(item): return item.price
            if __name__ == "__main__":
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    pool.apply(price, [Item()])
                report(price, Item())
            """
    }
    assert deploy(files, 2) == "2 hit"


def test_old_code_stores_nothing_for_the_code_that_replaced_it(deploy):
    files = {
        "main.py": """
            import pathlib, tax
            if tax.rate == 2:  # A deploy lands while the old code is running.
                pathlib.Path("tax.py").write_text("rate = 3")
            report(cached(lambda: tax.rate))
            """,
        "tax.py": "rate = RATE",
    }
    assert [deploy(files, rate) for rate in (2, 3)] == ["2 miss", "3 miss"]


def test_nor_when_a_link_is_moved_to_the_new_release(deploy, tmp_path):
    files = {
        "main.py": """
            sys.path.append(os.path.abspath("current"))
            import tax
            rates = {"now": tax.rate}
            if tax.rate == 2:
                os.remove("current")
                os.symlink("release-3", "current")
            report(cached(lambda: eval("rates['now']")))
            """,
        "release-2/tax.py": "rate = 2",
        "release-3/tax.py": "rate = 3",
    }
    (tmp_path / "app").mkdir()
    (tmp_path / "app/current").symlink_to("release-2")
    assert [deploy(files, 0) for _ in "abc"] == ["2 miss", "3 miss", "3 hit"]


LATE = """
    import warnings
    @cached
    def price():
        sys.path.append("vendor-1")
        import tax
        return tax.rate
    if sys.argv[1:]:  # A deploy lands while the old code is running.
        open("tax.py", "w").write("rate = 3")
    with warnings.catch_warnings(record=True) as caught:
        print(price(), price(), price(), price.cache_info().hits, len(caught))
    """


def test_new_code_stores_nothing_for_the_code_that_a_rollback_restores(deploy):
    files = {"main.py": LATE, "tax.py": "rate = 2"}
    assert deploy(files, 0, ["main.py", "deploy"]) == "3 3 3 1 1"
    assert deploy(files, 0) == "2 2 2 2 0"


def test_results_of_code_that_was_not_read_stay_in_their_process(deploy):
    files = {"main.py": LATE, "vendor-1/tax.py": "rate = RATE"}
    assert [deploy(files, rate) for rate in (2, 3)] == ["2 2 2 1 1", "3 3 3 1 1"]


def test_invalidating_reaches_a_script_in_another_folder(deploy):
    script = f"""{HEAD}
price = cached(lambda: 2)
if __name__ == "__main__": report(price)
"""
    job = "import shop; shop.price.invalidate()"
    files = {"r-1/shop.py": script, "r-2/shop.py": script, "r-2/job.py": job}
    commands = "r-1/shop.py", "r-1/shop.py", "r-2/job.py", "r-1/shop.py"
    results = [deploy(files, 0, [command]) for command in commands]
    assert results == ["2 miss", "2 hit", "", "2 miss"]


def test_invalidating_reaches_the_workers_of_another_deploy(deploy):
    files = {
        "main.py": """
            import tax
            price = cached(lambda: tax.rate)
            price.invalidate() if sys.argv[1:] else report(price)
            """,
        "tax.py": "rate = RATE",
    }
    assert [deploy(files, rate) for rate in (2, 3, 2)] == ["2 miss", "3 miss", "2 hit"]
    deploy(files, 3, ["main.py", "invalidate"])
    assert deploy(files, 2) == "2 miss"


def test_a_renamed_class_is_a_miss_under_a_name(deploy):
    files = {
        "main.py": """
            import warnings
            warnings.simplefilter("ignore", slabcache.CacheWarning)
            class OrderRATE:
                def __str__(self): return "RATE"
            report(slabcache.cached(cache, name="order")(OrderRATE))
            """
    }
    assert [deploy(files, rate) for rate in (2, 3, 3)] == ["2 miss", "3 miss", "3 hit"]
