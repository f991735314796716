load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(["LICENSE"])

cc_library(
    name = "xxhash",
    hdrs = ["xxhash.h"],
    defines = ["XXH_INLINE_ALL"],
    includes = ["."],
)
