# Finds each library on the system, or else compiles its pinned source. It defines:
#
#   slabcache_dependencies          what the library's code compiles and links with
#   slabcache_command_dependencies  what the command adds to that
#   pinned_objects                  what is compiled into the library
#   cxx_runtime                     the libraries that C++ code needs
#   runtime_libraries               what a program must link beside libslabcache.a
#   notices                         a file with the licences of the pinned sources

include("${CMAKE_CURRENT_LIST_DIR}/installed.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/pinned.cmake")

add_library(slabcache_dependencies INTERFACE)
add_library(slabcache_command_dependencies INTERFACE)
set(pinned_objects "")
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
set(runtime_libraries ${cxx_runtime} -pthread)

# It has no pinned source, so its absence is reported before anything is fetched.
if(SLABCACHE_BUILD_NEAR_CACHE)
  slabcache_require_libmemcached()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/abseil.cmake")

slabcache_use_installed_library(mimalloc mimalloc.h mimalloc)
if(is_installed)
  # A system's mimalloc also defines malloc and operator new. The first library
  # that has them wins, so the C and C++ runtimes must come before it.
  list(APPEND runtime_libraries c "${SLABCACHE_MIMALLOC_LIBRARY}")
else()
  slabcache_use_pinned(mimalloc slabcache_dependencies include LICENSE)
  slabcache_compile_pinned(mimalloc include src/static.c)
  slabcache_read_bazel_list(bazel/mimalloc.BUILD local_defines definitions)
  target_compile_definitions(slabcache_mimalloc PRIVATE ${definitions})
  list(APPEND pinned_objects $<TARGET_OBJECTS:slabcache_mimalloc>)
endif()

slabcache_use_installed_library(libmd md5.h md)
if(is_installed)
  list(APPEND runtime_libraries "${SLABCACHE_MD_LIBRARY}")
else()
  slabcache_use_pinned(libmd slabcache_dependencies include COPYING)
  slabcache_compile_pinned(libmd include src/md5.c)
  slabcache_read_bazel_list(bazel/libmd.BUILD defines definitions)
  target_compile_definitions(slabcache_libmd PRIVATE ${definitions})
  target_compile_definitions(slabcache_dependencies INTERFACE ${definitions})
  # Byte order is the one thing that md5.c needs from its configure script.
  string(COMPARE EQUAL "${CMAKE_C_BYTE_ORDER}" BIG_ENDIAN WORDS_BIGENDIAN)
  file(CONFIGURE OUTPUT libmd/config.h CONTENT "#cmakedefine WORDS_BIGENDIAN 1\n")
  target_include_directories(slabcache_libmd PRIVATE "${PROJECT_BINARY_DIR}/libmd")
  list(APPEND pinned_objects $<TARGET_OBJECTS:slabcache_libmd>)
endif()

slabcache_use_installed_xxhash()
if(NOT is_installed)
  slabcache_use_pinned(xxhash slabcache_dependencies . LICENSE)
endif()
slabcache_read_bazel_list(bazel/xxhash.BUILD defines definitions)
target_compile_definitions(slabcache_dependencies INTERFACE ${definitions})

target_link_libraries(slabcache_dependencies INTERFACE ${runtime_libraries})
if(NOT SLABCACHE_BUILD_COMMAND)
  return()
endif()

slabcache_use_installed_package(CLI11 2.1)
if(NOT is_installed)
  slabcache_use_pinned(cli11 slabcache_command_dependencies include LICENSE)
  slabcache_compile_pinned(cli11 include src/Precompile.cpp)
  slabcache_read_bazel_list(bazel/cli11.BUILD defines definitions)
  target_compile_definitions(slabcache_cli11 PUBLIC ${definitions})
  slabcache_read_bazel_list(bazel/cli11.BUILD copts options)
  target_compile_options(slabcache_cli11 PRIVATE ${options})
  target_link_libraries(slabcache_command_dependencies INTERFACE
    slabcache_cli11 $<TARGET_OBJECTS:slabcache_cli11>)
endif()

slabcache_use_installed_package(nlohmann_json 3.11)
if(NOT is_installed)
  slabcache_use_pinned(nlohmann_json slabcache_command_dependencies single_include LICENSE.MIT)
endif()
