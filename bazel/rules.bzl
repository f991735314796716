"""The project's C++ rules: the standard ones, with more warnings."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load(":flags.bzl", "LIBRARY_FLAGS", "WARNINGS")

def slabcache_library(name, copts = [], **arguments):
    cc_library(name = name, copts = WARNINGS + LIBRARY_FLAGS + copts, **arguments)

def slabcache_binary(name, copts = [], **arguments):
    cc_binary(name = name, copts = WARNINGS + copts, **arguments)

def slabcache_test(name, srcs = None, deps = [], copts = [], **arguments):
    """A doctest program, by default from NAME.cc."""
    cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        # Assertion macros are slow to optimise and gain nothing from it.
        copts = WARNINGS + ["-O1"] + copts,
        deps = deps + [
            "//tests/support:skip_listener",
            "@doctest//doctest",
            "@doctest//doctest:main",
        ],
        **arguments
    )
