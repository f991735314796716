# Builds the extension module. pip runs this through ../../pyproject.toml.
cmake_minimum_required(VERSION 3.20)
project(slabcache_python LANGUAGES CXX)

# Bazel compiles the engine, as it does for every other user.
set(engine "${CMAKE_CURRENT_BINARY_DIR}/engine")
execute_process(COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install-engine" "${engine}"
                COMMAND_ERROR_IS_FATAL ANY)
include("${engine}/lib/cmake/slabcache/slabcacheConfig.cmake")

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS
  native/cache.cc
  native/codec.cc
  native/handle.cc
  native/interpreter.cc
  native/module.cc
  native/plain_text.cc
  native/router.cc
  native/slots.cc)
target_compile_features(_native PRIVATE cxx_std_20)
target_link_libraries(_native PRIVATE slabcache::static)
target_compile_options(_native PRIVATE -Wall -Wextra -Wno-missing-field-initializers -fno-plt)
# Calls reach this module's engine directly, whatever other copy the process has.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

install(TARGETS _native LIBRARY DESTINATION slabcache)
install(FILES "${engine}/share/doc/slabcache/NOTICES" DESTINATION slabcache)
install(PROGRAMS "${engine}/bin/slabcache" DESTINATION "${SKBUILD_SCRIPTS_DIR}")
