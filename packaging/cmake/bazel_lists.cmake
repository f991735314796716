# Lets this build take its flags from Bazel's files, so that each is written once.

# Sets `variable` to the strings of the file's first `name = [...]`.
function(slabcache_read_bazel_list file name variable)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${file}")
  file(READ "${PROJECT_SOURCE_DIR}/${file}" text)
  string(REGEX REPLACE "#[^\n]*" "" text "${text}")
  if(NOT text MATCHES "[\n ]${name} = .([^]]*)")
    message(FATAL_ERROR "${file} has no list named ${name}")
  endif()
  string(REGEX MATCHALL "\"[^\"]*\"" strings "${CMAKE_MATCH_1}")
  string(REPLACE "\"" "" strings "${strings}")
  set(${variable} "${strings}" PARENT_SCOPE)
endfunction()
