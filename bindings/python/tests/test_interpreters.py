"""Several interpreters in one process, as mod_wsgi makes them."""

import sysconfig

import pytest

IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))

RUNNER = """
    import sys
    if sys.version_info >= (3, 13):
        import _interpreters as interpreters
        def create():
            return interpreters.create("legacy")
    else:
        import _xxsubinterpreters as interpreters
        def create():
            return interpreters.create(isolated=False)

    def run(interpreter, source):
        if interpreter is None:
            exec(source, globals())
        else:
            failure = interpreters.run_string(interpreter, source)
            assert failure is None, failure

    USE = '''if True:
        import contextlib, slabcache, threading, warnings
        warnings.simplefilter("ignore", slabcache.CacheWarning)
        cache = slabcache.Cache(memory_mb=2)
        cache["large"] = bytearray(2**19)
        assert cache.pop("large") == bytes(2**19)
        cache.set_raw("old", b"no pickle", flags=1)
        assert cache.get_or_load("old", threading.Lock).acquire()
        once = slabcache.cached(cache)(lambda number: 1 / number)
        cache.set_raw(once.cache_key(1), b"no pickle", flags=1)
        assert once(1) == once(1) == 1
        for failing in once, lambda: once(0), lambda: cache.touch("a", "soon"):
            with contextlib.suppress(TypeError, ZeroDivisionError):
                assert failing() is NotImplemented
        try:
            slabcache.cached(cache)(lambda: cache.get(b""))()
        except slabcache.InvalidArgumentError:
            print("works", flush=True)
        '''
    IMPORT = '''if True:
        try:
            import slabcache
        except ImportError as error:
            print("interpreter" in str(error) and "refused", flush=True)
        '''
    first = None if sys.argv[1] == "main" else create()
    second = None if sys.argv[2] == "main" else create()
    run(first, USE)
    run(second, IMPORT)
    run(first, USE)
    if second is not None:
        interpreters.destroy(second)
    run(first, USE)
    if first is not None:
        interpreters.destroy(first)
"""


@pytest.mark.parametrize("order", ["main other", "other other", "other main"])
def test_a_second_interpreter_is_refused_and_the_first_unharmed(python, order):
    if IS_FREE_THREADED and not order.startswith("main"):
        pytest.skip("this Python refuses the import outside the main interpreter")
    output = python(RUNNER, *order.split())
    assert output.split() == ["works", "refused", "works", "works"]


@pytest.mark.skipif(not IS_FREE_THREADED, reason="Python has a GIL")
def test_importing_leaves_the_gil_off(python):
    assert python("import slabcache, sys; print(sys._is_gil_enabled())") == "False\n"
