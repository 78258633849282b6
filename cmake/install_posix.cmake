# What `make install` and `make package` lay out. docs/install.md describes it.
set(private_folder lib/tarn)
set(doc_folder share/doc/tarn)

# The program is installed as it was built, so it looks for the installed libraries already.
# install(TARGETS) would end the built program's search path with an empty entry: the working folder.
set_target_properties(tarn PROPERTIES BUILD_RPATH "$ORIGIN/../${private_folder}/lib")
install(PROGRAMS $<TARGET_FILE:tarn> DESTINATION bin)

tarn_install_generated(man share/man/man1 tarn.1)
tarn_install_generated(bash share/bash-completion/completions tarn)
tarn_install_generated(zsh share/zsh/site-functions _tarn)
foreach(kind project source workflow dashboard)
  tarn_install_generated(${kind}-schema share/tarn/schemas ${kind}.json)
endforeach()

install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE THIRD_PARTY.md DESTINATION ${doc_folder})
install(DIRECTORY docs DESTINATION ${doc_folder})
install(FILES packaging/tarn@.service packaging/github-workflow.yml DESTINATION ${doc_folder}/packaging)

# Libraries from a conda prefix go along. Those of the system stay where they are.
get_filename_component(library_prefix ${duckdb_LIBRARY}/../.. ABSOLUTE)
if(NOT EXISTS ${library_prefix}/conda-meta)
  set(library_prefix "")
endif()
get_property(delayed GLOBAL PROPERTY TARN_DELAYED)
list(TRANSFORM delayed REPLACE ".+" "\"\\0\"")
list(JOIN delayed " " delayed)
install(CODE "execute_process(COMMAND \"${NODE}\" \"${PROJECT_SOURCE_DIR}/packaging/bundle.mjs\"
                                      \"$<TARGET_FILE:tarn>\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\"
                                      \"${library_prefix}\" ${delayed}
                              COMMAND_ERROR_IS_FATAL ANY)")
install(CODE "message(\"Installed \$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin/tarn\")")

set(archive_name tarn-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
add_custom_target(archive VERBATIM DEPENDS tarn COMMENT "Writing ${PROJECT_BINARY_DIR}/${archive_name}.tar.gz"
                  COMMAND ${CMAKE_COMMAND} -E rm -rf ${archive_name}
                  COMMAND ${CMAKE_COMMAND} --install . --prefix ${PROJECT_BINARY_DIR}/${archive_name}
                  COMMAND tar --owner=0 --group=0 -czf ${archive_name}.tar.gz ${archive_name}
                  COMMAND ${CMAKE_COMMAND} -E rm -rf ${archive_name})
