"""Dependencies for builds with Bazel's downloads off. `./dev` unpacks them."""

def _stand_in_impl(context):
    for path, text in context.attr.files.items():
        context.file(path.rpartition("/")[0] + "/BUILD")
    for path, text in context.attr.files.items():
        context.file(path, text)

# Stands in for a rule set whose rules Bazel 7 still has built in.
_stand_in = repository_rule(_stand_in_impl, attrs = {"files": attr.string_dict()})

def _forward(*rules):
    return "".join([
        "def {0}(**arguments):\n    native.{0}(**arguments)\n".format(rule)
        for rule in rules
    ])

def _compilers(*names):
    return "".join([
        """config_setting(
    name = "{0}",
    flag_values = {{"@bazel_tools//tools/cpp:compiler": "{0}"}},
    visibility = ["//visibility:public"],
)
""".format(name)
        for name in names
    ])

def offline_dependencies(name = ".deps"):
    """Declares every repository that the build uses.

    Args:
      name: the folder that holds the unpacked sources.
    """
    _stand_in(name = "rules_cc", files = {
        "cc/cc_binary.bzl": _forward("cc_binary"),
        "cc/cc_library.bzl": _forward("cc_library"),
        "cc/cc_test.bzl": _forward("cc_test"),
        "cc/common/cc_common.bzl": 'load(":native.bzl", "native_cc_common")\ncc_common = native_cc_common\n',
        "cc/common/cc_info.bzl": 'load(":native.bzl", "NativeCcInfo")\nCcInfo = NativeCcInfo\n',
        "cc/common/native.bzl": "NativeCcInfo = CcInfo\nnative_cc_common = cc_common\n",
        "cc/compiler/BUILD": _compilers("clang", "clang-cl", "emscripten", "gcc", "msvc-cl"),
        "cc/defs.bzl": _forward("cc_binary", "cc_import", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"),
    })
    _stand_in(name = "rules_python", files = {"python/defs.bzl": _forward("py_binary", "py_test")})
    _stand_in(name = "rules_shell", files = {"shell/sh_test.bzl": _forward("sh_test")})
    for source in ["abseil-cpp", "bazel_skylib", "doctest"]:
        native.local_repository(name = source, path = name + "/" + source)
    for source in ["cli11", "libmd", "mimalloc", "nlohmann_json", "xxhash"]:
        native.new_local_repository(
            name = source,
            path = name + "/" + source,
            build_file = str(Label("//bazel:%s.BUILD" % source)),
        )
