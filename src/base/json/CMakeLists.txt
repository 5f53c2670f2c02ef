set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED COMPONENTS json GLOBAL)
berth_module(json USES berth_core Boost::json)
