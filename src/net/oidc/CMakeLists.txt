# Its pkg-config file asks for headers that Debian's package does not bring, and that nothing here needs.
find_library(BERTH_CJOSE cjose REQUIRED)
find_path(BERTH_CJOSE_HEADERS cjose/jws.h REQUIRED)
berth_module(oidc USES berth_http berth_json PRIVATE berth_crypto berth_os ${BERTH_CJOSE})
target_include_directories(berth_oidc SYSTEM PRIVATE ${BERTH_CJOSE_HEADERS})
