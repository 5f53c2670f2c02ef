berth_test(providers USES berth_providers)
