# Compiles a dependency from its pinned source. None of their own builds is run,
# so a parent project may have its own copy of any.

include("${CMAKE_CURRENT_LIST_DIR}/sources.cmake")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS packaging/sources.txt)

if(EXISTS "${PROJECT_SOURCE_DIR}/third_party")
  set(folder "${PROJECT_SOURCE_DIR}/third_party")
else()
  set(folder "${CMAKE_BINARY_DIR}/_deps/slabcache-sources")
endif()
set(SLABCACHE_SOURCES "${folder}" CACHE PATH "Holds the pinned sources, or receives them")

set(notices "${PROJECT_BINARY_DIR}/NOTICES")
file(WRITE "${notices}" "")

# Fetches the source, puts its headers in reach of the target's users, and adds
# its licence to the notices.
function(slabcache_use_pinned name target headers licence)
  message(STATUS "slabcache: ${name} from its pinned source")
  slabcache_source(${name} source)
  if(NOT EXISTS "${source}/${licence}")
    message(FATAL_ERROR "${source} does not hold ${name}'s source. Remove it, and it is fetched.")
  endif()
  target_include_directories(${target} SYSTEM INTERFACE "${source}/${headers}")
  file(READ "${source}/${licence}" text)
  file(APPEND "${notices}" "==> ${name}/${licence} <==\n${text}\n")
endfunction()

# Makes the object library slabcache_NAME of these files, whose warnings are not
# ours to mend.
function(slabcache_compile_pinned name headers)
  set(target slabcache_${name})
  list(TRANSFORM ARGN PREPEND "${SLABCACHE_SOURCES}/${name}/")
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE "${SLABCACHE_SOURCES}/${name}/${headers}")
  target_compile_options(${target} PRIVATE -w)
endfunction()
