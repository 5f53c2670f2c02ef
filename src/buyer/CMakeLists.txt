berth_module(buyer USES berth_client berth_sql PRIVATE berth_crypto)
