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
    local_defines = [
        # A huge page would cost 2 MiB for the first value that is handed out.
        "MI_NO_THP",
        "MI_PROFILE=0",
        "MI_STATS=0",
        # Static thread-local storage is scarce under dlopen().
        "MI_TLS_MODEL_PTHREADS=1",
    ],
    textual_hdrs = glob(
        ["src/**"],
        exclude = ["src/static.c"],
    ),
)
