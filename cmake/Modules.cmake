# Adds every folder below `parent`, at any depth, that has a CMakeLists.txt.
function(berth_add_folders parent)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  list(FILTER lists EXCLUDE REGEX "/node_modules/")
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Compiles the target's files twelve at a time, so that the headers and templates that they share are compiled
# once. Their private names must therefore differ. `scripts/lint FILE` reads a file alone, and so finds an
# #include that only a neighbour supplies.
function(berth_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endfunction()

# The C++ files in and below the current folder, less main.cpp and any folder that has its own CMakeLists.txt.
function(berth_find_sources result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  file(GLOB inner RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  list(TRANSFORM inner REPLACE "CMakeLists.txt" "")
  foreach(left_out IN LISTS inner ITEMS main.cpp)
    list(FILTER sources EXCLUDE REGEX "^${left_out}")
  endforeach()
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# berth_module(NAME [USES target...] [PRIVATE target...])
#
# Builds the current folder as berth_NAME. Each module gets an include root that holds only itself, so
# `#include "net/http/url.h"` compiles only in targets that use berth_http: the build enforces the architecture.
function(berth_module name)
  cmake_parse_arguments(arg "" "" "USES;PRIVATE" ${ARGN})
  set(root ${PROJECT_BINARY_DIR}/roots/${name})
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX REPLACE "^(src|tests)/" "${root}/" link ${path})
  cmake_path(GET link PARENT_PATH parent)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${link} SYMBOLIC)

  berth_find_sources(sources)
  add_library(berth_${name} STATIC ${sources})
  target_include_directories(berth_${name} PUBLIC $<BUILD_INTERFACE:${root}>)
  target_link_libraries(berth_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  berth_unite(berth_${name})
  # These mostly wait for the network or run once, so the optimiser's time would be wasted on them.
  if(path MATCHES "^src/(cli|buyer|providers|client|controllers|fleet|demo)")
    target_compile_options(berth_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  else()
    # In position-independent code GCC otherwise inlines no public function, in case a library replaces it.
    target_compile_options(berth_${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
  endif()
endfunction()

# berth_test(NAME USES target...)
#
# Builds the current folder as the GoogleTest program NAME_test.
function(berth_test name)
  cmake_parse_arguments(arg "" "" "USES" ${ARGN})
  berth_find_sources(sources)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock_main)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Optimising assertion macros doubles the compile time and saves nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  berth_unite(${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
