# What the ledger's property tests and the simulation share: random commands, and a model that judges them.
berth_module(model USES berth_ledger)

# C++ cannot list a function's overloads, so they are counted here, for command.cpp to check that it has them all.
set(commands ${PROJECT_SOURCE_DIR}/src/ledger/commands.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${commands})
file(READ ${commands} declarations)
string(REGEX MATCHALL "decide\\(Transaction&" overloads "${declarations}")
list(LENGTH overloads count)
set_source_files_properties(command.cpp PROPERTIES COMPILE_DEFINITIONS BERTH_COMMAND_COUNT=${count})
