# The extension module. pip builds it through ../../pyproject.toml, as a part of
# the top-level project.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
set(SLABCACHE_PYTHON_SUFFIX "" CACHE STRING "Ends the module's name, in place of this Python's suffix")

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(_native FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_native PRIVATE slabcache_internal)
target_compile_options(_native PRIVATE -O3 -fno-plt)
# Calls reach this module's engine directly, whatever other copy the process has.
slabcache_export_only(_native PyInit__native "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

if(SLABCACHE_PYTHON_SUFFIX)
  set_target_properties(_native PROPERTIES SUFFIX "${SLABCACHE_PYTHON_SUFFIX}")
endif()

install(TARGETS _native LIBRARY DESTINATION slabcache)
install(FILES "${notices}" DESTINATION slabcache)
install(TARGETS slabcache_command RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}")
