"""One folder of the engine as a library."""

load("//bazel:rules.bzl", "slabcache_library")

def engine_layer(name, **arguments):
    slabcache_library(
        name = name,
        srcs = native.glob([name + "/*.cc"], allow_empty = True),
        hdrs = native.glob([name + "/*.h"]),
        copts = [
            # Each of these saves a get a few instructions.
            "-fno-plt",
            "-fomit-frame-pointer",
            # A vector load of two fields that were just stored one by one must
            # wait until all earlier stores, cache misses included, are done.
            "-fno-tree-slp-vectorize",
        ],
        **arguments
    )
