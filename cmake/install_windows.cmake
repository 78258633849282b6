# What `make package-windows` lays out. docs/windows.md describes it.
get_property(dlls GLOBAL PROPERTY TARN_DLLS)
install(TARGETS tarn DESTINATION .)
install(FILES ${dlls} README.md CHANGELOG.md CONTRIBUTING.md LICENSE THIRD_PARTY.md DESTINATION .)
install(DIRECTORY docs DESTINATION .)
foreach(kind project source workflow dashboard)
  tarn_install_generated(${kind}-schema schemas ${kind}.json)
endforeach()
list(JOIN dlls "\" \"" dlls)
install(CODE "execute_process(COMMAND \"${NODE}\" \"${PROJECT_SOURCE_DIR}/packaging/windows/licences.mjs\"
                                      \"\${CMAKE_INSTALL_PREFIX}/licenses\" \"${dlls}\"
                              COMMAND_ERROR_IS_FATAL ANY)")

set(archive_name tarn-${PROJECT_VERSION}-windows-x86_64)
set(archive ${PROJECT_BINARY_DIR}/../${archive_name}.zip)
add_custom_target(archive VERBATIM DEPENDS tarn COMMENT "Writing ${archive_name}.zip"
                  COMMAND ${CMAKE_COMMAND} -E rm -rf ${archive_name} ${archive}
                  COMMAND ${CMAKE_COMMAND} --install . --strip --prefix ${PROJECT_BINARY_DIR}/${archive_name}
                  COMMAND ${CMAKE_COMMAND} -E tar cf ${archive} --format=zip ${archive_name}
                  COMMAND ${CMAKE_COMMAND} -E rm -rf ${archive_name})
