"""The project's C++ rules: the standard ones, with more warnings."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_WARNINGS = ["-Wall", "-Wextra", "-Wno-missing-field-initializers"]

def slabcache_library(name, copts = [], **arguments):
    # Nothing overrides our functions at load time, so they may be inlined.
    cc_library(name = name, copts = _WARNINGS + ["-fno-semantic-interposition"] + copts, **arguments)

def slabcache_binary(name, copts = [], **arguments):
    cc_binary(name = name, copts = _WARNINGS + copts, **arguments)

def slabcache_test(name, srcs = None, deps = [], copts = [], **arguments):
    """A doctest program, by default from NAME.cc."""
    cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        # Assertion macros are slow to optimise and gain nothing from it.
        copts = _WARNINGS + ["-O1"] + copts,
        deps = deps + [
            "//tests/support:skip_listener",
            "@doctest//doctest",
            "@doctest//doctest:main",
        ],
        **arguments
    )
