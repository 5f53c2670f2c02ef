find_package(CURL 7.84 REQUIRED GLOBAL)
berth_module(http USES berth_core PRIVATE berth_os CURL::libcurl)
target_compile_definitions(berth_http PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
