berth_test(json USES berth_json)
