"""The project's compiler and linker flags. The CMake build reads these lists too."""

WARNINGS = [
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
]

LIBRARY_FLAGS = [
    # Nothing overrides our functions at load time, so they may be inlined.
    "-fno-semantic-interposition",
]

TEST_FLAGS = [
    # Assertion macros are slow to optimise and gain nothing from it.
    "-O0",
    "-U_FORTIFY_SOURCE",
]

ENGINE_FLAGS = [
    # Each of these saves a get a few instructions.
    "-fno-plt",
    "-fomit-frame-pointer",
    # A vector load of two fields that were just stored one by one must wait
    # until all earlier stores, cache misses included, are done.
    "-fno-tree-slp-vectorize",
]

SHARED_LIBRARY_FLAGS = [
    # Calls within the library are direct.
    "-Wl,-Bsymbolic",
    # Fork and thread-exit handlers point into the library, so dlclose() must
    # leave it mapped.
    "-Wl,-z,nodelete",
]
