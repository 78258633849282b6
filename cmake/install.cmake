# What is installed and packaged. Each system has a layout of its own.
set(CMAKE_INSTALL_MESSAGE NEVER)

# Installs what `tarn generate WHAT` prints.
function(tarn_install_generated what folder name)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  install(CODE "set(emulator [[${CMAKE_CROSSCOMPILING_EMULATOR}]])
                execute_process(COMMAND \${emulator} \"$<TARGET_FILE:tarn>\" generate ${what}
                                OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${folder})
endfunction()

include(cmake/install_${system}.cmake)
