# How everything is compiled and linked. The settings reach no parent project.

include("${CMAKE_CURRENT_LIST_DIR}/bazel_lists.cmake")
foreach(name WARNINGS LIBRARY_FLAGS ENGINE_FLAGS SHARED_LIBRARY_FLAGS)
  slabcache_read_bazel_list(bazel/flags.bzl ${name} ${name})
endforeach()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# A parent project may have set these three. Hidden symbols would leave nothing
# to export, seal.sh cannot edit bitcode, and files reuse their private names.
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_UNITY_BUILD OFF)

# By CMake's default, with no build type and no flags, nothing would be optimised.
get_directory_property(parents_options COMPILE_OPTIONS)
if(NOT "${CMAKE_CXX_FLAGS};${parents_options}" MATCHES "(^|[ ;])-O")
  add_compile_options("$<$<CONFIG:>:-O2;-DNDEBUG>")
endif()
add_compile_options(-ffunction-sections -fdata-sections)
if(NOT PROJECT_IS_TOP_LEVEL)
  # The parent's warnings, or its -fno-exceptions, are meant for its own code.
  add_compile_options(-w -fexceptions $<$<COMPILE_LANGUAGE:CXX>:-frtti>)
endif()

# Parsing these takes most of a file's time, so they are precompiled.
set(standard_headers <algorithm> <atomic> <chrono> <functional> <memory> <mutex>
                     <optional> <ostream> <set> <span> <string> <vector>)
set(common_headers ${standard_headers} <absl/status/statusor.h> <absl/strings/str_cat.h>)

if(APPLE)
  set(drop_unused_code -Wl,-dead_strip)
  # Some of the flags mean something only for ELF.
  add_compile_options(-Wno-unused-command-line-argument)
else()
  set(drop_unused_code -Wl,--gc-sections)
endif()

# Has a shared library or module export only the symbols that match the pattern.
# On Linux the version script says which those are.
function(slabcache_export_only target pattern version_script)
  target_link_options(${target} PRIVATE ${drop_unused_code})
  if(APPLE AND NOT CMAKE_CROSSCOMPILING) # Only Apple's own linker has the option.
    target_link_options(${target} PRIVATE -Wl,-exported_symbol,_${pattern})
  elseif(NOT APPLE)
    target_link_options(${target} PRIVATE "-Wl,--version-script=${version_script}" ${SHARED_LIBRARY_FLAGS})
  endif()
endfunction()
