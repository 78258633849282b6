# Finds each library under CMAKE_PREFIX_PATH or on the system, and gathers them as `libraries`.
find_package(Threads REQUIRED)
add_library(libraries INTERFACE)

function(tarn_library name header)
  find_path(${name}_INCLUDE ${header} PATH_SUFFIXES quickjs HINTS ${TARN_NPM_FILES} REQUIRED)
  find_library(${name}_LIBRARY ${name} PATH_SUFFIXES quickjs REQUIRED)
  target_include_directories(libraries SYSTEM INTERFACE ${${name}_INCLUDE})
  target_link_libraries(libraries INTERFACE ${${name}_LIBRARY})
endfunction()

set(TARN_NPM_FILES ${PROJECT_SOURCE_DIR}/.deps/npm CACHE PATH
    "The folder with duckdb.h and with bundle.js of @dataform/core")

tarn_library(duckdb duckdb.h)
tarn_library(quickjs quickjs.h)
tarn_library(fyaml libfyaml.h)
tarn_library(jansson jansson.h)
tarn_library(curl curl/curl.h)
tarn_library(archive archive.h)
tarn_library(rdkafka librdkafka/rdkafka.h)
tarn_library(microhttpd microhttpd.h)
tarn_library(sqlite3 sqlite3.h)
tarn_library(uv uv.h)
tarn_library(snappy snappy-c.h)
tarn_library(zstd zstd.h)
tarn_library(z zlib.h)
tarn_library(simdjson simdjson.h)
tarn_library(xxhash xxhash.h)

# glibc has iconv built in, but a prefix that holds GNU libiconv's header needs its library.
find_library(iconv_LIBRARY iconv)
if(iconv_LIBRARY)
  target_link_libraries(libraries INTERFACE ${iconv_LIBRARY})
endif()
# Libraries from a prefix need its C++ runtime, which may be newer than the compiler's.
find_library(cxx_LIBRARY libstdc++.so.6 PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES lib NO_DEFAULT_PATH)
if(cxx_LIBRARY)
  target_link_libraries(libraries INTERFACE ${cxx_LIBRARY})
endif()
target_link_libraries(libraries INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})
