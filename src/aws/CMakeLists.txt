find_package(pugixml REQUIRED GLOBAL)
berth_module(aws USES berth_http berth_os PRIVATE berth_crypto pugixml::pugixml)
