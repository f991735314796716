load("@rules_cc//cc:defs.bzl", "cc_library")

# Linked statically, so that RocksDB's inner calls go through no PLT. It needs
# the C++ library that it was built for.
cc_library(
    name = "rocksdb",
    srcs = [
        "lib/libbz2.so.1.0",
        "lib/liblz4.so.1",
        "lib/librocksdb.a",
        "lib/libsnappy.so.1",
        "lib/libstdc++.so.6",
        "lib/libz.so.1",
        "lib/libzstd.so.1",
    ],
    hdrs = glob(["include/rocksdb/**"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
