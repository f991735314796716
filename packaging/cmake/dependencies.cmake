# Finds each library on the system, or else compiles its pinned source. It defines:
#
#   slabcache_dependencies          what the library's code compiles and links with
#   slabcache_command_dependencies  what the command adds to that
#   pinned_objects                  what is compiled into the library
#   cxx_runtime                     the libraries that C++ code needs
#   runtime_libraries               what a program must link beside libslabcache.a
#   notices                         a file with the licences of the pinned sources

include("${CMAKE_CURRENT_LIST_DIR}/abseil.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/pinned.cmake")

add_library(slabcache_dependencies INTERFACE)
add_library(slabcache_command_dependencies INTERFACE)
set(pinned_objects "")
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
set(runtime_libraries ${cxx_runtime} -pthread)

# Sets `variable` to whether the library is installed and wanted, and uses it if so.
function(slabcache_use_installed name header library variable)
  set(${variable} FALSE PARENT_SCOPE)
  if(NOT SLABCACHE_SYSTEM_LIBRARIES)
    return()
  endif()
  string(TOUPPER SLABCACHE_${library} prefix)
  find_path(${prefix}_HEADERS ${header} PATH_SUFFIXES ${name})
  find_library(${prefix}_LIBRARY ${CMAKE_SHARED_LIBRARY_PREFIX}${library}${CMAKE_SHARED_LIBRARY_SUFFIX})
  if(${prefix}_HEADERS AND ${prefix}_LIBRARY)
    message(STATUS "slabcache: ${name} from ${${prefix}_LIBRARY}")
    target_include_directories(slabcache_dependencies SYSTEM INTERFACE "${${prefix}_HEADERS}")
    set(${variable} TRUE PARENT_SCOPE)
  endif()
endfunction()

# abseil
set(is_installed FALSE)
if(SLABCACHE_SYSTEM_LIBRARIES)
  slabcache_find_abseil(is_installed)
endif()
if(is_installed)
  message(STATUS "slabcache: abseil-cpp from ${absl_DIR}")
  set(parts absl::btree absl::flat_hash_map absl::flat_hash_set absl::status absl::statusor
            absl::str_format absl::strings absl::time)
  target_link_libraries(slabcache_dependencies INTERFACE ${parts})
  slabcache_abseil_files(files ${parts})
  list(APPEND runtime_libraries ${files})
else()
  slabcache_use_pinned(abseil-cpp slabcache_dependencies . LICENSE)
  slabcache_compile_abseil(slabcache_abseil)
  list(APPEND pinned_objects $<TARGET_OBJECTS:slabcache_abseil>)
endif()

# mimalloc
slabcache_use_installed(mimalloc mimalloc.h mimalloc is_installed)
if(is_installed)
  # A system's mimalloc also defines malloc and operator new. The first library
  # that has them wins, so the C and C++ runtimes must come before it.
  list(APPEND runtime_libraries c "${SLABCACHE_MIMALLOC_LIBRARY}")
else()
  slabcache_use_pinned(mimalloc slabcache_dependencies include LICENSE)
  slabcache_compile_pinned(mimalloc slabcache_mimalloc include src/static.c)
  slabcache_read_bazel_list(bazel/mimalloc.BUILD local_defines definitions)
  target_compile_definitions(slabcache_mimalloc PRIVATE ${definitions})
  list(APPEND pinned_objects $<TARGET_OBJECTS:slabcache_mimalloc>)
endif()

# libmd
slabcache_use_installed(libmd md5.h md is_installed)
if(is_installed)
  list(APPEND runtime_libraries "${SLABCACHE_MD_LIBRARY}")
else()
  slabcache_use_pinned(libmd slabcache_dependencies include COPYING)
  slabcache_compile_pinned(libmd slabcache_md include src/md5.c)
  slabcache_read_bazel_list(bazel/libmd.BUILD defines definitions)
  target_compile_definitions(slabcache_md PRIVATE ${definitions})
  target_compile_definitions(slabcache_dependencies INTERFACE ${definitions})
  # Byte order is the one thing that md5.c needs from its configure script.
  string(COMPARE EQUAL "${CMAKE_C_BYTE_ORDER}" BIG_ENDIAN WORDS_BIGENDIAN)
  file(CONFIGURE OUTPUT libmd/config.h CONTENT "#cmakedefine WORDS_BIGENDIAN 1\n")
  target_include_directories(slabcache_md PRIVATE "${PROJECT_BINARY_DIR}/libmd")
  list(APPEND pinned_objects $<TARGET_OBJECTS:slabcache_md>)
endif()

# xxHash
set(is_installed FALSE)
if(SLABCACHE_SYSTEM_LIBRARIES)
  find_path(SLABCACHE_XXHASH_HEADERS xxhash.h)
  if(SLABCACHE_XXHASH_HEADERS)
    # XXH3's results, which files and routes depend on, were fixed in 0.8.
    file(STRINGS "${SLABCACHE_XXHASH_HEADERS}/xxhash.h" is_installed
         REGEX "define +XXH_VERSION_(MAJOR +[1-9]|MINOR +([89]|[1-9][0-9]))")
  endif()
endif()
if(is_installed)
  message(STATUS "slabcache: xxhash from ${SLABCACHE_XXHASH_HEADERS}")
  target_include_directories(slabcache_dependencies SYSTEM INTERFACE "${SLABCACHE_XXHASH_HEADERS}")
else()
  slabcache_use_pinned(xxhash slabcache_dependencies . LICENSE)
endif()
slabcache_read_bazel_list(bazel/xxhash.BUILD defines definitions)
target_compile_definitions(slabcache_dependencies INTERFACE ${definitions})

target_link_libraries(slabcache_dependencies INTERFACE ${runtime_libraries})
if(NOT SLABCACHE_BUILD_COMMAND)
  return()
endif()

# CLI11
set(CLI11_FOUND FALSE)
if(SLABCACHE_SYSTEM_LIBRARIES)
  find_package(CLI11 2.1 CONFIG QUIET)
endif()
if(CLI11_FOUND)
  message(STATUS "slabcache: cli11 from ${CLI11_DIR}")
  target_link_libraries(slabcache_command_dependencies INTERFACE CLI11::CLI11)
else()
  slabcache_use_pinned(cli11 slabcache_command_dependencies include LICENSE)
  slabcache_compile_pinned(cli11 slabcache_cli11 include src/Precompile.cpp)
  slabcache_read_bazel_list(bazel/cli11.BUILD defines definitions)
  target_compile_definitions(slabcache_cli11 PUBLIC ${definitions})
  slabcache_read_bazel_list(bazel/cli11.BUILD copts options)
  target_compile_options(slabcache_cli11 PRIVATE ${options})
  target_link_libraries(slabcache_command_dependencies INTERFACE
    slabcache_cli11 $<TARGET_OBJECTS:slabcache_cli11>)
endif()

# nlohmann/json
set(nlohmann_json_FOUND FALSE)
if(SLABCACHE_SYSTEM_LIBRARIES)
  find_package(nlohmann_json 3.11 CONFIG QUIET)
endif()
if(nlohmann_json_FOUND)
  message(STATUS "slabcache: nlohmann_json from ${nlohmann_json_DIR}")
  target_link_libraries(slabcache_command_dependencies INTERFACE nlohmann_json::nlohmann_json)
else()
  slabcache_use_pinned(nlohmann_json slabcache_command_dependencies single_include LICENSE.MIT)
endif()
