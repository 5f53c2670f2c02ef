find_package(OpenSSL 3 REQUIRED GLOBAL)
berth_module(kube USES berth_client berth_httpd berth_json PRIVATE berth_crypto berth_fleet berth_os OpenSSL::Crypto)
