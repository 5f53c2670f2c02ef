berth_test(controllers USES berth_common)
