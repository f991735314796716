# The two ways to get abseil, for dependencies.cmake.

include(CheckCXXSourceCompiles)

# Sets `variable` to whether an abseil is installed that will do.
function(slabcache_find_abseil variable)
  set(${variable} FALSE PARENT_SCOPE)
  # Importing a target would clash with a parent project's own of that name.
  if(TARGET absl::strings)
    return()
  endif()
  find_package(absl CONFIG QUIET)
  if(NOT absl_FOUND)
    return()
  endif()
  # Each program that links libslabcache.a would have to put a static one's
  # archives in order.
  get_target_property(type absl::status TYPE)
  if(NOT type STREQUAL SHARED_LIBRARY)
    message(STATUS "slabcache: passing over the abseil in ${absl_DIR}, which is static")
    return()
  endif()
  # Debian 12's, for one, was built with a string_view type of its own.
  set(CMAKE_REQUIRED_LIBRARIES absl::status)
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles([[
    #include <string_view>
    #include "absl/status/status.h"
    int main() { return absl::UnknownError(std::string_view("?")).ok(); }
  ]] takes_std_string_view)
  if(NOT takes_std_string_view)
    message(STATUS "slabcache: passing over the abseil in ${absl_DIR}, which does not take std::string_view")
  endif()
  set(${variable} ${takes_std_string_view} PARENT_SCOPE)
  unset(takes_std_string_view CACHE) # absl_DIR may change.
endfunction()

# Sets `variable` to the files of these imported targets, and of all that they link.
function(slabcache_abseil_files variable)
  set(seen "")
  set(files "")
  while(ARGN)
    list(POP_FRONT ARGN target)
    if(target IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${target})
    get_target_property(type ${target} TYPE)
    if(NOT type STREQUAL INTERFACE_LIBRARY)
      get_target_property(file ${target} LOCATION)
      list(APPEND files "${file}")
    endif()
    get_target_property(needs ${target} INTERFACE_LINK_LIBRARIES)
    string(REGEX MATCHALL "absl::[a-z0-9_]+" needs "${needs}")
    list(APPEND ARGN ${needs})
  endwhile()
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Compiles what absl::Status and the containers reach. That includes absl/time,
# through Cord's mutex. The linker then takes only the objects that are used.
function(slabcache_compile_abseil target)
  set(folders base container crc debugging hash numeric profiling status strings synchronization time types)
  list(TRANSFORM folders REPLACE ".+" "${SLABCACHE_SOURCES}/abseil-cpp/absl/\\0/*.cc")
  file(GLOB_RECURSE files RELATIVE "${SLABCACHE_SOURCES}/abseil-cpp" ${folders})
  # Tests with their helpers, programs, and files for Windows.
  list(FILTER files EXCLUDE REGEX "test|benchmark|fuzz|matchers|pow10_helper|print_hash_of|_win\\.")
  # Parts that nothing here calls. Most need absl/log.
  list(FILTER files EXCLUDE REGEX
       "failure_signal_handler|generic_printer|profile_builder|profiling/hashtable|status_builder")
  if(APPLE)
    list(FILTER files EXCLUDE REGEX time_zone_lookup)
  endif()
  slabcache_compile_pinned(abseil-cpp ${target} . ${files})
  if(APPLE)
    target_sources(${target} PRIVATE packaging/cmake/time_zone_lookup.cc)
  endif()
  target_precompile_headers(${target} PRIVATE ${standard_headers})
endfunction()
