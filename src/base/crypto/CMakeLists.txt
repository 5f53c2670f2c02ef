find_package(OpenSSL 3 REQUIRED GLOBAL)
berth_module(crypto USES berth_core PRIVATE OpenSSL::Crypto)
