load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(["LICENSE.MIT"])

cc_library(
    name = "json",
    hdrs = glob(["single_include/**/*.hpp"]),
    includes = ["single_include"],
)
