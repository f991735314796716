load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(["LICENSE"])

# Built without MI_MALLOC_OVERRIDE, so the host keeps its own allocator.
cc_library(
    name = "mimalloc",
    srcs = ["src/static.c"],
    hdrs = glob(["include/**/*.h"]),
    copts = ["-w"],
    includes = ["include"],
    linkopts = ["-pthread"],
    textual_hdrs = glob(
        ["src/**"],
        exclude = ["src/static.c"],
    ),
)
