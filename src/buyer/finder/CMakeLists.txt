berth_module(finder USES berth_providers)
