berth_module(server USES berth_aws berth_httpd berth_service PRIVATE berth_crypto berth_json)
