berth_test(server USES berth_server berth_api)
