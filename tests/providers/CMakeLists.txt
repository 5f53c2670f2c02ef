berth_test(providers USES berth_providers berth_api)
