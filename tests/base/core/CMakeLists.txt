berth_test(core USES berth_core)
