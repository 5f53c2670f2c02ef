find_package(OpenSSL 3 REQUIRED GLOBAL)
berth_module(oidc USES berth_http berth_json PRIVATE berth_crypto berth_os OpenSSL::Crypto)
