add_executable(tarn-faults EXCLUDE_FROM_ALL tests/faults/fault_hit.c)
target_link_libraries(tarn-faults PRIVATE cli core)
add_dependencies(test-programs tarn-faults)
