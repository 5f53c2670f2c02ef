berth_test(service USES berth_service berth_json)
