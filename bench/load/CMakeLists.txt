add_executable(berth_load connection.cpp main.cpp)
target_link_libraries(berth_load PRIVATE berth_aws berth_crypto berth_os)
set_target_properties(berth_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
