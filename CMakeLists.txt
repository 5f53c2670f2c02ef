cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.2.0 DESCRIPTION "GPU capacity that people can count on" LANGUAGES CXX)

option(BERTH_TESTS "Build the tests and benchmarks" OFF)
option(BERTH_FUZZERS "With the tests, build the libFuzzer targets; needs Clang" OFF)
option(BERTH_PORTABLE "Install in the layout of the portable archive" OFF)

if(BERTH_PORTABLE)
  # The archive's top folder is laid out like a checkout, so that the manual's paths hold there.
  set(CMAKE_INSTALL_DOCDIR .)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Modules.cmake)

if(NOT PROJECT_IS_TOP_LEVEL)
  # A project that fetches Berth wants berth::client, and should not need the server's dependencies.
  foreach(folder base/core base/crypto base/os base/json net/http net/aws client)
    add_subdirectory(src/${folder})
  endforeach()
  return()
endif()

# docs/architecture.md gives each folder's job. Its CMakeLists.txt names the folders that it may use.
berth_add_folders(src)
include(cmake/Packaging.cmake)

if(BERTH_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  berth_add_folders(tests)
  berth_add_folders(bench)
endif()
