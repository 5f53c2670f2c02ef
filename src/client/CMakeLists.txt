berth_module(client USES berth_aws berth_json PRIVATE berth_crypto)
target_include_directories(berth_client PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
