berth_module(providers USES berth_client PRIVATE berth_api)
