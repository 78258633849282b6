# Bundles ui/ and embeds the result.
find_program(NODE node REQUIRED)
set(ui_folder ${PROJECT_SOURCE_DIR}/ui)
set(page_folder ${PROJECT_BINARY_DIR}/generated/page)
set(page_files index.html icon.svg app.js app.css report.js report.css)
list(TRANSFORM page_files PREPEND ${page_folder}/ OUTPUT_VARIABLE page_paths)
file(GLOB_RECURSE ui_sources CONFIGURE_DEPENDS ${ui_folder}/src/*)

add_custom_command(OUTPUT ${page_paths} VERBATIM COMMENT "Bundling ui/"
                   COMMAND ${NODE} ${ui_folder}/build.js ${page_folder}
                   DEPENDS ${ui_sources} ${ui_folder}/build.js ${ui_folder}/package-lock.json
                           ${ui_folder}/tsconfig.json)
tarn_embed(core PAGE_FILES ${page_folder} ${page_files})
