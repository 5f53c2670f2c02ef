find_package(CURL 7.84 REQUIRED GLOBAL)
berth_module(http USES berth_core PRIVATE berth_os CURL::libcurl)
