# The command line may use every other folder.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*/CMakeLists.txt)
list(TRANSFORM modules REPLACE ".*/([^/]*)/CMakeLists.txt" "berth_\\1")
list(REMOVE_ITEM modules berth_cli)
berth_module(cli USES ${modules})

# The command table: each commands/SECTION/NAME.cpp defines NAME_commands().
file(GLOB families CONFIGURE_DEPENDS commands/*/*.cpp)
list(TRANSFORM families REPLACE ".*/(.*)/(.*)\\.cpp" "{Section::\\1, \\2_commands()}" OUTPUT_VARIABLE calls)
list(TRANSFORM families REPLACE ".*/(.*)\\.cpp" "\\1_commands()")
list(JOIN calls ", " calls)
list(JOIN families ";\nCommands " declarations)
configure_file(framework/command_table.cpp.in command_table.cpp @ONLY)
target_sources(berth_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/command_table.cpp)

add_executable(berth main.cpp)
target_link_libraries(berth PRIVATE berth_cli)
set_target_properties(berth PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
