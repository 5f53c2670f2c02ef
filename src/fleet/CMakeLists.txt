set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED COMPONENTS json GLOBAL)
find_package(yaml-cpp REQUIRED GLOBAL)
berth_module(fleet USES berth_core PRIVATE berth_json berth_os Boost::json yaml-cpp)
