find_package(pugixml REQUIRED GLOBAL)
berth_module(aws USES berth_http berth_os PRIVATE berth_crypto berth_json pugixml::pugixml)
