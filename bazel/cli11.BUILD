load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(["LICENSE"])

cc_library(
    name = "cli11",
    srcs = ["src/Precompile.cpp"],
    hdrs = glob(["include/**/*.hpp"]),
    copts = ["-Os"],
    defines = ["CLI11_COMPILE"],
    includes = ["include"],
)
