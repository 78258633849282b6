cmake_minimum_required(VERSION 3.20)
project(tarn VERSION 0.1.0 LANGUAGES C CXX ASM)

option(TARN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TARN_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
# Assertions stay on: stopping is better than writing a wrong table.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g1")
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O2 -g1")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wno-missing-field-initializers
                    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(-Wl,--as-needed)
if(TARN_WERROR)
  add_compile_options(-Werror)
endif()
if(TARN_SANITIZE)
  set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O1 -g")
  set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O1 -g")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # The sanitizer's dlopen does not search the program's RUNPATH, but does its RPATH.
  add_link_options(-fsanitize=address,undefined -Wl,--disable-new-dtags)
endif()

# src/os/ has a folder for each kind of system.
if(WIN32)
  set(system windows)
  include(cmake/windows.cmake)
else()
  set(system posix)
endif()
include(cmake/delay.cmake)
include(cmake/libraries.cmake)
include(cmake/embed.cmake)

# Everything but the command line. A folder that needs more than its sources has a build.cmake.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c src/*.cc)
list(FILTER core_sources EXCLUDE REGEX "/src/(project|sql)/tools/") # run by the build itself
list(FILTER core_sources EXCLUDE REGEX "/src/os/(posix|windows)/")
file(GLOB system_sources CONFIGURE_DEPENDS src/os/${system}/*.c)
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(REMOVE_ITEM core_sources ${cli_sources})
add_library(core STATIC ${core_sources} ${system_sources})
target_include_directories(core PUBLIC src)
target_link_libraries(core PUBLIC libraries)

add_library(cli OBJECT ${cli_sources})
target_link_libraries(cli PUBLIC core)
file(GLOB resources CONFIGURE_DEPENDS src/os/${system}/*.rc)
target_sources(cli INTERFACE ${resources})
add_executable(tarn)
target_link_libraries(tarn PRIVATE cli core)

# What the tests run.
add_custom_target(test-programs DEPENDS tarn)

file(GLOB folder_builds CONFIGURE_DEPENDS src/*/build.cmake src/*/*/build.cmake tests/*/build.cmake)
foreach(folder_build IN LISTS folder_builds)
  include(${folder_build})
endforeach()
get_property(stubs GLOBAL PROPERTY TARN_STUBS)
target_sources(core PRIVATE ${stubs})

target_link_libraries(libraries INTERFACE ${system_libraries})

include(cmake/install.cmake)
