# Finds dependencies on the system. Each slabcache_use_installed function sets
# `is_installed` to whether it took one.

# A shared library, whose file is left in SLABCACHE_<LIBRARY>_LIBRARY to be linked.
function(slabcache_use_installed_library name header library)
  set(is_installed FALSE PARENT_SCOPE)
  if(NOT SLABCACHE_SYSTEM_LIBRARIES)
    return()
  endif()
  string(TOUPPER SLABCACHE_${library} prefix)
  find_path(${prefix}_HEADERS ${header} PATH_SUFFIXES ${name})
  find_library(${prefix}_LIBRARY ${CMAKE_SHARED_LIBRARY_PREFIX}${library}${CMAKE_SHARED_LIBRARY_SUFFIX})
  if(${prefix}_HEADERS AND ${prefix}_LIBRARY)
    message(STATUS "slabcache: ${name} from ${${prefix}_LIBRARY}")
    target_include_directories(slabcache_dependencies SYSTEM INTERFACE "${${prefix}_HEADERS}")
    set(is_installed TRUE PARENT_SCOPE)
  endif()
endfunction()

function(slabcache_use_installed_xxhash)
  set(is_installed FALSE PARENT_SCOPE)
  if(NOT SLABCACHE_SYSTEM_LIBRARIES)
    return()
  endif()
  find_path(SLABCACHE_XXHASH_HEADERS xxhash.h)
  if(NOT SLABCACHE_XXHASH_HEADERS)
    return()
  endif()
  # XXH3's results, which files and routes depend on, were fixed in 0.8.
  file(STRINGS "${SLABCACHE_XXHASH_HEADERS}/xxhash.h" is_recent
       REGEX "define +XXH_VERSION_(MAJOR +[1-9]|MINOR +([89]|[1-9][0-9]))")
  if(is_recent)
    message(STATUS "slabcache: xxhash from ${SLABCACHE_XXHASH_HEADERS}")
    target_include_directories(slabcache_dependencies SYSTEM INTERFACE "${SLABCACHE_XXHASH_HEADERS}")
    set(is_installed TRUE PARENT_SCOPE)
  endif()
endfunction()

# A CMake package that the command needs.
function(slabcache_use_installed_package name version)
  set(is_installed FALSE PARENT_SCOPE)
  if(NOT SLABCACHE_SYSTEM_LIBRARIES)
    return()
  endif()
  find_package(${name} ${version} CONFIG QUIET)
  if(${name}_FOUND)
    message(STATUS "slabcache: ${name} from ${${name}_DIR}")
    target_link_libraries(slabcache_command_dependencies INTERFACE ${name}::${name})
    set(is_installed TRUE PARENT_SCOPE)
  endif()
endfunction()

# Sets SLABCACHE_MEMCACHED_HEADERS and SLABCACHE_MEMCACHED_LIBRARY, or stops.
function(slabcache_require_libmemcached)
  find_path(SLABCACHE_MEMCACHED_HEADERS libmemcached/memcached.h)
  find_library(SLABCACHE_MEMCACHED_LIBRARY memcached)
  set(version 0)
  if(SLABCACHE_MEMCACHED_HEADERS AND SLABCACHE_MEMCACHED_LIBRARY)
    file(STRINGS "${SLABCACHE_MEMCACHED_HEADERS}/libmemcached-1.0/configure.h" line REGEX VERSION_STRING)
    string(REGEX MATCH "[0-9.]+" version "${line}")
  endif()
  if(version VERSION_LESS 1.1.2)
    unset(SLABCACHE_MEMCACHED_HEADERS CACHE) # So that the next run looks again.
    unset(SLABCACHE_MEMCACHED_LIBRARY CACHE)
    message(FATAL_ERROR "The near cache needs libmemcached 1.1.2 or later. Install it "
                        "(libmemcached-dev on Debian), or add its prefix to CMAKE_PREFIX_PATH.")
  endif()
endfunction()
