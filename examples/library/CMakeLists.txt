cmake_minimum_required(VERSION 3.20)
project(berth_examples LANGUAGES CXX)

find_package(berth 0.1 REQUIRED)

foreach(example monitor_capacity validate_launch)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE berth::client)
endforeach()
