# tarn_embed(TARGET SYMBOL FOLDER FILE...) defines `const Embedded SYMBOL[]` (see base/embed.h) with
# the files, which are named relative to FOLDER. They may be products of the build.
function(tarn_embed target symbol folder)
  set(blobs "")
  set(entries "")
  set(paths "")
  set(index 0)
  if(WIN32)
    set(begin [[.section .rdata, \"dr\"]])
    set(end .text)
  else()
    set(begin ".pushsection .rodata")
    set(end .popsection)
    set(hidden " __attribute__((visibility(\"hidden\")))")
  endif()
  foreach(file IN LISTS ARGN)
    set(name "${symbol}_${index}")
    string(APPEND blobs
           "__asm__(\"${begin}\\n${name}: .incbin \\\"${folder}/${file}\\\"\\n\"\n"
           "        \"${name}_end: .byte 0\\n${end}\");\n"
           "extern const char ${name}[]${hidden};\n"
           "extern const char ${name}_end[]${hidden};\n")
    string(APPEND entries "    {\"${file}\", ${name}, ${name}_end},\n")
    list(APPEND paths "${folder}/${file}")
    math(EXPR index "${index} + 1")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/generated/${symbol}.c)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT
       "#include \"base/embed.h\"\n${blobs}const Embedded ${symbol}[] = {\n${entries}    {0}};\n")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${paths}")
  target_sources(${target} PRIVATE ${source})
endfunction()
