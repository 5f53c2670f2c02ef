berth_module(buyer USES berth_api berth_finder berth_providers berth_sql PRIVATE berth_crypto)
