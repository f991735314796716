workspace(name = "slabcache")

load("//bazel:offline.bzl", "offline_dependencies")

offline_dependencies()

# For `./dev bench` alone, which installs it.
new_local_repository(
    name = "rocksdb",
    build_file = "//tools/bench:rocksdb.BUILD",
    path = ".deps/rocksdb",
)
