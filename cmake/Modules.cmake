# Adds every folder directly below `parent` that has a CMakeLists.txt.
function(berth_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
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
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
