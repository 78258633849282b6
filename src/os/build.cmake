if(WIN32)
  # Without these, windows.h takes names such as Escape, FIXED and ERROR.
  target_compile_definitions(libraries INTERFACE WIN32_LEAN_AND_MEAN NOGDI NOMINMAX)
  # GCC spills AVX registers as if the stack were aligned to 32 bytes, which it is not there.
  target_compile_options(libraries INTERFACE $<$<COMPILE_LANGUAGE:C,CXX>:-Wa,-muse-unaligned-vector-move>)
endif()
