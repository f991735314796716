cmake_minimum_required(VERSION 3.16)
project(consumer ${LANGUAGE})

find_package(slabcache ${VERSION} REQUIRED)

foreach(library slabcache static)
  add_executable(with_${library} ${SOURCE})
  target_link_libraries(with_${library} PRIVATE slabcache::${library})
endforeach()
