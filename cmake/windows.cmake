# What differs when tarn is built for Windows, on Linux. packaging/windows/ has the compiler's settings,
# and the script that builds the libraries.
enable_language(RC)
add_compile_definitions(_WIN32_WINNT=0x0A00 LIBRDKAFKA_STATICLIB __USE_MINGW_ANSI_STDIO)
# Without these, windows.h takes names such as Escape, FIXED and ERROR.
add_compile_definitions(WIN32_LEAN_AND_MEAN NOGDI NOMINMAX)
# GCC spills AVX registers as if the stack were aligned to 32 bytes, which it is not there.
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Wa,-muse-unaligned-vector-move>)
add_link_options(-static -Wl,--stack,8388608) # as much as Linux gives

# The programs that the build runs are Windows programs too.
find_program(WINE wine REQUIRED)
set(CMAKE_CROSSCOMPILING_EMULATOR ${PROJECT_SOURCE_DIR}/packaging/windows/wine ${PROJECT_BINARY_DIR}/wine)

set(dll_folders ${deps}/windows/bin ${deps}/windows-dlls/Library/bin ${deps}/windows-duckdb)

# Puts a DLL beside the programs, with those that it loads, unless Windows 10 has them.
function(tarn_gather_dll dll)
  find_file(file ${dll} PATHS ${dll_folders} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  get_property(gathered GLOBAL PROPERTY TARN_DLLS)
  if(NOT file OR file IN_LIST gathered OR dll MATCHES "^api-ms-")
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY TARN_DLLS ${file})
  file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/${dll} SYMBOLIC)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  unset(file)
  string(REGEX MATCHALL "DLL Name: [^\n]+" imports "${headers}")
  list(TRANSFORM imports REPLACE "DLL Name: " "")
  foreach(import IN LISTS imports)
    string(TOLOWER ${import} import)
    tarn_gather_dll(${import})
  endforeach()
endfunction()

# The libraries that are DLLs, by the name that tarn_library is given. The rest are linked in.
foreach(pair archive=archive crypto=libcrypto-3-x64 curl=libcurl duckdb=duckdb expat=libexpat iconv=iconv
             icui18n=icuin78 icuuc=icuuc78 mariadb=libmariadb microhttpd=libmicrohttpd-12 pq=libpq psl=psl-5
             rdkafka=librdkafka sqlite3=sqlite3 ssl=libssl-3-x64 z=zlib zstd=zstd)
  string(REPLACE "=" ";" pair ${pair})
  list(POP_FRONT pair name dll)
  find_file(${name}_LIBRARY ${dll}.dll PATHS ${dll_folders} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  tarn_gather_dll(${dll}.dll)
endforeach()

# What the libraries that are linked in need.
set(system_libraries bcrypt crypt32 dbghelp iphlpapi ncrypt ntdll ole32 psapi secur32 shell32 shlwapi
     userenv version ws2_32)
