"""A static library that hides everything but its own API."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def _sealed_archive_impl(context):
    toolchain = find_cpp_toolchain(context)
    archives = [
        library.pic_static_library or library.static_library
        for linker_input in context.attr.library[CcInfo].linking_context.linker_inputs.to_list()
        for library in linker_input.libraries
    ]
    context.actions.run(
        executable = context.file._script,
        arguments = [context.attr.prefix] + [file.path for file in [context.outputs.out] + archives],
        env = {
            "AR": toolchain.ar_executable,
            "LD": toolchain.ld_executable,
            "NM": toolchain.nm_executable,
            "OBJCOPY": toolchain.objcopy_executable,
        },
        use_default_shell_env = True,
        inputs = depset(archives, transitive = [toolchain.all_files]),
        outputs = [context.outputs.out],
        mnemonic = "SealArchive",
    )

sealed_archive = rule(
    _sealed_archive_impl,
    doc = "Merges a library with its dependencies, leaving global only the symbols with a prefix.",
    attrs = {
        "library": attr.label(mandatory = True, providers = [CcInfo]),
        "out": attr.output(mandatory = True),
        "prefix": attr.string(mandatory = True),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_script": attr.label(default = ":seal.sh", allow_single_file = True),
    },
    toolchains = use_cpp_toolchain(),
)
