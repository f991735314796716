"""Dependencies for builds with Bazel's downloads off. `./dev` unpacks them."""

def _stand_in_impl(context):
    for path, text in context.attr.files.items():
        context.file(path.rpartition("/")[0] + "/BUILD")
        context.file(path, text)

# Stands in for a rule set whose rules Bazel 7 still has built in.
_stand_in = repository_rule(_stand_in_impl, attrs = {"files": attr.string_dict()})

def _forward(*rules):
    return "".join([
        "def {0}(**arguments):\n    native.{0}(**arguments)\n".format(rule)
        for rule in rules
    ])

def offline_dependencies(name = ".deps"):
    """Declares every repository that the build uses.

    Args:
      name: the folder that holds the unpacked sources.
    """
    _stand_in(name = "rules_cc", files = {
        "cc/common/cc_info.bzl": 'load(":native.bzl", "NativeCcInfo")\nCcInfo = NativeCcInfo\n',
        "cc/common/native.bzl": "NativeCcInfo = CcInfo\n",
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
