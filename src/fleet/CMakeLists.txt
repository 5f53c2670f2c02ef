find_package(yaml-cpp REQUIRED GLOBAL)
berth_module(fleet USES berth_core PRIVATE berth_json berth_os yaml-cpp)
