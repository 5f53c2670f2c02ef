add_executable(berth_replay bookers.cpp bookings.cpp idle.cpp main.cpp pods.cpp scaling.cpp selling.cpp slices.cpp
                            trace.cpp)
target_link_libraries(berth_replay PRIVATE berth_fleet berth_ledger berth_os)
set_target_properties(berth_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
