berth_module(service USES berth_ledger berth_store berth_fleet berth_http berth_crypto berth_os PRIVATE berth_api)
