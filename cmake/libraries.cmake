# Finds each library under CMAKE_PREFIX_PATH or on the system, and gathers them as `libraries`.
find_package(Threads REQUIRED)
add_library(libraries INTERFACE)

# After a refusal or with a new CMAKE_PREFIX_PATH, all is looked for again. Otherwise the headers of
# a prefix would meet libraries that were found on the system before.
if(DEFINED TARN_SEARCHED AND NOT TARN_SEARCHED STREQUAL "${CMAKE_PREFIX_PATH}")
  get_cmake_property(found CACHE_VARIABLES)
  list(FILTER found INCLUDE REGEX "^[a-z0-9-]+_(INCLUDE|LIBRARY)$")
  foreach(variable IN LISTS found)
    unset(${variable} CACHE)
  endforeach()
endif()
set(TARN_SEARCHED "${CMAKE_PREFIX_PATH}" CACHE INTERNAL "")

function(tarn_refuse problem)
  message(SEND_ERROR " ${problem}; see \"With the system's libraries\" in docs/install.md")
  set(TARN_SEARCHED refused CACHE INTERNAL "")
endfunction()

# The version is that in PC.pc beside the library. One that has no such file is taken on trust.
# With `DELAYED PREFIX` at the end, it is loaded only when called; see delay.cmake.
function(tarn_library name header pc oldest)
  cmake_parse_arguments(PARSE_ARGV 4 option "" DELAYED "")
  find_path(${name}_INCLUDE ${header} PATH_SUFFIXES ${name} postgresql HINTS ${TARN_NPM_FILES}
            NO_CMAKE_FIND_ROOT_PATH)
  find_library(${name}_LIBRARY ${name} PATH_SUFFIXES ${name})
  if(NOT ${name}_INCLUDE OR NOT ${name}_LIBRARY)
    tarn_refuse("lib${name} ${oldest} or later, with ${header}, was not found")
    return()
  endif()
  target_include_directories(libraries SYSTEM INTERFACE ${${name}_INCLUDE})
  if(option_DELAYED)
    tarn_link_delayed(${name} ${${name}_LIBRARY} ${option_DELAYED})
  else()
    target_link_libraries(libraries INTERFACE ${${name}_LIBRARY})
  endif()
  get_filename_component(folder ${${name}_LIBRARY} DIRECTORY)
  if(EXISTS ${folder}/pkgconfig/${pc}.pc)
    file(STRINGS ${folder}/pkgconfig/${pc}.pc line REGEX "^Version:")
    tarn_require_version(${name} "${line}" ${oldest})
  endif()
endfunction()

function(tarn_require_version name text oldest)
  string(REGEX MATCH "[0-9]+(\\.[0-9]+)+" found "${text}")
  if(found AND found VERSION_LESS oldest)
    tarn_refuse("${${name}_LIBRARY} is version ${found}, and tarn needs ${oldest} or later")
  endif()
endfunction()

set(TARN_NPM_FILES ${PROJECT_SOURCE_DIR}/.deps/npm CACHE PATH
    "The folder with duckdb.h and with bundle.js of @dataform/core")
if(NOT EXISTS ${TARN_NPM_FILES}/bundle.js)
  message(FATAL_ERROR " ${TARN_NPM_FILES}/bundle.js is missing; run: scripts/install-deps npm")
endif()

# Keep docs/install.md in step with these.
set(oldest_duckdb 1.5.1)
set(oldest_quickjs 2025-04-26)
tarn_library(duckdb duckdb.h duckdb ${oldest_duckdb})
tarn_library(quickjs quickjs.h none ${oldest_quickjs})
tarn_library(fyaml libfyaml.h libfyaml 0.7.12)
tarn_library(jansson jansson.h jansson 2.14)
tarn_library(curl curl/curl.h libcurl 8.4.0 DELAYED curl_) # older ones sign requests to S3 wrongly
tarn_library(archive archive.h libarchive 3.6.2 DELAYED archive_)
tarn_library(rdkafka librdkafka/rdkafka.h rdkafka 2.3.0 DELAYED rd_kafka_)
tarn_library(microhttpd microhttpd.h libmicrohttpd 0.9.75 DELAYED MHD_)
tarn_library(sqlite3 sqlite3.h sqlite3 3.40.1 DELAYED sqlite3_)
tarn_library(uv uv.h libuv 1.44.2)
tarn_library(snappy snappy-c.h snappy 1.1.9)
tarn_library(zstd zstd.h libzstd 1.5.4 DELAYED ZSTD_)
tarn_library(z zlib.h zlib 1.2.13 DELAYED "(deflate|crc32_z)")
tarn_library(isal isa-l/igzip_lib.h libisal 2.30.0 DELAYED "(isal_|crc32_gzip_)")
tarn_library(expat expat.h expat 2.5.0 DELAYED XML_)
tarn_library(pq libpq-fe.h libpq 15.0 DELAYED PQ)
tarn_library(mariadb mysql.h libmariadb 3.3.0 DELAYED "(mysql|mariadb)_")
tarn_library(crypto openssl/sha.h libcrypto 3.0.0 DELAYED "(SHA[25]|HMAC|PKCS5_|EVP_(sha256|md5|Digest|EncodeBlock|MD_CTX_|PKEY_free)|BIO_(new_mem_buf|free)|PEM_read_bio_PrivateKey|CRYPTO_memcmp|ERR_)")
tarn_library(ssl openssl/ssl.h libssl 3.0.0 DELAYED "(SSL_|TLS_)")
tarn_library(psl libpsl.h libpsl 0.21.2 DELAYED psl_)
tarn_library(aws-c-sdkutils aws/sdkutils/aws_profile.h none 1.0.0 DELAYED aws_profile_)
tarn_library(aws-c-common aws/common/common.h none 1.0.0 DELAYED "aws_(byte_|default_|fatal_|string_)")
tarn_library(simdjson simdjson.h simdjson 3.9.0)
tarn_library(xxhash xxhash.h libxxhash 0.8.1)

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

# DuckDB and QuickJS come with no .pc file.
if(duckdb_LIBRARY AND NOT CMAKE_CROSSCOMPILING)
  set(program ${PROJECT_BINARY_DIR}/generated/duckdb_version.c)
  file(WRITE ${program} "#include <stdio.h>\nconst char *duckdb_library_version(void);\n"
                        "int main(void) { return puts(duckdb_library_version()) < 0; }\n")
  try_run(status compiled ${PROJECT_BINARY_DIR} ${program} LINK_LIBRARIES ${duckdb_LIBRARY}
          RUN_OUTPUT_VARIABLE version)
  tarn_require_version(duckdb "${version}" ${oldest_duckdb})
endif()
if(quickjs_INCLUDE)
  file(STRINGS ${quickjs_INCLUDE}/quickjs.h newest_call REGEX "JS_SetStripInfo")
  if(NOT newest_call)
    tarn_refuse("${quickjs_INCLUDE}/quickjs.h lacks JS_SetStripInfo, which QuickJS ${oldest_quickjs} has")
  endif()
endif()
