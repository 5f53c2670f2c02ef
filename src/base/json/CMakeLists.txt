find_package(Boost 1.81 CONFIG REQUIRED GLOBAL)
berth_module(json USES berth_core Boost::headers)

# Boost.JSON is compiled here, since no build of it that every system has can go into a shared library.
set(library ${CMAKE_CURRENT_BINARY_DIR}/boost_json.cpp)
file(CONFIGURE OUTPUT ${library} CONTENT "#include <boost/json/src.hpp>\n")
target_sources(berth_json PRIVATE ${library})
set_source_files_properties(${library} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)
