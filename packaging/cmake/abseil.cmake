# The part of dependencies.cmake that gets abseil.

include(CheckCXXSourceCompiles)

# Sets `is_installed` to whether there is an abseil that will do.
function(slabcache_find_abseil)
  set(is_installed FALSE PARENT_SCOPE)
  # Importing a target would clash with a parent project's own of that name.
  if(NOT SLABCACHE_SYSTEM_LIBRARIES OR TARGET absl::strings)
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
  set(CMAKE_REQUIRED_LIBRARIES absl::status)
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles([[
    #include "absl/status/status.h"
    int main() { return absl::ErrnoToStatus(1, "?").ToString().empty(); }
  ]] slabcache_abseil_links)
  if(slabcache_abseil_links)
    message(STATUS "slabcache: abseil-cpp from ${absl_DIR}")
    set(is_installed TRUE PARENT_SCOPE)
  else()
    message(STATUS "slabcache: passing over the abseil in ${absl_DIR}, "
                   "which is older than 20220623 or built for another C++ library")
  endif()
  unset(slabcache_abseil_links CACHE) # absl_DIR may change.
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
function(slabcache_compile_abseil)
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
  slabcache_compile_pinned(abseil-cpp . ${files})
  if(APPLE)
    target_sources(slabcache_abseil-cpp PRIVATE packaging/cmake/time_zone_lookup.cc)
  endif()
  target_precompile_headers(slabcache_abseil-cpp PRIVATE ${standard_headers})
endfunction()

slabcache_find_abseil()
if(is_installed)
  set(parts absl::btree absl::flat_hash_map absl::flat_hash_set absl::status absl::statusor
            absl::str_format absl::strings absl::time)
  target_link_libraries(slabcache_dependencies INTERFACE ${parts})
  slabcache_abseil_files(files ${parts})
  list(APPEND runtime_libraries ${files})
  # GCC would ignore the precompiled headers if a plain -include came before them.
  set(overloads "${PROJECT_SOURCE_DIR}/packaging/old_abseil.h")
  if(CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_compile_options(slabcache_dependencies INTERFACE "-include${overloads}")
  else()
    target_precompile_headers(slabcache_dependencies INTERFACE "${overloads}")
  endif()
else()
  slabcache_use_pinned(abseil-cpp slabcache_dependencies . LICENSE)
  slabcache_compile_abseil()
  list(APPEND pinned_objects $<TARGET_OBJECTS:slabcache_abseil-cpp>)
endif()
