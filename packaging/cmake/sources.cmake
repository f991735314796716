# Fetches the sources that packaging/sources.txt pins, each into a folder of its
# name under SLABCACHE_SOURCES. As a script, it fetches those named in NAMES.

# Sets `is_fetched`. Only a download that succeeds replaces the folder.
function(slabcache_download folder address checksum)
  if(FETCHCONTENT_FULLY_DISCONNECTED)
    return()
  endif()
  message(STATUS "Fetching ${address}")
  file(DOWNLOAD "${address}" "${folder}.partial/archive"
       STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 30)
  list(POP_FRONT status code)
  if(code EQUAL 0)
    file(SHA256 "${folder}.partial/archive" actual)
    if(NOT actual STREQUAL checksum)
      message(FATAL_ERROR "${address} has the SHA-256 ${actual}, and not ${checksum}")
    endif()
    file(ARCHIVE_EXTRACT INPUT "${folder}.partial/archive" DESTINATION "${folder}.partial/files")
    file(GLOB top "${folder}.partial/files/*")
    file(REMOVE_RECURSE "${folder}")
    file(RENAME "${top}" "${folder}")
    set(is_fetched TRUE PARENT_SCOPE)
  else()
    message(STATUS "Could not fetch it: ${status}")
  endif()
  file(REMOVE_RECURSE "${folder}.partial")
endfunction()

# Sets `variable` to the folder that holds the source.
function(slabcache_source name variable)
  set(packaging "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..")
  set(folder "${SLABCACHE_SOURCES}/${name}")
  set(${variable} "${folder}" PARENT_SCOPE)
  file(STRINGS "${packaging}/sources.txt" row REGEX "^${name} ")
  string(REPLACE " " ";" row "${row}")
  list(POP_FRONT row name address checksum debian_path debian_checksum)

  # A folder with no record was put there by the user, and is taken as it is.
  set(record "${folder}/.slabcache-pin")
  set(fetched ${checksum})
  if(EXISTS "${record}")
    file(READ "${record}" fetched)
  endif()
  if(EXISTS "${folder}" AND fetched STREQUAL checksum)
    return()
  endif()

  set(is_fetched FALSE)
  slabcache_download("${folder}" "${address}" ${checksum})
  if(NOT is_fetched)
    # Many build machines reach nothing but their package mirror.
    execute_process(COMMAND sh "${packaging}/debian-archive.sh"
                    OUTPUT_VARIABLE mirror OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(mirror)
      slabcache_download("${folder}" "${mirror}pool/main/${debian_path}" ${debian_checksum})
    endif()
  endif()
  if(NOT is_fetched)
    message(FATAL_ERROR "Could not fetch ${name}. Unpack ${address} as ${folder}, "
                        "or build from slabcache's source bundle, which needs no network.")
  endif()
  file(WRITE "${record}" ${checksum})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  foreach(name IN LISTS NAMES)
    slabcache_source(${name} folder)
  endforeach()
endif()
