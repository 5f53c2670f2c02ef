# Adds every folder directly below `parent` that has a CMakeLists.txt.
function(berth_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# berth_precompile(TARGET [header...])
#
# Reading the libraries' headers is much of an unoptimised build, so with BERTH_PRECOMPILE a target reads them
# once. The release build does not, and so still finds a missing #include.
function(berth_precompile target)
  if(NOT BERTH_PRECOMPILE)
    return()
  endif()
  set(headers algorithm chrono filesystem functional future map memory optional set span string thread
              unordered_map variant vector fmt/format.h tl/expected.hpp ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${headers})
  # A precompiled header holds this checkout's paths, so it must not be shared through ccache.
  set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "")
endfunction()

# berth_module(NAME [USES target...] [PRIVATE target...])
#
# Builds the current folder as berth_NAME. Each module gets an include root that holds only itself, so
# `#include "NAME/x.h"` compiles only in targets that use it: the build enforces the architecture.
function(berth_module name)
  cmake_parse_arguments(arg "" "" "USES;PRIVATE" ${ARGN})
  set(root ${PROJECT_BINARY_DIR}/roots/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(berth_${name} STATIC ${sources})
  target_include_directories(berth_${name} PUBLIC $<BUILD_INTERFACE:${root}>)
  target_link_libraries(berth_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  berth_precompile(berth_${name})
endfunction()

# berth_test(NAME USES target...)
#
# Builds the current folder as the GoogleTest program NAME_test.
function(berth_test name)
  cmake_parse_arguments(arg "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock_main)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Optimising assertion macros doubles the compile time and saves nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  berth_precompile(${name}_test gmock/gmock.h)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
