# COMMANDS lists the command that each cmd_NAME.c defines.
file(GLOB command_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR}
     ${CMAKE_CURRENT_LIST_DIR}/cmd_*.c)
set(declarations "")
set(entries "")
foreach(file IN LISTS command_files)
  get_filename_component(symbol ${file} NAME_WE)
  string(TOUPPER ${symbol} symbol)
  string(APPEND declarations "extern const Command ${symbol};\n")
  string(APPEND entries "&${symbol}, ")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/commands.c @ONLY CONTENT
     "#include \"cli/command.h\"\n${declarations}const Command *const COMMANDS[] = {${entries}NULL};\n")
target_sources(cli PRIVATE ${PROJECT_BINARY_DIR}/generated/commands.c)
target_compile_definitions(cli PRIVATE TARN_VERSION="${PROJECT_VERSION}")

# What `tarn init` writes, without anything that running an example in place has left there.
file(GLOB_RECURSE example_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/examples
     ${PROJECT_SOURCE_DIR}/examples/*)
list(FILTER example_files EXCLUDE REGEX "^[^/]+/(lake|artifacts|logs|out|\\.tarn)/|__pycache__")
tarn_embed(cli EXAMPLE_FILES ${PROJECT_SOURCE_DIR}/examples ${example_files})
