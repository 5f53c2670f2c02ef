berth_module(demo USES berth_api berth_client berth_server)
