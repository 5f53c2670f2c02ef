berth_test(store USES berth_store berth_os)
