find_package(CLI11 REQUIRED)

# The command line may use every other folder.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/*/CMakeLists.txt)
list(TRANSFORM modules REPLACE "(.*)/CMakeLists.txt" "berth_\\1")
list(REMOVE_ITEM modules berth_cli)
berth_module(cli USES ${modules} PRIVATE CLI11::CLI11)

# The command table: each commands/NAME.cpp defines NAME_commands().
file(GLOB families CONFIGURE_DEPENDS commands/*.cpp)
list(TRANSFORM families REPLACE ".*/(.*)\\.cpp" "\\1_commands()")
list(JOIN families ", " calls)
list(JOIN families ";\nCommands " declarations)
configure_file(command_table.cpp.in command_table.cpp @ONLY)
target_sources(berth_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/command_table.cpp)

add_executable(berth main.cpp)
target_link_libraries(berth PRIVATE berth_cli)
set_target_properties(berth PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
