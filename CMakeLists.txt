# The build for those who install or embed slabcache; docs/install.md has its
# options. Bazel is the build for development. This one takes its version, flags
# and pinned sources from the same files, and finds the rest by folder.
cmake_minimum_required(VERSION 3.21...4.1)

file(STRINGS MODULE.bazel version REGEX "^    version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS MODULE.bazel)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  # The level at which slabcache is tested and measured.
  set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "C flags of a Release build")
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "C++ flags of a Release build")
endif()
project(slabcache LANGUAGES C CXX)
# Given to project(), it would become the version of a parent that has none.
set(PROJECT_VERSION ${version})

option(SLABCACHE_BUILD_COMMAND "Build the slabcache command" ${PROJECT_IS_TOP_LEVEL})
option(SLABCACHE_BUILD_NEAR_CACHE "Build the near cache, which needs libmemcached" OFF)
option(SLABCACHE_BUILD_PYTHON "Build the Python module, as pip does" OFF)
option(SLABCACHE_BUILD_TESTS "Build the tests that ./dev platforms runs" OFF)
option(SLABCACHE_INSTALL "Give cmake --install slabcache's files" ${PROJECT_IS_TOP_LEVEL})
option(SLABCACHE_SYSTEM_LIBRARIES "Prefer installed libraries to the pinned sources" ON)
option(SLABCACHE_POSIX "Use the plain POSIX variant of platform/ even on Linux" OFF)

