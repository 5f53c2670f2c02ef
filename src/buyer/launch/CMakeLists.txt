berth_module(launch USES berth_providers berth_api)
