"""The project's C++ rules: the standard ones, with more warnings and precompiled headers."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load(":flags.bzl", "LIBRARY_FLAGS", "TEST_FLAGS", "WARNINGS")

def _if_precompiling(values):
    return select({Label("//bazel:precompiles_headers"): values, "//conditions:default": []})

def _declare(rule, header, copts, deps = [], **arguments):
    rule(
        copts = WARNINGS + copts + _if_precompiling(["-Winvalid-pch", "-include", "$(execpath //bazel/precompiled:%s)" % header]),
        deps = deps + _if_precompiling([Label("//bazel/precompiled:" + header)]),
        **arguments
    )

def slabcache_library(name, copts = [], **arguments):
    _declare(cc_library, "optimized", LIBRARY_FLAGS + copts, name = name, **arguments)

def slabcache_binary(name, copts = [], **arguments):
    _declare(cc_binary, "optimized", copts, name = name, **arguments)

def slabcache_test(name, srcs = None, deps = [], optimize = False, **arguments):
    """A doctest program, by default from NAME.cc. Optimise one whose own loops are long."""
    _declare(
        cc_test,
        "optimized" if optimize else "unoptimized",
        ["-O1"] if optimize else TEST_FLAGS,
        name = name,
        srcs = srcs or [name + ".cc"],
        deps = deps + [
            "//tests/support:skip_listener",
            "@doctest//doctest",
            "@doctest//doctest:main",
        ],
        **arguments
    )
