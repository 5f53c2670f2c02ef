find_package(Boost 1.81 CONFIG REQUIRED GLOBAL)
find_package(OpenSSL 3 REQUIRED GLOBAL)
berth_module(httpd USES berth_http PRIVATE berth_os Boost::headers OpenSSL::SSL)
