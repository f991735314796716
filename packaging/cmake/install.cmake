# Lays out what scripts/install does, from the same templates.

if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_INSTALL_LIBDIR)
  set(CMAKE_INSTALL_LIBDIR lib) # The same on every system, unless it is given.
endif()
include(GNUInstallDirs)
set(libraries "${CMAKE_INSTALL_LIBDIR}")
# The package files find everything from their own place.
file(RELATIVE_PATH LIBDIR "${CMAKE_INSTALL_PREFIX}/" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH INCLUDEDIR "${CMAKE_INSTALL_PREFIX}/" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(RELATIVE_PATH LIBDIR_TO_PREFIX "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_PREFIX}/")
string(REGEX REPLACE "/$" "" LIBDIR_TO_PREFIX "${LIBDIR_TO_PREFIX}")

set(VERSION ${PROJECT_VERSION})
if(APPLE)
  set(SHARED_LIBRARY libslabcache.${VERSION}.dylib)
  set(SONAME @rpath/libslabcache.0.dylib)
else()
  set(SHARED_LIBRARY libslabcache.so.${VERSION})
  set(SONAME libslabcache.so.0)
endif()
list(TRANSFORM runtime_libraries PREPEND -l REGEX "^[a-z]" OUTPUT_VARIABLE flags)
list(JOIN flags " " RUNTIME_LIBRARIES)
list(TRANSFORM cxx_runtime PREPEND -l OUTPUT_VARIABLE flags)
list(JOIN flags " " CXX_RUNTIME)

function(slabcache_install_template name folder)
  configure_file(packaging/${name}.in package_files/${name} @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/package_files/${name}" DESTINATION "${libraries}/${folder}")
endfunction()

# The system's libraries may lie where the loader does not look.
set_target_properties(slabcache_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS slabcache_shared LIBRARY DESTINATION "${libraries}")
install(FILES "${archive}" DESTINATION "${libraries}")
install(DIRECTORY engine/include/slabcache cluster/include/slabcache DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES LICENSE "${notices}" DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/slabcache")
slabcache_install_template(slabcache.pc pkgconfig)
slabcache_install_template(slabcacheConfig.cmake cmake/slabcache)
slabcache_install_template(slabcacheConfigVersion.cmake cmake/slabcache)

if(SLABCACHE_BUILD_COMMAND)
  set_target_properties(slabcache_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS slabcache_command RUNTIME DESTINATION "${CMAKE_INSTALL_BINDIR}")
endif()

if(SLABCACHE_BUILD_NEAR_CACHE)
  install(TARGETS slabcache_near ARCHIVE DESTINATION "${libraries}")
  install(DIRECTORY cluster/near/include/slabcache DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  slabcache_install_template(slabcache-near.pc pkgconfig)
endif()
