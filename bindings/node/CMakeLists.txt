# The Node-API addon. install.js builds it as a part of the top-level project.
file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
add_library(slabcache_node MODULE ${sources})
set_target_properties(slabcache_node PROPERTIES PREFIX "" OUTPUT_NAME slabcache SUFFIX .node)
target_include_directories(slabcache_node SYSTEM PRIVATE "${SLABCACHE_NODE_HEADERS}")
target_compile_definitions(slabcache_node PRIVATE NAPI_VERSION=8)
target_compile_options(slabcache_node PRIVATE -O3 -fno-plt)
target_link_libraries(slabcache_node PRIVATE slabcache_internal)
# Calls reach this addon's engine directly, whatever other copy the process has.
slabcache_export_only(slabcache_node n*api_*_v1 "${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")
if(APPLE) # Node itself has the Node-API functions.
  target_link_options(slabcache_node PRIVATE -Wl,-undefined,dynamic_lookup)
endif()

install(TARGETS slabcache_node LIBRARY DESTINATION .)
install(FILES "${notices}" DESTINATION .)
