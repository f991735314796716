# The engine's and the sharing tests, for the toolchains that Bazel does not
# drive. `./dev platforms` builds and runs them.

set(SLABCACHE_TESTS_LEFT_OUT "" CACHE STRING "Files that name the test cases to leave out")
set(tests "${PROJECT_SOURCE_DIR}/tests")

# The library is as it is installed. The tests' own code is quicker to run
# unoptimised than to optimise.
add_compile_options(-O0 -U_FORTIFY_SOURCE)

slabcache_source(doctest doctest)
add_library(doctest OBJECT "${doctest}/doctest/parts/doctest.cpp" ../support/skip_listener.cc)
target_include_directories(doctest SYSTEM PUBLIC "${doctest}")
set_source_files_properties("${doctest}/doctest/parts/doctest.cpp" PROPERTIES
  COMPILE_OPTIONS "-w;-DDOCTEST_CONFIG_IMPLEMENT_WITH_MAIN")

set(left_out "")
foreach(file IN LISTS SLABCACHE_TESTS_LEFT_OUT)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} names REGEX "^[^#]")
  list(APPEND left_out ${names})
endforeach()
list(TRANSFORM left_out REPLACE "," "?")
list(JOIN left_out "," left_out)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE doctest)
  add_test(NAME ${name} COMMAND ${name} "--test-case-exclude=${left_out}")
endfunction()

file(GLOB engine CONFIGURE_DEPENDS "${tests}/engine/*.cc")
# These need flags of their own, or replace a function of glibc's.
list(FILTER engine EXCLUDE REGEX "/(cpp17|heap|system_clock)_test.cc$")
add_test_program(engine_test ${engine} thread_exit_test.cc ../support/values.cc)

file(GLOB sharing CONFIGURE_DEPENDS "${tests}/sharing/*.cc")
if(variant STREQUAL posix)
  list(APPEND sharing posix_test.cc)
endif()
add_test_program(sharing_test ${sharing} ../support/values.cc ../../tools/testbed/subprocess.cc)
# Where Bazel would put the command.
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/tools")
file(CREATE_LINK "${PROJECT_BINARY_DIR}/slabcache" "${CMAKE_CURRENT_BINARY_DIR}/tools/slabcache" SYMBOLIC)
add_dependencies(sharing_test slabcache_command)

add_test_program(no_fallocate_test no_fallocate_test.cc)

foreach(name engine_test no_fallocate_test sharing_test)
  target_link_libraries(${name} PRIVATE slabcache_internal)
endforeach()
target_precompile_headers(engine_test PRIVATE
  ${common_headers} <filesystem> <fstream> <map> <random> <thread> <doctest/doctest.h>
  glibc_macros.h)
target_precompile_headers(sharing_test REUSE_FROM engine_test)

add_test_program(dlopen_test ../packaging/dlopen_test.cc)
target_link_libraries(dlopen_test PRIVATE slabcache_headers ${CMAKE_DL_LIBS} -pthread)
add_dependencies(dlopen_test slabcache_shared)
set_tests_properties(dlopen_test PROPERTIES WORKING_DIRECTORY "${PROJECT_BINARY_DIR}")

add_executable(worker worker.c)
target_link_libraries(worker PRIVATE slabcache::slabcache)

add_custom_target(platform_tests DEPENDS dlopen_test engine_test no_fallocate_test sharing_test worker)
