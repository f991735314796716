"""A precompiled header, which Bazel's C++ rules lack."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def _precompiled_header_impl(context):
    toolchain = find_cpp_toolchain(context)
    features = cc_common.configure_features(ctx = context, cc_toolchain = toolchain)

    # For `-include NAME`, both GCC and Clang look for NAME.gch beside it.
    header = context.actions.declare_file(context.label.name + ".h")
    compiled = context.actions.declare_file(header.basename + ".gch")
    context.actions.write(header, "".join(["#include <%s>\n" % name for name in context.attr.headers]))
    flags = context.fragments.cpp.copts + context.fragments.cpp.cxxopts + context.attr.copts
    source = header.path
    if toolchain.compiler == "clang":
        flags.append("-fpch-instantiate-templates")

        # Standard input, since Clang would record the header's path in this
        # action's sandbox, which later actions cannot see.
        source = "-"
    variables = cc_common.create_compile_variables(
        feature_configuration = features,
        cc_toolchain = toolchain,
        source_file = source,
        output_file = compiled.path,
        user_compile_flags = flags + ["-xc++-header"],
        use_pic = True,
    )
    action = {"action_name": "c++-compile", "feature_configuration": features}
    context.actions.run_shell(
        command = '"$@" <' + header.path,
        arguments = [cc_common.get_tool_for_action(**action)] +
                    cc_common.get_memory_inefficient_command_line(variables = variables, **action),
        use_default_shell_env = True,
        inputs = depset([header], transitive = [toolchain.all_files]),
        outputs = [compiled],
        mnemonic = "PrecompileHeader",
    )
    return [
        DefaultInfo(files = depset([header])),
        CcInfo(compilation_context = cc_common.create_compilation_context(headers = depset([header, compiled]))),
    ]

precompiled_header = rule(
    _precompiled_header_impl,
    doc = "Precompiles system headers. A target depends on it, and passes its location to -include.",
    attrs = {
        "copts": attr.string_list(doc = "Must agree with its users' on whether to optimise."),
        "headers": attr.string_list(mandatory = True),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
