load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(["COPYING"])

# Byte order is the one thing that md5.c needs from its configure script.
genrule(
    name = "config",
    outs = ["include/config.h"],
    cmd = """cat >$@ <<END
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define WORDS_BIGENDIAN 1
#endif
END""",
)

cc_library(
    name = "md5",
    srcs = [
        "include/config.h",
        "src/md5.c",
    ],
    hdrs = ["include/md5.h"],
    # Renamed, so that a host can link libslabcache.a beside its own MD5.
    defines = [
        "MD5Final=SlabcacheMd5Final",
        "MD5Init=SlabcacheMd5Init",
        "MD5Pad=SlabcacheMd5Pad",
        "MD5Transform=SlabcacheMd5Transform",
        "MD5Update=SlabcacheMd5Update",
    ],
    includes = ["include"],
)
