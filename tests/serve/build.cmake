target_sources(tarn-faults PRIVATE ${CMAKE_CURRENT_LIST_DIR}/clock.c)
