"""Dependencies for builds with Bazel's downloads off. `./dev` unpacks them."""

def _native_rules_impl(context):
    context.file(context.attr.path.split("/")[0] + "/BUILD")
    context.file(context.attr.path, "".join([
        "def {0}(**arguments):\n    native.{0}(**arguments)\n".format(rule)
        for rule in context.attr.rules
    ]))

# Stands in for a rule set whose rules Bazel 7 still has built in.
_native_rules = repository_rule(
    _native_rules_impl,
    attrs = {"path": attr.string(), "rules": attr.string_list()},
)

def offline_dependencies(name = ".deps"):
    """Declares every repository that the build uses.

    Args:
      name: the folder that holds the unpacked sources.
    """
    _native_rules(
        name = "rules_cc",
        path = "cc/defs.bzl",
        rules = ["cc_binary", "cc_import", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"],
    )
    _native_rules(name = "rules_python", path = "python/defs.bzl", rules = ["py_binary", "py_test"])
    _native_rules(name = "rules_shell", path = "shell/sh_test.bzl", rules = ["sh_test"])
    for source in ["abseil-cpp", "bazel_skylib", "doctest"]:
        native.local_repository(name = source, path = name + "/" + source)
    for source in ["cli11", "libmd", "mimalloc", "nlohmann_json", "xxhash"]:
        native.new_local_repository(
            name = source,
            path = name + "/" + source,
            build_file = str(Label("//bazel:%s.BUILD" % source)),
        )
