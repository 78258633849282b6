add_executable(text-probe EXCLUDE_FROM_ALL tests/text/probe.c tests/text/agree.c)
target_link_libraries(text-probe PRIVATE core)
add_dependencies(test-programs text-probe)
