set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED COMPONENTS json GLOBAL)
berth_module(client USES berth_aws PRIVATE berth_crypto Boost::json)
target_include_directories(berth_client PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
