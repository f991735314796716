workspace(name = "slabcache")

load("//bazel:offline.bzl", "offline_dependencies")

offline_dependencies()
