berth_module(server USES berth_aws berth_httpd berth_ledger PRIVATE berth_crypto)
