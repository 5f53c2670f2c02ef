set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED COMPONENTS json GLOBAL)
find_package(pugixml REQUIRED GLOBAL)
berth_module(aws USES berth_http berth_os PRIVATE berth_crypto Boost::json pugixml::pugixml)
