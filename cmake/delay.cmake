# Libraries that most commands never call are loaded by the first call to them. Loading libcurl,
# librdkafka and libmicrohttpd with their TLS libraries would otherwise be a fifth of a short command.
#
# The program is linked with a stub for each of the library's functions, in place of the library, so
# C code calls them as usual. library_stubs.inc in src/os/ has the stubs. It is written for x86-64;
# elsewhere, and for a static library, the library is linked as any other.

# Sets `soname` to the name by which a shared library is loaded, and `functions` to those of its
# functions that start with `prefix`.
function(tarn_read_exports file prefix)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers ERROR_QUIET)
  set(soname "")
  if(file MATCHES "([^/]+\\.dll)$")
    set(soname ${CMAKE_MATCH_1})
    string(REGEX MATCHALL "\\+base. *[0-9]+.  [0-9a-f]+ ${prefix}[A-Za-z0-9_]*" functions "${headers}")
  elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND headers MATCHES "SONAME +([^\n]+)")
    set(soname ${CMAKE_MATCH_1})
    execute_process(COMMAND ${CMAKE_NM} -D --defined-only ${file} OUTPUT_VARIABLE symbols
                    COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL " T ${prefix}[A-Za-z0-9_]*" functions "${symbols}")
  endif()
  list(TRANSFORM functions REPLACE ".* " "")
  list(REMOVE_DUPLICATES functions)
  set(soname "${soname}" PARENT_SCOPE)
  set(functions "${functions}" PARENT_SCOPE)
endfunction()

function(tarn_link_delayed name file prefix)
  tarn_read_exports(${file} ${prefix})
  if(NOT soname)
    target_link_libraries(libraries INTERFACE ${file})
    return()
  endif()
  list(TRANSFORM functions REPLACE ".+" "stub \\0, ${soname}\n")
  string(JOIN "" stubs ${functions})
  set(source ${PROJECT_BINARY_DIR}/generated/${name}_stubs.S)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT "#include \"os/${system}/library_stubs.inc\"\n${stubs}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})

  get_filename_component(folder ${file} DIRECTORY)
  if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    target_link_directories(libraries INTERFACE ${folder}) # which puts it on the search path
  endif()
  set_property(GLOBAL APPEND PROPERTY TARN_STUBS ${source})
  set_property(GLOBAL APPEND PROPERTY TARN_DELAYED ${folder}/${soname})
endfunction()
