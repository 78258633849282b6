# Embeds @dataform/core and its host in js/ as QuickJS bytecode.
add_executable(bytecode ${CMAKE_CURRENT_LIST_DIR}/tools/bytecode.c)
target_link_libraries(bytecode PRIVATE libraries)

set(bytecode_folder ${PROJECT_BINARY_DIR}/generated/bytecode)
set(bytecode_files "")
file(MAKE_DIRECTORY ${bytecode_folder})

macro(tarn_bytecode name source parameters)
  add_custom_command(OUTPUT ${bytecode_folder}/${name}.bytecode DEPENDS bytecode ${source} VERBATIM
                     COMMAND bytecode ${source} ${bytecode_folder}/${name}.bytecode ${parameters})
  list(APPEND bytecode_files ${name}.bytecode)
endmacro()

tarn_bytecode(core ${TARN_NPM_FILES}/bundle.js "module,require,__filename")
file(GLOB host_scripts CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/js/*.js)
foreach(script IN LISTS host_scripts)
  get_filename_component(name ${script} NAME_WE)
  if(name STREQUAL "start")
    tarn_bytecode(${name} ${script} "native,requestText")
  else()
    tarn_bytecode(${name} ${script} "module,require")
  endif()
endforeach()

tarn_embed(core PROJECT_BYTECODE ${bytecode_folder} ${bytecode_files})