if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8 OR NOT (CMAKE_SYSTEM_NAME STREQUAL Linux OR APPLE))
  message(FATAL_ERROR "slabcache needs 64-bit Linux or macOS")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(WARNING "slabcache is tested with GCC 12 and later, and this is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

include(packaging/cmake/flags.cmake)
include(packaging/cmake/dependencies.cmake)

# Adds the sources in these folders, but not in those within them.
function(slabcache_add_folders target)
  list(TRANSFORM ARGN APPEND /*.cc)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
endfunction()

# Offers a target as slabcache::NAME. With an alias, a parent project could not
# install(EXPORT) a library of its own that links it.
function(slabcache_offer name target)
  add_library(slabcache::${name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(slabcache::${name} INTERFACE ${target})
endfunction()

add_library(slabcache_headers INTERFACE)
target_include_directories(slabcache_headers INTERFACE engine/include cluster/include)

# What slabcache's own code compiles with.
add_library(slabcache_private INTERFACE)
target_include_directories(slabcache_private INTERFACE .)
target_compile_options(slabcache_private INTERFACE ${WARNINGS} ${LIBRARY_FLAGS})
target_link_libraries(slabcache_private INTERFACE slabcache_headers slabcache_dependencies)

if(APPLE OR SLABCACHE_POSIX)
  set(variant posix)
  target_compile_definitions(slabcache_private INTERFACE SLABCACHE_POSIX)
else()
  set(variant linux)
endif()

# The library. Only the command uses engine/inspection.
file(GLOB_RECURSE layers CONFIGURE_DEPENDS engine/*/*.cc)
list(FILTER layers EXCLUDE REGEX "/engine/inspection/[^/]*$")
add_library(slabcache_layers OBJECT ${layers})
target_compile_options(slabcache_layers PRIVATE ${ENGINE_FLAGS})
add_library(slabcache_base OBJECT)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS lru/*.cc slab/*.cc sync/*.cc)
target_sources(slabcache_base PRIVATE ${sources})
slabcache_add_folders(slabcache_base cluster engine platform platform/${variant})
set(objects $<TARGET_OBJECTS:slabcache_layers> $<TARGET_OBJECTS:slabcache_base>)
foreach(part slabcache_layers slabcache_base)
  target_link_libraries(${part} PRIVATE slabcache_private)
  target_precompile_headers(${part} PRIVATE ${common_headers})
endforeach()

# With every symbol in reach, for the command, the Python module and the tests.
add_library(slabcache_internal STATIC ${objects} ${pinned_objects})
target_link_libraries(slabcache_internal PUBLIC slabcache_private)

add_library(slabcache_shared SHARED ${objects})
slabcache_offer(slabcache slabcache_shared)
set_target_properties(slabcache_shared PROPERTIES
  OUTPUT_NAME slabcache VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_libraries(slabcache_shared PUBLIC slabcache_headers PRIVATE slabcache_internal)
slabcache_export_only(slabcache_shared slabcache_* "${PROJECT_SOURCE_DIR}/packaging/libslabcache.map")

set(archive_folder "${PROJECT_BINARY_DIR}")
get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(is_multi_config)
  string(APPEND archive_folder /$<CONFIG>)
endif()
set(archive "${archive_folder}/libslabcache.a")
if(APPLE)
  # Hiding the other symbols needs ELF's tools.
  set(seal "${CMAKE_COMMAND}" -E copy $<TARGET_FILE:slabcache_internal> "${archive}")
else()
  # CMAKE_LINKER may be an lld that lacks --force-group-allocation.
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-prog-name=ld
                  OUTPUT_VARIABLE linker OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(seal "${CMAKE_COMMAND}" -E env
    "AR=${CMAKE_AR}" "LD=${linker}" "NM=${CMAKE_NM}" "OBJCOPY=${CMAKE_OBJCOPY}"
    sh "${PROJECT_SOURCE_DIR}/packaging/seal.sh" slabcache_ "${archive}"
    $<TARGET_FILE:slabcache_internal>)
endif()
add_custom_command(OUTPUT "${archive}"
                   COMMAND "${CMAKE_COMMAND}" -E make_directory "${archive_folder}" COMMAND ${seal}
                   DEPENDS slabcache_internal packaging/seal.sh VERBATIM)
add_custom_target(slabcache_archive ALL DEPENDS "${archive}")

# A file and not a target, so that a project that has only C can link it.
add_library(slabcache_static INTERFACE)
slabcache_offer(static slabcache_static)
add_dependencies(slabcache_static slabcache_archive)
target_link_libraries(slabcache_static INTERFACE slabcache_headers "${archive}" ${runtime_libraries})

if(SLABCACHE_BUILD_COMMAND)
  add_executable(slabcache_command)
  add_executable(slabcache::command ALIAS slabcache_command)
  set_target_properties(slabcache_command PROPERTIES OUTPUT_NAME slabcache)
  file(GLOB_RECURSE sources RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS tools/*.cc)
  list(FILTER sources EXCLUDE REGEX "^tools/(bench|testbed)/")
  include(tools/dump/page_files.cmake)
  target_sources(slabcache_command PRIVATE ${sources} "${page_files}")
  slabcache_add_folders(slabcache_command engine/inspection)
  target_link_libraries(slabcache_command PRIVATE slabcache_internal slabcache_command_dependencies)
  target_precompile_headers(slabcache_command PRIVATE
    ${common_headers} <CLI/CLI.hpp> <absl/strings/str_format.h>)
  target_link_options(slabcache_command PRIVATE ${drop_unused_code})
endif()

if(SLABCACHE_BUILD_NEAR_CACHE)
  add_library(slabcache_near STATIC)
  slabcache_offer(near slabcache_near)
  slabcache_add_folders(slabcache_near cluster/near)
  target_include_directories(slabcache_near PUBLIC cluster/near/include)
  target_include_directories(slabcache_near SYSTEM PRIVATE "${SLABCACHE_MEMCACHED_HEADERS}")
  target_link_libraries(slabcache_near
    PUBLIC slabcache_shared PRIVATE slabcache_private "${SLABCACHE_MEMCACHED_LIBRARY}")
endif()

if(SLABCACHE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/platforms)
endif()

if(SLABCACHE_BUILD_PYTHON)
  add_subdirectory(bindings/python)
elseif(SLABCACHE_NODE_HEADERS) # npm's build gives the folder that holds node_api.h.
  add_subdirectory(bindings/node)
elseif(SLABCACHE_INSTALL)
  include(packaging/cmake/install.cmake)
endif()
