"""One folder of the engine as a library."""

load("//bazel:flags.bzl", "ENGINE_FLAGS")
load("//bazel:rules.bzl", "slabcache_library")

def engine_layer(name, **arguments):
    slabcache_library(
        name = name,
        srcs = native.glob([name + "/*.cc"], allow_empty = True),
        hdrs = native.glob([name + "/*.h"]),
        copts = ENGINE_FLAGS,
        **arguments
    )
